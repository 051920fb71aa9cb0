"""Putting a session out of mind for a while."""

from thurbox.store.database import now
from thurbox.store.sessions import Session


def snooze(session_id: str, milliseconds: int) -> int | None:
    """Keep a session from asking for the operator, and return until when. 0 ends a snooze."""
    until = now() + milliseconds if milliseconds else None
    Session.update(snoozed_until=until).where(Session.id == session_id).execute()
    return until


def is_snoozed(session: Session) -> bool:
    return (session.snoozed_until or 0) > now()


def end_expired_snoozes() -> None:
    """Clear the snoozes that have run out, so that dashboards show those sessions again."""
    has_run_out = Session.snoozed_until <= now()
    if Session.select(Session.id).where(has_run_out).exists():
        Session.update(snoozed_until=None).where(has_run_out).execute()
