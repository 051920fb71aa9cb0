"""The one place where an agent's hooks, its display and its process become a state."""

from thurbox.agents.base import Agent
from thurbox.agents.hook import Edge
from thurbox.agents.shapes import Observation, Transcript, View
from thurbox.model import IN_TURN, READY, State, TurnEnd, state_after
from thurbox.ops.plain_text import printable
from thurbox.ops.state.activity import one_line
from thurbox.ops.state.journal import Entry
from thurbox.ops.state.turns import BY_PROCESS, note_loss
from thurbox.store.agent_status import AgentStatus
from thurbox.store.database import now
from thurbox.store.sessions import Session

# How long a display must contradict the hooks before it is believed. Either can lag.
DOUBT_MS = 700
STARTUP_MS = 60_000
FIRST_PROMPT_MS = 20_000
NESTED_KEPT = 20
MAX_TITLE, MAX_REMARK = 200, 4000

_ENDS = {
    Edge.DONE: TurnEnd.DONE,
    Edge.FAILED: TurnEnd.FAILED,
    Edge.INTERRUPTED: TurnEnd.INTERRUPTED,
}


class Judge:
    """Works out one session's state from its hooks, its display and its process.

    It changes `status` and `session` in memory only, and lists the states passed through.
    """

    def __init__(self, agent: Agent, session: Session, status: AgentStatus, view: View) -> None:
        self.agent, self.session, self.status = agent, session, status
        self._view = view
        self.states: list[tuple[State, str | None]] = []  # passed through, with errors
        self.turn_ended = False
        self._transcripts: dict[str | None, Transcript | None] = {}

    @property
    def view(self) -> View:
        return self._view._replace(conversation_id=self.session.agent_session_id)

    @property
    def in_turn(self) -> bool:
        return self.status.started > self.status.ended

    # Hooks

    def apply_hook(self, entry: Entry) -> None:
        """Take in one report of a hook or a signal."""
        status, cause = self.status, entry.detail
        if entry.adapter is None:
            edge = self._signalled(entry.edge)
        elif self._is_own(entry):
            edge, cause = self.agent.read_hook(entry.edge, entry.detail)
        else:
            return
        if edge is Edge.START:
            status.rest = status.rest or self._first_rest()
            # Compaction starts the same conversation again, in the middle of a turn.
            edge = Edge(status.edge) if status.edge and entry.adapter else edge
        elif edge is Edge.PROMPT:
            if status.ending:
                self._end_turn(status.ending)
            # The display may have shown this turn before any hook had fired.
            if not (self.in_turn and status.edge in (None, Edge.START)):
                self._begin_turn()
        elif edge is Edge.BLOCKED and status.edge == Edge.WORKING:
            self.states.append((State.WORKING, None))  # So that a second dialog is announced.
        elif edge in _ENDS:
            self._apply_end(edge, entry._replace(detail=cause))
        status.edge, status.doubt_since = edge, None

    def _signalled(self, edge: Edge) -> Edge:
        if edge is Edge.START:
            if self.in_turn:
                self._end_turn(self.status.ending or TurnEnd.INTERRUPTED)
            self.status.rest = State.IDLE if self.status.rest else self._first_rest()
        goes_on = edge is Edge.PROMPT and self.in_turn and not self.status.ending
        return Edge.WORKING if goes_on else edge

    def _is_own(self, entry: Entry) -> bool:
        """Whether it is from this agent, not one that it ran. Follows a change of conversation."""
        status, named = self.status, entry.conversation_id
        if self.agent.adapter not in ("", entry.adapter) or named in status.nested:
            return False
        bound = self.session.agent_session_id
        if not named or named == bound:
            return True
        if bound and entry.edge not in (Edge.START, Edge.PROMPT):
            return False
        if bound and self.in_turn and status.edge:
            if self.agent.hooks_inherited and not status.ending:
                status.nested = [*status.nested, named][-NESTED_KEPT:]
                return False
            self._end_turn(status.ending or self._recorded_ending())
        self._bind(named)
        return True

    def _apply_end(self, edge: Edge, entry: Entry) -> None:
        status = self.status
        if not self.in_turn:
            repeated = (
                entry.adapter and status.edge in _ENDS and self.session.state != State.WORKING
            )
            if repeated or edge is Edge.INTERRUPTED:
                return
            self._begin_turn()  # One that no prompt began, as when a background job reports.
        if edge is not Edge.DONE or status.edge not in (Edge.FAILED, Edge.INTERRUPTED):
            status.ending = _ENDS[edge]
            cause = (entry.detail or "").replace("_", " ")
            status.error = cause if edge is Edge.FAILED else None

    # The display

    def apply_observation(self, observed: Observation, quiet: bool) -> State:
        """The state of a live agent. `quiet` means that it has printed nothing for a while."""
        status = self.status
        if observed.conversation_id and observed.conversation_id != self.session.agent_session_id:
            status.nested = [other for other in status.nested if other != observed.conversation_id]
            self._bind(observed.conversation_id)
        if observed.title:
            self.session.title = storable(observed.title, MAX_TITLE)
        reporter = "hooks" if self.agent.hooks else "signals"
        if observed.state in IN_TURN:
            return self._decide(self._busy(observed.state), observed.source)
        if observed.state == State.IDLE:
            return self._decide(self._idle(quiet), observed.source)
        if status.ending:
            self._end_turn(status.ending)
        if status.edge == Edge.BLOCKED:
            return self._decide(State.BLOCKED, reporter)
        if self.in_turn and status.edge:
            return self._decide(State.WORKING, reporter)
        if not self.in_turn and status.rest and observed.state is None:
            return self._decide(self._between_turns(), reporter)
        if not self.in_turn and (self.agent.signals or not self._doubted_for(STARTUP_MS)):
            return self._decide(State.STARTING, observed.source or "no signal yet")
        return self._decide(State.UNKNOWN, "no hook has fired, and no rule matches its screen")

    def _busy(self, state: State) -> State:
        status = self.status
        # With screen rules alone, a dialog may be the first that is seen of a turn.
        has_only_rules = not (self.agent.adapter or self.agent.signals)
        is_turn = state == State.WORKING or (has_only_rules and status.rest)
        if is_turn and not self.in_turn and status.edge is None:
            self._begin_turn()
        elif status.rest == State.DONE:
            status.rest = State.IDLE  # What follows this is not a turn's end.
        if status.ending and status.edge in _ENDS:
            # A user's own hook, or a queued prompt, can carry a turn on past its reported end.
            if self._doubted_for(DOUBT_MS):
                status.edge, status.doubt_since = Edge.WORKING, None
        elif status.doubt_since:
            status.doubt_since = None
        return state

    def _idle(self, quiet: bool) -> State:
        status = self.status
        if self.in_turn:
            reported = status.ending if status.edge in _ENDS else None
            # A prompt given in mid-turn may get a turn of its own, after an instant at rest.
            certain = reported and status.started == status.ended + 1
            if not (certain or quiet or self._doubted_for(DOUBT_MS)):
                return State.BLOCKED if self.session.state == State.BLOCKED else State.WORKING
            self._end_turn(reported or self._recorded_ending())
        if status.rest is None:
            status.rest, status.doubt_since = self._first_rest(), None
        return self._between_turns()

    def _first_rest(self) -> State:
        """The state at its first prompt. An unseen failure or result outlives a reboot."""
        status = self.status
        if self.session.sleep and self.session.state in READY:
            return self.session.state
        if status.error and status.last_end == TurnEnd.FAILED:
            return State.FAILED
        return State.DONE if status.lost_in == State.DONE and not self.session.seen else State.IDLE

    def _between_turns(self) -> State:
        status = self.status
        if status.prompted and not self._doubted_for(FIRST_PROMPT_MS):
            return State.STARTING
        status.prompted, status.doubt_since = False, None
        return status.rest or State.IDLE

    def _doubted_for(self, milliseconds: int) -> bool:
        self.status.doubt_since = self.status.doubt_since or now()
        return now() - self.status.doubt_since >= milliseconds

    # The process

    def ended(self, state: State, *, was_killed: bool = False) -> State:
        """Close the turn of a program that is gone. `was_killed` if nobody meant to end it."""
        if self.status.ending:
            self._end_turn(self.status.ending)
        if was_killed:
            note_loss(self.status)
        if self.in_turn:
            self.status.ended, self.status.last_end = self.status.started, TurnEnd.LOST
        return self._decide(state, BY_PROCESS)

    def asleep(self) -> State:
        """The state of a sleeping agent, which is the one that it fell asleep in."""
        if self.in_turn:  # It began one by itself in its last instant.
            return self.ended(State.IDLE, was_killed=True)
        was = self.session.state if self.session.state in READY else self.status.rest
        return self._decide(was or State.IDLE, "its state when it fell asleep")

    # Bookkeeping

    def apply_transcript(self, transcript: Transcript | None) -> None:
        if transcript:
            self.session.tokens = transcript.tokens or self.session.tokens
            self.session.title = storable(transcript.title, MAX_TITLE) or self.session.title
            if transcript.reply and not self.in_turn:
                self.session.last_reply = one_line(transcript.reply)
            if self.status.rest == State.FAILED and transcript.ending == TurnEnd.FAILED:
                self.status.error = storable(transcript.error) or self.status.error

    def _begin_turn(self) -> None:
        status = self.status
        status.started += 1
        status.blank = status.prompted = False
        status.error = status.doubt_since = status.lost_in = None
        self.session.running_tool = self.session.last_reply = self.session.snoozed_until = None
        self.states.append((State.WORKING, None))

    def _last_turn(self) -> Transcript | None:
        """The transcript's last turn, read once: a journal may end thousands of turns at a time."""
        conversation_id = self.session.agent_session_id
        if conversation_id not in self._transcripts:
            self._transcripts[conversation_id] = self.agent.last_turn(self.view)
        return self._transcripts[conversation_id]

    def _recorded_ending(self) -> TurnEnd:
        transcript = self._last_turn()
        # Only an agent that reports the end of a turn says something by not reporting one.
        silence = TurnEnd.INTERRUPTED if self.agent.hooks or self.agent.signals else TurnEnd.DONE
        return (transcript and transcript.ending) or self.status.ending or silence

    def _end_turn(self, ending: TurnEnd) -> None:
        status, transcript = self.status, self._last_turn()
        if ending == TurnEnd.DONE and not self.agent.done_is_final and transcript:
            ending = TurnEnd.FAILED if transcript.ending == TurnEnd.FAILED else ending
        status.ended, status.last_end, status.rest = status.started, ending, state_after(ending)
        status.ending = status.doubt_since = None
        status.error = (status.error or "the turn failed") if ending == TurnEnd.FAILED else None
        if status.edge == Edge.BLOCKED:
            status.edge = Edge.WORKING
        self.apply_transcript(transcript)
        self.states.append((state_after(ending), status.error))
        self.turn_ended = True

    def _bind(self, conversation_id: str) -> None:
        status = self.status
        if self.session.agent_session_id:
            status.forked_from = self.session.title = self.session.tokens = None
            self.session.last_reply = None
            status.blank = self.agent.is_unsaved(self.view.place, conversation_id)
            if status.rest:
                status.rest, status.lost_in = State.IDLE, None
        self.session.agent_session_id = conversation_id

    def _decide(self, state: State, source: str) -> State:
        self.status.decided_by = source
        if self.session.state == State.BLOCKED and state != State.BLOCKED:
            self.session.snoozed_until = None  # It has had its answer.
        return state


def storable(text: str | None, limit: int | None = MAX_REMARK) -> str | None:
    """An agent's words, cut and cleaned. SQLite would refuse half a character in them."""
    return text and printable(text[:limit]).encode(errors="replace").decode()
