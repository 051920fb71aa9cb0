"""Finding repositories and their branches."""

import posixpath
import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from thurbox.errors import NotFound, ThurboxError
from thurbox.git.branches import Branches, numbered, obstacle, slug
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError
from thurbox.git.layout import find_layout
from thurbox.hosts.base import Entry, Host
from thurbox.ops.core import Core
from thurbox.store.worktrees import Worktree

MOST_NEARBY = 500
_ENTRIES_A_LEVEL = 5000
_USUAL_FOLDERS = {
    *("code", "src", "dev", "developer", "projects", "repos"),
    *("git", "work", "workspace", "ghq", "go/src"),
}
# These are large, or macOS asks the user's permission before it lets a program in.
_NEVER_SEARCHED = {
    *("node_modules", "Library", "Applications", "Desktop", "Documents", "Downloads"),
    *("Movies", "Music", "Pictures"),
}
_SIGNS_OF_GIT = (".git", ".git/HEAD", "HEAD", "objects", "refs")
# Settings with which the working tree may not be the folder that holds .git.
_MOVES_THE_TREE = re.compile(rb"\bworktree\s*=|\bbare\b(?!\s*=\s*false)", re.IGNORECASE)


class Location(NamedTuple):
    folder: str  # the physical path of what was asked for
    repo: str  # the main checkout, or the bare repository, that identifies the project
    checkout: str  # the top of the working tree that holds the folder
    is_git: bool


def locate(core: Core, host_name: str, path: str) -> Location:
    """Find the repository and the checkout that a path is in."""
    host = core.host(host_name)
    folder = host.resolve(path) if "\0" not in path else None
    if folder is None:
        is_file = "\0" not in path and host.kind(path) == "file"
        problem = "is a file; give its folder" if is_file else "does not exist; check the path"
        raise NotFound(host.located(f"{path} {problem}"))
    if posixpath.basename(folder) == ".git":
        folder = posixpath.dirname(folder)
    top = _nearest_repository(host, folder)
    if top and _is_ordinary(host, top):
        return Location(folder, top, top, is_git=True)
    if top:
        try:
            layout = find_layout(_git(core, host_name, folder))
        except GitError:
            pass  # What git cannot open still works as a plain folder.
        else:
            # git repeats a path as it was once given, in whatever case.
            repo = host.resolve(layout.repo) or layout.repo
            checkout = layout.checkout and host.resolve(layout.checkout)
            return Location(folder, repo, checkout or repo, is_git=True)
    return Location(folder, folder, folder, is_git=False)


def branches(core: Core, host_name: str, repo: str) -> list[str]:
    """Local branches, then those only on a remote (as `origin/x`), each the most recent first."""
    if not locate(core, host_name, repo).is_git:
        return []
    known = Branches(_git(core, host_name, repo))
    remote_only = (name for name in known.tracking if name.partition("/")[2] not in known.local)
    return [*known.local, *remote_only]


def free_branch_name(
    core: Core, host_name: str, repos: Sequence[str], title: str, taken: Collection[str] = ()
) -> str:
    """A valid name, made from any text, that is free in all of these repositories."""
    rows = Worktree.select().where(Worktree.host == host_name, Worktree.repo_path.in_(repos))
    used = {"head", *taken, *(row.branch for row in rows)}
    for repo in repos:
        refs = _git(core, host_name, repo).for_each_ref(
            "refs/heads", "refs/tags", "refs/remotes", format="%(refname)"
        )
        used |= {r.split("/", 3 if r.startswith("refs/remotes/") else 2)[-1] for r in refs.split()}
    used = {name.lower() for name in used}  # Some file systems ignore case.
    names = numbered(slug(title) or "work")
    return next(name for name in names if name not in used and not obstacle(name, used))


def nearby_repositories(core: Core, host_name: str) -> list[str]:
    """The repositories that a quick look in the usual places under the home folder finds."""
    host = core.host(host_name)
    found: list[str] = []
    parents = [host.home]
    while parents:  # Each level costs two round trips.
        folders = list(filter(_is_worth_a_look, host.entries(parents, _ENTRIES_A_LEVEL)))
        signs = host.kinds([f"{folder.path}/.git" for folder in folders])
        usual, others = [], []
        for folder, is_repository in zip(folders, signs, strict=True):
            from_home = PurePosixPath(posixpath.relpath(folder.path, host.home).lower())
            if is_repository:
                found.append(folder.path)
            if str(from_home) in _USUAL_FOLDERS:
                usual.append(folder.path)
            elif not (is_repository or folder.is_link) and _is_shallow(from_home):
                others.append(folder.path)
        parents = usual + others
    return sorted(found[:MOST_NEARBY])


def subfolders(core: Core, host_name: str, typed_path: str) -> list[str]:
    """Completions of a path, spelled as it was typed: `~/co` gives `~/code`."""
    host = core.host(host_name)
    typed_path = "~/" if typed_path == "~" else typed_path
    start = posixpath.basename(typed_path)
    typed_parent = typed_path.removesuffix(start)
    if "\0" in typed_path or not (parent := host.resolve(typed_parent or ".")):
        return []
    names = sorted(entry.name for entry in host.entries([parent]) if entry.is_dir)
    shown = (name for name in names if start or not name.startswith("."))
    return [typed_parent + name for name in shown if name.startswith(start)]


def _nearest_repository(host: Host, folder: str) -> str | None:
    """The folder itself, or the first above it, that git would take for a repository."""
    places = [PurePosixPath(folder), *PurePosixPath(folder).parents]
    paths = [place / sign for place in places for sign in _SIGNS_OF_GIT]
    kinds = dict(zip(paths, host.kinds([str(path) for path in paths]), strict=True))
    for place in places:
        dot_git, head, *as_bare = (kinds[place / sign] for sign in _SIGNS_OF_GIT)
        if "file" in (dot_git, head) or as_bare == ["file", "dir", "dir"]:
            return str(place)
    return None


def _is_ordinary(host: Host, top: str) -> bool:
    """Whether this is a main checkout, so that git need not be asked."""
    config = host.read(posixpath.join(top, ".git/config"))
    return config is not None and not _MOVES_THE_TREE.search(config)


def _is_worth_a_look(entry: Entry) -> bool:
    return entry.is_dir and not entry.name.startswith(".") and entry.name not in _NEVER_SEARCHED


def _is_shallow(from_home: PurePosixPath) -> bool:
    """Whether a folder is directly in the home, or at most two levels below a usual one."""
    near_usual = any(str(above) in _USUAL_FOLDERS for above in from_home.parents[:2])
    return near_usual or len(from_home.parts) == 1


def _git(core: Core, host_name: str, folder: str) -> HostGit:
    host = core.host(host_name)
    if not (physical := host.resolve(folder)):
        raise ThurboxError(host.located(f"{folder} does not exist; check the path"))
    return HostGit(host, physical)
