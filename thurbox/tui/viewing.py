"""Which session the operator is looking at, and whether they are at the terminal at all."""

import time
from functools import partial
from importlib import import_module

from textual.timer import Timer

from thurbox.model import State
from thurbox.ops.log import logged
from thurbox.ops.sessions.ordering import mark_used
from thurbox.ops.state.absence import left_at, note_leaving
from thurbox.ops.state.attention import Group, Viewing
from thurbox.ops.state.overview import SessionInfo
from thurbox.store.database import now
from thurbox.tui.ui import Ui

# A session that the cursor only passes over has not been seen.
_SEEN_AFTER_SECONDS = 0.6
# Without a key or the mouse. Not every terminal says when it is left, and none when its user goes.
AWAY_SECONDS = 120.0
_ABSENCE_MS = 10 * 60_000  # After this long, the operator is told what happened meanwhile.


class ViewingTracker:
    """Tells the store what is on screen, so that it raises no notice and counts as seen."""

    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._viewing = Viewing(ui.core)
        self.session_id: str | None = None  # of the session being looked at
        self._beside: dict[str, Viewing] = {}  # the other sessions of a split on screen
        self._unrecorded: str | None = None
        self._seen_timer: Timer | None = None
        self._last_input = time.monotonic()
        self._is_attended = True
        self.away_since: int | None = None  # when the operator's last absence began
        self._last_used_at = now()  # by the wall clock, which goes on while a laptop sleeps
        self._keys_since_return = 0

    @property
    def is_just_back(self) -> bool:
        """Whether the operator has pressed no key since their return, and so is not in mid-word."""
        return self._keys_since_return == 0

    async def greet(self) -> None:
        """Tell the operator what happened since a dashboard was last used, if that is long ago."""
        self._last_used_at = await self._ui.read(left_at) or self._last_used_at
        self._note_use()

    def _note_use(self) -> None:
        since, self._last_used_at = self._last_used_at, now()
        if self._last_used_at - since >= _ABSENCE_MS:
            self._ui.app.call_later(lambda: self._ui.run(self._welcome_back(since)))

    async def _welcome_back(self, since: int) -> None:
        # They may have been at another dashboard meanwhile.
        since = max(since, await self._ui.call(left_at))
        if now() - since >= _ABSENCE_MS:
            self.away_since = since
            commands = await self._ui.call(partial(import_module, "thurbox.tui.commands.attention"))
            await commands.welcome_back(self._ui, since)

    def _record_leaving(self) -> None:
        with logged(self._ui.core, "noting when the dashboard was left"):
            note_leaving(self._last_used_at)

    def note_input(self, *, is_key: bool = False) -> None:
        """Record that the operator has just used a key or the mouse."""
        if now() - self._last_used_at >= _ABSENCE_MS:
            self._keys_since_return = 0
        self._keys_since_return += is_key
        self._note_use()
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
            if not is_attended:
                app.run_worker(self._ui.read(self._record_leaving))
        session = self._session_on_screen()
        session_id = session.id if session else None
        split = app.main.split if session else None
        self._look_beside(split.sessions_on_screen - {session_id} if split else set())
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

    def _look_beside(self, session_ids: set[str]) -> None:
        """Keep back the notices of these too. Their results stay unread."""
        with logged(self._ui.core, "noting which panes are on screen"):
            for session_id in session_ids - self._beside.keys():
                self._ui.app.withdraw_toast(session_id)
                self._beside[session_id] = Viewing(self._ui.core, session_id)
            for session_id in self._beside.keys() - session_ids:
                self._beside.pop(session_id).look_at(None)

    def close(self) -> None:
        self._look_beside(set())
        self._viewing.look_at(None)
        self._record_leaving()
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
