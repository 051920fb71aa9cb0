"""Commits and merges that are worked out among git's objects, before any checkout is touched."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError, privately

HOOK_SECONDS = 600.0

_NOBODY = {
    f"GIT_{who}_{key}": value
    for who in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "thurbox"), ("EMAIL", "thurbox"))
}
# Exit code 1 with a tree means conflicts.
_MERGE = """git merge-tree -z --write-tree --name-only --no-messages "$1" "$2" >"$scratch/out" ||
    { [ $? = 1 ] && [ -s "$scratch/out" ] && printf '!'; }
cat "$scratch/out\""""
# As `git commit` runs them. Output goes to a file, which a daemon cannot hold open as a pipe.
_HOOKS = """PATH=${2:-$PATH}; cat >"$scratch/message"; copy_index; git read-tree --reset "$1"
run() {
    name=$1; shift; hook=$(env git rev-parse --git-path "hooks/$name")
    [ -x "$hook" ] || return 0
    GIT_EDITOR=: "$hook" "$@" >"$scratch/log" 2>&1 </dev/null ||
        { echo "the $name hook refused: $(tail -n 12 "$scratch/log" | tr '\\n' ' ')" >&2; exit 1; }
}
run pre-commit; run prepare-commit-msg "$scratch/message" message; run commit-msg "$scratch/message"
git write-tree; git stripspace <"$scratch/message\""""


class Conflict(ThurboxError):
    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(", ".join(paths))
        self.paths = paths


def is_ancestor(git: HostGit, older: str, newer: str) -> bool:
    return not git.rev_list("-1", older, "--not", newer, "--")


def tree_of(git: HostGit, commit: str) -> str:
    """The empty tree where there is no commit."""
    if not commit:
        return str(git.hash_object("-w", "-t", "tree", "--stdin"))
    return str(git.rev_parse(f"{commit}^{{tree}}"))


def merge_commits(git: HostGit, ours: str, theirs: str) -> str:
    """The merged tree."""
    try:
        output = privately(git.host, git.folder, _MERGE, ours, theirs)
    except GitError:
        if (version := git.version_info[:2]) < (2, 38):
            found = ".".join(map(str, version))
            raise ThurboxError(git.host.located(f"merging needs git 2.38, not {found}")) from None
        raise
    tree, *paths = output.split("\0")[:-1]
    if tree.startswith("!"):
        raise Conflict(sorted(set(filter(None, paths))))
    return tree


def merge_trees(git: HostGit, base: str, ours: str, theirs: str) -> str:
    """What both have changed since `base`, together. Each is a tree or a commit."""
    base, ours, theirs = git.rev_parse(*(f"{c}^{{tree}}" for c in (base, ours, theirs))).split()
    if base in (ours, theirs):
        return str(theirs if base == ours else ours)
    root = _scaffold(git, base)
    return merge_commits(git, _scaffold(git, ours, root), _scaffold(git, theirs, root))


def joined(git: HostGit, forks: Sequence[str]) -> str:
    """What a branch shares with its base. It has two merge bases once it has merged a local and
    a remote base that had diverged, and neither alone holds all that came from them."""
    if len(forks) > 1:
        with suppress(Conflict):
            return merge_commits(git, forks[0], forks[1])
    return forks[0]


def make_commit(git: HostGit, tree: str, parents: Sequence[str], message: str) -> str:
    """In the user's name, and signed if they sign."""
    signs = git.config("--bool", "commit.gpgSign", with_exceptions=False) == "true"
    options = [*(word for p in parents if p for word in ("-p", p)), *["-S"] * signs]
    try:
        return str(git.commit_tree(*options, tree, istream=f"{message}\n"))
    except GitError as error:
        if "identity unknown" not in str(error):
            raise
        advice = "set user.name and user.email with `git config --global`"
        raise ThurboxError(git.host.located(f"git does not know who you are; {advice}")) from None


def pass_commit_hooks(git: HostGit, tree: str, message: str, env: Mapping[str, str]) -> str:
    """Gives the message as the hooks left it. `env` may have a PATH for them."""
    output = privately(
        git.host,
        git.folder,
        _HOOKS,
        tree,
        env.get("PATH", ""),
        stdin=message + "\n",
        timeout=HOOK_SECONDS,
    )
    staged, _, message = output.partition("\n")
    if staged != tree:
        raise ThurboxError("the pre-commit hook changed files; look at them, and approve again")
    return message


def contains(git: HostGit, base: str, tip: str) -> bool:
    """Whether the base has all that `tip` changed, be it merged, rebased or squashed."""
    if is_ancestor(git, tip, base):
        return True
    if not (fork := git.merge_base(base, tip, with_exceptions=False)):
        return False
    if tree_of(git, fork) == tree_of(git, tip):
        # Either it changed nothing in the end, or it was squashed and has merged the base since.
        own = git.commit_of(f"{tip}^2") and git.commit_of(f"{tip}^1")
        return bool(own and not is_ancestor(git, own, base) and contains(git, base, own))
    with suppress(Conflict):
        return _adds_nothing(git, base, tip)
    # The base has changed those lines again, but may have one commit that says the same.
    # `cherry` only finds candidates, since it overlooks white space.
    marked = git.cherry(_scaffold(git, tree_of(git, tip), fork), base).split("\n")
    with suppress(Conflict):
        return any(_adds_nothing(git, line[2:], tip) for line in marked if line.startswith("-"))
    return False


def _adds_nothing(git: HostGit, commit: str, tip: str) -> bool:
    return merge_commits(git, commit, tip) == tree_of(git, commit)


def _scaffold(git: HostGit, tree: str, *parent: str) -> str:
    options = ("-p", *parent) if parent else ()
    return str(git.commit_tree(*options, "-m", "scaffold", tree, env=_NOBODY))
