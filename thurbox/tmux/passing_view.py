"""A view of a host whose every connection is costly, such as a pod."""

import threading
from collections.abc import Callable
from functools import partial

from thurbox.errors import HostUnreachable
from thurbox.hosts.box import GivenBack
from thurbox.tmux.control import ControlClient
from thurbox.tmux.frames import Frame
from thurbox.tmux.server import Tmux
from thurbox.tmux.view import ViewConnection, Watch

# Moving past it in the list opens nothing, and a change of view closes nothing.
_CONNECT_AFTER_SECONDS, _LINGER_SECONDS = 0.15, 1.0
_RETRY_SECONDS = 0.5


class PassingView(ViewConnection):
    """Is connected only while one of its windows is watched."""

    def __init__(self, server: Callable[[], Tmux], stand_in: Callable[[str], Frame | None]) -> None:
        """`stand_in` is asked for the frame of a window that is not there."""
        self._stand_in = stand_in
        self._news = threading.Event()
        self._has_hung_up = False
        super().__init__(partial(self._once_watched, server))

    def watch(self, key: str, on_frame: Callable[[Frame | None], None]) -> Watch:
        watch = super().watch(key, lambda frame: on_frame(frame or self._stand_in(key)))
        self._news.set()
        return watch

    def close(self) -> None:
        super().close()
        self._news.set()

    def _once_watched(self, server: Callable[[], Tmux]) -> Tmux:
        """The server, when a window is watched and its host is there."""
        while not self._closed.wait(_CONNECT_AFTER_SECONDS):
            self._news.clear()
            if not (self.watches or self._closed.is_set()):
                self._news.wait()
                continue
            try:
                return server()
            except GivenBack:  # Asking again is cheap, so there is no backing off.
                with self.lock:
                    self._typed_ahead = []  # Keys for the old pod are not for the next.
                    for watch in self.watches:
                        watch.disconnected()
                self._news.wait(_RETRY_SECONDS)
        raise HostUnreachable("the dashboard has closed")

    def _open(self, tmux: Tmux, session: str) -> ControlClient:
        control = super()._open(tmux, session)
        threading.Thread(target=self._hang_up_when_unwatched, args=[control], daemon=True).start()
        return control

    def _hang_up_when_unwatched(self, control: ControlClient) -> None:
        was_watched = True
        while not self._closed.wait(_LINGER_SECONDS / 2):
            with self.lock:
                if self._connecting is not control:
                    return
                if not (self.watches or was_watched):
                    self._has_hung_up, self.control, self._typed_ahead = True, None, []
                    control.close()
                    return
                was_watched = bool(self.watches)

    def _lost(self) -> None:
        typed, self._connecting = self._typed_ahead, None
        super()._lost()
        if self._has_hung_up:  # Nothing was lost, so keys wait as for a first connection.
            self._has_hung_up, self._typed_ahead = False, typed
