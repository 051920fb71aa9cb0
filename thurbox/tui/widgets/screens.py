"""Screens that skip the work which Textual would do twice, and one that dims what is under it."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.color import Color
from textual.geometry import Size
from textual.screen import ModalScreen, Screen
from textual.strip import Strip


class QuickScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""

    def on_compose(self) -> None:
        # Textual sets the size's classes after the first layout, and so styles everything again.
        breakpoints = (self.app.HORIZONTAL_BREAKPOINTS, self.app.VERTICAL_BREAKPOINTS)
        for size, steps in zip(self.app.size, breakpoints, strict=True):
            self.add_class(*self._get_breakpoint_classes(size, steps or []), update=False)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # Each widget was styled as it was mounted.

    def _screen_resized(self, size: Size) -> None:
        if size != self._compositor.size:
            super()._screen_resized(size)


class Overlay(QuickScreen, ModalScreen[None], inherit_bindings=False):
    """Textual's own backdrop goes through Rich, and blends each segment's colours afresh."""

    def __init__(self) -> None:
        super().__init__()
        self._below: list[Strip] = []

    def render_line(self, y: int) -> Strip:
        if self._dirty_regions:
            self._dirty_regions.clear()
            stack = self.app.screen_stack
            self._below = stack[stack.index(self) - 1]._compositor.render_strips()
        if y >= len(self._below):
            return Strip.blank(self.size.width)
        tint = self.styles.background
        dimmed = [Segment(text, _dimmed(style, tint)) for text, style, _ in self._below[y]]
        return Strip(dimmed).adjust_cell_length(self.size.width)


@lru_cache(maxsize=1024)
def _dimmed(style: Style | None, tint: Color) -> Style:
    style = style.clear_meta_and_links() if style else Style()
    color, ground = (
        each and (Color.from_rich_color(each) + tint).rich_color
        for each in (style.color, style.bgcolor)
    )
    return style + Style.from_color(color, ground)
