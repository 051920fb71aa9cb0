"""What the operator is looking at, and getting their attention when they are not."""

import os
import time
from functools import partial

from textual.notifications import SeverityLevel
from textual.timer import Timer

from thurbox.model import State
from thurbox.ops.log import logged
from thurbox.ops.runtime.notify import Notice
from thurbox.ops.sessions.ordering import mark_used
from thurbox.ops.state.attention import Group, Viewing
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.look import ink
from thurbox.tui.ui import Ui

# A session that the cursor only passes over has not been seen.
_GLANCE_SECONDS = 0.6
# Without a key or the mouse. Not every terminal says when it is left, and none when its user goes.
AWAY_SECONDS = 120.0
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_SEVERITIES: dict[str, SeverityLevel] = {"needs-you": "warning", "failed": "error"}


class Presence:
    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._viewing = Viewing(ui.core)
        self._watched: str | None = None
        self._unrecorded: str | None = None
        self._glance: Timer | None = None
        self._title = ""
        self._last_input = time.monotonic()
        self._is_attended = True

    def note_input(self) -> None:
        self._last_input = time.monotonic()
        if not self._is_attended:
            self._ui.app.call_later(self.update)

    def update(self) -> None:
        app = self._ui.app
        is_attended = app.app_focus and time.monotonic() - self._last_input < AWAY_SECONDS
        if is_attended != self._is_attended:
            self._is_attended = is_attended
            app.news.set_attended(is_attended)
        session = self._in_front()
        session_id = session.id if session else None
        is_new = session_id != self._watched
        if is_new:
            self._watched = session_id
            self._ui.app.withdraw_toast(session_id or "")  # It would cover its own subject.
            with logged(self._ui.core, "noting which pane is on screen"):
                self._viewing.look_at(session_id)
        if is_new or (
            session
            and session.state == State.DONE
            and session.group == Group.DONE
            and not self._unrecorded
        ):
            if self._glance:
                self._glance.stop()
            self._unrecorded = session_id
            self._glance = (
                self._ui.app.set_timer(_GLANCE_SECONDS, self._record) if session else None
            )

    def show_count(self) -> None:
        waiting = len(self._ui.overview.waiting())
        title = f"({waiting}) thurbox" if waiting else "thurbox"
        is_leaving = self._ui.app.return_code is not None  # The title has been given back.
        if title != self._title and not is_leaving:
            self._ui.app.write_to_terminal(f"{_SAVE_TITLE * (not self._title)}\x1b]2;{title}\a")
            self._title = title

    def give_back_title(self) -> None:
        if self._title:
            self._title = ""
            self._ui.app.write_to_terminal(_RESTORE_TITLE)

    def announce(self, notice: Notice) -> None:
        if notice.session_id == self._watched:
            return  # It has come on screen since the tick looked.
        app, wanted = self._ui.app, self._ui.core.config.settings.notifications
        if wanted.toast:
            severity = _SEVERITIES.get(notice.occasion, "information")
            app.toast(notice.body, notice.title, severity, about=notice.session_id)
        if wanted.bell:
            app.bell()
        if wanted.terminal:
            words = ink.printable(": ".join(filter(None, ("thurbox", notice.title, notice.body))))
            sequence = f"\x1b]9;{words}\a"
            if "TMUX" in os.environ:
                sequence = f"\x1bPtmux;\x1b{sequence}\x1b\\"
            app.write_to_terminal(sequence)

    def close(self) -> None:
        self._viewing.look_at(None)
        if self._unrecorded:
            self._mark_used(self._unrecorded)

    def _in_front(self) -> SessionInfo | None:
        app = self._ui.app
        has_pane = app.main.view_name == "sessions" or app.main.typing
        return self._ui.view.session if self._is_attended and has_pane else None

    def _record(self) -> None:
        if session_id := self._unrecorded:
            self._unrecorded = None
            self._ui.app.news.counter.prioritise(session_id)
            self._ui.app.run_worker(self._ui.read(partial(self._mark_used, session_id)))

    def _mark_used(self, session_id: str) -> None:
        with logged(self._ui.core, "recording the last-used session"):
            mark_used(session_id)
