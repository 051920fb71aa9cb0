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
from contextlib import suppress

from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.tmux import frames
from thurbox.tmux.control import Control
from thurbox.tmux.frames import Frame, Transcript
from thurbox.tmux.server import Command, Tmux
from thurbox.tmux.windows import Size, target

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
        self.watches: list[Watch] = []
        self._server = server
        self._slots = itertools.count(1)
        self._connecting: Control | None = None
        self._closed = threading.Event()
        self._retry = FIRST_RETRY
        threading.Thread(target=self._stay_connected, name="tmux-view", daemon=True).start()

    def watch(self, key: str, on_frame: Callable[[Frame | None], None]) -> "Watch":
        with self.lock:
            self.watches.append(Watch(self, key, next(self._slots), on_frame))
            return self.watches[-1]

    def close(self) -> None:
        with self.lock:
            self._closed.set()
            self.watches.clear()
            if self._connecting:
                self._connecting.close()

    def _stay_connected(self) -> None:
        while True:
            # The session's state says what is wrong; the pane only has to come back.
            with suppress(ThurboxError, OSError):
                self._serve(self._server())
            with self.lock:
                self.control = None
                for watch in self.watches:
                    watch.disconnected()
            if self._closed.wait(self._retry):
                return
            self._retry = min(self._retry * 2, LAST_RETRY)

    def _serve(self, tmux: Tmux) -> None:
        with self.lock:
            if self._closed.is_set():
                return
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
                for watch in self.watches:
                    if words[0] in _ONE_CHANGED:
                        watch.changed(words[1:3])
                    elif words[0] in (*_ANY_CHANGED, "%session-changed"):
                        watch.relink()

        try:
            control.listen(on_notice)
        finally:
            if tmux.channel is channel:
                tmux.channel = None


def _doorbell(session: str) -> Command:
    where = ("-t", target(session))
    # The session's own window is renamed for the window that rang. What a hook does
    # directly is not announced, hence run-shell.
    ring = f"run-shell -bC 'rename-window -t {target(session)}0 #{{hook_window}}'"
    return (
        *("set-option", *where, "activity-action", "any", ";"),
        *("set-hook", *where, "alert-activity", ring),
    )


class Watch:
    """One window on screen. It follows its key through restarts and reconnections.

    `on_frame` gets one frame for each call of `request_frame`, as soon as there is a change, and
    None while there is no such window. It runs on the view's thread. No method blocks.
    """

    def __init__(
        self, view: View, key: str, slot: int, on_frame: Callable[[Frame | None], None]
    ) -> None:
        self.key = key
        self._view = view
        self._slot = slot
        self._on_frame = on_frame
        self.frame: Frame | None = None
        self._window_id: str | None = None
        self._size: Size | None = None
        self._stale = self._must_link = True
        self._requested = self._in_flight = self._must_resize = False

    def request_frame(self) -> None:
        with self._view.lock:
            self._requested = True
            self._capture_if_due()

    def resize(self, size: Size | None) -> None:
        """Keep the window at this size, unless a terminal is attached to it. None lets go."""
        with self._view.lock:
            if size != self._size:
                self._size = size
                self._claim_size()

    def type(self, data: bytes) -> None:
        self._send_input(frames.key_commands(self.key, data))

    def paste(self, text: str) -> None:
        self._send_input(frames.paste_commands(self.key, text))

    def read_transcript(self, on_read: Callable[[Transcript], object]) -> None:
        def on_reply(output: str | None) -> None:
            if output:
                on_read(frames.parse_transcript(output))

        if control := self._view.control:
            control.send(frames.transcript_command(self.key), on_reply)

    def close(self) -> None:
        with self._view.lock:
            if self in self._view.watches:
                self._view.watches.remove(self)
                self._requested = False
                if control := self._view.control:
                    control.send(("unlink-window", "-t", self._place))

    # The view calls these three, holding its lock.

    def changed(self, window_ids: list[str]) -> None:
        if self._window_id in window_ids or (self._window_id is None and self._in_flight):
            self._stale = True
            self._capture_if_due()

    def relink(self) -> None:
        self._stale = self._must_link = True
        self._capture_if_due()

    def disconnected(self) -> None:
        self._in_flight, self.frame = False, None
        self._on_frame(None)

    @property
    def _place(self) -> str:
        return f"{target(self._view.session)}{self._slot}"

    def _send_input(self, commands: Iterable[Command]) -> None:
        with self._view.lock:
            if control := self._view.control:
                for command in commands:
                    control.send(command)
                # Of two dashboards that show one window, the one being typed in sets its size.
                if self.frame and self.frame.size != self._size:
                    self._claim_size()

    def _claim_size(self) -> None:
        if self._size:
            self._stale = self._must_resize = True
            self._capture_if_due()

    def _capture_if_due(self) -> None:
        control = self._view.control
        if not (control and self._stale and self._requested) or self._in_flight:
            return
        window = target(self.key)
        if self._must_link:
            self._window_id = None
            control.send(("set-option", "-w", "-t", window, "monitor-activity", "on"))
            control.send(("link-window", "-dk", "-s", window, "-t", self._place))
        if self._must_resize and self._size:
            control.send(frames.resize_command(self.key, self._size))
        self._stale = self._requested = self._must_link = self._must_resize = False
        self._in_flight = True
        clear_alerts = ("kill-session", "-C", "-t", target(self._view.session))
        control.send((*clear_alerts, ";", *frames.frame_command(self.key)), self._captured)

    def _captured(self, output: str | None) -> None:
        frame = frames.parse_frame(output) if output else None
        with self._view.lock:
            self._in_flight, self.frame = False, frame
            if self not in self._view.watches:
                return
            self._window_id = frame.window_id if frame else None
            self._on_frame(frame)
            if frame and frame.size_is_free and frame.size != self._size:
                self._claim_size()
            self._capture_if_due()
