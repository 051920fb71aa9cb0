"""Foreseeing a merge among git's objects, and asking what one commit has of another."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.invocation import TIMEOUT, fields
from thurbox.hosts.base import Result
from thurbox.hosts.batch import run_batch

_NOBODY = {
    f"GIT_{who}_{key}": value
    for who in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "thurbox"), ("EMAIL", "thurbox"))
}


class Conflict(ThurboxError):
    """A merge stopped at these paths."""

    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(", ".join(paths))
        self.paths = paths


class Trial(NamedTuple):
    """What a merge would give. A file in conflict has git's markers in the tree."""

    tree: str
    conflicts: list[str]


def is_ancestor(git: HostGit, older: str, newer: str) -> bool:
    return older == newer or not git.rev_list("-1", older, "--not", newer, "--")


def tree_of(git: HostGit, commit: str) -> str:
    """The tree of a commit, or the empty tree where there is none."""
    if not commit:
        return str(git.hash_object("-w", "-t", "tree", "--stdin"))
    return str(git.rev_parse(f"{commit}^{{tree}}"))


def merge_commits(git: HostGit, ours: str, theirs: str) -> str:
    """The tree that merging two commits would give. Raises Conflict."""
    [trial] = trial_merges(git, [(ours, theirs)])
    if trial.conflicts:
        raise Conflict(trial.conflicts)
    return trial.tree


def trial_merges(git: HostGit, pairs: Sequence[tuple[str, str]]) -> list[Trial]:
    """Merge each pair of commits in memory, in one round trip."""
    words = ("merge-tree", "-z", "--write-tree", "--name-only", "--no-messages")
    commands = [git.command(*words, *pair) for pair in pairs]
    return [_trial(git, result) for result in run_batch(git.host, [commands], timeout=TIMEOUT)]


def _trial(git: HostGit, result: Result) -> Trial:
    if result.code == 1 and result.stdout:
        tree, *paths = fields(result.text)
        # git names no file if, say, a folder was moved to two places.
        return Trial(tree, sorted(set(filter(None, paths))) or ["a folder that was moved"])
    if result.code and (version := git.version_info[:2]) < (2, 38):
        found = ".".join(map(str, version))
        raise ThurboxError(git.host.located(f"merging needs git 2.38, not {found}"))
    return Trial(fields(git.output(result, "git merge-tree"))[0], [])


def merge_trees(git: HostGit, base: str, ours: str, theirs: str) -> str:
    """The tree with what both have changed since `base`. Each is a tree or a commit."""
    base, ours, theirs = git.rev_parse(*(f"{c}^{{tree}}" for c in (base, ours, theirs))).split()
    if base in (ours, theirs):
        return str(theirs if base == ours else ours)
    root = scaffold(git, base)
    return merge_commits(git, scaffold(git, ours, root), scaffold(git, theirs, root))


def joined(git: HostGit, forks: Sequence[str]) -> str:
    """The commit or tree that a branch shares with its base, given their merge bases.

    It has two once it has merged a local and a remote base that had diverged, and neither alone
    holds all that came from them.
    """
    if len(forks) > 1:
        with suppress(Conflict):
            return merge_commits(git, forks[0], forks[1])
    return forks[0]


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
    marked = git.cherry(scaffold(git, tree_of(git, tip), fork), base).split("\n")
    with suppress(Conflict):
        return any(_adds_nothing(git, line[2:], tip) for line in marked if line.startswith("-"))
    return False


def _adds_nothing(git: HostGit, commit: str, tip: str) -> bool:
    return merge_commits(git, commit, tip) == tree_of(git, commit)


def scaffold(git: HostGit, tree: str, *parents: str) -> str:
    """A throwaway commit, for git's commands that take no tree."""
    options = [word for parent in parents for word in ("-p", parent)]
    return str(git.commit_tree(*options, "-m", "scaffold", tree, env=_NOBODY))
