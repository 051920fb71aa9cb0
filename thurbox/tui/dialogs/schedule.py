"""Writing a prompt for later."""

from collections.abc import Callable

from thurbox.ops import times
from thurbox.ops.actions import schedules
from thurbox.ops.actions.framework import Json
from thurbox.ops.refs import find_session
from thurbox.tui.dialogs.fields import Pick, Text
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.ui import Ui, Unavailable

_CRON_FIELDS = 5


class ScheduleForm(Form[Json]):
    def __init__(self, ui: Ui) -> None:
        if not ui.overview.sessions:
            raise Unavailable("a schedule needs a session; start one first")
        usual = ui.view.session or ui.overview.last_used(None)
        sessions = sorted(ui.overview.sessions.values(), key=lambda s: (s != usual, s.is_admin))
        self._text = Paragraphs("Prompt")
        self._when = Text(
            "When", "", "10m", "In 1h30m, at 9:30 or 2030-01-31T09:30, or by cron: 0 9 * * 1-5"
        )
        self._session = Pick("Session", [Option(s.id, s.name, s.agent) for s in sessions])
        fields = [self._text, self._when, self._session]
        super().__init__(ui, "Schedule a prompt", "schedule", fields, self._prepare_schedule)

    def _prepare_schedule(self) -> Callable[[], Json]:
        text, when, session_id = self._text.value, self._when.value or "10m", self._session.value
        at = after = cron = None
        if len(when.split()) >= _CRON_FIELDS:
            cron = when
        elif "-" in when or ":" in when:
            at = times.parse_time(when)
        else:
            after = times.parse_duration(when)
        return lambda: schedules.create_schedule(
            self.ui.core, find_session(session_id), text, at=at, after=after, cron=cron
        )
