"""Counters of an agent's turns, which miss none however short it was."""

from typing import NamedTuple

from thurbox.model import TurnEnd
from thurbox.store.agent_status import AgentStatus

BY_PROCESS = "the process"  # what decided the state of one that has ended


class Turns(NamedTuple):
    """Each prompt that the agent takes gets the next number, even one that joins an open turn."""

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
