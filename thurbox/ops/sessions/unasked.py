"""Whose work may run without the operator's asking, with the operator's own rights."""

from collections import defaultdict
from pathlib import PurePosixPath

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.policy import level_of
from thurbox.ops.project_files import last_trusted, repositories_of
from thurbox.store.boxes import is_box
from thurbox.store.review import Checkpoint
from thurbox.store.sessions import Session
from thurbox.store.trust import Trust
from thurbox.store.worktrees import Worktree


def may_check_unasked(core: Core, session: Session) -> bool:
    """Whether the project's `check` may run by itself on this session's files."""
    workplaces = Workplaces(session.host)
    workers = [session, *workplaces.sessions_in(*workplaces.tops_of(session))]
    return all(has_full_rights(core, worker) or _has_auto_check(worker) for worker in workers)


def has_full_rights(core: Core, session: Session) -> bool:
    """Whether a command that thurbox runs for a session can do no more than its agent may."""
    try:
        return is_box(session.host) or level_of(core, session) == "full"
    except ThurboxError:  # Its agent is no longer defined.
        return False


def _has_auto_check(session: Session) -> bool:
    return all(last_trusted(session.host, repo).auto_check for repo in repositories_of(session))


class Workplaces:
    """Which sessions work in which folders of a host.

    One that was deleted or has moved on still counts, since its changes stay.
    """

    def __init__(self, host_name: str) -> None:
        rows = Worktree.select().where(Worktree.host == host_name)
        self.worktrees: dict[str, Worktree] = {row.worktree_path: row for row in rows}
        columns = (
            Session.id,
            Session.repo_path,
            Session.cwd,
            Session.workspace,
            Session.extra_dirs,
        )
        sessions = list(Session.select(*columns).where(Session.host == host_name).namedtuples())
        self._tops = {*self.worktrees, *(session.repo_path for session in sessions)}
        self._tops |= {row.repo_path for row in self.worktrees.values()}
        self._tops |= set(Trust.select(Trust.repo_path).where(Trust.host == host_name).scalars())
        self._workers: dict[str, set[str]] = defaultdict(set)
        for row in self.worktrees.values():
            self._workers[row.worktree_path].add(row.session_id)
        for session in sessions:
            for folder in filter(None, [session.cwd, session.workspace, *session.extra_dirs]):
                self._workers[self.top_of(folder) or folder].add(session.id)
        moved = Checkpoint.select(Checkpoint.session_id).where(Checkpoint.kind == "move")
        stays = Checkpoint.session_id.in_(moved) & Checkpoint.kind.in_(("start", "move"))
        here = {session.id for session in sessions}
        for stay in Checkpoint.select(Checkpoint.session_id, Checkpoint.folders).where(stays):
            for folder in stay.folders if stay.session_id in here else ():
                self._workers[folder].add(stay.session_id)
        self._tops |= set(self._workers)

    def top_of(self, path: str) -> str | None:
        """The innermost worktree, repository or session's folder that holds a path."""
        around = map(str, (PurePosixPath(path), *PurePosixPath(path).parents))
        return next((folder for folder in around if folder in self._tops), None)

    def sessions_in(self, *tops: str) -> list[Session]:
        ids = {id for top in tops for id in self._workers.get(top, ())}
        return list(Session.select().where(Session.id.in_(ids))) if ids else []

    def tops_of(self, session: Session) -> list[str]:
        return [top for top, ids in self._workers.items() if session.id in ids]
