"""One window on screen: when to capture it, and what size it should have."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from thurbox.tmux import frames
from thurbox.tmux.frames import Frame, Transcript
from thurbox.tmux.server import Command
from thurbox.tmux.windows import Size, target

if TYPE_CHECKING:
    from thurbox.tmux.camera import Camera
    from thurbox.tmux.view import View


class Watch:
    """It follows its key through restarts and reconnections.

    `on_frame` gets one frame for each call of `request_frame`, no later than the next change,
    and None while there is no such window. On another host, a key's echo may come unasked. It runs
    on one of the view's threads. No method blocks.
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

    @property
    def awaits_output(self) -> bool:
        return bool(self._requested and self.frame and not (self._stale or self._in_flight))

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
        with self._view.lock:
            if camera := self._view.camera:
                camera.look_for_echo(self)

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
                if camera := self._view.camera:
                    camera.send(("unlink-window", "-t", self._place(camera)))

    # The view and its camera call these, holding the lock.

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

    def captured(self, frame: Frame | None) -> None:
        self._in_flight = False
        self._deliver(frame)

    def printed(self, frame: Frame) -> None:
        if self._requested:  # Else a later capture has taken the request.
            self._requested = False
            self._deliver(frame)

    def glimpsed(self, frame: Frame) -> None:
        if self.frame not in (None, frame):
            self._deliver(frame)

    def _place(self, camera: Camera) -> str:
        return f"{target(camera.session)}{self._slot}"

    def _send_input(self, commands: Iterable[Command]) -> None:
        with self._view.lock:
            self._view.send_input(commands)
            self._view.typed_in = self
            # Of two dashboards that show one window, the one being typed in sets its size.
            if self.frame and self.frame.size != self._size:
                self._claim_size()

    def _claim_size(self) -> None:
        if self._size:
            self._stale = self._must_resize = True
            self._capture_if_due()

    def _capture_if_due(self) -> None:
        camera = self._view.camera
        if not (camera and self._requested) or self._in_flight:
            return
        if not self._stale:
            camera.await_output()
            return
        if self._must_link:
            self._window_id = None
            camera.send(("link-window", "-dk", "-s", target(self.key), "-t", self._place(camera)))
        if self._must_resize and self._size:
            camera.send(frames.resize_command(self.key, self._size))
        self._stale = self._requested = self._must_link = self._must_resize = False
        self._in_flight = True
        camera.take(self)

    def _deliver(self, frame: Frame | None) -> None:
        if self not in self._view.watches:
            return
        self.frame, self._window_id = frame, frame.window_id if frame else None
        self._on_frame(frame)
        if frame and frame.size_is_free and frame.size != self._size:
            self._claim_size()
        self._capture_if_due()
