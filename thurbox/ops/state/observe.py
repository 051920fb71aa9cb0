"""Look at the sessions of one host that may have changed, and store what is found."""

import logging
import signal
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from thurbox.agents import registry
from thurbox.agents.base import Agent
from thurbox.agents.hook import Edge
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import View
from thurbox.errors import HostUnreachable, ThurboxError, TimedOut
from thurbox.hosts.box import BoxHost
from thurbox.hosts.remote import HostOff
from thurbox.model import ENDED, IN_TURN, OFFLINE, READY, EventKind, State, state_event
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.core import Core
from thurbox.ops.names import name_after
from thurbox.ops.state.attention import INTERRUPTED, set_attention
from thurbox.ops.state.journal import Cursor, Entry, save_cursor
from thurbox.ops.state.judge import STARTUP_MS, Judge, storable
from thurbox.ops.state.questions import Replacement, follow_dialog, store_question
from thurbox.ops.state.turns import begin_launch, note_loss
from thurbox.store.agent_status import AgentStatus, update_status
from thurbox.store.boxes import is_pod
from thurbox.store.database import Model, db, now
from thurbox.store.events import emit
from thurbox.store.questions import Question
from thurbox.store.sessions import Phase, Session, Sleep
from thurbox.tmux.server import NoServer, Tmux
from thurbox.tmux.windows import ASLEEP, Window, capture_command, list_windows

# tmux keeps the time of a window's last output in whole seconds, so this means one to two.
QUIET_SECONDS = 2
# Of the changes that one look finds. Weeks of unread turns must not become as many notifications.
MOST_ANNOUNCED = 12

_MANY = 500
# tmux can learn of a death a moment before it learns the exit code.
_EXIT_CODE_PAUSES = (0.005, 0.02, 0.1, 0.4)

_UNTRUSTED = "This project's .thurbox.toml is not trusted yet"
_LAST_WORDS = 300  # characters of the screen of an agent that did not start
_HELD = "Its start waits for you, because a file that it runs has changed"
_CUT_SHORT = "its turn was interrupted by a reboot or a kill; continue it, or send a prompt"
_SETUP_FAILED = "setup failed; restart to try again"

States = Sequence[tuple[State, str | None]]


def capture_screens(tmux: Tmux, keys: Sequence[str]) -> dict[str, Screen]:
    try:
        answers = tmux.ask([capture_command(key, "-e") for key in keys])
    except NoServer:
        answers = [None] * len(keys)
    return {key: Screen(answer or "") for key, answer in zip(keys, answers, strict=True)}


def mark_unreachable(
    session_ids: Sequence[str], error: ThurboxError, state: State = State.UNREACHABLE
) -> None:
    """Record that these sessions' host does not answer, or is off."""
    if session_ids:
        with db.atomic():
            for session in list(Session.select().where(Session.id.in_(session_ids))):
                on_purpose = isinstance(error, HostOff) and not session.launch_id
                _enter(session, session.state, [(state, None if on_purpose else str(error))], False)
                session.save()
                status = AgentStatus.get_or_none(AgentStatus.session_id == session.id)
                if status and state == State.STOPPED and session.launch_id:  # Its box is off.
                    note_loss(status)
                    status.save()


class Observer:
    """One look at some sessions of one host."""

    def __init__(self, core: Core, tmux: Tmux, windows: dict[str, Window], stamp: str) -> None:
        self.core, self.tmux, self.windows, self.stamp = core, tmux, windows, stamp
        self._agents: dict[tuple[str, str], Agent] = {}
        self._screens: dict[str, Screen] = {}
        self._questions: dict[str, Question] = {}
        self._replacements: dict[str, Replacement] = {}
        self._remaining: tuple[Sequence[Session], int] = (), 0

    def run(
        self,
        due: Collection[str],
        entries: Sequence[Entry],
        cursor: Cursor | None,
        awaited: Collection[str],
    ) -> set[str]:
        """Judge the sessions that are due or have journal entries, and store the outcome.

        Returns those, of the just heard and the awaited, whose display has yet to follow their
        hooks.
        """
        heard: dict[str, list[Entry]] = {}
        for entry in entries:
            heard.setdefault(entry.session_id, []).append(entry)
        host = self.tmux.host.name
        if len(heard) > _MANY:  # A damaged journal can name more than one query can hold.
            heard = {
                key: heard[key] for key in Session.select(Session.id).scalars() if key in heard
            }
        ids = [*due, *heard]
        sessions = list(Session.select().where(Session.id.in_(ids), Session.host == host))
        rows = AgentStatus.select().where(AgentStatus.session_id.in_(ids))
        statuses = {status.session_id: status for status in rows}
        asked = Question.select().where(Question.session_id.in_(ids))
        self._questions = {question.session_id: question for question in asked}
        free = self._really_gone(sessions)
        clock = self._clock() if sessions else 0
        expected, outcomes = set(), []
        for index, session in enumerate(sessions):
            self._remaining = sessions, index
            status = statuses.get(session.id) or AgentStatus(session_id=session.id)
            before = dict(session.__data__), dict(status.__data__)
            judge = self._judge(session, status, heard.get(session.id, ()), free, clock)
            if (session.id in heard or session.id in awaited) and _display_lags(judge):
                expected.add(session.id)
            is_news = judge.states or session.id in self._replacements
            if is_news or _changes(session, before[0]) or _changes(status, before[1]):
                outcomes.append((judge, *before))
        if outcomes or cursor:
            with db.atomic():
                for outcome in outcomes:
                    self._store(*outcome)
                if cursor:
                    save_cursor(self.tmux.host, cursor)
        return expected

    def _really_gone(self, sessions: Sequence[Session]) -> set[str]:
        """The ids of those whose process has ended, and not because it is being relaunched."""
        free = set()
        for session in sessions:
            if not (window := self._window(session)) or window.dead:
                with self.core.lock(f"session-{session.id}").held(wait=False, shared=True) as got:
                    free |= {session.id} if got else set()
        if free:
            # Whoever held a lock until just now has opened that window by now.
            self.windows = list_windows(self.tmux)
        dying = [s.id for s in sessions if s.id in free and s.state != State.EXITED]
        for pause in _EXIT_CODE_PAUSES:
            if any(w and w.dead and w.exit_code is None for w in map(self.windows.get, dying)):
                time.sleep(pause)
                self.windows = list_windows(self.tmux)
        return free

    def _window(self, session: Session) -> Window | None:
        window = self.windows.get(session.id)
        return window if window and window.launch_id == session.launch_id else None

    def _clock(self) -> int:
        """Unix seconds on the host, whose clock stamps its windows' output."""
        if self.tmux.host.is_local:
            return int(time.time())
        return int(self.tmux.host.run(["date", "+%s"]).stdout)

    def _agent(self, session: Session) -> Agent:
        key = session.agent, session.repo_path
        if key not in self._agents:
            try:
                agent = agent_of(self.core, session)
            except ThurboxError:
                # A mistake in agents.toml must not cost a running agent its state.
                built_in = session.agent in registry.built_in_names()
                agent = registry.resolve((), session.agent) if built_in else Agent(session.agent)
            self._agents[key] = agent
        return self._agents[key]

    def _screen(self, session: Session) -> Screen:
        if session.id not in self._screens:
            # With no open connection each request costs a process, so ask for the rest as well.
            sessions, index = self._remaining
            rest = [] if self.tmux.channel else sessions[index + 1 :]
            keys = [session.id, *(s.id for s in rest if self._agent(s).rules)]
            self._screens |= capture_screens(self.tmux, keys)
        return self._screens[session.id]

    def _judge(
        self,
        session: Session,
        status: AgentStatus,
        entries: Sequence[Entry],
        free: Collection[str],
        clock: int,
    ) -> Judge:
        if session.id in free and session.id in self.windows:
            # If the two differ, a relaunch was cut short and the older process is still there.
            session.launch_id = self.windows[session.id].launch_id
        if status.launch_id != session.launch_id:
            begin_launch(status, session.launch_id)
        window = self._window(session)
        pid, title = (window.pid, window.title) if window else (0, "")
        place = place_of(self.core, session)
        starting = session.state == State.STARTING or session.sleep == Sleep.WAKING
        quiet = window is not None and clock - window.last_output >= QUIET_SECONDS
        view = View(place, None, pid, title, lambda: self._screen(session), starting, quiet)
        judge = Judge(self._agent(session), session, status, view)
        try:
            for entry in entries:
                if entry.launch_id == session.launch_id:
                    judge.apply_hook(entry)
            if window and not window.dead:
                self._judge_alive(judge, window, quiet)
                self._follow_dialog(judge, window, {entry.edge for entry in entries})
            elif not window and _sleeps_without_pod(session):
                judge.states.append((judge.asleep(), None))
            elif session.id in free and session.phase in (Phase.LIVE, Phase.DELETED):
                _judge_gone(judge, window, quiet)
                if session.id in self._questions:
                    self._replacements[session.id] = Replacement(None)
        except (HostUnreachable, TimedOut):
            raise
        except Exception as error:  # One agent's damaged files must not hide the others' states.
            if session.state != State.UNKNOWN:
                logging.getLogger(__name__).info("cannot read %s", session.name, exc_info=True)
            judge.states.append((State.UNKNOWN, storable(f"its state cannot be read: {error}")))
        if window and not window.stage and session.gates_deferred:
            session.gates_deferred = False
        if judge.states and not judge.turn_ended:
            unchanged = all(step == (session.state, session.error) for step in judge.states)
            judge.states = [] if unchanged else judge.states
        return judge

    def _judge_alive(self, judge: Judge, window: Window, quiet: bool) -> None:
        agent, session, status = judge.agent, judge.session, judge.status
        if window.stage == ASLEEP:
            session.sleep, session.memory_bytes, status.quiet_stamp = Sleep.ASLEEP, None, ASLEEP
            judge.states.append((judge.asleep(), None))
            return
        if window.stage:
            awaited = _UNTRUSTED if session.awaits_trust else _HELD
            session.question = awaited if window.stage == "trust" else None
            judge.states.append(
                (State.BLOCKED if window.stage == "trust" else State.STARTING, None)
            )
            return
        if not (agent.reports or status.edge):
            judge.states.append((State.RUNNING, None))
            return
        observed = agent.observe(judge.view)
        state = judge.apply_observation(observed, quiet)
        if session.sleep and self._is_still_waking(judge, state):
            judge.states.append((judge.asleep(), None))
            return
        session.sleep = None
        question = None
        if state == State.BLOCKED:
            question = storable(observed.question or agent.question(self._screen(session)))
        session.question = question
        on_a_timer = status.doubt_since and state != State.UNKNOWN
        status.quiet_stamp = None
        if not (agent.adapter or agent.rules or on_a_timer or state == State.BLOCKED):
            status.quiet_stamp = self.stamp  # Nothing that it prints can matter.
        elif quiet and not on_a_timer:
            status.quiet_stamp = f"{self.stamp} {window.last_output}"
            # By now the CLI has saved what it had not when the turn ended.
            judge.apply_transcript(agent.last_turn(judge.view))
        errors = {State.FAILED: status.error, State.UNKNOWN: status.decided_by}
        judge.states.append((state, errors.get(state)))

    def _follow_dialog(self, judge: Judge, window: Window, heard: Collection[Edge]) -> None:
        session_id = judge.session.id
        # The wait for trust in .thurbox.toml is thurbox's own, and no dialog of the agent's.
        state = State.STARTING if window.stage else judge.states[-1][0]
        stored = self._questions.get(session_id)
        if replacement := follow_dialog(judge, state, stored, heard):
            self._replacements[session_id] = replacement
        elif stored and stored.answered_at:
            judge.status.quiet_stamp = None  # It is asked again if its keys have had no effect.

    def _is_still_waking(self, judge: Judge, state: State) -> bool:
        """Whether a woken agent has yet to show its input box, or anything else."""
        if now() - (judge.session.launched_at or 0) > STARTUP_MS:
            return False
        has_no_box = judge.agent.takes_input(self._screen(judge.session)) is False
        return state == State.STARTING or (state in READY and has_no_box)

    def _store(
        self, judge: Judge, session_was: Mapping[str, Any], status_was: Mapping[str, Any]
    ) -> None:
        session = judge.session
        current = Session.get_or_none(Session.id == session.id)
        if current is None or current.launch_id != session_was["launch_id"]:
            return
        if changes := _changes(judge.status, status_was):
            update_status(session.id, **changes)
        if session_was["gates_deferred"] and not session.gates_deferred:
            emit(EventKind.SESSION_TRUSTED, session.id, name=session.name)
        # Otherwise it was stopped meanwhile, by someone who knows better.
        if current.state == session_was["state"]:
            _enter(session, current.state, judge.states[-MOST_ANNOUNCED:], judge.turn_ended)
        if changes := _changes(session, session_was):
            Session.update(changes).where(Session.id == session.id).execute()
        if replacement := self._replacements.get(session.id):
            store_question(session, replacement)
        if judge.status.lost_in or status_was.get("lost_in"):
            is_back = judge.status.lost_in in IN_TURN and session.state == State.IDLE
            set_attention(session.id, INTERRUPTED, _CUT_SHORT if is_back else None)
        if session.title and "title" in changes and not current.name_given:
            name_after(current, session.title)


def _sleeps_without_pod(session: Session) -> bool:
    return session.sleep == Sleep.ASLEEP and bool(session.launch_id) and is_pod(session.host)


def _why_killed(judge: Judge, state: State) -> str | None:
    """What its box knows of a kill. It is asked once."""
    host, session = judge.view.place.host, judge.session
    if not isinstance(host, BoxHost):
        return None
    if session.state == state:
        return session.error
    return host.why_killed(with_its_window=state == State.STOPPED)


def _judge_gone(judge: Judge, window: Window | None, quiet: bool) -> None:
    if window is None:
        was_killed = judge.session.launch_id is not None  # A stop on purpose ends the launch.
        cause = _why_killed(judge, State.STOPPED) if was_killed else None
        judge.states.append((judge.ended(State.STOPPED, was_killed=was_killed), cause))
    # A program may close its terminal, and end only later.
    elif window.exit_code is not None or quiet:
        judge.session.exit_code = window.exit_code
        cause = _SETUP_FAILED if window.stage == "setup" else None
        if window.exit_code and not window.stage:
            cause = _why_it_did_not_start(judge)
        was_killed = (window.exit_code or 0) > 128  # by a signal
        if window.exit_code == 128 + signal.SIGKILL:
            cause = _why_killed(judge, State.EXITED) or cause
        judge.states.append((judge.ended(State.EXITED, was_killed=was_killed), cause))


def _why_it_did_not_start(judge: Judge) -> str | None:
    """The cause and the way out, if an agent has failed before it came to its prompt."""
    agent, session, status = judge.agent, judge.session, judge.status
    if session.state == State.EXITED:
        return session.error
    if not agent.reports or status.rest or status.edge or judge.in_turn:
        return None
    mode, conversation_id = session.opening or ("new", None)
    start_over = "start over with `session restart --fresh`"
    if mode != "new" and conversation_id and not (mode == "resume" and status.blank):
        if agent.is_unsaved(judge.view.place, conversation_id):
            return (
                f"{agent.name} no longer has conversation {conversation_id}, which has expired or "
                f"been removed; {start_over}, or choose another with `session link`"
            )
        advice = f"; put that right and restart, or {start_over}"
    else:
        advice = ""
    said = " ".join(judge.view.screen().text.split())[-_LAST_WORDS:] or "it printed nothing"
    return storable(f"{agent.name} did not start: {said}{advice}")


def _display_lags(judge: Judge) -> bool:
    status, state = judge.status, judge.states[-1][0] if judge.states else judge.session.state
    if status.edge == Edge.START:
        return state == State.STARTING and not status.prompted
    return bool(status.ending) or (status.edge == Edge.BLOCKED and state == State.WORKING)


def _changes(row: Model, before: Mapping[str, Any]) -> dict[str, Any]:
    """The fields whose values differ. Storing an equal value would wake every dashboard."""
    return {name: value for name, value in row.__data__.items() if value != before.get(name)}


def _enter(session: Session, previous: State, states: States, turn_ended: bool) -> None:
    for state, error in states:
        session.error = error
        if state in OFFLINE:
            session.memory_bytes = None
        if state in ENDED:
            session.sleep = None
        if state != previous:
            session.state, session.state_since = state, now()
            if state != State.BLOCKED and (state, error) == states[-1]:
                session.question = None
            emit(
                state_event(state),
                session.id,
                name=session.name,
                previous=previous,
                # Back from a dialog or a dropped link, to a turn's end that was announced before.
                repeated=state in (State.DONE, State.FAILED) and not turn_ended,
                error=error,
                question=session.question if state == State.BLOCKED else None,
                exit_code=session.exit_code if state == State.EXITED else None,
            )
            if turn_ended or state == State.EXITED:
                session.seen = False
        previous = state
