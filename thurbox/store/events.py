"""The log of what happened, which `watch`, event hooks and notifications read."""

from typing import Any

from peewee import AutoField, IntegerField, TextField

from thurbox.model import EventKind, State
from thurbox.store.database import EnumField, JSONField, Model, now

# A worker's lead is told of these, by mail of that kind.
ENDINGS = {EventKind.AGENT_FAILED: State.FAILED, EventKind.AGENT_EXITED: State.EXITED}


class Event(Model):
    id = AutoField()
    kind = EnumField(EventKind)
    session_id = TextField(null=True)
    data = JSONField(default=dict)
    created_at = IntegerField(default=now)


def emit(kind: str, session_id: str | None = None, **data: Any) -> None:
    """Log an event. Call inside the transaction that makes the change, or one may exist alone."""
    Event.insert(kind=kind, session_id=session_id, data=data).execute()
