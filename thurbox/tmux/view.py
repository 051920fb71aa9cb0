"""The windows of one host that are on screen, kept fresh over one control client.

The client takes no pane output at all. It is attached to a private tmux session into which the
watched windows are linked, and tmux's activity alert is the doorbell: it rings once, and not again
until the next capture clears it. So a flood costs no more than its frames, and a client that
stops reading has no backlog with which to hold a program up.
"""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Sequence

from thurbox.errors import HostUnreachable, expected
from thurbox.tmux.control import Control
from thurbox.tmux.frames import Frame
from thurbox.tmux.server import Command, Tmux
from thurbox.tmux.watch import RUNG, Watch
from thurbox.tmux.windows import target

FIRST_RETRY, LAST_RETRY = 0.1, 10.0

_ONE_CHANGED = ("%window-renamed", "%layout-change")
_ANY_CHANGED = ("%sessions-changed", "%window-close", "%unlinked-window-close", "%client-detached")
_READS = ("list-", "capture-", "display-", "show-")


class View:
    def __init__(self, server: Callable[[], Tmux]) -> None:
        """`server` is asked before each attempt to connect, and returns one that is running."""
        self.lock = threading.RLock()
        self.control: Control | None = None
        self.session = ""
        self.is_distant = False
        self.watches: list[Watch] = []
        self._server = server
        self._slots = itertools.count(1)
        self._connecting: Control | None = None
        self._closed = threading.Event()
        self._retry = FIRST_RETRY
        self._typed_ahead: list[Command] | None = []
        threading.Thread(target=self._stay_connected, name="tmux-view", daemon=True).start()

    def watch(self, key: str, on_frame: Callable[[Frame | None], None]) -> Watch:
        with self.lock:
            self.watches.append(Watch(self, key, next(self._slots), on_frame))
            return self.watches[-1]

    def send_input(self, commands: Iterable[Command]) -> None:
        """It waits for the first connection, but not for a lost one, to land who knows where."""
        with self.lock:
            for command in commands:
                if self.control:
                    self.control.send(command)
                elif self._typed_ahead is not None:
                    self._typed_ahead.append(command)

    def close(self) -> None:
        with self.lock:
            self._closed.set()
            self.watches.clear()
            if self._connecting:
                self._connecting.close()

    def _stay_connected(self) -> None:
        while True:
            try:
                self._serve(self._server())
            except Exception as error:
                # The session's state says what is wrong; the pane only has to come back.
                if expected(error) is None:
                    raise
            with self.lock:
                self.control = self._typed_ahead = None
                for watch in self.watches:
                    watch.disconnected()
            if self._closed.wait(self._retry):
                return
            self._retry = min(self._retry * 2, LAST_RETRY)

    def _serve(self, tmux: Tmux) -> None:
        with self.lock:
            if self._closed.is_set():
                return
            self.is_distant = not tmux.host.is_local
            self.session = f"_view-{os.urandom(6).hex()}"
            control = self._connecting = Control(tmux, self.session, _doorbell(self.session))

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
                if words[0] == "%session-changed":
                    self.control, self._retry, tmux.channel = control, FIRST_RETRY, channel
                    self.send_input(self._typed_ahead or ())
                    self._typed_ahead = None
                for watch in self.watches:
                    if words[0] in _ONE_CHANGED:
                        watch.changed(words[1:])
                    elif words[0] in (*_ANY_CHANGED, "%session-changed"):
                        watch.relink()

        try:
            control.listen(on_notice)
        finally:
            if tmux.channel is channel:
                tmux.channel = None


def _doorbell(session: str) -> Command:
    where = ("-t", target(session))
    # The session's own window is renamed for all that have rung: of several quick renames, tmux
    # announces only the last name. What a hook does directly is not announced at all, hence
    # run-shell, which leaks memory unless its command is in braces.
    ring = f"run-shell -bC {{ rename-window -t {target(session)}0 'rung {RUNG}' }}"
    return (
        *("set-option", *where, "activity-action", "any", ";"),
        *("set-hook", *where, "alert-activity", ring),
    )
