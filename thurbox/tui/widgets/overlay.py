"""The backdrop of a dialog."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.screen import ModalScreen
from textual.strip import Strip

from thurbox.tui.textual_internals import QuickScreen, render_screen, take_repaint_request


class Overlay(QuickScreen, ModalScreen[None], inherit_bindings=False):
    """A screen that shows the one under it, dimmed.

    Textual's own backdrop goes through Rich, and blends each segment's colours afresh.
    """

    def __init__(self) -> None:
        super().__init__()
        self._below: list[Strip] = []

    def render_line(self, y: int) -> Strip:
        if take_repaint_request(self):
            stack = self.app.screen_stack
            self._below = render_screen(stack[stack.index(self) - 1])
        if y >= len(self._below):
            return Strip.blank(self.size.width)
        tint = self.styles.background
        dimmed = [Segment(text, _dimmed(style, tint)) for text, style, _ in self._below[y]]
        return Strip(dimmed).adjust_cell_length(self.size.width)


@lru_cache(maxsize=1024)
def _dimmed(style: Style | None, tint: Color) -> Style:
    style = style.clear_meta_and_links() if style else Style()
    color, background = (
        each and (Color.from_rich_color(each) + tint).rich_color
        for each in (style.color, style.bgcolor)
    )
    return style + Style.from_color(color, background)
