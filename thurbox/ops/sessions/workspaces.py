"""The folder of symlinks in which a session with several repositories starts."""

import posixpath
from collections.abc import Sequence

from thurbox.hosts.base import Host
from thurbox.ops.names import unused
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree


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
    """Make the workspace hold one link for each folder, under its name or the next free one."""
    taken = _unlink_all(host, workspace)
    host.make_dirs(workspace)
    for folder, name in folders:
        name = unused(name, taken)
        taken.add(name)
        host.run(["ln", "-s", folder, f"{workspace}/{name}"])


def remove_links(host: Host, workspace: str) -> None:
    """Remove a workspace's links, and the folder too unless it holds something of the agent's."""
    if not _unlink_all(host, workspace):
        host.run(["rmdir", workspace], check=False)


def _unlink_all(host: Host, workspace: str) -> set[str]:
    """Remove the links, and give the names of the real files that an agent saved beside them."""
    entries = host.entries([workspace])
    host.remove(*(entry.path for entry in entries if entry.is_link))
    return {entry.name for entry in entries if not entry.is_link}
