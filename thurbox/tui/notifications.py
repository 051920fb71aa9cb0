"""Getting the operator's attention: toasts, the bell, and the terminal's notices and title."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from textual.notifications import SeverityLevel

from thurbox.tui.look import styled
from thurbox.tui.ui import Ui

if TYPE_CHECKING:
    from thurbox.ops.runtime.notify import Notice

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_TOAST_WIDTH, _TOAST_FRAME = 64, 4  # as in app.tcss
_MOST_TOASTS = 3  # More would cover the pane. The header counts them all.
_SEVERITIES: dict[str, SeverityLevel] = {"needs-you": "warning", "failed": "error"}


class Notifier:
    """Shows notices in the ways that the settings ask for, and keeps the terminal's title."""

    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._title = ""
        self._told_of: list[str] = []  # the sessions of the latest toasts

    def update_title(self) -> None:
        """Put the number of sessions and tasks that need the operator in the terminal's title."""
        waiting = len(self._ui.overview.waiting()) + len(self._ui.overview.stuck_tasks())
        title = f"({waiting}) thurbox" if waiting else "thurbox"
        is_leaving = self._ui.app.return_code is not None  # The title has been given back.
        if title != self._title and not is_leaving:
            self._ui.app.write_to_terminal(f"{_SAVE_TITLE * (not self._title)}\x1b]2;{title}\a")
            self._title = title

    def restore_title(self) -> None:
        """Give the terminal back the title that it had before."""
        if self._title:
            self._title = ""
            self._ui.app.write_to_terminal(_RESTORE_TITLE)

    def _one_line(self, notice: Notice) -> str:
        """A notice, cut to the width of a toast. Only here does it quote what an agent asks."""
        session = self._ui.overview.sessions.get(notice.session_id)
        detail = notice.body or (session.activity if session else None)
        width = self._ui.app.size.width
        room = min(_TOAST_WIDTH, width if width < 60 else width * 7 // 10) - _TOAST_FRAME
        return styled.column(": ".join(filter(None, (notice.title, detail))), room).text.rstrip()

    def announce(self, notice: Notice) -> None:
        """Show a notice, unless its session is the one being looked at."""
        if notice.session_id == self._ui.app.viewing.session_id:
            return  # It has come on screen since the tick looked.
        app, wanted = self._ui.app, self._ui.core.config.settings.notifications
        if wanted.toast and not self._ui.view.tells_of(notice.session_id):
            severity = _SEVERITIES.get(notice.occasion, "information")
            app.toast(self._one_line(notice), severity=severity, about=notice.session_id)
            self._keep_latest_toasts(notice.session_id)
        if wanted.bell:
            app.bell()
        if wanted.terminal:
            words = styled.printable(
                ": ".join(filter(None, ("thurbox", notice.title, notice.body)))
            )
            sequence = f"\x1b]9;{words}\a"
            if "TMUX" in os.environ:
                sequence = f"\x1bPtmux;\x1b{sequence}\x1b\\"
            app.write_to_terminal(sequence)

    def _keep_latest_toasts(self, session_id: str) -> None:
        self._told_of = [*(other for other in self._told_of if other != session_id), session_id]
        if len(self._told_of) > _MOST_TOASTS:
            self._ui.app.withdraw_toast(self._told_of.pop(0))
