"""A few fixed lines of text whose parts can be clicked."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from thurbox.tui.look import styled
from thurbox.tui.look.styled import Line


@dataclass
class ActionClicked(Message):
    action: str


class LinePainter:
    """Turns lines into strips on a widget's own background. Drop it when styles change."""

    def __init__(self, widget: Widget) -> None:
        self._widget = widget
        self._styles: dict[str, Style] = {}

    def strip(self, line: Line, width: int) -> Strip:
        return styled.strip(line, width, self._resolve)

    def _resolve(self, style: str) -> Style:
        if style not in self._styles:
            visual = self._widget.visual_style
            if style.strip():
                visual += self._widget.app.stylesheet.parse_style(style.strip())
            self._styles[style] = visual.rich_style
        return self._styles[style]


class Lines(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Lines { height: 1; }"

    def __init__(self, *lines: Line, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._lines: Sequence[Line] = lines
        self._painter = LinePainter(self)

    def show(self, *lines: Line) -> None:
        if lines != self._lines:
            self._lines = lines
            self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._painter = LinePainter(self)

    def render_line(self, y: int) -> Strip:
        return self._painter.strip(self._line(y), self.size.width)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        x = offset.x
        for part in styled.lay_out(self._line(offset.y), self.size.width):
            if (x := x - cell_len(part.text)) < 0:
                if part.action:
                    event.stop()
                    self.post_message(ActionClicked(part.action))
                return

    def _line(self, y: int) -> Line:
        return self._lines[y] if y < len(self._lines) else Line()
