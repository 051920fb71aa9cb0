"""What the prompt queue asks about an agent: can it take a prompt now, and what did it answer."""

import time
import zlib

from thurbox.agents.shapes import Transcript
from thurbox.model import State
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.core import Core
from thurbox.ops.state.judge import storable
from thurbox.ops.state.observe import capture_screens
from thurbox.ops.state.refresh import refresh_host, reload_states
from thurbox.store.sessions import Session

DRAFT = "there is a draft in its input box"
DIALOG = "it is showing a dialog"
ASLEEP_HOLD = "it has to wake first"
STATE_HOLDS = {
    State.BLOCKED: DIALOG,
    State.STARTING: "it is not ready yet",
    State.WORKING: "it is working",
    State.UNKNOWN: "its state is unknown",
    State.EXITED: "it has exited",
    State.STOPPED: "it is stopped",
    State.UNREACHABLE: "its host does not answer",
}
# A CLI may save a turn a moment after it reports its end.
_SAVE_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.0)


def ready_for_prompt(core: Core, session: Session, *, allow_working: bool = False) -> str | None:
    """Look afresh, just before a paste, and return the reason to hold a prompt, or None."""
    refresh_host(core, session.host, force=[session.id])
    reload_states([session])
    if session.state in STATE_HOLDS and not (allow_working and session.state == State.WORKING):
        return STATE_HOLDS[session.state]
    if session.sleep:
        return ASLEEP_HOLD
    agent = agent_of(core, session)
    if not agent.rules:
        return None
    screen = capture_screens(core.tmux(session.host), [session.id])[session.id]
    if agent.takes_input(screen) is False:
        return "its input box is not on screen"
    return DRAFT if agent.has_draft(screen) else None


def last_reply(core: Core, session: Session, earlier: str | None = None) -> str | None:
    """The last message of the latest turn. `earlier` is a `transcript_mark` from before its end."""
    for pause in _SAVE_PAUSES:
        transcript = _transcript(core, session)
        is_saved = transcript and transcript.ending and _mark(transcript) != earlier
        if is_saved or session.state != State.DONE or not session.agent_session_id:
            break
        time.sleep(pause)
    return storable(transcript.reply, None) if transcript else None


def transcript_mark(core: Core, session: Session) -> str | None:
    """A checksum of the turn that is saved now, by which to tell it from the next."""
    return _mark(transcript) if (transcript := _transcript(core, session)) else None


def _transcript(core: Core, session: Session) -> Transcript | None:
    known = session.agent_session_id
    return agent_of(core, session).transcript(place_of(core, session), known) if known else None


def _mark(transcript: Transcript) -> str:
    return str(zlib.crc32(ascii((transcript.reply, transcript.tokens)).encode()))
