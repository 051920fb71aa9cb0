"""Finding the options at the end of a dialog, in the lines of a screen."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

_NUMBERED = re.compile(r" *(?:(?P<marker>[❯›●>]) +)?(?P<number>\d{1,2})\. +(?P<label>\S.*)")
_MARKED = re.compile(r"( *❯ )\S.*")
_KEY_HINT = re.compile(r"(?i)(?<!\()\b(?:enter|esc)\b")
_MOST_HINT_LINES = 4


class Item(NamedTuple):
    label: str
    more: str = ""  # the lines below it
    digit: str | None = None


class Menu(NamedTuple):
    first_line: int
    items: Sequence[Item]
    selected: int | None


def numbered_menu(lines: Sequence[str]) -> Menu | None:
    """The options numbered from 1 that end these lines, followed by nothing but key hints."""
    rows = [(index, found) for index, line in enumerate(lines) if (found := _NUMBERED.match(line))]
    if not rows:
        return None
    # The agent's own text may hold such lines too, but above the menu or indented within it.
    column, count = rows[-1][1].start("number"), int(rows[-1][1]["number"])
    rows = [row for row in rows if abs(row[1].start("number") - column) <= 1][-count:]
    if [int(found["number"]) for _, found in rows] != list(range(1, count + 1)):
        return None

    def goes_on(line: str) -> bool:
        return bool(line[column:]) and not line[:column].strip() and not _KEY_HINT.search(line)

    last = rows[-1][0] + 1
    end = last + len(list(takewhile(goes_on, lines[last:])))
    if not _are_hints(lines[end:]):
        return None
    items = []
    for (index, found), stop in zip(rows, [*(row[0] for row in rows[1:]), end], strict=True):
        more = " ".join(" ".join(lines[index + 1 : stop]).split())
        digit = found["number"] if len(found["number"]) == 1 else None
        items.append(Item(found["label"], more, digit))
    selected = next((place for place, (_, found) in enumerate(rows) if found["marker"]), None)
    return Menu(rows[0][0], items, selected)


def arrow_menu(lines: Sequence[str]) -> Menu | None:
    """The options without numbers that end these lines. One has a marker before it."""
    marked = [(index, found) for index, line in enumerate(lines) if (found := _MARKED.match(line))]
    if not marked:
        return None
    index, column = marked[-1][0], marked[-1][1].end(1)

    def is_option(line: str) -> bool:
        return len(line) - len(line.lstrip()) == column

    first = index - len(list(takewhile(is_option, reversed(lines[:index]))))
    end = index + 1 + len(list(takewhile(is_option, lines[index + 1 :])))
    if end - first < 2 or not _are_hints(lines[end:]):
        return None
    return Menu(first, [Item(line[column:]) for line in lines[first:end]], index - first)


def _are_hints(lines: Sequence[str]) -> bool:
    """Whether what follows a menu only names keys, so that the menu is still open."""
    said = [line for line in lines if line.strip()]
    if len(said) > _MOST_HINT_LINES or any(line.startswith("─") for line in said):
        return False
    return not said or any(map(_KEY_HINT.search, said))
