"""Moving through a snapshot of history: scrolling, searching and selecting."""

from bisect import bisect_left, bisect_right

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from thurbox.tui.pane.history import History, Span
from thurbox.tui.pane.painter import RowPainter

_MATCH = Style(color="#000000", bgcolor="#e0c060", reverse=False, dim=False)
_CURRENT_MATCH = Style(color="#000000", bgcolor="#ff9640", reverse=False, dim=False)
_SELECTED = Style(color="#ffffff", bgcolor="#3a62a8", reverse=False, dim=False)
_BAR = Style(reverse=True)

_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}
_PAGES = {"pageup": -1, "ctrl+b": -1, "b": -1, "pagedown": 1, "ctrl+f": 1, "space": 1}
_HALF_PAGES = {"ctrl+u": -1, "ctrl+d": 1}
_SIDEWAYS = {"left": -1, "h": -1, "right": 1, "l": 1}


class Scrollback:
    def __init__(self, history: History, height: int, *, keyboard: bool) -> None:
        """Start at the end. With `keyboard`, keys are commands and the last row is a status bar."""
        self.history = history
        self.keyboard = keyboard
        self.top = 0
        self.cursor = len(history.text.rstrip("\n"))
        self.query = ""
        self.searching = False
        self._anchor: int | None = None
        self._whole_lines = False
        self._matches: list[Span] = []
        self._search_from = self.cursor
        self.resize(height)
        self.scroll(len(history.rows))
        if keyboard:
            self.move_to(self.cursor)

    def resize(self, height: int) -> None:
        self.height = max(1, height - self.keyboard)
        self.scroll(0)

    @property
    def rows_below(self) -> int:
        return max(0, len(self.history.rows) - self.height - self.top)

    def scroll(self, rows: int) -> None:
        self.top = max(0, min(self.top + rows, len(self.history.rows) - self.height))

    def move_to(self, offset: int) -> None:
        self.cursor = max(0, min(offset, len(self.history.text) - 1))
        row = self.history.row_of(self.cursor)
        self.top = max(min(self.top, row), row - self.height + 1)

    def offset_at(self, x: int, y: int) -> int:
        return self.history.offset_at(x, self.top + y)

    def select(self, first: int, last: int) -> None:
        self._anchor, self._whole_lines = first, False
        self.move_to(last)

    def unselect(self) -> None:
        self._anchor = None

    @property
    def selection(self) -> Span | None:
        if self._anchor is None:
            return None
        first, last = sorted((self._anchor, self.cursor))
        if self._whole_lines:
            return self.history.line_at(first)[0], self.history.line_at(last)[1] + 1
        return first, last + 1

    @property
    def selected_text(self) -> str:
        """The selection, or else the cursor's line."""
        first, last = self.selection or self.history.line_at(self.cursor)
        return self.history.text[first:last].rstrip("\n")

    def begin_search(self) -> None:
        self.searching, self._search_from = True, self.cursor
        self.search("")

    def search(self, query: str) -> None:
        self.query, self._matches = query, self.history.find(query)
        self.move_to(self._search_from)
        self._next_match(-1)

    def edit_search(self, key: str, character: str | None) -> None:
        if key in ("escape", "ctrl+c", "ctrl+u"):
            self.search("")
        elif key == "backspace":
            self.search(self.query[:-1])
        elif key in ("up", "down"):
            self._next_match(_STEPS[key])
        elif character and character.isprintable():
            self.search(self.query + character)
        self.searching = key not in ("enter", "escape", "ctrl+c")

    def command(self, key: str) -> None:
        row, column = self.history.row_of(self.cursor), self.history.column_of(self.cursor)
        start, end = self.history.row_span(row)
        jumps = {"g": 0, "home": 0, "G": len(self.history.text), "end": len(self.history.text)}
        jumps |= {"0": start, "dollar_sign": end - 1}
        pages = _PAGES.get(key, 0) * self.height + _HALF_PAGES.get(key, 0) * (self.height // 2)
        if rows := pages or _STEPS.get(key, 0):
            self.scroll(pages)
            self.move_to(self.history.offset_at(column, row + rows))
        elif key in _SIDEWAYS or key in jumps:
            self.move_to(jumps.get(key, self.cursor + _SIDEWAYS.get(key, 0)))
        elif key in ("slash", "question_mark"):
            self.begin_search()
        elif key in ("n", "N"):
            self._next_match(-1 if key == "n" else 1)
        elif key in ("v", "V"):
            self._anchor = self.cursor if self._anchor is None else None
            self._whole_lines = key == "V"

    def _next_match(self, direction: int) -> None:
        if self._matches:
            index = bisect_left(self._matches, (self.cursor + (direction > 0), 0))
            offset = self._matches[(index - (direction < 0)) % len(self._matches)][0]
            if not 0 <= (y := self.history.row_of(offset) - self.top) < self.height:
                self.scroll(y - self.height // 2)
            self.move_to(offset)

    def cursor_cell(self) -> tuple[int, int] | None:
        if self.searching:
            return Segment(f" Search: {self.query}").cell_length, self.height
        y = self.history.row_of(self.cursor) - self.top
        shown = self.keyboard and 0 <= y < self.height
        return (self.history.column_of(self.cursor), y) if shown else None

    def strips(self, painter: RowPainter) -> list[Strip]:
        strips = [self._strip(painter, self.top + y) for y in range(self.height)]
        if self.keyboard:
            strips.append(painter.text(self._bar(), _BAR))
        elif self.rows_below:
            badge = f" {self.rows_below} more below "
            kept = strips[-1].crop(0, max(0, painter.width - len(badge)))
            strips[-1] = (kept + painter.text(badge, _BAR)).crop(0, painter.width)
        return strips

    def _bar(self) -> str:
        found = ""
        if self.query:
            place = bisect_left(self._matches, (self.cursor + 1, 0))
            found = f"{place} of {len(self._matches)}" if self._matches else "not found"
        if self.searching:
            return f" Search: {self.query}   {found}"
        where = found or f"{self.history.row_of(self.cursor) + 1}/{len(self.history.rows)}"
        return f" {where}"

    def _strip(self, painter: RowPainter, row: int) -> Strip:
        history = self.history
        if row >= len(history.rows):
            return painter.blank
        strip, _ = painter.strip(history.rows[row], history.cell_styles[row])
        start, end = history.row_span(row)
        first = bisect_right(self._matches, start, key=lambda span: span[1])
        last = bisect_left(self._matches, (end, 0))
        for match in self._matches[first:last]:
            style = _CURRENT_MATCH if match[0] == self.cursor else _MATCH
            strip = _highlight(strip, history.columns(match, row), style)
        if selection := self.selection:
            strip = _highlight(strip, history.columns(selection, row), _SELECTED)
        return strip


def _highlight(strip: Strip, columns: Span, style: Style) -> Strip:
    start, end = (min(column, strip.cell_length) for column in columns)
    if start == end:
        return strip
    marked = Strip(Segment.apply_style(strip.crop(start, end), post_style=style))
    return Strip.join([strip.crop(0, start), marked, strip.crop(end)])
