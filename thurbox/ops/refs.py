"""Finding the session that a user or an agent means."""

import itertools
from collections.abc import Sequence

from peewee import ModelSelect

from thurbox.errors import Ambiguous, NotFound, ThurboxError, UsageError
from thurbox.ops.core import Core
from thurbox.store.sessions import DELETED_PHASES, FormerName, Phase, Session

SHORTEST_ID = 4


def listed_sessions(*, deleted: bool) -> "ModelSelect[Session]":
    """The live sessions in the dashboard's order, or the deleted ones with the newest first."""
    if deleted:
        query = Session.select().where(Session.phase.in_(DELETED_PHASES))
        return query.order_by(Session.deleted_at.desc())
    query = Session.select().where(Session.phase == Phase.LIVE)
    return query.order_by(Session.display_order, Session.created_at)


def live_sessions() -> list[Session]:
    return list(listed_sessions(deleted=False))


def deleted_sessions() -> list[Session]:
    return list(listed_sessions(deleted=True))


def reloaded(session: Session) -> Session:
    """A fresh copy of the session's row."""
    row: Session | None = Session.get_or_none(Session.id == session.id)
    if row is None:
        raise NotFound(f"session {session.name!r} no longer exists")
    return row


def require_live(session: Session) -> Session:
    """The session as it is now, which must not have been deleted meanwhile."""
    session = reloaded(session)
    if session.phase != Phase.LIVE:
        raise ThurboxError(f"session {session.name!r} is deleted; restore it first")
    return session


def find_session(ref: str, *, deleted: bool = False) -> Session:
    """The live session that REF names; or, with `deleted`, a deleted one if no live one fits."""
    found = _matches(ref, [Phase.LIVE], DELETED_PHASES)
    if found and found[0].phase != Phase.LIVE and not deleted:
        raise NotFound(f"session {ref!r} is deleted; `session restore` brings it back")
    return _only(ref, found)


def find_deleted(ref: str) -> Session:
    found = _matches(ref, DELETED_PHASES, [Phase.LIVE])
    if found and found[0].phase == Phase.LIVE:
        raise ThurboxError(f"session {ref!r} is not deleted")
    return _only(ref, found)


def given_or_caller(core: Core, ref: str | None, option: str, *, deleted: bool = False) -> Session:
    """The session that REF names, or else the one that this call comes from."""
    if ref is not None:
        return find_session(ref, deleted=deleted)
    if core.caller_id is None:
        raise UsageError(f"not inside a session; name one with {option}")
    # A session's program starts a moment before its creation is recorded as complete.
    return _only(core.caller_id, list(Session.select().where(Session.id == core.caller_id)))


def _matches(ref: str, *preferred: Sequence[Phase]) -> list[Session]:
    """The sessions that REF fits. A name, even a deleted session's, goes before part of an id."""
    former = FormerName.select(FormerName.session_id).where(FormerName.name == ref)
    start = ref.lower()
    exact = (Session.id == start, Session.name == ref, Session.id.in_(former))
    for phases, condition in itertools.product(preferred, exact):
        if found := list(Session.select().where(condition, Session.phase.in_(phases))):
            return found
    for phases in preferred if ref else ():
        alike = Session.id.between(start, start + "~") & Session.phase.in_(phases)
        found = list(Session.select().where(alike))
        # "db" or "42" is more likely the name of a session that is gone.
        if len(found) > 1 or (found and len(ref) >= SHORTEST_ID):
            return found
    return []


def _only(ref: str, found: list[Session]) -> Session:
    if not found:
        raise NotFound(f"no session matches {ref!r}; see `session list`")
    if len(found) > 1:
        choices = ", ".join(f"{session.id[:8]} ({session.name})" for session in found[:8])
        raise Ambiguous(f"{ref!r} matches {len(found)} sessions; use an id: {choices}")
    return found[0]
