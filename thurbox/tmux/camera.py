"""The control client that takes a view's frames, and waits inside tmux for the next.

It takes no pane output. tmux's activity alert is the doorbell: it rings once for a window, and not
again until a capture clears it. So a flood costs no more than its frames, and a client that stops
reading has no backlog with which to hold a program up. A client that waits runs nothing else,
which is why this is not the one that sends keys.
"""

from __future__ import annotations

import threading
from functools import partial
from typing import TYPE_CHECKING

from thurbox.tmux.control import CONNECTED, Control
from thurbox.tmux.frames import frame_command, parse_frame
from thurbox.tmux.server import Command, Tmux
from thurbox.tmux.windows import target

if TYPE_CHECKING:
    from thurbox.tmux.view import View
    from thurbox.tmux.watch import Watch

_RUNG = "#{W:#{?window_activity_flag,#{window_id} ,}}"
_ECHO_SECONDS = "0.02"
_MOST_LOOKS = 3  # Their pauses add up, and later frames wait behind them.


def doorbell(session: str) -> list[Command]:
    """The lock makes the channel stay signalled. Else a second signal would cancel the first."""
    where = ("-t", target(session))
    return [
        ("set-option", *where, "activity-action", "any"),
        ("set-hook", *where, "alert-activity", f"wait-for -S {session}"),
        ("wait-for", "-L", session),
    ]


class Camera:
    """Call it with the view's lock held."""

    def __init__(self, view: View, tmux: Tmux, session: str, partner: Control) -> None:
        """`partner` is attached to `session`. It wakes this client, and they end together."""
        self.session = session
        self.is_ready = False
        self._view, self._partner = view, partner
        self._is_distant = not tmux.host.is_local
        self._control = Control(tmux, f"{session}-camera")
        self._unanswered = self._looks = 0
        self._is_asleep = False
        self._aimed_at: Watch | None = None
        where = ("-t", target(session))
        reset = ("wait-for", "-U", session, ";", "wait-for", "-L", session)
        self._read_bells = ("display-message", "-p", *where, _RUNG, ";", *reset)
        # Alerts can only be cleared all at once, so those of other windows are read first.
        self._clear_bells = (*self._read_bells, ";", "kill-session", "-C", *where)
        threading.Thread(target=self._listen, name="tmux-camera", daemon=True).start()

    def send(self, command: Command) -> None:
        self._wake()
        self._control.send(command)

    def take(self, watch: Watch) -> None:
        self._wake()
        self._ask((*frame_command(watch.key), ";", *self._clear_bells), watch, awaited=False)

    def await_output(self) -> None:
        """The window typed in, or the only one, is captured by the command that the bell frees."""
        watches = self._view.watches
        favourite = watches[0] if len(watches) == 1 else self._view.typed_in
        aim = favourite if favourite and favourite.awaits_output else None
        if aim and aim is not self._aimed_at:
            self._wake()
        # An earlier command's reset could swallow the signal that is to end this wait.
        if self._unanswered or not any(watch.awaits_output for watch in watches):
            return
        then = (*frame_command(aim.key), ";", *self._clear_bells) if aim else self._read_bells
        self._is_asleep, self._aimed_at = True, aim
        self._ask(("wait-for", self.session, ";", *then), aim, awaited=True)

    def look_for_echo(self, watch: Watch) -> None:
        """The frame before a key may still be on its way, and the next request would be late."""

        def on_reply(output: str | None) -> None:
            with self._view.lock:
                self._looks -= 1
                if output and self.is_ready:
                    watch.glimpsed(parse_frame(output))

        if self._is_distant and self._looks < _MOST_LOOKS:
            self._looks += 1
            look = ("run-shell", "-d", _ECHO_SECONDS, ";", *frame_command(watch.key))
            self._control.send(look, on_reply)

    def close(self) -> None:
        self.is_ready = False
        self._wake()
        self._control.close()

    def _wake(self) -> None:
        if self._is_asleep:
            self._is_asleep = False
            self._partner.send(("wait-for", "-S", self.session))

    def _ask(self, command: Command, watch: Watch | None, *, awaited: bool) -> None:
        self._unanswered += 1
        self._control.send(command, partial(self._answered, watch, awaited))

    def _answered(self, watch: Watch | None, awaited: bool, output: str | None) -> None:
        screen, _, rung = (output or "").removesuffix("\n").rpartition("\n")
        frame = parse_frame(f"{screen}\n") if screen else None
        with self._view.lock:
            if not self.is_ready:
                return
            self._is_asleep = False
            if watch and not awaited:
                watch.captured(frame)
            elif watch and frame:
                watch.printed(frame)
            elif output is None:
                self._view.relink()
            for other in self._view.watches:
                if other is not watch and rung:
                    other.changed(rung.split())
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
            self._partner.close()
