"""Filling a new worktree's submodules, from a checkout that has them where there is one."""

from contextlib import suppress

from thurbox.errors import TimedOut
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError, fields
from thurbox.store.locks import FileLock

CLONE_SECONDS = 600.0

# A submodule's repository is a folder with a HEAD and objects. Those of its own lie below it.
_FIND_REPOSITORIES = r"""
cd modules 2>/dev/null || exit 0
find . -type d -name objects -prune -exec sh -c '[ -f "${1%/*}/HEAD" ]' sh {} \; -print0
"""


def fill_submodules(git: HostGit, source: str | None, lock: FileLock) -> list[str]:
    """Gives a note for each one that stays empty."""
    if not git.host.kind(f"{git.folder}/.gitmodules"):
        return []
    try:
        declared = git.settings("--file", ".gitmodules")
    except GitError as error:
        return [f"submodules were left empty: {error}"]
    names = {path: key[:-5] for key, path in declared.items() if key.endswith(".path")}
    # Only what the index holds: .gitmodules may be stale, or name a path outside the checkout.
    entries = (entry.split("\t", 1) for entry in fields(git.ls_files("-z", "-t", "--stage")))
    paths = [path for facts, path in entries if facts.startswith("H 160000") and path in names]
    notes = []
    for path in paths:
        module = git.at(f"{git.folder}/{path}")
        local = f"{source}/{path}" if source and git.host.kind(f"{source}/{path}/.git") else None
        try:
            with lock.held():  # It writes to the configuration that all worktrees share.
                git.submodule("--quiet", "init", "--", f":(literal){path}")
            if local and not git.host.kind(f"{module.folder}/.git"):
                _clone_nearby(git, names[path], path, local)
            _update(git, path)
        except (GitError, TimedOut) as error:
            notes.append(f"submodule {path} was not filled ({error}); run `git submodule update`")
        else:
            notes += fill_submodules(module, local, lock)
    return notes


def _update(git: HostGit, path: str) -> None:
    git.submodule("--quiet", "update", "--", f":(literal){path}", kill_after_timeout=CLONE_SECONDS)


def _clone_nearby(git: HostGit, section: str, path: str, local: str) -> None:
    """Needs no network, shares objects by hard links, and has the commits never pushed."""
    url = git.config(f"{section}.url")
    with suppress(GitError):  # The commit may be newer than this copy; the real remote is next.
        _update(git.configured(f"{section}.url={local}", "protocol.file.allow=always"), path)
    module = git.at(f"{git.folder}/{path}").configured("protocol.file.allow=always")
    if git.host.kind(f"{module.folder}/.git"):
        module.config("remote.origin.url", url)
        theirs = "+refs/remotes/origin/*:refs/remotes/origin/*"
        module.fetch("--quiet", "--prune", "--no-tags", local, theirs, with_exceptions=False)


def keep_submodule_commits(entry: HostGit, git_dir: str, name: str) -> None:
    """Hand commits made in a worktree's submodules to the main checkout's copies of them.

    The worktree's branch outlives it, and may point at these commits.
    """
    for objects in fields(entry.script(_FIND_REPOSITORIES).text):
        module = f"modules/{objects.removeprefix('./').removesuffix('/objects')}"
        git = entry.at("/", f"--git-dir={entry.folder}/{module}", "--work-tree=/")
        unpushed = git.rev_list("HEAD", "--branches", "--not", "--remotes", with_exceptions=False)
        if unpushed and entry.host.kind(f"{git_dir}/{module}"):
            kept = f"refs/thurbox/kept/{name}"
            refspecs = (f"+HEAD:{kept}/HEAD", f"+refs/heads/*:{kept}/heads/*")
            options = ("--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
            # A failure must not stop a purge, which is how a full disk is cleared.
            git.configured("protocol.file.allow=always").push(
                *options, f"{git_dir}/{module}", *refspecs, with_exceptions=False
            )
