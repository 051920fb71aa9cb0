"""Gemini CLI's dialogs: a box at the end of the screen, with the command or diff in a second."""

import re
from collections.abc import Sequence
from typing import Any

from thurbox.agents.dialogs import (
    DialogReader,
    Form,
    Shown,
    ToolCall,
    file_name,
    hunks_of,
    in_inner_box,
    in_last_box,
)
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Place

_HIDDEN = re.compile(r"\.\.\. .*\d+ .*hidden")


class GeminiDialogs(DialogReader):
    allow = r"Allow once|Trust folder \(.*\)"
    deny = r"No\b.*|Don't trust"
    own_words = "Enter a custom value"
    asks_trust = r"\A\s*Do you trust the files in this folder\?"
    asks_to_edit = r"(?m)^Apply this change\?"
    deny_key = "Escape"

    def find(self, screen: Screen) -> Shown:
        lines, is_cropped = in_last_box(screen)
        return Shown(lines, is_cropped or any(map(_HIDDEN.search, lines)))

    def call(self, record: dict[str, Any], place: Place) -> ToolCall | None:
        match record.get("details"):
            case {"type": "exec", "command": str(command)}:
                return ToolCall("Shell", Form.COMMAND, command)
            case {"type": "edit", "filePath": str(path), "fileDiff": str(diff)}:
                return ToolCall("Edit", Form.DIFF, hunks_of(path, diff), (file_name(path),))
        return None

    def command_shown(self, lines: Sequence[str]) -> str:
        return "\n".join(line for line in in_inner_box(lines) if not _HIDDEN.match(line))


READER = GeminiDialogs
