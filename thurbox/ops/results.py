"""Results that thurbox-cli and thurbox-mcp both give, for actions that return no object."""

from collections.abc import Sequence
from typing import Any

from thurbox.ops.refs import reloaded
from thurbox.store.sessions import Project, Session


def restarted_object(session: Session) -> dict[str, Any]:
    return {"restarted": True, "session_id": session.id, "session_name": session.name}


def restored_object(session: Session) -> dict[str, Any]:
    return {"restored": True, "id": session.id, "name": reloaded(session).name}


def deleted_project_object(project: Project, sessions: Sequence[Session]) -> dict[str, Any]:
    ids = [session.id for session in sessions]
    return {"deleted": True, "id": project.id, "name": project.name, "deleted_sessions": ids}
