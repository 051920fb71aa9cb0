"""Sessions as the JSON objects that scripts rely on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.refs import deleted_sessions, find_session, live_sessions
from thurbox.ops.remote.links import worth_asking
from thurbox.ops.states.refresh import refresh, refresh_one
from thurbox.store.sessions import Attention, Project, Session
from thurbox.store.worktrees import Worktree

_COPIED = (
    *("id", "name", "title", "agent", "state", "error", "exit_code", "agent_session_id", "cwd"),
    *("repo_path", "workspace", "display_order", "role", "access", "guest_of", "base_branch"),
    *("ports", "host", "task_id", "project_id", "question", "tokens", "state_since"),
    *("mcp_servers", "skills", "created_at", "deleted_at"),
)


def list_sessions(
    core: Core, *, parent: str | None = None, project: str | None = None, deleted: bool = False
) -> list[dict[str, Any]]:
    sessions = deleted_sessions() if deleted else live_sessions()
    if parent is not None:
        parent_id = find_session(parent, deleted=True).id
        sessions = [session for session in sessions if session.parent_id == parent_id]
    if project is not None:
        from thurbox.ops.projects import find_project

        project_id = find_project(project).id
        sessions = [session for session in sessions if session.project_id == project_id]
    refresh(core, worth_asking(core, sessions))
    return session_objects(core, sessions)


def current_object(core: Core, session: Session) -> dict[str, Any]:
    """After a fresh look at its state."""
    refresh_one(core, session)
    return session_objects(core, [session])[0]


def session_objects(core: Core, sessions: Sequence[Session]) -> list[dict[str, Any]]:
    projects = {row.id: row.name for row in Project.select(Project.id, Project.name)}
    backends = {host: _backend_type(core, host) for host in {s.host for s in sessions}}
    attention = {row.session_id: row.reason for row in Attention.select()}
    worktrees = defaultdict(list)
    query = Worktree.select().order_by(Worktree.position)
    for row in worktrees_of(sessions[0]) if len(sessions) == 1 else query:
        fields = ("repo_path", "worktree_path", "branch", "base_branch", "pr")
        worktrees[row.session_id].append({field: getattr(row, field) for field in fields})
    return [
        {
            **{field: getattr(session, field) for field in _COPIED},
            "backend_type": backends[session.host],
            "parent_session_id": session.parent_id,
            "project": projects.get(session.project_id),
            "attention": attention.get(session.id),
            "worktrees": worktrees[session.id],
        }
        for session in sessions
    ]


def worktrees_of(session: Session) -> list[Worktree]:
    """The primary first."""
    query = Worktree.select().where(Worktree.session_id == session.id)
    return list(query.order_by(Worktree.position))


def _backend_type(core: Core, host: str) -> str | None:
    try:
        return core.host(host).backend_type
    except ThurboxError:
        return None  # It has left hosts.toml; its sessions are still listed.
