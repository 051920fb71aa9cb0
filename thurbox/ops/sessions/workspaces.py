"""The folder of symlinks in which a session with several repositories starts."""

import posixpath
from collections.abc import Sequence

from thurbox.hosts.base import Host
from thurbox.ops.names import unused
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

# Only links are ever removed here: an agent may have saved real files beside them.
_UNLINK = 'find "$1" -mindepth 1 -maxdepth 1 -type l -exec rm -f -- {} +'
_BUILD = f"""(umask 077; mkdir -p "$1") && cd "$1" && {_UNLINK} && shift || exit
while [ $# -gt 0 ]; do ln -s -- "$1" "./$2" || exit; shift 2; done"""
_REAL_FILES = 'cd "$1" 2>/dev/null || exit 0; find . -mindepth 1 -maxdepth 1 ! -type l -print0'


def members(session: Session, worktrees: Sequence[Worktree]) -> list[tuple[str, str]]:
    """Each real folder of the session, the primary first, with the name that it goes by."""
    named = [(row.worktree_path, row.repo_path) for row in worktrees] or [(session.cwd,) * 2]
    named += [(folder, folder) for folder in session.extra_dirs]
    if session.guest_of:  # By its owner's names, so that a path means the same to both.
        owners = Worktree.select().where(Worktree.session_id == session.guest_of)
        repos = {row.worktree_path: row.repo_path for row in owners}
        named = [(folder, repos.get(folder, known_as)) for folder, known_as in named]
    return [(folder, posixpath.basename(known_as) or "root") for folder, known_as in named]


def build_workspace(host: Host, workspace: str, folders: Sequence[tuple[str, str]]) -> None:
    taken = {name[2:] for name in host.sh(_REAL_FILES, workspace).text.split("\0")}
    links = []
    for folder, name in folders:
        name = unused(name, taken)
        taken.add(name)
        links += [folder, name]
    host.sh(_BUILD, workspace, *links)


def remove_links(host: Host, workspace: str) -> None:
    """Remove a workspace's links, and its folder unless that holds something of the agent's own."""
    host.sh(f'[ ! -d "$1" ] || {_UNLINK}; rmdir "$1" 2>/dev/null; true', workspace)
