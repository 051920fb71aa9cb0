"""The log of what happened, which `watch`, event hooks and notifications read."""

from typing import Any

from peewee import AutoField, IntegerField, TextField

from thurbox.store.database import JSONField, Model, now

ENDINGS = ("agent.failed", "agent.exited")  # A worker's lead is told of these.


class Event(Model):
    id = AutoField()
    kind = TextField()
    session_id = TextField(null=True)
    data = JSONField(default=dict)
    created_at = IntegerField(default=now)


def emit(kind: str, session_id: str | None = None, **data: Any) -> None:
    """Call inside the transaction that makes the change, so that neither exists alone."""
    Event.insert(kind=kind, session_id=session_id, data=data).execute()
