"""An agent's visible screen, as the rules of an adapter read it."""

import re
from functools import cached_property

_ESCAPE = re.compile(r"\x1b\[([0-9;:]*)m|\x1b\].*?(?:\x07|\x1b\\)|[\x0e\x0f]")
_COLOUR = re.compile(r"(?:^|(?<=;))[345]8;(?:5;\d+|2;\d+;\d+;\d+)")
# A CLI that draws its own cursor shows a placeholder's first letter in reverse video instead.
_CURSOR_ON_FAINT = re.compile(r"(?<=\x1b\[7m).(?=\x1b\[0;2m)")
_FRAME = " │┃╭╮╰╯┌┐└┘─━╌▀▄╹"
QUESTION_LINES = 16


class Screen:
    def __init__(self, styled: str) -> None:
        """`styled` is the output of `capture-pane -p -e`."""
        self.styled = styled

    @cached_property
    def text(self) -> str:
        """Without styles, trailing spaces or trailing blank lines, so `\\Z` is the last word."""
        return _trimmed(_ESCAPE.sub("", self.styled))

    @cached_property
    def solid(self) -> str:
        """`text` with faint characters blanked: placeholders and suggestions, not typing."""
        pieces, faint = [], False
        styled = _CURSOR_ON_FAINT.sub(" ", self.styled)
        for index, piece in enumerate(_ESCAPE.split(styled)):
            if index % 2 == 0:
                pieces.append(re.sub(".", " ", piece) if faint else piece)
            elif piece is not None:
                for code in _COLOUR.sub("-", piece).split(";"):
                    faint = code == "2" or (faint and code not in ("", "0", "22"))
        return _trimmed("".join(pieces))


def box_rules(marker: str) -> dict[str, str]:
    """The `input` and `draft` rules for an input box that is a marker between two lines.

    The CLI must indent all that the agent prints, so that the agent cannot draw such a box.
    """
    top, rest = rf"^─.*\n{marker}", r".*(?:\n(?:  .*)?)*\n─.*(?:\n(?: .*)?)*\Z"
    return {"input": top + rest, "draft": rf"{top}(?!\s*\n─){rest}"}


def as_question(text: str) -> str:
    """The end of a dialog's text, without its frame and blank lines."""
    lines = [words for line in text.split("\n") if (words := line.strip(_FRAME))]
    return "\n".join(lines[-QUESTION_LINES:])


def from_last_question(text: str) -> str:
    """From the last line near the end that asks something, else just the last few."""
    lines = as_question(text).split("\n")
    asking = [index for index, line in enumerate(lines) if re.search(r"\?( +[(\[].*)?$", line)]
    return "\n".join(lines[asking[-1] if asking else -3 :])


def _trimmed(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.split("\n")).rstrip()
