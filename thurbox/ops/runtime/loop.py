"""The two threads of a lasting program: one notices changes, the other refreshes and ticks."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from thurbox.hosts.local import LOCAL
from thurbox.ops import installation
from thurbox.ops.clock import ClockReading, follow_clock, read_clock
from thurbox.ops.core import Core
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.runtime.background import Background
from thurbox.ops.runtime.following import Follower
from thurbox.ops.runtime.host_watcher import HostWatcher
from thurbox.ops.runtime.notify import Notice
from thurbox.ops.runtime.tick import Ticker
from thurbox.ops.state.journal import JournalWatcher
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.watching import LOOK_SECONDS
from thurbox.store.database import db
from thurbox.store.feed import POLL_SECONDS, ChangeFeed
from thurbox.store.locks import DASHBOARD_LOCK, TICK_LOCK
from thurbox.store.pending import Pending, pending_work, remote_hosts

_ATTENDED_LOCK = "attended"  # shared by the dashboards that are in use
_KEEPER_CHECK_SECONDS = 2.0
# Between looks, while no agent or prompt needs watching; and while nothing prints either.
_REST_SECONDS, _SILENT_REST_SECONDS, _KEEPER_REST_SECONDS = 1.0, 2.0, 5.0


class TickLoop:
    """Keeps states fresh, and ticks whenever this program holds the tick lock.

    Every callback runs on one of its threads, and `on_change` must not write to the store.
    """

    def __init__(
        self,
        core: Core,
        on_change: Callable[[], None] = lambda: None,
        on_error: Callable[[str], None] | None = None,
        on_notice: Callable[[Notice], None] | None = None,
        *,
        on_upgrade: Callable[[], None] | None = None,
        dashboard: bool = True,
    ) -> None:
        self._core, self._on_change, self._is_dashboard = core, on_change, dashboard
        self._on_upgrade = on_upgrade
        self.background = Background(core, on_error)
        self._ticker = Ticker(core, self.background, on_notice)
        self._follower = Follower(core, self.background)
        self._tick_lock, self._presence = core.lock(TICK_LOCK), core.lock(DASHBOARD_LOCK)
        self.is_attended = False  # Someone is at this dashboard, so notices should come here.
        self._attention = core.lock(_ATTENDED_LOCK)
        self._stopping = False
        self._wake = threading.Event()
        self._host_watcher = HostWatcher(core, self.background, self._wake.set)
        self._store_changed = self._journal_grew = True
        self._pending = Pending(*[False] * len(Pending._fields))
        self._remote_hosts: list[str] = []
        self._clock: ClockReading | None = None
        self._next_look = self._next_keeper_check = 0.0
        self._threads = [
            threading.Thread(target=work, name=work.__name__, daemon=True)
            for work in (self._poll, self._refresh_and_tick)
        ]

    def start(self) -> None:
        self._show_presence()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """End the threads. A dashboard leaves what is pending to a keeper."""
        self._stopping = True
        self._wake.set()
        for thread in self._threads:
            thread.join(1)
        self._step_down()
        if self._is_dashboard:
            ensure_keeper(self._core)

    def _poll(self) -> None:
        while not self._stopping:
            self.background.here("reading the store", self._notice_changes)
            time.sleep(POLL_SECONDS)
        db.close()

    def _notice_changes(self) -> None:
        journal = JournalWatcher(self._core)
        with closing(ChangeFeed()) as feed:
            while not self._stopping:
                if journal.has_grown():
                    self._journal_grew = True
                    self._wake.set()
                if feed.changed():
                    try:
                        self._on_change()
                    finally:
                        self._store_changed = True
                        self._wake.set()
                feed.pause()

    def _refresh_and_tick(self) -> None:
        while not (self._stopping or installation.is_replaced()):
            self._wake.clear()
            self._show_presence()
            if not read_clock().follows_from(self._clock):
                self.background.here("following the clock", self._follow_clock)
            self.background.here("looking at the sessions", self._look)
            self.background.here("ticking", self._tick)
            rest = 0 if any(self._pending) else self._next_look - time.monotonic()
            self._wake.wait(max(rest, LOOK_SECONDS))
        while self._on_upgrade and not self._stopping:  # One that is being typed in stays a while.
            self._wake.clear()
            hand_over = partial(self._hand_over, self._on_upgrade)
            self.background.here("handing over to the upgraded thurbox", hand_over)
            time.sleep(LOOK_SECONDS)
            self._wake.wait()
        db.close()

    def _hand_over(self, on_upgrade: Callable[[], None]) -> None:
        self._step_down()
        installation.wake_successor(self._core)
        on_upgrade()

    def _step_down(self) -> None:
        for lock in (self._tick_lock, self._attention, self._presence):
            lock.release()

    def _is_its_turn(self) -> bool:
        """Take the tick lock if this program should have it.

        Whoever ticks gets the notices, so a dashboard leaves that to one that is in use.
        """
        if self._stopping:
            return self._tick_lock.is_held
        if self.is_attended:
            if not self._attention.is_held:
                self._attention.acquire(shared=True)
        elif self._is_dashboard:
            self._attention.release()
            with self._attention.held(wait=False) as nobody_attends:
                if not nobody_attends:
                    self._tick_lock.release()
                    return False
        return self._tick_lock.is_held or self._tick_lock.acquire(wait=False)

    def _show_presence(self) -> None:
        if self._is_dashboard and not self._presence.is_held:
            self.background.here("opening", partial(self._presence.acquire, shared=True))

    def _follow_clock(self) -> None:
        reading = read_clock()
        follow_clock()
        self._clock = reading

    def _look(self) -> None:
        due = time.monotonic() >= self._next_look
        if due:
            self._next_look = time.monotonic() + self._pause() * 0.95
        if self._remote_hosts:
            self._host_watcher.look(self._remote_hosts)
        if due or self._journal_grew:
            self._journal_grew = False
            refresh(self._core, host=LOCAL)

    def _pause(self) -> float:
        if self._pending.agents or self._pending.prompts or self._store_changed:
            return LOOK_SECONDS
        if not self._is_dashboard:
            return _KEEPER_REST_SECONDS
        outputs = (window.last_output for window in self._core.tmux().windows.values())
        is_silent = abs(time.time() - max(outputs, default=0)) > 2 * _SILENT_REST_SECONDS
        return _SILENT_REST_SECONDS if is_silent else _REST_SECONDS

    def _tick(self) -> None:
        if self._store_changed:
            self._store_changed = False
            try:
                self._pending, self._remote_hosts = pending_work(), remote_hosts()
            except Exception:
                self._store_changed = True
                raise
            self._next_look = min(self._next_look, time.monotonic() + LOOK_SECONDS)
        if self._is_its_turn():
            self._ticker.tick(self._pending)
            self._follower.tick(self._pending, has_remote_sessions=bool(self._remote_hosts))
        lasting = any(self._pending._replace(events=False))
        if self._is_dashboard and lasting and time.monotonic() >= self._next_keeper_check:
            # So that the work goes on if this terminal is closed.
            self._next_keeper_check = time.monotonic() + _KEEPER_CHECK_SECONDS
            self.background.ensure(
                "keeper", "starting the keeper", partial(ensure_keeper, self._core)
            )
