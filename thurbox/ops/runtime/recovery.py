"""Finishing or undoing what a killed process left half done."""

from thurbox.ops.core import Core
from thurbox.store.sessions import Phase, Session


def abandoned_creations(core: Core) -> list[Session]:
    """Those whose creators were killed. Tasks that such a creator had begun wait again."""
    from thurbox.ops.sessions.spawn import CREATING_LOCK
    from thurbox.ops.tasks.tasks import recover_tasks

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
        from thurbox.ops.sessions.spawn import settle_creation

        settle_creation(core, session)
    elif abandoned and phase == Phase.RESTORING:
        from thurbox.ops.sessions.restore import restore_session

        restore_session(core, session)
    elif abandoned and phase == Phase.PURGING:
        from thurbox.ops.sessions.trash import destroy

        destroy(core, session)
