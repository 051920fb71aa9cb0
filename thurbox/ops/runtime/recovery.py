"""Finishing or undoing what a killed process left half done."""

from thurbox.ops.core import Core
from thurbox.ops.sessions.creation import CREATING_LOCK, recover_creation
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.trash import destroy
from thurbox.ops.tasks.lifecycle import recover_tasks
from thurbox.store.sessions import Phase, Session


def abandoned_creations(core: Core) -> list[Session]:
    """The sessions whose creators were killed. Tasks that such a creator had begun wait again."""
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
        recover_creation(core, session)
    elif abandoned and phase == Phase.RESTORING:
        restore_session(core, session)
    elif abandoned and phase == Phase.PURGING:
        destroy(core, session)
