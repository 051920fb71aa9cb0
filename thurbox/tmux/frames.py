"""A window's screen at one moment, and the commands that read it and type into it."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from thurbox.tmux.server import Command
from thurbox.tmux.windows import Size, capture_command, target, unless

_KEYS_PER_COMMAND = 500  # tmux's parser has a limited stack.

# The window option that names the view which set the size. A view that was killed cannot unset
# it, so it holds only while the window is still linked into that view's session.
_SIZED_BY, NOBODY = "@sized_by", "nobody"
_SIZE_IS_HELD = f"m:*#{{{_SIZED_BY}}}*,#{{window_linked_sessions_list}}"

_STATUS = ",".join(
    f"#{{{name}}}"
    for name in (
        *("window_id", "window-size", "pane_width", "cursor_x", "cursor_y", "cursor_flag"),
        _SIZE_IS_HELD,
        *("session_attached", "pane_dead", "alternate_on", "keypad_cursor_flag"),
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
    size_is_free: bool  # No pane on screen holds the size, and no attached terminal sets it.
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
    shown, held, attached, dead, alternate, application, clicks, drags, moves, sgr = (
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
        not (attached or (held and sizing == "manual")),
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


def resize_command(key: str, size: Size, view: str = NOBODY) -> Command:
    """The command that resizes a window for a view, unless a terminal is attached to it."""
    where = ("-t", target(key))
    resize = ("resize-window", *where, "-x", str(size[0]), "-y", str(size[1]))
    hold = ("set-option", "-w", *where, _SIZED_BY, view)
    return unless(key, "#{?session_attached,attached,}", (*resize, ";", *hold))


def release_command(key: str, view: str) -> Command:
    """The command that leaves a window's size to the other views, if this one holds it."""
    holder = f"#{{s/{view}/{NOBODY}/:{_SIZED_BY}}}"
    return ("set-option", "-wF", "-t", target(key), _SIZED_BY, holder)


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
    # An image comes as a paste of nothing. No buffer can be empty, but a newline can be left out.
    newline = () if text else ("-s", "")
    yield ("set-buffer", *buffer, "--", text or "\n")
    # Pasting into a dead pane crashes tmux 3.3.
    paste = ("copy-mode", "-q", *where, ";", "paste-buffer", "-p", *newline, *buffer, *where)
    yield unless(key, "pane_dead", paste)
    yield ("delete-buffer", *buffer)
