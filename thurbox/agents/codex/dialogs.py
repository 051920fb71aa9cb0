"""Codex's dialogs. They have no frame, and follow the last entry of its history."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from thurbox.agents.codex import files
from thurbox.agents.dialogs import (
    Dialog,
    DialogReader,
    Form,
    Kind,
    Option,
    Shown,
    ToolCall,
    file_name,
)
from thurbox.agents.menus import Item
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Place

_ENTRY = re.compile(r"[^\s›>]|[›>] (?!\d+\. )")
_TITLE = re.compile(r"  (?:Would you like|Do you|Allow |Folder access|Implement this|Question \d)")
_CROPPED = re.compile(r" +\[… \d+ lines?\]")
_RECORDS_READ = 2000
_SHORTCUT = r"(?: \(\w+\))?"


class CodexDialogs(DialogReader):
    allow = rf"Yes, (?:proceed|just this once){_SHORTCUT}|Trust and continue"
    deny = r"No\b.*|Back to .*"
    own_words = "None of the above.*"
    asks_trust = r"\A  Folder access\n"
    asks_permission = r"\A  (?:Would you like|Do you|Allow )"
    asks_to_edit = r"\A  Would you like to make the following edits\?"
    deny_key = "Escape"

    def find(self, screen: Screen) -> Shown:
        lines = screen.text.split("\n")
        entries = [index for index, line in enumerate(lines) if _ENTRY.match(line)]
        lines = lines[entries[-1] + 1 :] if entries else lines
        # The first title, since a command may hold the words of another.
        top = next((index for index, line in enumerate(lines) if _TITLE.match(line)), None)
        has_start = bool(entries) or top is not None
        return Shown(lines[top:], is_cropped=not has_start or any(map(_CROPPED.match, lines)))

    def options(self, kind: Kind, items: Sequence[Item]) -> tuple[Option, ...]:
        options = super().options(kind, items)
        if kind in (Kind.PERMISSION, Kind.QUESTION):
            return options
        return tuple(option._replace(key=None) for option in options)  # A digit may only select.

    def call(self, record: dict[str, Any], place: Place) -> ToolCall | None:
        match record.get("tool_name"), record.get("tool_input"):
            case "apply_patch", {"command": str(patch)}:
                paths = re.findall(r"^\*\*\* \w+ File: (.+)", patch, re.MULTILINE)
                return ToolCall("apply_patch", Form.DIFF, patch, tuple(map(file_name, paths[:1])))
            case "Bash", {"command": str(command), **rest}:
                return ToolCall("Bash", Form.COMMAND, command, (), str(rest.get("description", "")))
        return None

    def command_shown(self, lines: Sequence[str]) -> str:
        text = "\n".join(line for line in lines if not _CROPPED.match(line))
        return text.partition("\n  $ ")[2]

    def warnings(self, lines: Sequence[str]) -> tuple[str, ...]:
        """Its facts above the command, such as the folder or the rights that are asked for."""
        facts = "\n".join(lines[1:]).partition("\n  $ ")[0].split("\n\n")
        known = ("Reason:", "Environment: local", "Description:")
        said = (" ".join(fact.split()) for fact in facts)
        return tuple(fact for fact in said if fact and not fact.startswith(known))

    def left_open(self, place: Place, conversation: str) -> Dialog | None:
        # Its tool for asking returns at once, and the answer is expected as a later prompt.
        asked: list[dict[str, Any]] = []
        for record in islice(files.records(place, conversation), _RECORDS_READ):
            match record.get("payload"):
                case {"type": "task_started"} | {"item": {"type": "UserMessage"}}:
                    break
                case {"item": {"delivery": "async", "questions": list(questions)}}:
                    asked[:0] = questions
        if not asked:
            return None
        if len(asked) == 1:
            text, labels = str(asked[0]["title"]), asked[0].get("options") or []
        else:
            text, labels = "\n\n".join(map(_with_its_options, asked)), []
        options = tuple(Option(str(label)) for label in labels)
        return Dialog(Kind.QUESTION, text, options, is_exact=True, takes_prompt=True)


def _with_its_options(question: dict[str, Any]) -> str:
    return "\n- ".join(map(str, [question["title"], *(question.get("options") or [])]))


READER = CodexDialogs
