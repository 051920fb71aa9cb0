"""A window's history as one text, in which a match or a selection is a pair of offsets."""

import re
from bisect import bisect_right
from itertools import pairwise

from rich.cells import cell_len, set_cell_size

from thurbox.tmux.frames import HistoryCapture
from thurbox.tui.pane.rows import PLAIN, CellStyle, Row, parse_row
from thurbox.tui.textual_internals import wrap_offsets

Span = tuple[int, int]

_WORD = re.compile(r"""[^\s"'`()\[\]{}<>|,;│]+""")
_BOUNDARY = " the saved conversation is above, the screen below "


def below_conversation(said: list[str], screen: HistoryCapture, width: int) -> HistoryCapture:
    """Put the lines of a saved conversation above a capture, with a rule between."""
    if not said:
        return screen
    lines = [line.expandtabs() for line in said]
    rows: list[str] = []
    for line in lines:
        cuts = pairwise([0, *wrap_offsets(line, width), len(line)])
        rows += (line[start:end] for start, end in cuts)
    rule = _BOUNDARY.center(width, "─")[:width]
    return HistoryCapture(
        [*rows, f"\x1b[2m{rule}\x1b[0m", *screen.rows], [*lines, rule, *screen.lines]
    )


def of_screen(rows: list[str], width: int) -> HistoryCapture:
    """A capture made of a frame's rows, in which each row that is full is taken to have wrapped."""
    texts = (parse_row(row, PLAIN).text.rstrip() for row in rows)
    joined = "".join(text if cell_len(text) >= width else f"{text}\n" for text in texts)
    return HistoryCapture(rows, joined.split("\n"))


class History:
    def __init__(self, capture: HistoryCapture) -> None:
        """Parse a capture. This is slow for a long one, so not for the UI thread."""
        self.rows = capture.rows
        self.cell_styles: list[CellStyle] = []
        self.hyperlinks: list[tuple[Span, str]] = []
        self._starts: list[int] = []
        pieces, cell_style, offset = [], PLAIN, 0
        lines, missing = iter(capture.lines), 0
        for row in self.rows:
            self.cell_styles.append(cell_style)
            self._starts.append(offset)
            parsed = parse_row(row, cell_style)
            piece, cell_style = parsed.text, parsed.next_style
            if "\x1b]8" in row:
                self._note_hyperlinks(parsed, offset)
            # A row was wrapped if its line has more text. Blanks are not counted, since tmux
            # pads the two captures differently.
            missing = (
                missing if missing > 0 else _count_non_blanks(next(lines, ""))
            ) - _count_non_blanks(piece)
            pieces.append(piece if missing > 0 else piece.rstrip() + "\n")
            offset += len(pieces[-1])
        self._starts.append(offset)
        self.text = "".join(pieces)

    def _note_hyperlinks(self, row: Row, offset: int) -> None:
        for text, cell_style in row.runs:
            if cell_style.link:
                self.hyperlinks.append(((offset, offset + len(text)), cell_style.link))
            offset += len(text)

    def row_of(self, offset: int) -> int:
        return min(bisect_right(self._starts, offset), len(self.rows)) - 1

    def row_span(self, row: int) -> Span:
        return self._starts[row], self._starts[row + 1]

    def offset_at(self, column: int, row: int) -> int:
        """The character in a cell, or the nearest one."""
        start, end = self.row_span(max(0, min(row, len(self.rows) - 1)))
        text = self.text[start:end]
        if column >= cell_len(text):
            return max(start, end - 1)
        before = set_cell_size(text, max(column, 0))
        # Half of a wide character comes back as a blank.
        return start + len(before) - (not text.startswith(before))

    def column_of(self, offset: int) -> int:
        return cell_len(self.text[self._starts[self.row_of(offset)] : offset])

    def columns(self, span: Span, row: int) -> Span:
        """The cells of a row that a span covers; the end of a line counts as one."""
        start, end = self.row_span(row)
        first, last = (max(start, min(offset, end)) for offset in span)
        text = self.text[start:end].replace("\n", " ")
        return cell_len(text[: first - start]), cell_len(text[: last - start])

    def line_at(self, offset: int) -> Span:
        return self.text.rfind("\n", 0, offset) + 1, self.text.find("\n", offset)

    def word_at(self, offset: int) -> Span:
        words = (word.span() for word in _WORD.finditer(self.text, *self.line_at(offset)))
        return next((span for span in words if span[0] <= offset < span[1]), (offset, offset + 1))

    def find(self, query: str) -> list[Span]:
        """Every match of plain text. Case matters only if the query has a capital."""
        flags = re.IGNORECASE if query == query.lower() else 0
        matches = re.finditer(re.escape(query), self.text, flags) if query else ()
        return [match.span() for match in matches]


def _count_non_blanks(text: str) -> int:
    return len(text) - text.count(" ") - text.count("\t")
