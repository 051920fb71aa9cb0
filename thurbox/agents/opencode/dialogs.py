"""OpenCode's dialogs: the last run of lines that start with a bar. plugin.js saves the requests."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from thurbox.agents.dialogs import DialogReader, Form, Kind, Shown, ToolCall, file_name, hunks_of
from thurbox.agents.menus import Item, Menu, numbered_menu
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Place

_BAR = re.compile(r" *┃")
_NARROWEST_BESIDE_SIDEBAR = 70
# It draws its pickers over everything else, and they take the keys.
_PICKER = re.compile(r"\S {20,}esc(?: {4}|$)", re.MULTILINE)
_BUTTONS = re.compile(r" +(Allow once +Allow always +Reject|Confirm +Cancel)\b")
_BACKGROUND = re.compile(r"\x1b\[(?:[\d;]*;)?48;([\d;]+)m")


class OpenCodeDialogs(DialogReader):
    allow = "Allow once"
    own_words = r"(?:\[.\] )?Type your own answer"
    asks_trust = "(?!)"
    asks_permission = "△ Permission required"
    asks_to_edit = r"△ Permission required\n +→ Edit "
    deny_key = "Escape"
    arrows = ("Left", "Right")
    screen_shows_all = False

    def find(self, screen: Screen) -> Shown:
        lines = screen.text.split("\n")
        barred = [index for index, line in enumerate(lines) if _BAR.match(line)]
        if not barred or _PICKER.search(screen.text):
            return Shown([*lines, "─"])  # The rule says that no menu in it is open.
        run = list(takewhile(_BAR.match, reversed(lines[: barred[-1] + 1])))[::-1]
        end = _sidebar_column(screen)
        inside = [line[:end].partition("┃")[2].rstrip() for line in run]
        # It cuts a long request short without a sign.
        return Shown(inside, is_cropped=any(map(_BUTTONS.match, inside)))

    def menu(self, lines: Sequence[str], screen: Screen) -> Menu | None:
        rows = [
            (index, found) for index, line in enumerate(lines) if (found := _BUTTONS.match(line))
        ]
        if not rows or lines[-1] == "─":
            return numbered_menu(lines)
        index, labels = rows[-1][0], re.split(" {2,}", rows[-1][1][1])
        return Menu(index, list(map(Item, labels)), _highlighted(screen, labels))

    def kind(self, text: str, items: Sequence[Item]) -> Kind:
        return Kind.QUESTION if items[0].digit else super().kind(text, items)

    def call(self, record: dict[str, Any], place: Place) -> ToolCall | None:
        match record.get("permission"), record.get("metadata"):
            case "bash", {"command": str(command)}:
                return ToolCall("bash", Form.COMMAND, command)
            case "edit", {"filepath": str(path), "diff": str(diff)}:
                is_one_file = "files" not in record["metadata"]
                text = hunks_of(path, diff) if is_one_file else diff
                return ToolCall("edit", Form.DIFF, text, (file_name(path),))
        match record:
            case {"permission": str(name), "patterns": [str(first), *_] as patterns}:
                sign = file_name(first.removesuffix("/*"))
                return ToolCall(name, Form.TEXT, "\n".join(map(str, patterns)), (sign,))
        return None

    def command_shown(self, lines: Sequence[str]) -> str:
        return "\n".join(lines).partition("\n  $ ")[2]


def _sidebar_column(screen: Screen) -> int | None:
    """Where the sidebar of a wide pane begins. Its lines are the dialog's too."""
    # Its background keeps a line's spaces up to there.
    lines = Screen(screen.styled.replace(" ", ".")).text.split("\n")
    width = min(len(line) for line in lines if line.lstrip(".").startswith("┃"))
    return width if width >= _NARROWEST_BESIDE_SIDEBAR else None


def _highlighted(screen: Screen, labels: Sequence[str]) -> int | None:
    """Which of a row of buttons is selected: the one on another background than the row's start."""
    rows = [row for row in screen.styled.split("\n") if all(label in row for label in labels)]
    if not rows:
        return None
    row = rows[-1]

    def background_at(position: int) -> list[str]:
        return _BACKGROUND.findall(row[:position])[-1:]

    plain = background_at(row.index(" ", row.index("┃")))
    marked = [i for i, label in enumerate(labels) if background_at(row.index(label)) != plain]
    return marked[0] if len(marked) == 1 else None


READER = OpenCodeDialogs
