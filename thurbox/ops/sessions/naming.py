"""A session's name and place in the list."""

from collections.abc import Sequence
from typing import TypeVar

from thurbox.errors import ThurboxError
from thurbox.model import EventKind
from thurbox.ops import admin
from thurbox.ops.core import Core
from thurbox.ops.names import as_name, check_name, unused
from thurbox.ops.refs import require_live
from thurbox.store.database import db, impatiently, now
from thurbox.store.events import emit
from thurbox.store.sessions import FormerName, Phase, Project, Session

Ordered = TypeVar("Ordered", Session, Project)


def names_in_use(but: Session | None = None) -> set[str]:
    phases = (Phase.CREATING, Phase.LIVE, Phase.RESTORING)
    others = Session.phase.in_(phases) & (Session.id != (but.id if but else ""))
    return set(Session.select(Session.name).where(others).scalars())


def name_taken(name: str) -> ThurboxError:
    return ThurboxError(f"a session named {name!r} already exists; choose another name")


def rename_session(core: Core, session: Session, name: str) -> list[str]:
    """Give it the user's own name, and pass that on to the agent. Returns notes for the user."""
    from thurbox.ops.sessions.conversations import rename_conversation

    admin.protect(session.project_id, "edited")
    check_name(name)
    with db.atomic():
        session = require_live(session)
        if name in names_in_use(but=session):
            raise name_taken(name)
        Session.update(name_given=True).where(Session.id == session.id).execute()
        set_name(session, name)
    return rename_conversation(core, session, name)


def set_name(session: Session, text: str) -> None:
    """Name it after any text, made valid and unique. Its old name still finds it."""
    with db.atomic():
        name = unused(as_name(text, session.name), names_in_use(but=session))
        if name == session.name:
            return
        FormerName.delete().where(FormerName.name == name).execute()
        FormerName.insert(name=session.name, session_id=session.id).on_conflict_replace().execute()
        Session.update(name=name).where(Session.id == session.id).execute()
        emit(EventKind.SESSION_RENAMED, session.id, name=name, former_name=session.name)
        session.name = name


def move_session(session: Session, step: int) -> None:
    """Move it up (-1) or down (1) among the sessions of its project that share its lead."""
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
    """The operator is looking at it: open it first next time, and its finished turn is seen."""
    with impatiently(), db.atomic():  # A dashboard that is quitting waits for this.
        Session.update(last_used_at=now(), seen=True).where(Session.id == session_id).execute()
