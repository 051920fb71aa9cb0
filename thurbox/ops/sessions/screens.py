"""Live screens for the dashboard's panes: one connection for each host that has been shown."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.sessions import pasted_images
from thurbox.ops.sessions.boxes.last_screen import kept_frame
from thurbox.ops.state.off_screen import off_screen
from thurbox.ops.state.turns import note_typing
from thurbox.store.boxes import is_pod
from thurbox.store.sessions import Session
from thurbox.store.values import get_value, set_value
from thurbox.tmux import colours, frames, windows
from thurbox.tmux.connection import Connection
from thurbox.tmux.copies import take_copy
from thurbox.tmux.frames import Frame, HistoryCapture
from thurbox.tmux.passing_view import PassingView
from thurbox.tmux.server import Tmux
from thurbox.tmux.view import ViewConnection, Watch
from thurbox.tmux.windows import Size, service_key, shell_key

_SPLITS_KEY = "splits"


class Screens:
    """The panes' view of tmux. For one thread, which it never blocks."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._views: dict[str, ViewConnection] = {}
        self._recorder = ThreadPoolExecutor(1, "screens")
        self._unrecorded: set[str] = set()
        self._style: str | None = None

    def connect(self, host: str) -> ViewConnection:
        if host not in self._views:
            kind = partial(PassingView, stand_in=kept_frame) if is_pod(host) else ViewConnection
            self._views[host] = kind(partial(self._running_server, host))
            if self._style:
                self._views[host].send_input([colours.theme_command(self._style)])
        return self._views[host]

    def set_colours(self, foreground: str, background: str) -> None:
        """Set what programs are told of the pane's colours, those that start later included."""
        self._style = f"fg={foreground},bg={background}"
        for view in self._views.values():
            view.send_input([colours.theme_command(self._style)])
        self._recorder.submit(self._record_style, self._style)

    def watch(self, host: str, key: str, on_frame: Callable[[Frame | None], None]) -> Watch:
        return self.connect(host).watch(key, on_frame)

    def note_typing(self, key: str) -> None:
        """Record that the operator pressed a key in this window."""
        if is_agent_window(key) and key not in self._unrecorded:
            self._unrecorded.add(key)
            self._recorder.submit(self._record_typing, key)

    def remember_size(self, size: Size) -> None:
        """Record the size of the agents' pane, at which new agents start."""
        self._recorder.submit(self._record_size, size)

    def remember_splits(self, splits: list[Any]) -> None:
        """Record how the panes are split, for the next dashboard that opens."""
        self._recorder.submit(self._record_splits, splits)

    def remembered_splits(self) -> list[Any]:
        splits: list[Any] = get_value(_SPLITS_KEY, [])
        return splits

    def off_screen(self, key: str) -> list[str]:
        """What a full-screen agent said earlier, of which tmux has nothing. This one blocks."""
        most = self._core.config.settings.scrollback_lines
        with logged(self._core, "reading a conversation"):
            if session := Session.get_or_none(id=key):
                return off_screen(self._core, session, most)
        return []

    def history(self, host: str, key: str) -> HistoryCapture:
        """A window's history and screen. This one blocks."""
        (output,) = self._core.tmux(host).ask([frames.history_command(key)])
        if output is None:
            raise ThurboxError("that session is stopped; restart it first")
        return frames.parse_history(output)

    def take_copy(self, host: str, key: str) -> str | None:
        """What a window's program has just copied, if anything. This one blocks."""
        return take_copy(self._core.tmux(host), key)

    def bring_over(self, key: str, pasted: str) -> pasted_images.Pastes:
        """Copy the images of a paste to the host of an agent's window. This one blocks."""
        session = Session.get_or_none(id=key)
        if session is None:
            return pasted_images.Pastes([])
        return pasted_images.bring_over(self._core, session, pasted)

    def close(self) -> None:
        for view in self._views.values():
            view.close()
        self._recorder.shutdown()

    def _record_typing(self, session_id: str) -> None:
        self._unrecorded.discard(session_id)
        with logged(self._core, "noting that you typed"):
            note_typing(self._core, session_id)

    def _record_size(self, size: Size) -> None:
        with logged(self._core, "remembering the pane's size"):
            remember_pane_size(self._core, size)

    def _record_splits(self, splits: list[Any]) -> None:
        with logged(self._core, "remembering the splits"):
            set_value(_SPLITS_KEY, splits)

    def _record_style(self, style: str) -> None:
        with logged(self._core, "remembering the pane's colours"):
            if get_value(colours.STYLE_KEY) != style:
                set_value(colours.STYLE_KEY, style)

    def _running_server(self, host: str) -> Tmux:
        tmux = self._core.tmux(host)
        tmux.ensure_server(self._core.config.settings.scrollback_lines)
        return tmux


def stay_connected(core: Core) -> Connection:
    """Keep a connection to the local tmux, so that asking it starts no process."""

    def running_server() -> Tmux:
        core.tmux().run("show-options", "-s", "exit-empty")  # Fails if there is none.
        return core.tmux()

    return Connection(running_server)


def remember_pane_size(core: Core, size: Size) -> None:
    """Store the size for new windows, so that showing one does not make its agent redraw."""
    if min(size) >= windows.SMALLEST_SIDE and get_value(windows.SIZE_KEY) != list(size):
        set_value(windows.SIZE_KEY, list(size))


def is_agent_window(key: str) -> bool:
    """Whether this is a session's own window, and not that of its shell or a service."""
    return not (key.endswith(shell_key("")) or service_key("", "") in key)
