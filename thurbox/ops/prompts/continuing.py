"""Telling an agent to go on after a turn that failed, or that a reboot or a kill interrupted."""

from thurbox.errors import ThurboxError
from thurbox.model import State
from thurbox.ops.core import Core
from thurbox.ops.prompts.queue import on_its_way
from thurbox.ops.prompts.sending import send
from thurbox.ops.refs import live_sessions
from thurbox.ops.state.refresh import refresh, refresh_one
from thurbox.ops.state.turns import was_cut_short
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session

AFTER_FAILURE = "Your last turn ended with an error. Carry on from where you stopped."
AFTER_INTERRUPTION = (
    "Your last turn was cut short by a restart. Check how far you got, and carry on from there."
)


def sessions_to_continue(core: Core) -> list[Session]:
    sessions = live_sessions()
    refresh(core, sessions)
    return [session for session in sessions if _prompt_for(session)]


def tell_to_go_on(core: Core, session: Session) -> Prompt:
    """Send the prompt that continues a session, unless that is on its way already."""
    refresh_one(core, session)
    if (text := _prompt_for(session)) is None:
        raise ThurboxError(
            f"{session.name} is {session.state}, with no failed or interrupted turn to continue"
        )
    return on_its_way(session, text) or send(core, session, text, released=True).prompt


def _prompt_for(session: Session) -> str | None:
    if session.state == State.FAILED:
        return AFTER_FAILURE
    # `starting` too, so that it may be asked for straight after a restart.
    is_back = session.state in (State.STARTING, State.IDLE)
    return AFTER_INTERRUPTION if is_back and was_cut_short(session.id) else None
