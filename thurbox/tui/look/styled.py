"""Styled text as plain values. Nobody's words are ever parsed as markup or sent as escapes."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.content import Content
from textual.filter import LineFilter
from textual.strip import Strip

MUTED = "$muted"
FAINT = "$faint"
PRIMARY = "$text-primary"
SECONDARY = "$text-secondary"
ACCENT = "$text-accent"
SUCCESS = "$text-success"
WARNING = "$text-warning"
ERROR = "$text-error"
BOLD = "bold"
KEY = f"bold {PRIMARY}"

_LONGEST_TEXT = 70_000
_REORDERING = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]  # They turn the rest of a row round.
_CONTROLS = dict.fromkeys(
    [*range(0x20), *range(0x7F, 0xA0), *range(0xD800, 0xE000), *_REORDERING], "�"
)
_LEFT_OUT = dict.fromkeys(_CONTROLS)
_IN_TEXT = _CONTROLS | {ord("\n"): "\n", ord("\t"): "    ", ord("\r"): ""}
_IN_LINE = _IN_TEXT | dict.fromkeys([*b"\n\t", 0x2028, 0x2029], " ")


class Part(NamedTuple):
    """A piece of text in one style."""

    text: str
    style: str = ""
    action: str = ""  # performed by a click


class Line(NamedTuple):
    """One row of cells. When it is too long, `left` gives way first."""

    left: Sequence[Part] = ()
    right: Sequence[Part] = ()
    background: str = ""
    filler: Part = Part(" ")


def printable(text: str) -> str:
    """Text of any number of lines, with nothing in it that a terminal would obey."""
    return text.translate(_IN_TEXT)


class WithoutControls(LineFilter):
    """Drops control characters from what a widget draws. They take no cells, so nothing moves."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text.translate(_LEFT_OUT), style) for text, style, _ in segments]


def content(parts: Iterable[Part]) -> Content:
    return Content.assemble(*((printable(part.text), part.style) for part in parts))


def long_text(text: str) -> Content:
    """As much of a text as can be wrapped without a stall, and a note of what is left out."""
    rest = len(text) - _LONGEST_TEXT
    return content(
        [Part(text[:_LONGEST_TEXT]), Part(f"\n… and {rest} more characters" * (rest > 0), MUTED)]
    )


def title(parts: Iterable[Part]) -> Content:
    """Content for a border, which has one line."""
    return content(_one_line(parts))


def width_of(parts: Iterable[Part]) -> int:
    return sum(cell_len(part.text) for part in parts)


def column(text: str, width: int, style: str = "") -> Part:
    """Text cut or padded to exactly `width` cells, the last of them blank."""
    text = text.translate(_IN_LINE)
    if cell_len(text) >= width:
        text = set_cell_size(text, max(width - 2, 0)) + "…"
    return Part(set_cell_size(text, width), style)


def joined(groups: Iterable[Sequence[Part]], separator: str = " · ") -> list[Part]:
    parts: list[Part] = []
    for group in filter(None, groups):
        parts += [Part(separator, MUTED), *group] if parts else group
    return parts


def lay_out(line: Line, width: int) -> list[Part]:
    """The line's parts, cut or filled to exactly `width` cells."""
    right = _cut(_one_line(line.right), width * 2 // 3 if line.left else width)
    room = width - width_of(right)
    left = _cut(_one_line(line.left), room - bool(right))
    return [*left, line.filler._replace(text=line.filler.text * (room - width_of(left))), *right]


def strip(line: Line, width: int, resolve: Callable[[str], Style]) -> Strip:
    parts = (part for part in lay_out(line, width) if part.text)
    return Strip([Segment(p.text, resolve(f"{p.style} {line.background}")) for p in parts], width)


def _one_line(parts: Iterable[Part]) -> list[Part]:
    return [Part(text.translate(_IN_LINE), style, action) for text, style, action in parts]


def _cut(parts: list[Part], width: int) -> list[Part]:
    if width_of(parts) <= width:
        return parts
    kept: list[Part] = []
    for part in parts:
        if cell_len(part.text) >= width:
            cut = set_cell_size(part.text, width - 1) + "…" if width > 0 else ""
            return [*kept, part._replace(text=cut)]
        kept.append(part)
        width -= cell_len(part.text)
    return kept
