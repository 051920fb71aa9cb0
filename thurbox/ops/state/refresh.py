"""Bring the stored state of sessions up to date. Every reader of state calls `refresh` first.

This module finds the few sessions that may have changed; ops.state.observe looks at those.
"""

import os
import time
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

from thurbox.agents.hook import Edge
from thurbox.errors import ThurboxError, UsageError
from thurbox.hosts.local import LOCAL
from thurbox.hosts.remote import HostOff, RemoteHost
from thurbox.model import OFFLINE, READY, State
from thurbox.ops.core import Core
from thurbox.ops.remote.links import is_known_down
from thurbox.ops.remote.relay import serve
from thurbox.ops.state.journal import append_signal, read_journal
from thurbox.ops.state.observe import Observer, mark_unreachable
from thurbox.ops.state.services import observe_services
from thurbox.store.agent_status import watched
from thurbox.store.boxes import is_pod
from thurbox.store.database import db
from thurbox.store.locks import FileLock
from thurbox.store.services import running_on
from thurbox.store.sessions import Phase, Session
from thurbox.store.values import get_value, set_value
from thurbox.tmux.windows import ASLEEP, Window, find_window, list_windows

SIGNALS: dict[str, Edge] = {
    State.WORKING: Edge.PROMPT,
    State.BLOCKED: Edge.BLOCKED,
    State.DONE: Edge.DONE,
    State.IDLE: Edge.START,
}
# A hook fires a moment before its CLI redraws. These pauses save waiting for the next tick.
_SECOND_LOOKS = (0.015, 0.025, 0.04, 0.08)
_MANY = 50
_CONCLUDED = (
    Session.state,
    Session.state_since,
    Session.seen,
    Session.error,
    Session.question,
    Session.exit_code,
    Session.sleep,
    Session.memory_bytes,
    Session.name,
    Session.title,
    Session.tokens,
    Session.running_tool,
    Session.last_reply,
    Session.snoozed_until,
    Session.agent_session_id,
)


def refresh(core: Core, sessions: Sequence[Session] | None = None, host: str | None = None) -> None:
    """Refresh one host, or the hosts of `sessions`, or all. The rows given are updated too."""
    if host:
        hosts = {host}
    elif sessions is None:
        hosts = set(Session.select(Session.host).distinct().scalars())
    else:
        hosts = {s.host for s in sessions if s.phase in (Phase.LIVE, Phase.DELETED)}
    if len(hosts - {LOCAL}) > 1:
        _refresh_together(core, hosts)
    else:
        for name in hosts:
            refresh_host(core, name, routine=bool(host))
    if sessions:
        reload_states(sessions)


def refresh_one(core: Core, session: Session) -> None:
    """Refresh one session, and look at no other unless the journal has new entries."""
    if session.host == LOCAL and _refresh_one_cheaply(core, session.id):
        reload_states([session])
    else:
        refresh(core, [session])


def signal(core: Core, session: Session, state: str) -> None:
    """Take an agent's own word for its state."""
    if state not in SIGNALS:
        raise UsageError(f"{state!r} cannot be signalled; use one of: {', '.join(SIGNALS)}")
    # By way of the journal, where it is safe even if the store cannot take it now.
    append_signal(core.host(session.host), session.id, session.launch_id, SIGNALS[state])
    refresh_host(core, session.host)
    reload_states([session])


def reload_states(sessions: Sequence[Session]) -> None:
    """Copy the stored states into these rows."""
    by_id = {session.id: session for session in sessions}
    names = [field.name for field in _CONCLUDED]
    query = Session.select(Session.id, *_CONCLUDED)
    # Past a few, building the condition costs more than reading every row.
    query = query.where(Session.id.in_(list(by_id))) if len(by_id) < _MANY else query
    for session_id, *values in db.execute(query).fetchall():
        if session := by_id.get(session_id):
            # Not through the fields, or a later save would write these back over newer ones.
            session.__data__.update(zip(names, values, strict=True))
            session.__data__.update(seen=bool(session.seen), state=State(session.state))


def refresh_host(
    core: Core, name: str, *, force: Collection[str] = (), routine: bool = False
) -> bool:
    """Refresh the sessions of one host; those in `force` even if nothing suggests a change.

    Returns whether nothing was new, so that only a change can make another look worthwhile.
    """
    if name != LOCAL and not _serve_host(core, name, routine=routine):
        return False
    expected = _observe_due(core, name, force)
    for pause in _SECOND_LOOKS:
        if not expected:
            break
        time.sleep(pause)
        expected = _observe_due(core, name, expected, only=True) or set()
    return expected is None


def observer_lock(core: Core, name: str) -> FileLock:
    """The lock for observing a host, so that an older observation never lands on a newer one."""
    return core.lock(f"state-{name.encode().hex()}")


def rules_stamp(core: Core) -> str:
    """A stamp that changes with agents.toml, so that a new rule applies to a quiet screen too."""
    try:
        return str(os.stat(core.config.folder / "agents.toml").st_mtime_ns)
    except OSError:
        return "-"


def _refresh_together(core: Core, hosts: Collection[str]) -> None:
    def work(name: str) -> None:
        with db.connection_context():
            refresh_host(core, name)

    with ThreadPoolExecutor(len(hosts)) as pool:
        list(pool.map(work, hosts))


def _refresh_one_cheaply(core: Core, session_id: str) -> bool:
    """Read one session's state without listing every pane. False if a full refresh is needed."""
    tmux, stamp = core.tmux(), rules_stamp(core)
    with observer_lock(core, LOCAL).held():
        row = next((row for row in watched(LOCAL) if row[0] == session_id), None)
        if any(service.session_id == session_id for service in running_on(LOCAL)):
            return False
        _, new_cursor = read_journal(tmux.host)
        if not row or new_cursor or not (window := find_window(tmux, session_id)) or window.dead:
            return False
        if _is_due(*row[1:], window, stamp):
            Observer(core, tmux, {session_id: window}, stamp).run([session_id], [], None, ())
    return True


def _observe_due(
    core: Core, name: str, force: Collection[str], only: bool = False
) -> set[str] | None:
    """Observe the sessions of a host that may have changed.

    Returns those whose display is expected to change in a moment, or None if nothing was new.
    """
    with observer_lock(core, name).held():
        rows = watched(name)
        if not rows:
            return None
        try:
            tmux = core.tmux(name)
            entries, cursor = read_journal(tmux.host)
            services = running_on(name)
            windows = list_windows(tmux)
            observe_services(tmux.host, services, windows)
            stamp = rules_stamp(core)
            due = {row[0] for row in rows if _is_due(*row[1:], windows.get(row[0]), stamp)}
            if due and is_pod(name):  # Its pod may have been started only for its files.
                due -= {row[0] for row in rows if row[0] not in windows and _sleeps(*row[1:])}
            if any(windows[key].dead for key in due & windows.keys()):
                entries, cursor = read_journal(tmux.host)  # Its last words may be newer.
            due = {*force} if only else {*force, *due}
            if not (due or entries or cursor):
                return None
            awaited = force if only else ()
            return Observer(core, tmux, windows, stamp).run(due, entries, cursor, awaited)
        except ThurboxError as error:
            if name == LOCAL:
                raise
            _mark_away(name, error)
            return set()


def _sleeps(state: State, launch_id: str | None, _: int | None, quiet_stamp: str | None) -> bool:
    """Whether a row of `watched` is of an agent that was last seen asleep."""
    return bool(launch_id) and quiet_stamp == ASLEEP and state in READY


def _is_due(
    state: State,
    launch_id: str | None,
    exit_code: int | None,
    quiet_stamp: str | None,
    window: Window | None,
    stamp: str,
) -> bool:
    if window is None or window.launch_id != launch_id:
        return state != State.STOPPED
    if window.dead:
        return state != State.EXITED or exit_code != window.exit_code
    if window.stage == ASLEEP:
        return quiet_stamp != ASLEEP or state not in READY
    if window.stage:
        return state != (State.BLOCKED if window.stage == "trust" else State.STARTING)
    if state in OFFLINE or state == State.RUNNING:
        return state != State.RUNNING
    return quiet_stamp != stamp and quiet_stamp != f"{stamp} {window.last_output}"


def _serve_host(core: Core, name: str, *, routine: bool = False) -> bool:
    """Answer a host's calls, and say whether it is there to be looked at.

    A `routine` look is the tick's, and leaves alone for a while a host that has just failed. No
    other look waits for a host that the tick knows to be down.
    """
    if not routine and is_known_down(core, name):
        return False
    try:
        host = core.host(name)
        if routine and isinstance(host, RemoteHost) and (failure := host.fresh_failure):
            raise failure  # Another thread may have met it, and may keep meeting it first.
        serve(core, host)
        if get_value(f"backend:{name}") != host.backend_type:
            set_value(f"backend:{name}", host.backend_type)
    except ThurboxError as error:
        with observer_lock(core, name).held():
            _mark_away(name, error)
        return False
    return True


def _mark_away(name: str, error: ThurboxError) -> None:
    """Mark the sessions of a host that could not be looked at. Hold its observer's lock."""
    state, rows = State.STOPPED if isinstance(error, HostOff) else State.UNREACHABLE, watched(name)
    if state == State.STOPPED and is_pod(name):  # One that sleeps needs no pod.
        rows = [row for row in rows if not _sleeps(*row[1:])]
    mark_unreachable([row[0] for row in rows if row[1] not in (state, State.STOPPED)], error, state)
