"""The diff of every file, one after another. Its cost follows the screen, not the diff."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from thurbox.git.diff import ADDED, CONTEXT, REMOVED, DiffLine, FileDiff, Hunk
from thurbox.git.patches import USUAL_CONTEXT
from thurbox.tui.diff.page import CODE, TITLE, Layout, Page, Row
from thurbox.tui.diff.painting import Emptiness, paint_row
from thurbox.tui.diff.syntax import Colours
from thurbox.tui.look.styled import Line
from thurbox.tui.widgets.lines import LinePainter

if TYPE_CHECKING:
    from thurbox.store.review import Comment

_MARGIN, _WHEEL_ROWS = 3, 3
_MOST_KEPT_STRIPS = 1000


class Place(NamedTuple):
    page: int
    row: int


class Coloured(Message, bubble=False):
    pass


class DiffPanel(Widget, can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False

    def __init__(self, moved: Callable[[], object]) -> None:
        super().__init__(classes="panel")
        self.pages: list[Page] = []
        self.is_split = False
        self.range_start: Place | None = None
        self.sought = ""
        self.matches = 0  # lines and file names
        self._pattern: re.Pattern[str] | None = None
        self._moved = moved
        self._top = self._cursor = Place(0, 0)
        self._shape = Layout(80, False)
        self._on_screen: list[Place] = []
        self._empty = Emptiness()
        self._strips: dict[tuple[Place, bool], Strip] = {}
        self._painter = LinePainter(self)
        self._colours = Colours(lambda: self.post_message(Coloured()))

    @property
    def file(self) -> FileDiff | None:
        return self.pages[self._cursor.page].file if self.pages else None

    @property
    def file_number(self) -> int:
        return self._cursor.page + 1

    @property
    def comment(self) -> Comment | None:
        """The one under the cursor."""
        return self._row(self._cursor).comment if self.pages else None

    @property
    def cursor(self) -> Place:
        return self._cursor

    @property
    def context(self) -> int:
        """How many lines the cursor's file shows around each change."""
        return self.pages[self._cursor.page].context if self.pages else USUAL_CONTEXT

    @property
    def hunk(self) -> Hunk | None:
        """The one that holds the cursor's line, as it is with the usual context."""
        if not self.pages:
            return None
        page = self.pages[self._cursor.page]
        lines = [page.lines[cell.line] for cell in self._row(self._cursor).cells if cell]
        return next((hunk for hunk in page.hunks if any(map(hunk.holds, lines))), None)

    @property
    def line_number(self) -> int:
        """Where the cursor is in the file as it is now; from its title, at the first change."""
        page, index = self.pages[self._cursor.page], self._line_index()
        changes = (i for i, line in enumerate(page.lines) if line.kind in (ADDED, REMOVED))
        return page.number_near(next(changes, 0) if index is None else index)

    def marked_lines(self) -> list[DiffLine]:
        """The range, or else the cursor's line. None on a file's title."""
        first, last = self._lit
        page = self.pages[first.page]
        rows = page.rows(self._shape)[first.row : last.row + 1]
        return [page.lines[i] for i in sorted({c.line for row in rows for c in row.cells if c})]

    def say(self, empty: Emptiness) -> None:
        """What it shows while it has no files."""
        if empty != self._empty:
            self._empty = empty
            self.refresh()

    def show(
        self, files: Sequence[FileDiff], comments: Sequence[Comment], read: Collection[str] = ()
    ) -> None:
        """The cursor stays with its file and line. Otherwise it goes to the first unread file."""
        if [page.file for page in self.pages] != files:
            path, height = self.file and self.file.path, self._cursor_height
            number = self.line_number if self.pages and self._cursor.row else 0
            self.pages, self.range_start = [Page(file) for file in files], None
            unread = next((n for n, file in enumerate(files) if file.path not in read), 0)
            same = next((n for n, file in enumerate(files) if file.path == path), None)
            self._top = self._cursor = Place(unread if same is None else same, 0)
            if same is not None and number:
                self._put_cursor(same, lambda line: line.new >= number, height)
            self._count_matches()
        by_path = defaultdict(list)
        for comment in comments:
            by_path[comment.path].append(comment)
        for page in self.pages:
            page.comments = by_path.get(page.file.path, ())
            page.is_read = page.file.path in read
        self._lay_out()

    def show_context(self, wider: FileDiff, context: int) -> None:
        """Show the cursor's file with this many lines around each change."""
        number, index, height = self._cursor.page, self._line_index(), self._cursor_height
        old = self.pages[number]
        self.pages[number] = new = Page(old.file, wider, context)
        new.comments, new.is_read, self.range_start = old.comments, old.is_read, None
        if index is not None:
            here = old.lines[index]
            side = "new" if here.new else "old"
            self._put_cursor(number, lambda at: getattr(at, side) >= getattr(here, side), height)
        self._count_matches()
        self._lay_out()

    def search(self, text: str, start: Place) -> None:
        """Mark a text, whatever its case, and go to its first match from `start` on."""
        self.sought, self.range_start = text, None
        self._pattern = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self._count_matches()
        if start.page < len(self.pages) and start.row < len(self._rows(start.page)):
            found = next(self._matches_from(start, 1), None)
            self._go(found or start, margin=self.size.height // 3 if found else 0)
        self.on_coloured()

    def next_match(self, direction: int) -> bool:
        """Go to the next match, round the end if need be. False if there is none."""
        others = (p for p in self._matches_from(self._cursor, direction) if p != self._cursor)
        self._go(next(others, None), margin=self.size.height // 3)
        return bool(self.matches)

    def toggle_split(self) -> None:
        self.is_split = not self.is_split
        self._lay_out()

    def toggle_range(self) -> None:
        self.range_start = None if self.range_start else self._cursor
        self.refresh()

    def step(self, direction: int) -> None:
        self._go(self._stop_from(self._cursor, direction, skip=1))

    def page(self, direction: int, rows: int = 0) -> None:
        """Scroll by a page or by `rows`, and take the cursor along."""
        rows = rows or max(self.size.height - 2, 1)
        self._top = self._after(self._top, direction, rows)
        target = self._after(self._cursor, direction, rows)
        self._go(
            self._stop_from(target, direction) or self._stop_from(target, -direction), margin=0
        )

    def jump(self, direction: int) -> None:
        if self.pages:
            last = len(self.pages) - 1
            end = Place(last, len(self._rows(last)) - 1) if direction > 0 else Place(0, 0)
            self._go(self._stop_from(end, -direction))

    def open_file(self, index: int) -> None:
        if 0 <= index < len(self.pages) and (index != self._cursor.page or self._cursor.row):
            self._top, self.range_start = Place(index, 0), None
            self._go(self._top, margin=0)

    def next_change(self, direction: int) -> None:
        """To the first line of a run of added and removed ones."""
        places = islice(self._walk(self._cursor, direction), 1, None)
        starts = (
            p for p in places if self._is_change(p) and not self._is_change(self._after(p, -1, 1))
        )
        self._go(next(starts, None), margin=self.size.height // 3)

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if y >= len(self._on_screen):
            lines = [] if self.pages else self._empty.lines(width)
            return self._painter.strip(lines[y] if y < len(lines) else Line(), width)
        place, (first, last) = self._on_screen[y], self._lit
        key = place, (self.has_focus or bool(self.sought)) and first <= place <= last
        if key not in self._strips:
            page, row = self.pages[place.page], self._row(place)
            line = paint_row(page, row, width, self._colours, self._pattern, is_lit=key[1])
            self._strips[key] = self._painter.strip(line, width)
        return self._strips[key]

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._painter = LinePainter(self)
        self._strips.clear()

    def on_coloured(self) -> None:
        self._strips.clear()
        self.refresh()

    def on_resize(self) -> None:
        self._lay_out()

    def on_unmount(self) -> None:
        self._colours.close()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y < len(self._on_screen):
            self._go(self._stop_from(self._on_screen[offset.y], -1), margin=0)

    def on_mouse_scroll_down(self) -> None:
        self.page(1, _WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.page(-1, _WHEEL_ROWS)

    @property
    def _lit(self) -> tuple[Place, Place]:
        start = self.range_start or self._cursor
        return min(start, self._cursor), max(start, self._cursor)

    @property
    def _cursor_height(self) -> int:
        return self._on_screen.index(self._cursor) if self._cursor in self._on_screen else 0

    def _line_index(self) -> int | None:
        """Which of its page's lines the cursor is on, or below. None above the first."""
        above = self._rows(self._cursor.page)[: self._cursor.row + 1]
        return next((c.line for row in reversed(above) for c in reversed(row.cells) if c), None)

    def _put_cursor(self, page: int, is_it: Callable[[DiffLine], bool], height: int) -> None:
        """Put the cursor on a page's first such line, or else its last, `height` rows down."""
        lines, rows = self.pages[page].lines, self._rows(page)
        found = (n for n, r in enumerate(rows) if any(c and is_it(lines[c.line]) for c in r.cells))
        self._cursor = Place(page, next(found, len(rows) - 1))
        self._top = self._after(self._cursor, -1, height)

    def _count_matches(self) -> None:
        pattern = self._pattern
        self.matches = sum(page.count(pattern) for page in self.pages) if pattern else 0

    def _matches_from(self, start: Place, direction: int) -> Iterator[Place]:
        """The matches from a place on, and round the end. Pages with none are not laid out."""
        if not (self.pages and (pattern := self._pattern)):
            return
        for step in range(len(self.pages) + 1):
            number = (start.page + step * direction) % len(self.pages)
            if not (page := self.pages[number]).count(pattern):
                continue
            for index, row in list(enumerate(self._rows(number)))[::direction]:
                texts = [page.lines[cell.line].text for cell in row.cells if cell and row.is_stop]
                texts += [page.file.path] * (row.kind == TITLE)
                is_ahead = step or (index - start.row) * direction >= 0
                if is_ahead and any(map(pattern.search, texts)):
                    yield Place(number, index)

    def _rows(self, page: int) -> list[Row]:
        return self.pages[page].rows(self._shape)

    def _row(self, place: Place) -> Row:
        return self._rows(place.page)[place.row]

    def _is_change(self, place: Place) -> bool:
        row, lines = self._row(place), self.pages[place.page].lines
        return row.kind == CODE and any(
            cell and lines[cell.line].kind != CONTEXT for cell in row.cells
        )

    def _walk(self, place: Place, direction: int) -> Iterator[Place]:
        page, row = place
        while 0 <= page < len(self.pages):
            count = len(self._rows(page))
            for index in range(row, count) if direction > 0 else range(row % count, -1, -1):
                yield Place(page, index)
            page, row = page + direction, 0 if direction > 0 else -1

    def _after(self, place: Place, direction: int, rows: int) -> Place:
        return [place, *islice(self._walk(place, direction), rows + 1)][-1]

    def _stop_from(self, place: Place, direction: int, skip: int = 0) -> Place | None:
        places = islice(self._walk(place, direction), skip, None)
        return next((found for found in places if self._row(found).is_stop), None)

    def _lay_out(self) -> None:
        """After a change of width, sides or comments, the cursor finds its line again."""
        self._strips.clear()
        shape, (page, row) = Layout(self.size.width or 80, self.is_split), self._cursor
        if self.pages and shape != self._shape:
            above = self._rows(page)[: row + 1]
            line = next((c.line for r in reversed(above) for c in r.cells if c), None)
            height = self._cursor_height
            self._shape, self.range_start = shape, None
            rows = enumerate(self._rows(page))
            row = next((i for i, r in rows if any(c and c.line == line for c in r.cells)), 0)
            self._top = self._after(Place(page, row), -1, height)
        self._shape, self._on_screen = shape, []
        if self.pages:
            self._top = min(self._top, Place(self._top.page, len(self._rows(self._top.page)) - 1))
            self._go(
                self._stop_from(Place(page, min(row, len(self._rows(page)) - 1)), -1), margin=0
            )
        self.refresh()

    def _go(self, place: Place | None, margin: int = _MARGIN) -> None:
        if place is None or (self.range_start and place.page != self.range_start.page):
            return
        height, before = max(self.size.height, 1), self._cursor
        margin = min(margin, (height - 1) // 2)
        lowest = self._after(self._after(place, 1, margin), -1, height - 1)
        self._cursor, self._top = place, max(min(self._top, self._after(place, -1, margin)), lowest)
        on_screen = list(islice(self._walk(self._top, 1), height))
        if len(self._strips) > _MOST_KEPT_STRIPS:
            self._strips.clear()
        if on_screen == self._on_screen and before in on_screen and not self.range_start:
            for y in (on_screen.index(before), on_screen.index(place)):
                self.refresh(Region(0, y, self.size.width, 1))
        else:
            self._on_screen = on_screen
            self.refresh()
        self._moved()
