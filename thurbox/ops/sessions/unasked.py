"""Whose work may run without the operator's asking, with the operator's own rights."""

from pathlib import PurePosixPath

from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.ops.project_files import last_trusted, repositories_of
from thurbox.store.admin import OWN_SERVER
from thurbox.store.boxes import is_box
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree


def may_check_unasked(core: Core, session: Session) -> bool:
    """Whether the project's `check` may run by itself on this session's files."""
    return all(
        has_full_rights(core, worker) or _has_auto_check(worker)
        for worker in [session, *_others_in_its_folders(session)]
    )


def has_full_rights(core: Core, session: Session) -> bool:
    """Whether a command that thurbox runs for a session can do no more than its agent may."""
    if is_box(session.host) or OWN_SERVER in session.mcp_servers:
        return True
    if session.access:
        return bool(session.access == "full")
    agent = agent_of(core, session)
    return agent.level_set_by([*agent.args, *session.agent_args]) == "full"


def _has_auto_check(session: Session) -> bool:
    return all(last_trusted(session.host, repo).auto_check for repo in repositories_of(session))


def _others_in_its_folders(session: Session) -> list[Session]:
    """The other sessions that can write there. Deleted ones count, since their changes stay."""
    others = Session.select().where(Session.host == session.host, Session.id != session.id)
    made: dict[str, list[str]] = {}
    for row in Worktree.select().where(Worktree.host == session.host):
        made.setdefault(row.session_id, []).append(row.worktree_path)
    worktrees = {path for paths in made.values() for path in paths}

    def checkouts(worker: Session) -> set[str]:
        """Each folder of a session, or the worktree or repository that it lies in."""
        tops = worktrees | {worker.repo_path, session.repo_path}
        folders = [worker.cwd, *worker.extra_dirs, *made.get(worker.id, ())]
        return {
            next((str(top) for top in (path, *path.parents) if str(top) in tops), str(path))
            for path in map(PurePosixPath, folders)
        }

    own = checkouts(session)
    return [other for other in others if own & checkouts(other)]
