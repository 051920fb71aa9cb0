"""Read the rows that tmux captures. Only text, styles and links get through, never a command."""

import re
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len

# A palette index, red-green-blue, or None for the default.
Colour = int | tuple[int, int, int] | None

WEB = ("http://", "https://")

_TAB = 8
_TOKEN = re.compile(
    r"\x1b\[(?P<sgr>[0-9;:]*)m"
    r"|\x1b\](?:8;[^;\x07\x1b]*;(?P<link>[^\x07\x1b]*)|[^\x07\x1b]*)(?:\x07|\x1b\\)"
    r"|(?P<text>[^\x00-\x1f\x7f-\x9f]+)"
    r"|(?P<control>.)",
    re.DOTALL,
)
_LINE_DRAWING = str.maketrans(
    "+,-.0`abcdefghijklmnopqrstuvwxyz{|}~", "→←↑↓▮◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·"
)
_SET = {
    1: "bold",
    2: "dim",
    3: "italic",
    4: "underline",
    5: "blink",
    7: "reverse",
    8: "conceal",
    9: "strike",
    21: "underline",
    53: "overline",
}
_RESET = {
    22: {"bold", "dim"},
    23: {"italic"},
    24: {"underline"},
    25: {"blink"},
    27: {"reverse"},
    28: {"conceal"},
    29: {"strike"},
    55: {"overline"},
}


class CellStyle(NamedTuple):
    """The colours and attributes that SGR sequences have put in force."""

    foreground: Colour = None
    background: Colour = None
    attributes: frozenset[str] = frozenset()  # Named as in rich.
    draws_lines: bool = False
    link: str = ""  # An address, by OSC 8. tmux keeps them from 3.4 on.


PLAIN = CellStyle()


class Row(NamedTuple):
    runs: list[tuple[str, CellStyle]]
    next_style: CellStyle

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.runs)


def parse_row(row: str, cell_style: CellStyle) -> Row:
    """Split a row into runs of one style, starting from what the row above left in force."""
    runs: list[tuple[str, CellStyle]] = []
    column, measured = 0, 0
    for sgr, link, text, control in (token.groups() for token in _TOKEN.finditer(row)):
        if text:
            runs.append(
                (text.translate(_LINE_DRAWING) if cell_style.draws_lines else text, cell_style)
            )
        elif sgr is not None:
            cell_style = _apply(cell_style, sgr)
        elif link is not None:
            cell_style = cell_style._replace(link=link if link.isprintable() else "")
        elif control == "\t":
            column += sum(cell_len(text) for text, _ in runs[measured:])
            measured = len(runs)
            runs.append((" " * (_TAB - column % _TAB), cell_style))
        elif control in ("\x0e", "\x0f"):
            cell_style = cell_style._replace(draws_lines=control == "\x0e")
    return Row(runs, cell_style)


@lru_cache(maxsize=4096)
def _apply(cell_style: CellStyle, parameters: str) -> CellStyle:
    foreground, background, attributes, draws_lines, link = cell_style
    # Some versions of tmux write overline as 5:3. Other subparameters are kinds of underline.
    words = ("53" if word == "5:3" else word.partition(":")[0] for word in parameters.split(";"))
    codes = (int(word[:4] or 0) for word in words)
    for code in codes:
        if code == 0:
            foreground, background, attributes = None, None, frozenset()
        elif code in _SET:
            attributes |= {_SET[code]}
        elif code in _RESET:
            attributes -= _RESET[code]
        elif 30 <= code <= 59 or 90 <= code <= 107:
            layer, index = divmod(code, 10)
            colour: Colour = None if index == 9 else index + 8 * (layer > 5)
            if index == 8:
                true_colour = next(codes, 0) == 2
                first = next(codes, 0) % 256
                colour = (
                    (first, next(codes, 0) % 256, next(codes, 0) % 256) if true_colour else first
                )
            if layer in (3, 9):
                foreground = colour
            elif layer in (4, 10):
                background = colour
    return CellStyle(foreground, background, attributes, draws_lines, link)
