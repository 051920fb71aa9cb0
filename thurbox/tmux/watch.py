"""One window on screen: when to capture it, and what size it should have."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from thurbox.tmux import frames
from thurbox.tmux.frames import Frame, Transcript
from thurbox.tmux.server import Command
from thurbox.tmux.windows import Size, target

if TYPE_CHECKING:
    from thurbox.tmux.view import View

RUNG = "#{W:#{?window_activity_flag,#{window_id} ,}}"  # Those of a session whose alert is up.
# Seconds for tmux to pause before each look for a key's echo: a quick program's, then a slow one's.
_ECHO_PAUSES = ("0.002", "0.02")
_ECHO_INTERVAL = 0.05  # Later keys wait out those pauses, so a flood of keys must not add them up.


class Watch:
    """It follows its key through restarts and reconnections.

    `on_frame` gets one frame for each call of `request_frame`, as soon as there is a change, and
    None while there is no such window. On another host, a key's echo may come unasked. It runs on
    the view's thread. No method blocks.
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
        self._next_echo = 0.0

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
        if self._view.is_distant and time.monotonic() >= self._next_echo:
            self._next_echo = time.monotonic() + _ECHO_INTERVAL
            self._look_for_echo()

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
            self._view.send_input(commands)
            # Of two dashboards that show one window, the one being typed in sets its size.
            if self.frame and self.frame.size != self._size:
                self._claim_size()

    def _look_for_echo(self) -> None:
        """Right behind the key, since waiting for the doorbell would cost a second round trip."""

        def on_reply(output: str | None) -> None:
            frame = frames.parse_frame(output) if output else None
            with self._view.lock:
                if frame and self.frame not in (None, frame) and self in self._view.watches:
                    self.frame = frame
                    self._on_frame(frame)

        if control := self._view.control:
            for pause in _ECHO_PAUSES:
                look = ("run-shell", "-d", pause, ";", *frames.frame_command(self.key))
                control.send(look, on_reply)

    def _claim_size(self) -> None:
        if self._size:
            self._stale = self._must_resize = True
            self._capture_if_due()

    def _capture_if_due(self) -> None:
        control = self._view.control
        if not (control and self._stale and self._requested) or self._in_flight:
            return
        if self._must_link:
            self._window_id = None
            control.send(("link-window", "-dk", "-s", target(self.key), "-t", self._place))
        if self._must_resize and self._size:
            control.send(frames.resize_command(self.key, self._size))
        self._stale = self._requested = self._must_link = self._must_resize = False
        self._in_flight = True
        # Alerts can only be cleared all at once, so those of other windows are read first.
        view = ("-t", target(self._view.session))
        alerts = ("display-message", "-p", *view, RUNG, ";", "kill-session", "-C", *view)
        control.send((*frames.frame_command(self.key), ";", *alerts), self._captured)

    def _captured(self, output: str | None) -> None:
        screen, _, rung = (output or "").removesuffix("\n").rpartition("\n")
        frame = frames.parse_frame(f"{screen}\n") if screen else None
        with self._view.lock:
            self._in_flight, self.frame = False, frame
            for other in self._view.watches:
                if other is not self and rung:
                    other.changed(rung.split())
            if self not in self._view.watches:
                return
            self._window_id = frame.window_id if frame else None
            self._on_frame(frame)
            if frame and frame.size_is_free and frame.size != self._size:
                self._claim_size()
            self._capture_if_due()
