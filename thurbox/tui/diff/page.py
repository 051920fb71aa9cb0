"""One file's diff as rows of the screen. Nothing is parsed until its file comes into view."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise, zip_longest
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import chop_cells

from thurbox.git.diff import ADDED, CONTEXT, HUNK, NOTE, REMOVED, DiffLine, FileDiff, Hunk
from thurbox.git.patches import USUAL_CONTEXT
from thurbox.tui.look import styled

if TYPE_CHECKING:
    from thurbox.store.review import Comment

TITLE, CODE, COMMENT, GAP = "title", "code", "comment", "gap"
LONGEST_LINE = 2000

# These reorder or hide what follows them, which is how code is made to read as other code.
_INVISIBLE = dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A), 0x200B, 0xFEFF], "�")


class Cell(NamedTuple):
    """A stretch of one line's text."""

    line: int
    start: int
    end: int


class Row(NamedTuple):
    kind: str  # TITLE, CODE, COMMENT, GAP, HUNK or NOTE
    cells: tuple[Cell | None, ...] = ()  # one, or the old and the new side
    text: str = ""
    comment: Comment | None = None
    is_stop: bool = True  # not the rest of a wrapped line


class Layout(NamedTuple):
    width: int
    is_split: bool


class Page:
    def __init__(
        self, file: FileDiff, wider: FileDiff | None = None, context: int = USUAL_CONTEXT
    ) -> None:
        """`wider` is the same file with `context` lines around each change."""
        self.file, self.shown, self.context = file, wider or file, context
        self.is_read = False
        self.comments: Sequence[Comment] = ()
        self._laid_out: tuple[object, list[Row]] | None = None

    @cached_property
    def lines(self) -> list[DiffLine]:
        return self.shown.lines()

    @cached_property
    def hunks(self) -> list[Hunk]:
        """As they are with the usual context."""
        return self.file.hunks()

    @cached_property
    def digits(self) -> int:
        return max(3, len(str(max((max(line[1:3]) for line in self.lines[-3:]), default=0))))

    @cached_property
    def partners(self) -> dict[int, int]:
        """Each removed line with the added one that takes its place, both ways."""
        partners: dict[int, int] = {}
        for old, new in self._side_by_side:
            if old and new and old != new:
                partners[old], partners[new] = new, old
        return partners

    def text(self, index: int) -> str:
        text = self.lines[index].text
        if text.endswith("\r"):
            text = text[:-1] + "␍" * self._has_mixed_endings
        if len(text) > LONGEST_LINE:
            text = f"{text[:LONGEST_LINE]}… ({len(text) - LONGEST_LINE} more characters)"
        if text.isascii() and text.isprintable():
            return text
        return styled.printable(text.expandtabs(4).replace("\r", "␍")).translate(_INVISIBLE)

    def count(self, sought: re.Pattern[str]) -> int:
        """How many of its lines match, and its name."""
        patch = self.shown.patch
        lines = patch.split("\n") if sought.search(patch) else ()
        code = (line[1:] for line in lines if line[:1] in (ADDED, REMOVED, CONTEXT))
        return sum(1 for text in (self.file.path, *code) if sought.search(text))

    def number_near(self, index: int) -> int:
        """A line's number in the file as it is now. A removed line has that of the next one."""
        near = chain(self.lines[index:], reversed(self.lines[:index]))
        return next((line.new for line in near if line.new), 1)

    def is_split(self, layout: Layout) -> bool:
        """A file that has only one side needs only one."""
        return layout.is_split and self.file.status not in ("added", "deleted")

    def rows(self, layout: Layout) -> list[Row]:
        key = (layout, [(comment.id, comment.text) for comment in self.comments])
        if not self._laid_out or self._laid_out[0] != key:
            self._laid_out = key, list(self._rows(layout))
        return self._laid_out[1]

    @cached_property
    def _has_mixed_endings(self) -> bool:
        return not all(
            line.text.endswith("\r") for line in self.lines[:200] if line.old or line.new
        )

    @cached_property
    def _side_by_side(self) -> list[tuple[int | None, int | None]]:
        pairs: list[tuple[int | None, int | None]] = []
        runs: dict[str, list[int]] = {REMOVED: [], ADDED: []}
        notes: list[int] = []
        for index, kind in enumerate([*(line.kind for line in self.lines), CONTEXT]):
            if kind == NOTE:
                notes.append(index)
            elif kind in runs:
                runs[kind].append(index)
            else:
                if runs[REMOVED] or runs[ADDED] or notes:
                    pairs += [
                        *zip_longest(runs[REMOVED], runs[ADDED]),
                        *zip(notes, notes, strict=True),
                    ]
                    runs, notes = {REMOVED: [], ADDED: []}, []
                pairs.append((index, index))
        return pairs[:-1]

    def _rows(self, layout: Layout) -> Iterator[Row]:
        lines, is_split = self.lines, self.is_split(layout)
        room = max(layout.width // (1 + is_split) - self.digits - 4, 4)
        below = self._comments_by_line()
        yield Row(TITLE)
        if self.file.apart:
            yield Row(NOTE, text=f"apart: {self.file.apart}", is_stop=False)
        yield from self._comment_rows(below.get(None, ()), layout)
        for sides in self._side_by_side if is_split else zip(range(len(lines))):
            line = lines[sides[0] or sides[-1] or 0]
            if line.kind in (HUNK, NOTE):
                # Nothing is left out above a first hunk that starts at the first line.
                if sides[0] or max(lines[1].old, lines[1].new) > 1:
                    yield Row(line.kind, text=line.text, is_stop=False)
                continue
            pieces = [() if index is None else self._wrapped(index, room) for index in sides]
            for number, cells in enumerate(zip_longest(*pieces)):
                yield Row(CODE, cells, "", None, not number)
            for index in dict.fromkeys(sides) if below else ():
                if index is not None and index in below:
                    yield from self._comment_rows(below[index], layout)
        nothing = "empty" if None in self.file.sides else "no change to its content"
        if reason := self.file.hidden or (None if lines else nothing):
            yield Row(NOTE, text=reason, is_stop=False)
        yield Row(GAP, is_stop=False)

    def _wrapped(self, index: int, room: int) -> Sequence[Cell]:
        text = self.text(index)
        if len(text) <= (room if text.isascii() else room // 2):
            return (Cell(index, 0, len(text)),)
        return [Cell(index, start, end) for start, end in pairwise(_breaks(text, room))]

    def _comments_by_line(self) -> dict[int | None, list[Comment]]:
        """Under None, those on the whole file, or on lines that this diff does not show."""
        places = {}
        for index, line in enumerate(self.lines if self.comments else ()):
            places["old", line.old] = places["new", line.new] = index
        below: dict[int | None, list[Comment]] = defaultdict(list)
        for comment in self.comments:
            place = places.get((comment.side, comment.last_line)) if comment.last_line else None
            below[place].append(comment)
        return below

    def _comment_rows(self, comments: Sequence[Comment], layout: Layout) -> Iterator[Row]:
        room = max(layout.width - self.digits - 7, 4)
        for comment in comments:
            first, last = comment.first_line, comment.last_line
            text = f"{first}-{last}: " * (first != last) + styled.printable(comment.text)
            lines = (line or " " for line in text.split("\n"))
            pieces = (line[a:b] for line in lines for a, b in pairwise(_breaks(line, room)))
            for number, piece in enumerate(pieces):
                yield Row(COMMENT, text=piece, comment=comment, is_stop=not number)


def _breaks(text: str, room: int) -> Iterator[int]:
    """Where its rows begin and end: after a space, if that leaves half of the row filled."""
    yield (start := 0)
    while start < len(text):
        piece = text[start : start + room]
        piece = piece if piece.isascii() else next(filter(None, chop_cells(piece, room)), piece)
        is_cut = start + len(piece) < len(text)
        space = piece.rfind(" ", len(piece) // 2) if is_cut else -1
        yield (start := start + (space + 1 or len(piece)))
