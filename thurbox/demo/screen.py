"""The demo agent's terminal: lines that scroll away, above a box that is redrawn."""

import os
import re
import select
import signal
import sys
import textwrap
import tty
from collections.abc import Sequence
from typing import NamedTuple

BOLD, DIM, RED, GREEN, BLUE, PINK = "1", "90", "31", "32", "34", "35"
RULE, DASHES = "─", "╌"
PASTE_BEGINS, PASTE_ENDS = "\x1b[200~", "\x1b[201~"


class Line(NamedTuple):
    text: str = ""
    style: str = ""
    sign: str = ""  # in the margin, beside which the text wraps
    sign_style: str = ""


class Screen:
    def __init__(self) -> None:
        self._lines: list[Line] = []
        self._printed = self._box_height = 0
        self._box: Sequence[Line] = ()
        self._keys: list[str] = []
        self._resized, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        signal.signal(signal.SIGWINCH, lambda *_: None)
        tty.setraw(0)
        sys.stdout.write("\x1b[?2004h\x1b[?25l")

    def add(self, *lines: Line) -> None:
        self._lines += lines

    def show(self, box: Sequence[Line]) -> None:
        """Print the lines that are new, and this box below them."""
        width, height = os.get_terminal_size()
        new = _rows(self._lines[self._printed :], width)
        below = _rows([Line(), *box], width)[-height:]
        up = f"\x1b[{self._box_height - 1}A" if self._box_height > 1 else ""
        sys.stdout.write(f"\r{up}\x1b[J" + "\r\n".join([*new, *below]))
        sys.stdout.flush()
        self._printed, self._box, self._box_height = len(self._lines), box, len(below)

    def key(self, seconds: float | None = None) -> str:
        """The next key, or nothing if none comes in time."""
        while not self._keys:
            ready = select.select([0, self._resized], [], [], seconds)[0]
            if not ready:
                return ""
            if self._resized in ready:
                os.read(self._resized, 4096)
                sys.stdout.write("\x1b[H\x1b[2J\x1b[3J")
                self._printed = self._box_height = 0
                self.show(self._box)
            if 0 in ready:
                typed = os.read(0, 65536).decode(errors="replace") or sys.exit()
                self._keys = re.findall(r"\x1b\[[\d;]*.|.", typed, re.DOTALL)
        return self._keys.pop(0)


def _rows(lines: Sequence[Line], width: int) -> list[str]:
    rows = []
    for text, style, sign, sign_style in lines:
        if text in (RULE, DASHES):
            rows.append(_ink(text * width, DIM))
            continue
        room = max(width - len(sign) - 1, 8)
        parts = [row for part in text.split("\n") for row in textwrap.wrap(part, room) or [""]]
        signs = [_ink(sign, sign_style), *[" " * len(sign)] * len(parts)]
        rows += [margin + _ink(part, style) for margin, part in zip(signs, parts, strict=False)]
    return rows


def _ink(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style and text else text
