"""The panel that shows one card, and knows how much of it has been on screen since when."""

import time

from textual import events

from thurbox.tui.look import styled
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import count
from thurbox.tui.views.inbox.painting import Page
from thurbox.tui.widgets.lines import Lines


class CardPanel(Lines):
    def __init__(self) -> None:
        super().__init__(classes="panel")
        self._page = Page()
        self._rows = 0
        self._top = 0
        self._drawing = 0
        self.drawn_at: float | None = None  # None while what it shows has yet to be painted
        self._lines_seen = 0

    @property
    def text_was_seen(self) -> bool:
        return self._lines_seen >= self._page.text_ends

    @property
    def scrolls(self) -> bool:
        return len(self._page.lines) > self._rows

    def show_page(self, page: Page, rows: int, *, is_new: bool) -> None:
        if is_new or page != self._page:
            was_seen = not is_new and self.text_was_seen
            self._top, self._lines_seen = 0, page.text_ends * was_seen
        elif rows == self._rows:
            return
        self._page, self._rows = page, rows
        self._draw()

    def forget_drawing(self) -> None:
        """Count nothing as read until the next card has been painted."""
        self._drawing += 1
        self.drawn_at = None

    def scroll_by(self, lines: int) -> None:
        """Scroll, but never past a line that has not been shown."""
        lowest = len(self._page.lines) - self._room if self.scrolls else 0
        self._top = max(0, min(self._top + min(lines, self._room), lowest))
        self._draw()

    def turn_page(self, direction: int) -> None:
        self.scroll_by(direction * self._room)

    def read_on(self) -> None:
        """Show the next page, and after the last the first again."""
        is_at_end = self._top + self._room >= len(self._page.lines)
        self.scroll_by(-self._top if is_at_end else self._room)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.scroll_by(3)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.scroll_by(-3)

    @property
    def _room(self) -> int:
        """The rows for the card's own lines. One that scrolls has a last row that says so."""
        return max(self._rows - self.scrolls, 1)

    def _draw(self) -> None:
        end = self._top + self._room
        lines = [*self._page.lines[self._top : end]]
        if self.scrolls:
            rest = len(self._page.lines) - end
            words = f"↓ {count(rest, 'more line')}" if rest > 0 else "↑ back to the top"
            key = Part("Space ", styled.KEY, "read_on")
            lines.append(Line([], [key, Part(words, styled.ACCENT, "read_on")]))
        self.show(*lines)
        self.forget_drawing()
        self._lines_seen = max(self._lines_seen, end)
        self.call_after_refresh(self._painted, self._drawing)

    def _painted(self, drawing: int) -> None:
        if drawing == self._drawing:
            self.drawn_at = time.monotonic()
