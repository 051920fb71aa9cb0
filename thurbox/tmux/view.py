"""The windows of one host that are on screen, linked into a private tmux session."""

import itertools
from collections.abc import Callable, Iterable

from thurbox.tmux.camera import Camera, doorbell
from thurbox.tmux.connection import Connection
from thurbox.tmux.control import CONNECTED, Control
from thurbox.tmux.frames import Frame
from thurbox.tmux.server import Command, Tmux
from thurbox.tmux.watch import Watch

_ONE_CHANGED = ("%window-renamed", "%layout-change")
_ANY_CHANGED = ("%sessions-changed", "%window-close", "%unlinked-window-close", "%client-detached")


class View(Connection):
    """Keys and tmux's announcements use this connection. Frames use the camera's."""

    def __init__(self, server: Callable[[], Tmux]) -> None:
        self.watches: list[Watch] = []
        self.typed_in: Watch | None = None
        self._camera: Camera | None = None
        self._slots = itertools.count(1)
        self._typed_ahead: list[Command] | None = []
        super().__init__(server)

    @property
    def camera(self) -> Camera | None:
        """Only while both are connected."""
        return self._camera if self.control and self._camera and self._camera.is_ready else None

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

    def relink(self) -> None:
        for watch in self.watches:
            watch.relink()

    def close(self) -> None:
        with self.lock:
            self.watches.clear()
            if self._camera:
                self._camera.close()
            super().close()

    def _open(self, tmux: Tmux, session: str) -> Control:
        control = Control(tmux, session, *doorbell(session))
        self._camera = Camera(self, tmux, session, control)
        return control

    def _noticed(self, words: list[str]) -> None:
        if words[0] == CONNECTED:
            self.send_input(self._typed_ahead or ())
            self._typed_ahead = None
        if words[0] in (*_ANY_CHANGED, CONNECTED):
            self.relink()
        elif words[0] in _ONE_CHANGED:
            for watch in self.watches:
                watch.changed(words[1:])

    def _lost(self) -> None:
        super()._lost()
        if self._camera:
            self._camera.close()
        self._camera = self._typed_ahead = None
        for watch in self.watches:
            watch.disconnected()
