"""The session whose worktree has a branch that is asked for again."""

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.ops.core import Core
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree


def free_up(core: Core, host: str, repo: str, branch: str) -> None:
    """A deleted session lets go of it now, rather than in a few seconds. A live one is named."""
    on_it = (Worktree.host == host) & (Worktree.repo_path == repo) & (Worktree.branch == branch)
    for row in list(Worktree.select().where(on_it)):
        holder, folder = Session.get_or_none(Session.id == row.session_id), row.worktree_path
        if holder and holder.phase in (Phase.DELETED, Phase.REAPING):
            from thurbox.ops.sessions.deletion import reap

            reap(core, holder)
        elif holder and holder.phase == Phase.LIVE:
            # Its agent may have switched to another branch since.
            head = HostGit(core.host(host), folder).symbolic_ref(
                "-q", "HEAD", with_exceptions=False
            )
            if head == f"refs/heads/{branch}":
                raise ThurboxError(
                    f"branch {branch} is already checked out in {folder}, by session "
                    f"{holder.name}; choose another branch, or share it with --checkout"
                )
