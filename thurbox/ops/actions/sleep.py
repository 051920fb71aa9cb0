"""Putting an agent to sleep, and waking it."""

from thurbox.errors import ThurboxError
from thurbox.model import OFFLINE
from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.refs import reloaded
from thurbox.ops.review.idle_pods import give_back_pod_of
from thurbox.ops.sessions import sleep
from thurbox.ops.sessions.listing import session_objects
from thurbox.ops.state.refresh import refresh_one
from thurbox.store.sessions import Session


@action("session sleep", tool="sleep_session")
def sleep_session(core: Core, session: Session) -> Json:
    """Free a resting agent's memory. It keeps its state, and a prompt wakes it. One that would
    lose anything, such as a draft or a background job, is refused."""
    refresh_one(core, session)
    if reason := sleep.try_to_sleep(core, session, even_on_screen=core.caller_id is None):
        raise ThurboxError(f"{session.name} stays awake: {reason}")
    give_back_pod_of(core, session)
    return session_objects(core, [reloaded(session)])[0]


@action("session wake", tool="wake_session")
def wake_session(core: Core, session: Session) -> Json:
    """Wake a sleeping agent now. A prompt does this by itself."""
    refresh_one(core, session)
    sleep.wake_and_wait(core, session)
    if session.state in OFFLINE:
        raise ThurboxError(session.error or f"{session.name} is {session.state}; restart it")
    return session_objects(core, [reloaded(session)])[0]
