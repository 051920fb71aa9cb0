"""When to look at another host. A quiet one is left to say when something changes there."""

import math
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from thurbox.agents.hook import journal_path
from thurbox.errors import ThurboxError
from thurbox.hosts.scripts import script_beside
from thurbox.ops.core import Core
from thurbox.ops.remote import relay
from thurbox.ops.runtime.background import Background
from thurbox.ops.state.refresh import refresh_host, rules_stamp
from thurbox.ops.state.watching import LOOK_SECONDS
from thurbox.store.agent_status import watched
from thurbox.store.database import db

# It also answers when it has no news, so that a silent link is noticed, and it ends with its asker.
_CHECKS, _ANSWER_SECONDS = 20, 15
_WINDOWS = "#{session_name} #{pane_pid} #{pane_dead} #{window_activity} #{window_name}"
_AWAIT_CHANGE = script_beside(__file__, "await_change")


@dataclass
class _HostWatch:
    next_look: float = 0.0
    expected: object = None  # what the store said at the last look, if that left nothing to see
    checksum: str = ""
    listener: threading.Thread | None = None


class HostWatcher:
    """Refreshes the other hosts when they have changed.

    For one thread. `wake` asks that thread, from another, to call `look` soon.
    """

    def __init__(self, core: Core, background: Background, wake: Callable[[], None]) -> None:
        self._core, self._background, self._wake = core, background, wake
        self._watches: dict[str, _HostWatch] = {}
        self._version: object = None
        self._next_comparison = 0.0

    def look(self, hosts: Collection[str]) -> None:
        self._watches = {name: self._watches.get(name) or _HostWatch() for name in hosts}
        may_differ = self._has_changed_here()
        for name, watch in self._watches.items():
            is_quiet = watch.expected is not None
            if time.monotonic() >= watch.next_look or (
                is_quiet and may_differ and watch.expected != self._expected(name)
            ):
                watch.next_look, watch.expected = math.inf, None
                work = partial(self._look_at, name, watch)
                self._background.queue(f"host-{name}", f"looking at {name}", work)
            elif is_quiet and not (watch.listener and watch.listener.is_alive()):
                watch.listener = threading.Thread(
                    target=self._listen, args=[name, watch], daemon=True
                )
                watch.listener.start()

    def _has_changed_here(self) -> bool:
        if time.monotonic() < self._next_comparison:
            return False
        self._next_comparison = time.monotonic() + LOOK_SECONDS * 0.9
        writes = db.data_version, db.connection().total_changes
        before, self._version = self._version, (writes, rules_stamp(self._core))
        return before != self._version

    def _expected(self, name: str) -> object:
        return watched(name), relay.roster(name), rules_stamp(self._core)

    def _look_at(self, name: str, watch: _HostWatch) -> None:
        watch.expected, again = None, time.monotonic() + LOOK_SECONDS * 0.9
        try:
            expected = self._expected(name)
            if refresh_host(self._core, name, routine=True):
                watch.expected, self._version = expected, None
        finally:
            # The listener may have heard something meanwhile.
            if watch.expected is None:
                watch.next_look = min(watch.next_look, again)

    def _listen(self, name: str, watch: _HostWatch) -> None:
        checksum = None
        with suppress(ThurboxError):  # The look finds out what is wrong.
            tmux, host = self._core.tmux(name), self._core.host(name)
            listing = tmux.argv("-N", "list-panes", "-a", "-F", _WINDOWS)
            pace = (str(_CHECKS), str(LOOK_SECONDS))
            words = (*pace, watch.checksum, journal_path(host), relay.spool(host), *listing)
            checksum = host.await_output(_AWAIT_CHANGE, *words, timeout=_ANSWER_SECONDS)
        if checksum != "":
            watch.checksum, watch.next_look = checksum or "", 0.0
            self._wake()
