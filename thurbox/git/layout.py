"""Where a repository keeps its checkouts, in any layout."""

import os
import posixpath
from typing import NamedTuple

from thurbox.git.command import HostGit
from thurbox.hosts.base import Host

_FIND_REBASE = 'cd "$1" && grep -lxF -e "$2" rebase-*/head-name worktrees/*/rebase-*/head-name'


class Layout(NamedTuple):
    repo: str  # the main checkout, or the folder of a bare repository
    checkout: str | None  # None in a bare repository
    git_dir: str


def find_layout(git: HostGit) -> Layout:
    questions = ("--is-inside-work-tree", "--git-dir", "--git-common-dir", "--show-cdup")
    inside, own, common, *up = git.rev_parse(*questions).split("\n")
    own, common, top = (
        posixpath.normpath(posixpath.join(git.folder, path)) for path in (own, common, "".join(up))
    )
    checkout = top if inside == "true" else None
    repo = checkout if checkout and own == common else _main_checkout(git.at(common))
    return Layout(repo, checkout, common)


def _main_checkout(git: HostGit) -> str:
    parent, name = posixpath.split(git.folder)
    if name == ".git":
        return parent
    # A submodule's repository lies in its parent's, and names its checkout.
    if named := git.config("core.worktree", with_exceptions=False):
        return git.host.resolve(posixpath.join(git.folder, named)) or git.folder
    # A bare repository is often kept as project/.bare, with project/.git pointing at it.
    return parent if linked_dir(git.host, parent) == git.folder else git.folder


def entry_of(git_dir: str, folder: str) -> str:
    """Where a repository keeps the HEAD, index and submodules of a worktree that thurbox made."""
    return f"{git_dir}/worktrees/{posixpath.basename(folder)}"


def linked_dir(host: Host, folder: str) -> str | None:
    """Where the folder's .git file points, if it has one."""
    target = os.fsdecode(host.read(f"{folder}/.git") or b"").removeprefix("gitdir: ").rstrip("\r\n")
    return posixpath.normpath(posixpath.join(folder, target)) if target else None


def registered_folder(host: Host, entry: str) -> str | None:
    """The folder that a worktree's entry belongs to; None if there is no whole entry."""
    link = os.fsdecode(host.read(f"{entry}/gitdir") or b"").rstrip("\n")
    if not link or not host.kind(f"{entry}/HEAD"):
        return None
    return posixpath.dirname(posixpath.normpath(posixpath.join(entry, link)))


def checkouts(git: HostGit) -> dict[str, str | None]:
    """Each checkout's folder and branch, the main one first."""
    found: dict[str, str | None] = {}
    for block in git.worktree("list", "--porcelain").strip("\n").split("\n\n"):
        facts = dict(line.partition(" ")[::2] for line in block.split("\n"))
        if "bare" not in facts:
            found[facts["worktree"]] = facts.get("branch", "").removeprefix("refs/heads/") or None
    return found


def holder(git: HostGit, git_dir: str, branch: str) -> str | None:
    """The folder that has the branch checked out, or is rebasing it."""
    found = checkouts(git)
    folder = next((path for path, held in found.items() if held == branch), None)
    if not folder and None in found.values():
        folder = _rebasing(git.host, git_dir, branch)
    # git names a main checkout by its repository when the two are kept apart, or .git is a link.
    is_main = folder is not None and folder in (git_dir, git.host.resolve(git_dir))
    return git.folder if is_main else folder


def _rebasing(host: Host, git_dir: str, branch: str) -> str | None:
    """The folder in which the branch is being rebased, which git lists only as detached."""
    file = host.sh(_FIND_REBASE, git_dir, f"refs/heads/{branch}", check=False).text
    if file.startswith("worktrees/"):
        return registered_folder(host, f"{git_dir}/worktrees/{file.split('/')[1]}")
    return git_dir.removesuffix("/.git") if file else None
