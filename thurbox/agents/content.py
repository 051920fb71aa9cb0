"""Telling an agent's content from the input box, menus and hints that its CLI draws around it.

This only decides what a small tile shows, so it goes by the shapes that the CLIs have in common.
"""

import re
from collections.abc import Sequence

_BORDER = re.compile(r" *[╭╰╹╻]?[─━▀▄]{20}")
_RULE = re.compile(r" *─{20}")
_INPUT_START = re.compile(r" *(?:│ *)?[❯›>→*!┃]")
_NOT_INDENTED = re.compile(r"\S")
_FOLDER_LINE = re.compile(r" *[~/]\S* +\[")
_FIRST_OPTION = re.compile(r"[ │┃]*(?:[❯›>●→] *)?(?:1\. |Allow once )")
_ONLY_A_FRAME = re.compile(r"[ │┃╭╮╰╯╹╻─━╌▀▄]*")
_KEY_HINT = re.compile(r"\besc to cancel\b", re.IGNORECASE)
_MOST_HINT_ROWS, _MOST_BOX_ROWS, _MOST_MENU_ROWS = 6, 12, 24
_SUBJECT_ROWS = 6


def content_rows(lines: Sequence[str], room: int, *, has_dialog: bool) -> list[int]:
    """The numbers of the last rows, as many as there is room for, that say something.

    The input box and a dialog's hints are left out. So are its options, where they would push out
    its subject.
    """
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    if not has_dialog:
        end = _start_of_input(lines, end)
    rows = [row for row in range(end) if not _ONLY_A_FRAME.fullmatch(lines[row])]
    if has_dialog and (options := _last(_FIRST_OPTION, lines, end, _MOST_MENU_ROWS)):
        rows = [row for row in rows if row <= options or not _KEY_HINT.search(lines[row])]
        above = [row for row in rows if row < options]
        if room - (len(rows) - len(above)) < min(len(above), _SUBJECT_ROWS):
            rows = above
    return rows[-room:] if room else []


def _start_of_input(lines: Sequence[str], end: int) -> int:
    """The first row of the input box and the hints above it, or `end` if there is no box."""
    entry = _last(_NOT_INDENTED, lines, end, _MOST_BOX_ROWS)
    if entry and lines[entry].startswith("›"):  # a box that is only shaded
        return entry
    if not (bottom := _last(_BORDER, lines, end, _MOST_HINT_ROWS)):
        return end
    top = bottom
    while top and lines[top - 1].lstrip().startswith("┃"):  # a box that is a bar down its side
        top -= 1
    if top == bottom:
        top = _last(_BORDER, lines, bottom, _MOST_BOX_ROWS) or 0
        if not (top and _INPUT_START.match(lines[top + 1])):
            return end
    elif top and _BORDER.match(lines[top - 1]) and "▄" in lines[top - 1]:
        top -= 1
    if top and _FOLDER_LINE.match(lines[top - 1]):
        return top - 1
    return (None if _RULE.match(lines[top]) else _last(_RULE, lines, top, 3)) or top


def _last(pattern: re.Pattern[str], lines: Sequence[str], end: int, within: int) -> int | None:
    """The last of the few rows before `end` that starts with the pattern."""
    rows = reversed(range(max(end - within, 0), end))
    return next((row for row in rows if pattern.match(lines[row])), None)
