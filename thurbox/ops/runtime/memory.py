"""Keeping each session's `memory_bytes` up to date, at no cost while nothing happens."""

from collections import defaultdict

from thurbox.hosts.memory import memory_of_trees
from thurbox.model import OFFLINE, State
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.store.database import db, now
from thurbox.store.sessions import Phase, Session
from thurbox.tmux.windows import list_windows

# A smaller change is not worth waking every dashboard for.
_SMALLEST_CHANGE = 0.03
_BUSY_AGAIN_MS = 60_000
_NEEDED = (Session.id, Session.host, Session.state, Session.state_since, Session.memory_bytes)


class MemoryMeter:
    """Measures a session when it comes to rest, and once a minute while it prints."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._measured_at: dict[str, int] = {}

    def measure(self) -> None:
        running = Session.select(*_NEEDED).where(
            Session.phase == Phase.LIVE,
            Session.state.not_in([*OFFLINE, State.STARTING]),
            Session.sleep.is_null(),
        )
        sessions = list(running)
        self._measured_at = {s.id: self._measured_at.get(s.id, 0) for s in sessions}
        by_host = defaultdict(list)
        for session in filter(self._is_due, sessions):
            by_host[session.host].append(session)
        for host, due in by_host.items():
            with logged(self._core, f"measuring memory on {host}"):
                self._measure_on(host, due)

    def _is_due(self, session: Session) -> bool:
        last = self._measured_at[session.id]
        if session.state != State.WORKING and session.state_since >= last:
            return True
        if now() - last < _BUSY_AGAIN_MS:
            return False
        window = self._core.tmux(session.host).windows.get(session.id)
        return window is not None and window.last_output * 1000 >= last

    def _measure_on(self, host: str, sessions: list[Session]) -> None:
        tmux = self._core.tmux(host)
        self._measured_at |= dict.fromkeys((session.id for session in sessions), now())
        pids = {key: window.pid for key, window in list_windows(tmux).items() if not window.stage}
        sizes = memory_of_trees(tmux.host, [pids[s.id] for s in sessions if s.id in pids])
        changed = {
            session.id: size
            for session in sessions
            if (size := sizes.get(pids.get(session.id, 0)))
            and abs(size - (session.memory_bytes or 0)) > size * _SMALLEST_CHANGE
        }
        if changed:
            with db.atomic():
                for key, size in changed.items():
                    is_running = Session.sleep.is_null() & Session.state.not_in(list(OFFLINE))
                    Session.update(memory_bytes=size).where(Session.id == key, is_running).execute()
