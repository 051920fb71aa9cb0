"""Who needs the operator."""

from collections.abc import Collection
from enum import StrEnum
from typing import Self, assert_never

from thurbox.model import AWAY, READY, EventKind, State
from thurbox.ops.core import Core
from thurbox.ops.state.snoozing import is_snoozed
from thurbox.store.admin import is_untouched
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.locks import FileLock
from thurbox.store.merge_queue import TURNED_BACK
from thurbox.store.sessions import Attention, Session

INTERRUPTED, NOT_STARTED = "interrupted", "box"  # sources of attention


class Group(StrEnum):
    NEEDS_YOU = "Needs you"
    WORKING = "Working"
    DONE = "Done"
    READY = "Ready"
    SNOOZED = "Snoozed"  # It would be among those that need the operator, or are done.
    UNUSED = "Not in use"  # Admin, away from its prompt before anyone has used it
    AWAY = "Not running"


def group_of(session: Session, attentions: Collection[str] = ()) -> Group:
    """The sidebar's group for a session. `attentions` are the sources of its Attention rows."""
    group = _group_unless_snoozed(session, attentions)
    is_put_off = group in (Group.NEEDS_YOU, Group.DONE) and is_snoozed(session)
    return Group.SNOOZED if is_put_off else group


def _group_unless_snoozed(session: Session, attentions: Collection[str]) -> Group:
    if TURNED_BACK in attentions:  # Work can be approved with its agent stopped.
        return Group.NEEDS_YOU
    if session.state not in AWAY:
        if is_untouched(session):
            return Group.READY if session.state in READY else Group.UNUSED
        if attentions:
            return Group.NEEDS_YOU
    match session.state:
        case State.STOPPED | State.UNREACHABLE:
            return Group.AWAY
        case State.FAILED if session.waits_with:
            return Group.READY
        case State.BLOCKED | State.FAILED | State.UNKNOWN:
            return Group.NEEDS_YOU
        case State.EXITED:
            return Group.NEEDS_YOU if session.exit_code else Group.DONE
        case State.DONE:
            return Group.READY if session.seen else Group.DONE
        case State.IDLE:
            return Group.READY
        case State.STARTING | State.WORKING | State.RUNNING:
            return Group.WORKING
        case _:
            assert_never(session.state)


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
            emit(EventKind.SESSION_NEEDS_YOU, session_id, reason=reason)


def mark_seen(session_id: str, as_of: int) -> None:
    """Note that a session's result has been reviewed, unless it has had a later one since."""
    is_unread = (Session.id == session_id) & ~Session.seen & (Session.state_since <= as_of)
    if Session.select(Session.id).where(is_unread).exists():
        Session.update(seen=True).where(is_unread).execute()


class Viewing:
    """Says, to every process, which session's pane the operator has in front of them."""

    def __init__(self, core: Core, session_id: str | None = None) -> None:
        self._core = core
        self._lock: FileLock | None = None
        self.look_at(session_id)

    def look_at(self, session_id: str | None) -> None:
        previous, self._lock = (
            self._lock,
            viewing_lock(self._core, session_id) if session_id else None,
        )
        if self._lock:
            self._lock.acquire(shared=True)
        if previous:
            previous.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.look_at(None)


def viewing_lock(core: Core, session_id: str) -> FileLock:
    """The lock that is held while the operator has this session's pane in front of them."""
    return core.lock(f"viewing-{session_id}")
