"""Outliving an upgrade, and restarting as the new version at a moment when that loses nothing."""

import threading

from thurbox.ops.core import Core
from thurbox.ops.installation import load_code
from thurbox.ops.log import logged
from thurbox.tui.ui import Ui

_UNFINISHED = 75  # tui.main starts the new version after any exit but a plain one.
_CHECK_SECONDS = 0.05
_LOAD_AFTER_SECONDS = 1.0  # Not while the first frames are drawn.


def load_code_soon(core: Core) -> None:
    """Import, on a thread, all that the dashboard would otherwise import at its first use."""

    def load() -> None:
        with logged(core, "loading the dashboard's code"):
            load_code("thurbox.agents", "thurbox.ops", "thurbox.tui")

    timer = threading.Timer(_LOAD_AFTER_SECONDS, load)
    timer.daemon = True
    timer.start()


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
