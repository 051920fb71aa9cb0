"""The windows of one host that are on screen: when to capture each, and what size it should have.

They are linked into a private tmux session, which two control clients serve. `ViewConnection`
sends keys and hears tmux's announcements. `CaptureClient` waits inside tmux for a window to print,
and captures it. A `Watch` is one window's share of that. All three work under one lock.

Neither client takes pane output. tmux's activity alert says that a window has printed: it is raised
once, and not again until a capture clears it. So a flood costs no more than its frames, and a
client that stops reading has no backlog with which to hold a program up.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable
from functools import partial

from thurbox.tmux import frames
from thurbox.tmux.colours import back_to_theme_command
from thurbox.tmux.connection import Connection
from thurbox.tmux.control import CONNECTED, ControlClient
from thurbox.tmux.frames import Frame, HistoryCapture, frame_command, parse_frame
from thurbox.tmux.server import Command, Tmux
from thurbox.tmux.windows import Size, target

_ONE_CHANGED = ("%window-renamed", "%layout-change")
_ANY_CHANGED = ("%sessions-changed", "%window-close", "%unlinked-window-close", "%client-detached")
_WINDOWS_WITH_ALERTS = "#{W:#{?window_activity_flag,#{window_id} ,}}"
_ECHO_SECONDS = "0.02"
_MOST_ECHO_CAPTURES = 3  # Their pauses add up, and later frames wait behind them.


class ViewConnection(Connection):
    """The connection that sends keys and hears tmux's announcements, and owns the watches."""

    def __init__(self, server: Callable[[], Tmux]) -> None:
        self.watches: list[Watch] = []
        self.typed_in: Watch | None = None
        self._focused: Watch | None = None
        self._on_copy: Callable[[], None] = lambda: None
        self._capturer: CaptureClient | None = None
        self._window_indexes = itertools.count(1)
        self._typed_ahead: list[Command] | None = []
        super().__init__(server)

    @property
    def capturer(self) -> CaptureClient | None:
        """The capture client, while both clients are connected."""
        return (
            self._capturer if self.control and self._capturer and self._capturer.is_ready else None
        )

    def watch(self, key: str, on_frame: Callable[[Frame | None], None]) -> Watch:
        """Start watching a window. It need not exist yet."""
        with self.lock:
            self.watches.append(Watch(self, key, next(self._window_indexes), on_frame))
            return self.watches[-1]

    def send_input(self, commands: Iterable[Command]) -> None:
        """Send keys or a paste.

        Input waits for the first connection. It is dropped while one is lost, since nobody can say
        what would be on screen when it arrived.
        """
        with self.lock:
            for command in commands:
                if self.control:
                    self.control.send(command)
                elif self._typed_ahead is not None:
                    self._typed_ahead.append(command)

    def leave_at(self, key: str, size: Size) -> None:
        """Resize a window that is not watched. Any other view of it takes its own size back."""
        with self.lock:
            if capturer := self.capturer:
                capturer.send(frames.resize_command(key, size))

    def relink(self) -> None:
        """Link and capture every watched window again."""
        for watch in self.watches:
            watch.relink()
        self._link_focused()

    def focus(self, watch: Watch, on_copy: Callable[[], None]) -> None:
        """Give a window the focus. `on_copy` runs whenever its program may have copied."""
        with self.lock:
            if self._focused is not watch:
                self.blur(self._focused)
                self._focused, self._on_copy = watch, on_copy
                self._link_focused()

    def blur(self, watch: Watch | None) -> None:
        """Take the focus from a window, if it has it."""
        with self.lock:
            if watch and watch is self._focused:
                self._focused = None
                if capturer := self.capturer:
                    spare, link = (f"{target(capturer.own_session)}{n}" for n in (0, 1))
                    leave = ("select-window", "-t", spare, ";", "unlink-window", "-t", link)
                    self.send_input([leave])

    def _link_focused(self) -> None:
        """Make the focused window the capture client's current one, so that tmux tells its program.

        In the session that has the others, a current window would raise an alert for every write.
        """
        if (watch := self._focused) and (capturer := self.capturer):
            link = ("-s", target(watch.key), "-t", f"{target(capturer.own_session)}1")
            # A terminal that was closed while attached has left its colours behind.
            self.send_input([back_to_theme_command(watch.key), ("link-window", "-k", *link)])

    def close(self) -> None:
        with self.lock:
            self.watches.clear()
            if self._capturer:
                self._capturer.close()
            super().close()

    def _open(self, tmux: Tmux, session: str) -> ControlClient:
        control = ControlClient(tmux, session, *_signal_on_activity(session))
        self._capturer = CaptureClient(self, tmux, session, control)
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
            frame = self._focused and self._focused.frame
            if words[0] == "%window-renamed" and frame and frame.window_id == words[1]:
                self._on_copy()

    def _lost(self) -> None:
        super()._lost()
        if self._capturer:
            self._capturer.close()
        self._capturer = self._typed_ahead = None
        for watch in self.watches:
            watch.disconnected()


class Watch:
    """One window on screen, followed by its key through restarts and reconnections.

    `on_frame` gets one frame for each call of `request_frame`, no later than the next change, and
    None while there is no such window. On another host, a key's echo may come unasked. It runs on
    one of the connection's threads. No method blocks.
    """

    def __init__(
        self,
        view: ViewConnection,
        key: str,
        window_index: int,
        on_frame: Callable[[Frame | None], None],
    ) -> None:
        self.key = key
        self._view = view
        self._window_index = window_index
        self._on_frame = on_frame
        self.frame: Frame | None = None
        self.is_gone = False  # tmux has said that there is no such window; a lost link does not.
        self._window_id: str | None = None
        self._size: Size | None = None
        self._stale = self._must_link = True
        self._requested = self._in_flight = self._must_resize = False

    @property
    def awaits_output(self) -> bool:
        return bool(self._requested and self.frame and not (self._stale or self._in_flight))

    def request_frame(self) -> None:
        with self._view.lock:
            # A timer may ask after the close, which would link the window again for good.
            self._requested = self in self._view.watches
            self._capture_if_due()

    def resize(self, size: Size | None) -> None:
        """Give the window this size, and again whenever no other view holds it. None lets go."""
        with self._view.lock:
            if size != self._size:
                self._size = size
                self._claim_size()

    def type(self, data: bytes) -> None:
        self._send_input(frames.key_commands(self.key, data))
        with self._view.lock:
            if capturer := self._view.capturer:
                capturer.capture_echo(self)

    def paste(self, text: str) -> None:
        self._send_input(frames.paste_commands(self.key, text))

    def focus(self, on_copy: Callable[[], None]) -> None:
        self._view.focus(self, on_copy)

    def blur(self) -> None:
        self._view.blur(self)

    def read_history(self, on_read: Callable[[HistoryCapture], object]) -> None:
        """Capture the history and the screen, and give them to `on_read`."""

        def on_reply(output: str | None) -> None:
            if output:
                on_read(frames.parse_history(output))

        if control := self._view.control:
            control.send(frames.history_command(self.key), on_reply)

    def close(self) -> None:
        with self._view.lock:
            if self in self._view.watches:
                self._view.blur(self)
                self._view.watches.remove(self)
                self._requested = False
                if capturer := self._view.capturer:
                    if self._size:
                        capturer.send(frames.release_command(self.key, capturer.session))
                    capturer.send(("unlink-window", "-t", self._link_target(capturer)))

    # The connection and its capture client call these, holding the lock.

    def changed(self, window_ids: list[str]) -> None:
        """Capture the window again if it is among those that changed."""
        if self._window_id in window_ids or (self._window_id is None and self._in_flight):
            self._stale = True
            self._capture_if_due()

    def relink(self) -> None:
        """Link the window into the private session again, and capture it."""
        self._stale = self._must_link = True
        self._capture_if_due()

    def disconnected(self) -> None:
        self._in_flight, self.frame, self.is_gone = False, None, False
        self._on_frame(None)

    def captured(self, frame: Frame | None) -> None:
        """Take the answer to a capture that this watch asked for."""
        self._in_flight = False
        self._deliver(frame)

    def printed(self, frame: Frame) -> None:
        """Take a frame that was captured because the window printed."""
        if self._requested:  # Else a later capture has taken the request.
            self._requested = False
            self._deliver(frame)

    def echoed(self, frame: Frame) -> None:
        """Take a frame that was captured just after a key, if it differs from the last."""
        if self.frame not in (None, frame):
            self._deliver(frame)

    def _link_target(self, capturer: CaptureClient) -> str:
        return f"{target(capturer.session)}{self._window_index}"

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
        capturer = self._view.capturer
        if not (capturer and self._requested) or self._in_flight:
            return
        if not self._stale:
            capturer.await_output()
            return
        if self._must_link:
            self._window_id = None
            capturer.send(
                ("link-window", "-dk", "-s", target(self.key), "-t", self._link_target(capturer))
            )
        if self._must_resize and self._size:
            capturer.send(frames.resize_command(self.key, self._size, capturer.session))
        self._stale = self._requested = self._must_link = self._must_resize = False
        self._in_flight = True
        capturer.capture(self)

    def _deliver(self, frame: Frame | None) -> None:
        if self not in self._view.watches:
            return
        self.frame, self._window_id = frame, frame.window_id if frame else None
        self.is_gone = frame is None
        self._on_frame(frame)
        if frame and frame.size_is_free and frame.size != self._size:
            self._claim_size()
        self._capture_if_due()


class CaptureClient:
    """The control client that captures frames. Call it with the connection's lock held.

    A client that waits inside tmux runs nothing else, which is why keys go through another.
    """

    def __init__(
        self, view: ViewConnection, tmux: Tmux, session: str, key_client: ControlClient
    ) -> None:
        """Connect. `key_client`, attached to `session`, ends the waits; both close together."""
        self.session, self.own_session = session, f"{session}-capture"
        self.is_ready = False
        self._view, self._key_client = view, key_client
        self._is_remote = not tmux.host.is_local
        self._control = ControlClient(tmux, self.own_session)
        self._unanswered = self._echo_captures = 0
        self._is_waiting = False
        self._waiting_to_capture: Watch | None = None
        where = ("-t", target(session))
        reset = ("wait-for", "-U", session, ";", "wait-for", "-L", session)
        self._read_alerts = ("display-message", "-p", *where, _WINDOWS_WITH_ALERTS, ";", *reset)
        # Alerts can only be cleared all at once, so those of other windows are read first.
        self._clear_alerts = (*self._read_alerts, ";", "kill-session", "-C", *where)
        threading.Thread(target=self._listen, name="tmux-capture", daemon=True).start()

    def send(self, command: Command) -> None:
        self._end_wait()
        self._control.send(command)

    def capture(self, watch: Watch) -> None:
        """Capture a window now."""
        self._end_wait()
        self._ask((*frame_command(watch.key), ";", *self._clear_alerts), watch, awaited=False)

    def await_output(self) -> None:
        """Wait inside tmux until a watched window prints.

        The window last typed in, or the only one, is captured by the same command list, which saves
        a round trip.
        """
        watches = self._view.watches
        likeliest = watches[0] if len(watches) == 1 else self._view.typed_in
        next_watch = likeliest if likeliest and likeliest.awaits_output else None
        if next_watch and next_watch is not self._waiting_to_capture:
            self._end_wait()
        # An earlier command's reset could swallow the signal that is to end this wait.
        if self._unanswered or not any(watch.awaits_output for watch in watches):
            return
        then = (
            (*frame_command(next_watch.key), ";", *self._clear_alerts)
            if next_watch
            else self._read_alerts
        )
        self._is_waiting, self._waiting_to_capture = True, next_watch
        self._ask(("wait-for", self.session, ";", *then), next_watch, awaited=True)

    def capture_echo(self, watch: Watch) -> None:
        """On another host, capture a window shortly after a key, without being asked.

        The frame before a key may still be on its way, and the next request would be late.
        """

        def on_reply(output: str | None) -> None:
            with self._view.lock:
                self._echo_captures -= 1
                if output and self.is_ready:
                    watch.echoed(parse_frame(output))

        if self._is_remote and self._echo_captures < _MOST_ECHO_CAPTURES:
            self._echo_captures += 1
            delayed = ("run-shell", "-d", _ECHO_SECONDS, ";", *frame_command(watch.key))
            self._control.send(delayed, on_reply)

    def close(self) -> None:
        self.is_ready = False
        self._end_wait()
        self._control.close()

    def _end_wait(self) -> None:
        if self._is_waiting:
            self._is_waiting = False
            self._key_client.send(("wait-for", "-S", self.session))

    def _ask(self, command: Command, watch: Watch | None, *, awaited: bool) -> None:
        self._unanswered += 1
        self._control.send(command, partial(self._answered, watch, awaited))

    def _answered(self, watch: Watch | None, awaited: bool, output: str | None) -> None:
        screen, _, alerted = (output or "").removesuffix("\n").rpartition("\n")
        frame = parse_frame(f"{screen}\n") if screen else None
        with self._view.lock:
            if not self.is_ready:
                return
            self._is_waiting = False
            if watch and not awaited:
                watch.captured(frame)
            elif watch and frame:
                watch.printed(frame)
            elif output is None:
                self._view.relink()
            for other in self._view.watches:
                if other is not watch and alerted:
                    other.changed(alerted.split())
            self._unanswered -= 1
            self.await_output()

    def _listen(self) -> None:
        def on_notice(words: list[str]) -> None:
            if words[0] == CONNECTED:
                with self._view.lock:
                    self.is_ready = True
                    self._view.relink()

        try:
            self._control.listen(on_notice)
        finally:
            self._key_client.close()


def _signal_on_activity(session: str) -> list[Command]:
    """The commands that make an activity alert signal the `wait-for` channel named `session`.

    The lock makes the channel stay signalled. Else a second signal would cancel the first.
    """
    where = ("-t", target(session))
    return [
        ("set-option", *where, "activity-action", "any"),
        ("set-hook", *where, "alert-activity", f"wait-for -S {session}"),
        ("wait-for", "-L", session),
    ]
