"""Restarting as the new version after an upgrade, at a moment when that loses nothing."""

from thurbox.tui.ui import Ui

_UNFINISHED = 75  # tui.main starts the new version after any exit but a plain one.
_CHECK_SECONDS = 0.05


class Restart:
    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._is_due = False

    def request(self) -> None:
        """From any thread."""
        if not self._is_due:
            self._is_due = True
            self._ui.app.call_later(self._announce)

    def _announce(self) -> None:
        self._ui.app.toast("The dashboard restarts when you are back at the list.", "Upgraded")
        self._ui.app.set_interval(_CHECK_SECONDS, self._leave_if_free)

    def _leave_if_free(self) -> None:
        app = self._ui.app
        if not (app.main.typing or self._ui.dialog or app.changes_under_way):
            app.notifier.restore_title()
            app.exit(return_code=_UNFINISHED)
