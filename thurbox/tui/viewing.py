"""Which session the operator is looking at, and whether they are at the terminal at all."""

import time
from functools import partial

from textual.timer import Timer

from thurbox.model import State
from thurbox.ops.log import logged
from thurbox.ops.sessions.ordering import mark_used
from thurbox.ops.state.attention import Group, Viewing
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.ui import Ui

# A session that the cursor only passes over has not been seen.
_SEEN_AFTER_SECONDS = 0.6
# Without a key or the mouse. Not every terminal says when it is left, and none when its user goes.
AWAY_SECONDS = 120.0


class ViewingTracker:
    """Tells the store what is on screen, so that it raises no notice and counts as seen."""

    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._viewing = Viewing(ui.core)
        self.session_id: str | None = None  # of the session being looked at
        self._unrecorded: str | None = None
        self._seen_timer: Timer | None = None
        self._last_input = time.monotonic()
        self._is_attended = True

    def note_input(self) -> None:
        """Record that the operator has just used a key or the mouse."""
        self._last_input = time.monotonic()
        if not self._is_attended:
            self._ui.app.call_later(self.update)

    def update(self) -> None:
        """Work out what is being looked at, and start the timer after which it counts as seen."""
        app = self._ui.app
        is_attended = app.app_focus and time.monotonic() - self._last_input < AWAY_SECONDS
        if is_attended != self._is_attended:
            self._is_attended = is_attended
            app.watchers.set_attended(is_attended)
        session = self._session_on_screen()
        session_id = session.id if session else None
        is_new = session_id != self.session_id
        if is_new:
            self.session_id = session_id
            self._ui.app.withdraw_toast(session_id or "")  # It would cover its own subject.
            with logged(self._ui.core, "noting which pane is on screen"):
                self._viewing.look_at(session_id)
        if is_new or (
            session
            and session.state == State.DONE
            and session.group == Group.DONE
            and not self._unrecorded
        ):
            if self._seen_timer:
                self._seen_timer.stop()
            self._unrecorded = session_id
            self._seen_timer = (
                self._ui.app.set_timer(_SEEN_AFTER_SECONDS, self._record) if session else None
            )

    def close(self) -> None:
        self._viewing.look_at(None)
        if self._unrecorded:
            self._mark_used(self._unrecorded)

    def _session_on_screen(self) -> SessionInfo | None:
        app = self._ui.app
        has_pane = app.main.view_name == "sessions" or app.main.typing
        return self._ui.view.session if self._is_attended and has_pane else None

    def _record(self) -> None:
        if session_id := self._unrecorded:
            self._unrecorded = None
            self._ui.app.watchers.counter.prioritise(session_id)
            self._ui.app.run_worker(self._ui.read(partial(self._mark_used, session_id)))

    def _mark_used(self, session_id: str) -> None:
        with logged(self._ui.core, "recording the last-used session"):
            mark_used(session_id)
