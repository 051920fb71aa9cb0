"""A scrolling list with a cursor. Only the rows on screen are ever painted."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, Generic, NamedTuple, TypeVar

from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from thurbox.tui.look.styled import PRIMARY, Line, Part
from thurbox.tui.widgets.lines import LinePainter

T = TypeVar("T")


class Row(NamedTuple, Generic[T]):
    """One item of a `RowList`."""

    key: Hashable
    value: T
    height: int = 1
    stop: bool = True  # whether moving up and down stops here
    selectable: bool = True
    skipped_at_first: bool = False  # the cursor comes here only when it is moved here
    stamp: Hashable = None  # changes when a value that compares equal looks different


@dataclass
class RowClicked(Message):
    twice: bool


class RowList(ScrollView, Generic[T], can_focus=False, inherit_bindings=False):
    """A list of values, each painted on demand as one or more lines."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "RowList { overflow-x: hidden; }"

    def __init__(
        self,
        paint: Callable[[T, int], Sequence[Line]],
        moved: Callable[[], object] = lambda: None,
        id: str | None = None,
    ) -> None:
        """Make an empty list. `paint` gives a value's lines for a width; `moved` hears of moves."""
        super().__init__(id=id)
        self.rows: Sequence[Row[T]] = ()
        self._paint = paint
        self._moved = moved
        self._tops = [0]
        self._indexes: dict[Hashable, int] = {}
        self._cursor: int | None = None
        self._painter = LinePainter(self)
        self._empty: Sequence[Line] = ()

    @property
    def current(self) -> T | None:
        return None if self._cursor is None else self.rows[self._cursor].value

    def show(self, rows: Sequence[Row[T]], empty: Sequence[Line] = ()) -> None:
        """Replace the rows. The cursor follows its row, or else stays about where it was."""
        if (rows, empty) == (self.rows, self._empty):
            return
        before, tops = self._cursor or 0, self._tops
        key = None if self._cursor is None else self.rows[before].key
        previous, self.rows, self._empty = self.rows, rows, empty
        self._tops = [0, *accumulate(row.height for row in rows)]
        self._indexes = {row.key: index for index, row in enumerate(rows)}
        self._cursor = self._indexes.get(key)
        if self._cursor is None:
            start = min(before, len(rows) - 1)
            around = chain(range(max(start, 0), len(rows)), range(start - 1, -1, -1))
            stops = (i for i in around if rows[i].stop and rows[i].selectable)
            self._cursor = next(
                (index for index in stops if not rows[index].skipped_at_first), None
            )
        if tops != self._tops or not rows:
            self.virtual_size = Size(0, self._tops[-1])
            self.refresh()
        else:
            for index in self._on_screen():
                if rows[index] != previous[index] or index in (before, self._cursor):
                    self._refresh_row(index)
        if self._cursor != before:
            self.call_after_refresh(self._reveal)

    def select(self, key: Hashable) -> bool:
        if key in self._indexes:
            self._move_to(self._indexes[key])
        return key in self._indexes

    def step(self, direction: int) -> None:
        if self._cursor is None:
            self.jump(-direction)
        else:
            self._move_to(self._next_stop(self._cursor + direction, direction))

    def page(self, direction: int) -> None:
        if self._cursor is not None:
            y = self._tops[self._cursor] + direction * self.size.height
            self._move_to(self._nearest(self._index_at(y), direction))

    def jump(self, direction: int) -> None:
        """Move the cursor to the first row, or the last."""
        self._move_to(self._nearest(len(self.rows) - 1 if direction > 0 else 0, -direction))

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._painter = LinePainter(self)

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        y += self.scroll_offset.y
        if y >= self._tops[-1]:
            line = self._empty[y] if not self.rows and y < len(self._empty) else Line()
            return self._painter.strip(line, width)
        index = self._index_at(y)
        line = self._paint(self.rows[index].value, width - 2)[y - self._tops[index]]
        edge, background = Part(" "), line.background
        if index == self._cursor:
            background = (
                "on $cursor-blurred" if self.can_focus and not self.has_focus else "on $cursor"
            )
            edge = Part("▌", PRIMARY)
        line = Line((edge, *line.left), (*line.right, Part(" ")), background, line.filler)
        return self._painter.strip(line, width)

    def on_resize(self) -> None:
        self.call_after_refresh(self._reveal)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (y := offset.y + self.scroll_offset.y) < self._tops[-1]:
            index = self._index_at(y)
            if self.rows[index].selectable:
                self._move_to(index)
                self.post_message(RowClicked(twice=event.chain == 2))

    def _index_at(self, y: int) -> int:
        return max(0, min(bisect_right(self._tops, y), len(self.rows)) - 1)

    def _on_screen(self) -> range:
        top = self.scroll_offset.y
        return range(self._index_at(top), self._index_at(top + self.size.height) + 1)

    def _next_stop(self, index: int, direction: int) -> int | None:
        while 0 <= index < len(self.rows):
            if self.rows[index].stop and self.rows[index].selectable:
                return index
            index += direction
        return None

    def _nearest(self, index: int, direction: int) -> int | None:
        found = self._next_stop(index, direction)
        return self._next_stop(index, -direction) if found is None else found

    def _move_to(self, index: int | None) -> None:
        if index is not None and index != self._cursor:
            if self._cursor is not None:
                self._refresh_row(self._cursor)
            self._cursor = index
            self._refresh_row(index)
            self._reveal()
            self._moved()

    def _refresh_row(self, index: int) -> None:
        self.refresh_lines(self._tops[index], self.rows[index].height)

    def _reveal(self) -> None:
        """Scroll so that the cursor's row is on screen."""
        if self._cursor is None or not self.size.height:
            return
        # A heading just above the cursor is part of what it means.
        first = self._cursor
        while first and not (self.rows[first - 1].stop and self.rows[first - 1].selectable):
            first -= 1
        lowest = self._tops[self._cursor + 1] - self.size.height
        y = max(min(self.scroll_offset.y, self._tops[first]), lowest)
        self.scroll_to(y=min(y, self._tops[self._cursor]), animate=False, force=True)


class ListMoves:
    rows: RowList[Any]

    def do_down(self) -> None:
        self.rows.step(1)

    def do_up(self) -> None:
        self.rows.step(-1)

    def do_page_down(self) -> None:
        self.rows.page(1)

    def do_page_up(self) -> None:
        self.rows.page(-1)

    def do_first(self) -> None:
        self.rows.jump(-1)

    def do_last(self) -> None:
        self.rows.jump(1)
