"""How the rows of a diff look."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from thurbox.git.diff import ADDED, HUNK, NOTE, REMOVED, FileDiff
from thurbox.tui.diff.page import CODE, COMMENT, TITLE, Cell, Page, Row
from thurbox.tui.diff.syntax import Colours
from thurbox.tui.look import styled
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import short_number

STATUS_MARKS = {
    "added": Part("A", styled.SUCCESS),
    "deleted": Part("D", styled.ERROR),
    "modified": Part("M", styled.WARNING),
    "renamed": Part("R", styled.SECONDARY),
}
_TONES = {ADDED: "success", REMOVED: "error"}
_MATCH = "bold $background on $text-warning"
_WORDS = re.compile(r"\w+|.")


class Emptiness(NamedTuple):
    """What stands in place of a diff."""

    heading: str = ""
    reason: str = ""
    keys: Sequence[Part] = ()

    def lines(self, width: int) -> list[Line]:
        reason = textwrap.wrap(self.reason, max(width - 4, 1), break_on_hyphens=False)
        rows = [
            [Part(self.heading, styled.BOLD)],
            [],
            *([Part(row, styled.MUTED)] for row in reason),
        ]
        rows += [[]] * bool(reason)
        return [Line([Part("  "), *row]) for row in ([], *rows, self.keys)]


def counts(added: int, removed: int) -> list[Part]:
    numbers = (("+", added, styled.SUCCESS), ("-", removed, styled.ERROR))
    return styled.joined(
        ([Part(sign + short_number(n), style)] for sign, n, style in numbers if n), " "
    )


def shared_start(ours: Sequence[str], theirs: Sequence[str]) -> int:
    """How many items both begin with."""
    differing = (i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
    return next(differing, min(len(ours), len(theirs)))


def paint_row(
    page: Page,
    row: Row,
    width: int,
    colours: Colours,
    sought: re.Pattern[str] | None,
    *,
    is_lit: bool,
) -> Line:
    """`is_lit` is for the cursor, and the range that is marked."""
    edge = Part("▌", styled.PRIMARY) if is_lit else Part(" ")
    margin, lit = Part(" " * (page.digits + 2)), "on $cursor" * is_lit
    if row.kind == CODE:
        parts, half = [], width // len(row.cells)
        for side, cell in enumerate(row.cells):
            numbered = "old" if not side and len(row.cells) > 1 else "new"
            start = [Part("│", styled.FAINT) if side else edge]
            room = width - half * side if side else half
            parts += _code(page, cell, numbered, colours, sought, start, room, lit)
        return Line(parts)
    if row.kind == TITLE:
        tally = [*counts(page.file.added, page.file.removed), Part(" ")]
        read = [Part("✓ read  ", styled.SUCCESS)] * page.is_read
        return Line([edge, *title_of(page.file)], read + tally, lit or "on $panel")
    if row.kind == COMMENT:
        return Line(
            [edge, margin, Part("┃ ", styled.ACCENT), Part(row.text)], (), lit or "on $accent 14%"
        )
    if row.kind == HUNK:
        function = row.text.partition(" @@")[2].strip()
        rule = Part("┄" * (page.digits + 3), styled.FAINT)
        within = [Part(f" {function} ", f"italic {styled.MUTED}")] * bool(function)
        return Line([rule, *within], filler=Part("┄", styled.FAINT))
    return Line([edge, margin, Part(f" {row.text}", f"italic {styled.MUTED}")] * (row.kind == NOTE))


def title_of(file: FileDiff) -> list[Part]:
    folder, slash, name = file.path.rpartition("/")
    parts = [
        STATUS_MARKS[file.status],
        Part(f" {folder}{slash}", styled.MUTED),
        Part(name, styled.BOLD),
    ]
    parts += [Part(f"  ← {file.old_path}", styled.MUTED)] * bool(file.old_path)
    return [*parts, Part(f"  mode {' → '.join(file.modes)}", styled.MUTED)] if file.modes else parts


def _code(
    page: Page,
    cell: Cell | None,
    side: str,
    colours: Colours,
    sought: re.Pattern[str] | None,
    parts: list[Part],
    width: int,
    lit: str,
) -> list[Part]:
    if cell is None:
        return styled.lay_out(Line(parts, filler=Part(" ", lit)), width)
    line, text = page.lines[cell.line], page.text(cell.line)
    tone = _TONES.get(line.kind)
    background = f"on ${tone}-{'lit' if lit else 'line'}" if tone else lit
    # One column holds one side's numbers, so a removed line has none in a unified diff.
    number = (line.old if side == "old" or page.file.status == "deleted" else line.new) or ""
    gutter = f"{'' if cell.start else number:>{page.digits}} {'' if cell.start else line.kind:1} "
    parts[0] = parts[0]._replace(style=f"{parts[0].style} {background}")
    parts.append(Part(gutter, f"{f'$text-{tone}' if tone else styled.MUTED} {background}"))
    first, last = _changed_stretch(page, cell.line, text)
    matches = [found.span() for found in sought.finditer(text)] if sought else []
    start, edges = cell.start, [first, last, *(at for span in matches for at in span)]
    for end, style in (*colours.of(page, cell.line), (len(text), "")):
        for stop in sorted({min(end, cell.end), *(at for at in edges if at < min(end, cell.end))}):
            if stop > start:
                behind = f"on ${tone}-words" if first <= start < last else background
                is_match = matches and any(a <= start < b for a, b in matches)
                parts.append(Part(text[start:stop], _MATCH if is_match else f"{style} {behind}"))
                start = stop
    return styled.lay_out(Line(parts, filler=Part(" ", background)), width)


def _changed_stretch(page: Page, index: int, text: str) -> tuple[int, int]:
    """The words in which a line differs from the one that it replaces, if they are alike."""
    if (partner := page.partners.get(index)) is None:
        return 0, 0
    ours, theirs = _WORDS.findall(text), _WORDS.findall(page.text(partner))
    head = ours[: shared_start(ours, theirs)]
    backwards = ours[len(head) :][::-1]
    tail = backwards[: shared_start(backwards, theirs[len(head) :][::-1])]
    shared = "".join([*head, *tail])
    if len(shared.strip()) * 3 < len(text.strip()):
        return 0, 0
    return len("".join(head)), len(text) - len("".join(tail))
