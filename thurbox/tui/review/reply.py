"""The agent's closing message, above its diff."""

import textwrap

from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, hint_parts
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.lines import Lines

_MOST_ROWS = 6
_SHARE_OF_SCREEN = 7
_BAR = Part("┃ ", styled.SECONDARY)


class ReplyLines(Lines):
    """As much of the message as a small share of the screen holds."""

    def __init__(self, ui: Ui) -> None:
        super().__init__(id="reply")
        self._ui, self._text = ui, ""

    def say(self, text: str | None) -> None:
        if (text or "") != self._text:
            self._text = text or ""
            self._lay_out()

    def on_resize(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        most = min(max(self.app.size.height // _SHARE_OF_SCREEN, 1), _MOST_ROWS)
        width = max((self.size.width or 80) - len(_BAR.text), 10)
        paragraphs = [line for line in styled.printable(self._text).split("\n") if line.strip()]
        rows = [row for line in paragraphs[: most + 1] for row in textwrap.wrap(line, width)]
        lines = [Line([_BAR, Part(row)]) for row in rows[:most]]
        if len(rows) > most:
            more = hint_parts(self._ui.keymap, Hint("closing_message", "more"))
            lines[-1] = lines[-1]._replace(right=more)
        self.styles.height = len(lines)
        self.show(*lines)
