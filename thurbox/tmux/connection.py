"""A control client that stays connected, so that asking tmux starts no process."""

import os
import threading
from collections.abc import Callable, Sequence

from thurbox.errors import HostUnreachable, expected
from thurbox.tmux.control import CONNECTED, ControlClient
from thurbox.tmux.server import Command, Tmux

FIRST_RETRY, LAST_RETRY = 0.1, 10.0

_READS = ("list-", "capture-", "display-", "show-")


class Connection:
    """Keeps a control client connected, and makes it the channel of `Tmux.ask` while it is."""

    def __init__(self, server: Callable[[], Tmux]) -> None:
        """Start connecting. `server` is asked for a running server before each attempt."""
        self.lock = threading.RLock()
        self.control: ControlClient | None = None
        self._server = server
        self._connecting: ControlClient | None = None
        self._closed = threading.Event()
        self._retry = FIRST_RETRY
        threading.Thread(target=self._stay_connected, name="tmux", daemon=True).start()

    def close(self) -> None:
        with self.lock:
            self._closed.set()
            if self._connecting:
                self._connecting.close()

    # For a subclass. Each is called with the lock held.

    def _open(self, tmux: Tmux, session: str) -> ControlClient:
        return ControlClient(tmux, session)

    def _noticed(self, words: list[str]) -> None:
        """Handle something that tmux has announced."""

    def _lost(self) -> None:
        self.control = None

    def _stay_connected(self) -> None:
        while True:
            try:
                self._serve(self._server())
            except Exception as error:
                # The session's state says what is wrong; the connection only has to come back.
                if expected(error) is None:
                    raise
            with self.lock:
                self._lost()
            if self._closed.wait(self._retry):
                return
            self._retry = min(self._retry * 2, LAST_RETRY)

    def _serve(self, tmux: Tmux) -> None:
        """Connect once, and read until the connection ends."""
        with self.lock:
            if self._closed.is_set():
                return
            control = self._connecting = self._open(tmux, f"_view-{os.urandom(6).hex()}")

        def channel(commands: Sequence[Command]) -> list[str | None]:
            try:
                return control.ask(commands)
            except HostUnreachable:
                if tmux.channel is channel:
                    tmux.channel = None
                # Only what changes nothing is safe to run again.
                if all(command[0].startswith(_READS) for command in commands):
                    return tmux.ask(commands)
                raise

        def on_notice(words: list[str]) -> None:
            with self.lock:
                if words[0] == CONNECTED:
                    self.control, self._retry, tmux.channel = control, FIRST_RETRY, channel
                self._noticed(words)

        try:
            control.listen(on_notice)
        finally:
            if tmux.channel is channel:
                tmux.channel = None
