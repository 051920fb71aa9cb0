"""Finishing or undoing what a killed process left half done, and keeping the store bounded."""

from thurbox.ops.core import Core
from thurbox.store.database import keep_reserve, now
from thurbox.store.events import Event
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Phase, Session
from thurbox.store.tasks import Schedule

KEPT_EVENTS = 20_000
HISTORY_MS = 30 * 24 * 3600 * 1000


def abandoned_creations(core: Core) -> list[Session]:
    """Those whose creators were killed. Tasks that such a creator had begun wait again."""
    from thurbox.ops.lifecycle.spawn import CREATING_LOCK
    from thurbox.ops.orchestration.tasks import recover_tasks

    with core.lock(CREATING_LOCK).held(wait=False) as nobody_is_creating:
        if not nobody_is_creating:
            return []
        recover_tasks()
        return list(Session.select().where(Session.phase == Phase.CREATING))


def finish(core: Core, session: Session) -> None:
    """Complete a creation, a restore or a purge, unless its own process is still at it."""
    with core.lock(f"session-{session.id}").held(wait=False) as abandoned:
        phase = Session.select(Session.phase).where(Session.id == session.id).scalar()
    if phase == Phase.CREATING:
        from thurbox.ops.lifecycle.spawn import settle_creation

        settle_creation(core, session)
    elif abandoned and phase == Phase.RESTORING:
        from thurbox.ops.lifecycle.restore import restore_session

        restore_session(core, session)
    elif abandoned and phase == Phase.PURGING:
        from thurbox.ops.lifecycle.trash import destroy

        destroy(core, session)


def tidy(core: Core) -> None:
    from thurbox.ops.orchestration.mail import prune

    newest = Event.select(Event.id).order_by(Event.id.desc()).scalar() or 0
    Event.delete().where(Event.id <= newest - KEPT_EVENTS).execute()
    long_ago = now() - HISTORY_MS
    Prompt.delete().where(Prompt.open == 0, Prompt.created_at < long_ago).execute()
    Schedule.delete().where(
        Schedule.status != "pending", Schedule.scheduled_at < long_ago
    ).execute()
    prune(HISTORY_MS)
    keep_reserve(core.paths)
    if Session.select().where(Session.phase == Phase.TRASHED).exists():
        from thurbox.ops.lifecycle.trash import expire

        expire(core)
