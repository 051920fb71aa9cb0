"""The colours with which tmux answers a program that asks for them, by OSC 10 and 11.

They are those of the `window-style` option: the dashboard's theme, or for one window, those of the
terminal that is attached to it.
"""

import os
import re
import select
import termios
import tty
from typing import NamedTuple

from thurbox.tmux.server import Command
from thurbox.tmux.windows import target, unless

STYLE_KEY = "pane_style"  # of the stored value

# Every terminal answers the last question, so there is no waiting for one that ignores the others.
_QUESTIONS = b"\x1b]10;?\x1b\\\x1b]11;?\x1b\\\x1b[c"
_LAST_ANSWER = re.compile(rb"\x1b\[\?[\d;]*c")
_COLOUR = re.compile(rb"\x1b\]1([01]);rgba?:([\da-fA-F/]+)(?:\x07|\x1b\\)")
_ANSWER_SECONDS = 1.0


class Answers(NamedTuple):
    style: str
    typed: bytes  # Keys that came between the answers.


def theme_command(style: str) -> Command:
    return ("set-option", "-wg", "window-style", style)


def attached_command(key: str, style: str) -> Command:
    return ("set-option", "-w", "-t", target(key), "window-style", style)


def back_to_theme_command(key: str) -> Command:
    """The command that gives a window the theme's colours again, unless a terminal is attached."""
    unset = ("set-option", "-wu", "-t", target(key), "window-style")
    return unless(key, "#{?session_attached,attached,}", unset)


def ask_terminal() -> Answers:
    """Ask the terminal on standard input for its colours. tmux before 3.4 never does."""
    if not (os.isatty(0) and os.isatty(1)):
        return Answers("default", b"")
    modes, received = termios.tcgetattr(0), b""
    tty.setraw(0, termios.TCSANOW)
    try:
        os.write(1, _QUESTIONS)
        while not _LAST_ANSWER.search(received) and select.select([0], [], [], _ANSWER_SECONDS)[0]:
            if not (data := os.read(0, 1)):  # What follows the answers is left for tmux.
                break
            received += data
    finally:
        termios.tcsetattr(0, termios.TCSANOW, modes)
    colours = (
        f"{'fb'[int(layer)]}g=#" + "".join((part * 2)[:2] for part in rgb.decode().split("/")[:3])
        for layer, rgb in _COLOUR.findall(received)
    )
    return Answers(
        ",".join(colours) or "default", _LAST_ANSWER.sub(b"", _COLOUR.sub(b"", received))
    )
