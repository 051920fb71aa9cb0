"""Counters of an agent's turns, which miss none however short it was."""

from typing import NamedTuple

from thurbox.agents.hook import Edge
from thurbox.model import ENDED, IN_TURN, State, TurnEnd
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


def is_unprompted(session_id: str) -> bool:
    """Whether its hooks say that its conversation is still empty, and so has no file to find."""
    status = status_of(session_id)
    return bool(status.blank and not status.forked_from and status.edge == Edge.START)


def begin_launch(status: AgentStatus, launch_id: str | None, *, was_lost: bool = False) -> None:
    """Forget all that was true only of the previous process.

    Ending that on purpose also deals with a turn that failed or was interrupted. A reboot does not.
    """
    if status.started > status.ended:
        status.ended, status.last_end = status.started, status.ending or TurnEnd.LOST
    if not was_lost:
        status.error = status.lost_in = None
        status.last_end = (
            TurnEnd.LOST if status.last_end == TurnEnd.INTERRUPTED else status.last_end
        )
    status.launch_id, status.prompted, status.nested = launch_id, False, []
    status.edge = status.ending = status.rest = None
    status.doubt_since = status.quiet_stamp = status.decided_by = None


def note_loss(status: AgentStatus) -> None:
    """Remember what an agent was doing when a reboot or a kill ended it."""
    # A dialog of its start, such as the one about trust, interrupts nothing and comes again.
    if status.edge == Edge.BLOCKED and status.rest:
        status.lost_in = State.BLOCKED
    elif status.started > status.ended:
        status.lost_in = State.DONE if status.ending == TurnEnd.DONE else State.WORKING
    elif status.rest == State.DONE:
        status.lost_in = State.DONE
    status.decided_by = BY_PROCESS


def was_cut_short(session_id: str) -> bool:
    """Whether a reboot or a kill ended its last turn, and no turn has begun since."""
    return status_of(session_id).lost_in in IN_TURN


def note_typing(core: Core, session_id: str) -> None:
    """Record that the operator typed to an agent.

    Where no rule can read its draft, that holds its prompts until a turn starts.
    """

    state = Session.select(Session.state).where(Session.id == session_id).scalar()
    if state in (None, State.BLOCKED, State.RUNNING, *ENDED):
        return
    turn = turns(session_id).started
    if not Typing.select().where(Typing.session_id == session_id, Typing.turn == turn).exists():
        Typing.insert(session_id=session_id, turn=turn).on_conflict_replace().execute()
