"""A host whose every connection is a large process, so that all threads share one."""

import math
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from thurbox.config.hosts import HostEntry
from thurbox.errors import TimedOut
from thurbox.hosts.base import Result
from thurbox.hosts.remote import RemoteHost
from thurbox.hosts.shell import Shell

# A command that takes longer, such as a project's check, is left a connection to itself.
_LONGEST_TURN_SECONDS = 5.0
_IDLE_SECONDS = 10.0


class _Turns:
    """Lets one thread at a time go ahead. One that only waits for news gives way at once."""

    def __init__(self, on_idle: Callable[[], None]) -> None:
        self._on_idle = on_idle
        self._changed = threading.Condition()
        self._begun: dict[int, float] = {}  # by thread
        self._interrupts: dict[int, Callable[[], None]] = {}
        self._ended = 0.0
        self._is_timed = False

    @contextmanager
    def taken(self) -> Iterator[None]:
        with self._changed:
            while (left := self._ask_for_turn()) > 0:
                self._changed.wait(left)
            self._begun[threading.get_ident()] = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                self._begun.pop(threading.get_ident(), None)
                self._ended = time.monotonic()
                self._changed.notify_all()
                if not self._is_timed:
                    self._time_idleness()

    @contextmanager
    def giving_way(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Within a turn: have `interrupt` called if another thread wants one."""
        with self._changed:
            self._interrupts[threading.get_ident()] = interrupt
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._interrupts.pop(threading.get_ident(), None)

    def _ask_for_turn(self) -> float:
        """Interrupt whoever only waits, and return how long to wait for the others."""
        while self._interrupts:
            thread, interrupt = self._interrupts.popitem()
            self._begun[thread] = time.monotonic()
            interrupt()
        latest = max(self._begun.values(), default=-math.inf)
        return latest + _LONGEST_TURN_SECONDS - time.monotonic()

    def _time_idleness(self) -> None:
        timer = threading.Timer(_IDLE_SECONDS, self._check_idleness)
        timer.daemon = self._is_timed = True
        timer.start()

    def _check_idleness(self) -> None:
        with self._changed:
            self._is_timed = False
            is_idle = not self._begun and time.monotonic() - self._ended >= _IDLE_SECONDS
            if not (is_idle or self._begun):  # The end of a turn starts the timer too.
                self._time_idleness()
        if is_idle:
            self._on_idle()


class OneLinkHost(RemoteHost):
    """Keeps one connection, and none once it has not been used for a while."""

    _idle_shells = 1

    def __init__(self, entry: HostEntry, socket: str, store_id: str) -> None:
        super().__init__(entry, socket, store_id)
        self._turns = _Turns(self.disconnect)

    def await_output(self, script: str, *args: str, timeout: float) -> str:
        def listen(shell: Shell, patience: float) -> Result:
            interrupt, answer = shell.start_waiting(script, args)
            with self._turns.giving_way(interrupt):
                return answer(timeout, patience)

        with self._turns.taken():
            try:
                return self._on_a_shell(listen).text
            except subprocess.TimeoutExpired:
                raise TimedOut(self.located(f"it said nothing for {timeout:g} s")) from None

    def _run(self, argv: Sequence[str], stdin: bytes, timeout: float | None) -> Result:
        with self._turns.taken():
            return super()._run(argv, stdin, timeout)
