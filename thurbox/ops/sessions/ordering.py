"""The order of sessions and projects in the sidebar, and which was used last."""

from collections.abc import Sequence
from typing import TypeVar

from thurbox.store.database import db, now, short_busy_timeout
from thurbox.store.sessions import Phase, Project, Session

Ordered = TypeVar("Ordered", Session, Project)


def move_session(session: Session, step: int) -> None:
    """Move a session up (-1) or down (1) among those of its project that share its lead."""
    with db.atomic():
        live = Session.select().where(Session.phase == Phase.LIVE)
        peers = list(live.where(Session.project_id == session.project_id))
        present = {peer.id for peer in peers}

        def lead(row: Session) -> str | None:
            return row.parent_id if row.parent_id in present else None

        swap_places([peer for peer in peers if lead(peer) == lead(session)], session.id, step)


def swap_places(rows: Sequence[Ordered], moved_id: str, step: int) -> None:
    ordered = sorted(rows, key=lambda row: row.display_order)
    for index, row in enumerate(ordered):
        if row.id == moved_id and 0 <= index + step < len(ordered):
            other = ordered[index + step]
            row.display_order, other.display_order = other.display_order, row.display_order
            row.save()
            other.save()


def mark_used(session_id: str) -> None:
    """Note that the operator looked at a session: it opens next time, and its turn is seen."""
    with short_busy_timeout(), db.atomic():  # A dashboard that is quitting waits for this.
        Session.update(last_used_at=now(), seen=True).where(Session.id == session_id).execute()
