"""Where a repository keeps its checkouts, in any layout."""

from __future__ import annotations

import os
import posixpath
from typing import TYPE_CHECKING, NamedTuple

from thurbox.hosts.base import Host

if TYPE_CHECKING:
    from thurbox.git.command import HostGit

_REBASING = r"""
for file in "$1"/rebase-*/head-name "$1"/worktrees/*/rebase-*/head-name; do
    [ -f "$file" ] && read -r ref <"$file" && [ "$ref" = "$2" ] || continue
    cat "${file%/*/*}/gitdir" 2>/dev/null || echo "$1"
    break
done
"""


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
    folder = next((path for path, held in checkouts(git).items() if held == branch), None)
    folder = folder or git.script(_REBASING, git_dir, f"refs/heads/{branch}").text.rstrip("\n")
    # git names a main checkout by its repository when the two are kept apart.
    return git.folder if folder == git_dir else folder.removesuffix("/.git") or None
