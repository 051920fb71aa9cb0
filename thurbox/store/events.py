"""The log of what happened, which `watch`, event hooks and notifications read."""

from typing import Any

from peewee import AutoField, IntegerField, ModelSelect, TextField

from thurbox.model import EventKind, State
from thurbox.store.database import EnumField, JSONField, Model, now
from thurbox.store.pending import EVENT_CURSOR
from thurbox.store.values import get_value

# A worker's lead is told of these, by mail of that kind.
ENDINGS = {EventKind.AGENT_FAILED: State.FAILED, EventKind.AGENT_EXITED: State.EXITED}
TURN_EDGES = (EventKind.AGENT_WORKING, EventKind.AGENT_DONE, EventKind.AGENT_IDLE, *ENDINGS)
VERDICTS = (EventKind.REVIEW_APPROVED, EventKind.REVIEW_DISCARDED, EventKind.REVIEW_SENT_BACK)
# The digest is made of these.
NEWS = (
    *(EventKind.AGENT_DONE, *ENDINGS, EventKind.AGENT_BLOCKED, EventKind.SESSION_NEEDS_YOU),
    *(EventKind.REVIEW_APPROVED, EventKind.PR_MERGED),
)
# Any other kind of event matters only to hooks and to `watch`.
REACTED_TO = (
    *TURN_EDGES,
    *VERDICTS,
    EventKind.AGENT_BLOCKED,
    EventKind.AGENT_UNKNOWN,
    EventKind.SESSION_NEEDS_YOU,
    EventKind.TASK_FAILED,
    EventKind.REVIEW_APPROVED,
)


class Event(Model):
    id = AutoField()
    kind = EnumField(EventKind)
    session_id = TextField(null=True)
    data = JSONField(default=dict)
    created_at = IntegerField(default=now)


def emit(kind: EventKind, session_id: str | None = None, **data: Any) -> None:
    """Log an event. Call inside the transaction that makes the change, or one may exist alone."""
    Event.insert(kind=kind, session_id=session_id, data=data).execute()


def unclaimed_events() -> "ModelSelect[Event]":
    """The events that no tick has reacted to yet, oldest first."""
    return Event.select().where(Event.id > get_value(EVENT_CURSOR, 0)).order_by(Event.id)
