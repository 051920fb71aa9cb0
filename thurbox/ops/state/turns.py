"""Counters of an agent's turns, which miss none however short it was."""

from typing import NamedTuple

from thurbox.model import TurnEnd
from thurbox.ops.core import Core
from thurbox.store.agent_status import AgentStatus
from thurbox.store.prompts import Typing
from thurbox.store.sessions import Session

BY_PROCESS = "the process"  # what decided the state of one that has ended


class Turns(NamedTuple):
    """How many turns an agent has started and ended.

    Each prompt that it takes gets the next number, even one that joins an open turn.
    """

    started: int = 0
    ended: int = 0
    last_end: TurnEnd | None = None


def turns(session_id: str) -> Turns:
    status = AgentStatus.get_or_none(AgentStatus.session_id == session_id)
    return Turns(status.started, status.ended, status.last_end) if status else Turns()


def status_of(session_id: str) -> AgentStatus:
    found: AgentStatus | None = AgentStatus.get_or_none(AgentStatus.session_id == session_id)
    return found or AgentStatus(session_id=session_id)


def begin_launch(status: AgentStatus, launch_id: str | None, *, was_lost: bool = False) -> None:
    """Forget all that was true only of the previous process.

    Ending that on purpose also deals with a turn that failed or was interrupted. A reboot does not.
    """
    if status.started > status.ended:
        status.ended, status.last_end = status.started, status.ending or TurnEnd.LOST
    if not was_lost:
        status.error = None
        status.last_end = (
            TurnEnd.LOST if status.last_end == TurnEnd.INTERRUPTED else status.last_end
        )
    status.launch_id, status.prompted, status.nested = launch_id, False, []
    status.edge = status.ending = status.rest = None
    status.doubt_since = status.settled = status.decided_by = None


def note_typing(core: Core, session_id: str) -> None:
    """Record that the operator typed to an agent.

    Where no rule can read its draft, that holds its prompts until a turn starts.
    """

    state = Session.select(Session.state).where(Session.id == session_id).scalar()
    if state in (None, "blocked", "running", "exited", "stopped"):
        return
    turn = turns(session_id).started
    if not Typing.select().where(Typing.session_id == session_id, Typing.turn == turn).exists():
        Typing.insert(session_id=session_id, turn=turn).on_conflict_replace().execute()
