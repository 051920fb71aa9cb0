"""Results that thurbox-cli and thurbox-mcp both give."""

from collections.abc import Sequence
from typing import Any

from peewee import Query

from thurbox.ops.refs import reloaded
from thurbox.store.database import db
from thurbox.store.sessions import Project, Session


def plain_rows(query: Query) -> list[dict[str, Any]]:
    """A query's rows as dicts. For a long list, making models would cost five times as much."""
    cursor = db.execute(query)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]


def restarted_object(session: Session) -> dict[str, Any]:
    return {"restarted": True, "session_id": session.id, "session_name": session.name}


def restored_object(session: Session) -> dict[str, Any]:
    return {"restored": True, "id": session.id, "name": reloaded(session).name}


def deleted_project_object(project: Project, sessions: Sequence[Session]) -> dict[str, Any]:
    ids = [session.id for session in sessions]
    return {"deleted": True, "id": project.id, "name": project.name, "deleted_sessions": ids}
