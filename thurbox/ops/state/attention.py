"""Who needs the operator."""

from collections.abc import Collection
from enum import StrEnum

from thurbox.ops import admin
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import Attention, Session


class Group(StrEnum):
    NEEDS_YOU = "Needs you"
    WORKING = "Working"
    DONE = "Done"
    READY = "Ready"
    AWAY = "Not running"


def group_of(session: Session, attentions: Collection[object] = ()) -> Group:
    """`attentions` are the session's own Attention rows."""
    state = session.state
    if state in ("stopped", "unreachable"):
        return Group.AWAY
    if admin.is_untouched(session):
        return Group.READY
    if attentions or state in ("blocked", "failed", "unknown"):
        return Group.NEEDS_YOU
    if state == "exited":
        return Group.NEEDS_YOU if session.exit_code else Group.DONE
    if state == "done":
        return Group.READY if session.seen else Group.DONE
    return Group.READY if state == "idle" else Group.WORKING


def set_attention(session_id: str, source: str, reason: str | None) -> None:
    """Raise, reword or (with None) clear one reason. Writes only when that changes something."""
    this = (Attention.session_id == session_id) & (Attention.source == source)
    if Attention.select(Attention.reason).where(this).scalar() == reason:
        return
    with db.atomic():
        if reason is None:
            Attention.delete().where(this).execute()
        elif not Attention.update(reason=reason).where(this).execute():
            Attention.create(session_id=session_id, source=source, reason=reason)
            emit("session.needs_you", session_id, reason=reason)
