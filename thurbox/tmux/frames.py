"""A window's screen at one moment, and the commands that read it and type into it."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from thurbox.tmux.server import Command
from thurbox.tmux.windows import Size, capture_command, target, unless

_KEYS_PER_COMMAND = 500  # tmux's parser has a limited stack.

_STATUS = ",".join(
    f"#{{{name}}}"
    for name in (
        *("window_id", "window-size", "pane_width", "cursor_x", "cursor_y", "cursor_flag"),
        *("window_active_clients", "pane_dead", "alternate_on", "keypad_cursor_flag"),
        *("mouse_any_flag", "mouse_button_flag", "mouse_all_flag", "mouse_sgr_flag"),
    )
)


class Mouse(NamedTuple):
    """Which mouse events the program has asked for, and in which encoding."""

    clicks: bool = False
    drags: bool = False
    moves: bool = False
    sgr: bool = False


class Frame(NamedTuple):
    """A window's screen, with its cursor and the modes that its program has set."""

    rows: list[str]  # With SGR sequences, whose effect carries on from row to row.
    width: int
    cursor: tuple[int, int]
    cursor_shown: bool
    alternate_screen: bool
    application_cursor_keys: bool
    mouse: Mouse
    window_id: str
    size_is_free: bool  # No pane has fixed the size, and no attached terminal is setting it.
    is_dead: bool

    @property
    def size(self) -> Size:
        return self.width, len(self.rows)


class HistoryCapture(NamedTuple):
    """A capture of a window's history and screen together."""

    rows: list[str]
    lines: list[str]  # The same text with no styles, and wrapped rows joined.


def frame_command(key: str) -> Command:
    """The command list whose output `parse_frame` reads."""
    return (*capture_command(key, "-eN"), ";", "display-message", "-p", "-t", target(key), _STATUS)


def parse_frame(output: str) -> Frame:
    *rows, status, _ = output.split("\n")
    window_id, sizing, width, x, y, *rest = status.split(",")
    shown, attached, dead, alternate, application, clicks, drags, moves, sgr = (
        flag != "0" for flag in rest
    )
    return Frame(
        rows,
        int(width),
        (int(x), int(y)),
        shown and not dead,
        alternate,
        application,
        Mouse(clicks, drags or moves, moves, sgr),
        window_id,
        sizing != "manual" and not attached,
        dead,
    )


def history_command(key: str) -> Command:
    """The command list whose output `parse_history` reads.

    It is one list, so that no output comes between its two captures.
    """
    count = ("display-message", "-p", "-t", target(key), "#{e|+:#{history_size},#{pane_height}}")
    capture = capture_command(key, "-S", "-")
    return (*capture, "-eN", ";", *capture, "-J", ";", *count)


def parse_history(output: str) -> HistoryCapture:
    *lines, count, _ = output.split("\n")
    return HistoryCapture(lines[: int(count)], lines[int(count) :])


def resize_command(key: str, size: Size) -> Command:
    """The command that resizes a window, unless a terminal is attached to it."""
    resize = ("resize-window", "-t", target(key), "-x", str(size[0]), "-y", str(size[1]))
    return unless(key, "window_active_clients", resize)


def key_commands(key: str, data: bytes) -> Iterator[Command]:
    """The commands that type these bytes into a window."""
    where = ("-t", target(key))
    for start in range(0, len(data), _KEYS_PER_COMMAND):
        codes = data[start : start + _KEYS_PER_COMMAND].hex(" ").split()
        yield ("copy-mode", "-q", *where, ";", "send-keys", "-H", *where, *codes)


def paste_commands(key: str, text: str) -> Iterator[Command]:
    """The commands that paste text. tmux adds the brackets if the program asked for them."""
    where, buffer = ("-t", target(key)), ("-b", f"paste-{os.urandom(4).hex()}")
    # Without ESC the text cannot close the brackets early; a NUL would end tmux's line.
    text = text.replace("\r\n", "\n").replace("\x1b", "").replace("\0", "")
    if text == ";":  # As a word, it would separate two commands.
        yield from key_commands(key, b";")
        return
    yield ("set-buffer", *buffer, "--", text)
    # Pasting into a dead pane crashes tmux 3.3.
    paste = ("copy-mode", "-q", *where, ";", "paste-buffer", "-p", *buffer, *where)
    yield unless(key, "pane_dead", paste)
    yield ("delete-buffer", *buffer)
