"""Finding repositories and their branches. GitPython is loaded only where git must be asked."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from thurbox.errors import NotFound, ThurboxError
from thurbox.ops.core import Core
from thurbox.store.worktrees import Worktree

if TYPE_CHECKING:
    from thurbox.git.command import HostGit

MOST_NEARBY = 500

# Prints the nearest folder that git would take for a repository, and whether it is the usual kind.
_NEAREST = r"""
folder=${1%/}
while :; do
    if [ -f "$folder/.git/HEAD" ]; then
        kind=ordinary
        while read -r key _ value; do
            case $key=$value in bare=true | worktree=*) kind=unusual ;; esac
        done <"$folder/.git/config"
        break
    fi
    kind=unusual
    [ -f "$folder/.git" ] && break
    [ -f "$folder/HEAD" ] && [ -d "$folder/objects" ] && [ -d "$folder/refs" ] && break
    [ -n "$folder" ] || exit 0
    folder=${folder%/*}
done
printf '%s %s' "$kind" "${folder:-/}"
"""
# Shell builtins only. It keeps out of the folders that macOS asks permission for.
_NEARBY = r"""
left=5000
look() {
    for folder in "$1"/*; do
        [ $((left -= 1)) -gt 0 ] || exit 0
        if [ -e "$folder/.git" ]; then printf '%s\0' "$folder"
        elif [ "$2" -gt 1 ] && [ -d "$folder" ] && [ ! -L "$folder" ]; then
            case ${folder##*/} in
                node_modules | Library | Applications | Desktop | Documents | Downloads) ;;
                Movies | Music | Pictures) ;;
                *) look "$folder" $(($2 - 1)) ;;
            esac
        fi
    done
}
look "$1" 1
for name in code Code src dev Developer projects Projects repos git work workspace ghq go/src; do
    look "$1/$name" 3
done
look "$1" 2
"""
_SUBFOLDERS = r"""
cd "$1" || exit 0
for name in "$2"*/; do [ -d "$name" ] && printf '%s\0' "${name%/}"; done
"""


class Location(NamedTuple):
    folder: str  # the physical path of what was asked for
    repo: str  # the main checkout, or the bare repository, that identifies the project
    checkout: str  # the top of the working tree that holds the folder
    is_git: bool


def locate(core: Core, host_name: str, path: str) -> Location:
    host = core.host(host_name)
    folder = host.resolve(path) if "\0" not in path else None
    if folder is None:
        is_file = "\0" not in path and host.kind(path) == "file"
        problem = "is a file; give its folder" if is_file else "does not exist; check the path"
        raise NotFound(host.located(f"{path} {problem}"))
    if posixpath.basename(folder) == ".git":
        folder = posixpath.dirname(folder)
    kind, _, top = host.sh(_NEAREST, folder, check=False).text.partition(" ")
    if kind == "ordinary":
        return Location(folder, top, top, is_git=True)
    if kind:
        from thurbox.git.invocation import GitError
        from thurbox.git.layout import find_layout

        try:
            layout = find_layout(_git(core, host_name, folder))
        except GitError:
            pass  # What git cannot open still works as a plain folder.
        else:
            return Location(folder, layout.repo, layout.checkout or layout.repo, is_git=True)
    return Location(folder, folder, folder, is_git=False)


def branches(core: Core, host_name: str, repo: str) -> list[str]:
    """Local branches, then those only on a remote (as `origin/x`), each the most recent first."""
    from thurbox.git.branches import Branches

    if not locate(core, host_name, repo).is_git:
        return []
    known = Branches(_git(core, host_name, repo))
    remote_only = (name for name in known.tracking if name.partition("/")[2] not in known.local)
    return [*known.local, *remote_only]


def default_base(core: Core, host_name: str, repo: str) -> str:
    """What a new worktree would start from, as far as can be told without the network."""
    from thurbox.git.branches import Branches
    from thurbox.git.layout import find_layout
    from thurbox.git.repository import Repository

    git = _git(core, host_name, repo)
    repository = Repository(git.host, git.folder, find_layout(git).git_dir, core.paths.locks)
    return repository.default_branch(Branches(git))


def free_branch_name(
    core: Core, host_name: str, repos: Sequence[str], title: str, taken: Collection[str] = ()
) -> str:
    """A valid name, made from any text, that is free in all of these repositories."""
    from thurbox.git.branches import numbered, obstacle, slug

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
    found = host.sh(_NEARBY, host.home, check=False).text.split("\0")[:-1]
    # Where case is ignored, ~/code and ~/Code are one folder.
    unique = {path.casefold(): path for path in reversed(found)}
    return sorted(unique.values())[:MOST_NEARBY]


def subfolders(core: Core, host_name: str, typed_path: str) -> list[str]:
    """Completions of a path, spelled as it was typed: `~/co` gives `~/code`."""
    host = core.host(host_name)
    typed_path = "~/" if typed_path == "~" else typed_path
    start = posixpath.basename(typed_path)
    typed_parent = typed_path.removesuffix(start)
    if "\0" in typed_path or not (parent := host.resolve(typed_parent or ".")):
        return []
    names = host.sh(_SUBFOLDERS, parent, start, check=False).text.split("\0")[:-1]
    return [typed_parent + name for name in sorted(names) if name not in (".", "..")]


def _git(core: Core, host_name: str, folder: str) -> HostGit:
    from thurbox.git.command import HostGit

    host = core.host(host_name)
    if not (physical := host.resolve(folder)):
        raise ThurboxError(host.located(f"{folder} does not exist; check the path"))
    return HostGit(host, physical)
