"""Claude Code's dialogs. It indents all that the agent says, so a rule at the margin is its own."""

import difflib
import json
import re
from collections.abc import Sequence
from typing import Any

from thurbox.agents.dialogs import (
    DialogReader,
    Form,
    Kind,
    Option,
    Shown,
    ToolCall,
    file_name,
    squeezed,
)
from thurbox.agents.menus import Item, Menu, arrow_menu, numbered_menu
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Place

_PLAN_PROMPT = "Would you like to proceed?"
_NAME_BELOW = re.compile(r"\n+─+ .+ ─+\Z")  # of a conversation that was given one
_CROPPED = re.compile(r" [↑↓] \d+ more lines?")
_CHECKBOX = re.compile(r"\[.\] ")
_SPELT_OUT = re.compile(r"<U\+[0-9A-F]{4,6}>")  # how it shows a hidden character
_SIGN_LENGTH = 20


class ClaudeDialogs(DialogReader):
    # The others that begin with Yes save a rule or switch the mode, and may come first.
    allow = "Yes|Yes, manually approve edits|Yes, I trust this folder"
    deny = r"No\b.*|Tell Claude what to change.*"
    own_words = r"(?:\[.\] )?Type something.*"
    asks_trust = r"\A Trust this (?:folder|repository)\?"
    asks_permission = rf"(?m)^ (?:Do you want to (?!use )|{re.escape(_PLAN_PROMPT)})"
    asks_to_edit = r"\n Do you want to (?:make this edit to|create|overwrite)\s[^╌]*\Z"
    deny_key = "Escape"
    diffs_whole_lines = False  # Its hook has only the replaced text.

    def find(self, screen: Screen) -> Shown:
        lines = _NAME_BELOW.sub("", screen.text).split("\n")
        # A plan's options have a rule of their own, right under the plan.
        tops = [
            index
            for index, line in enumerate(lines)
            if line.startswith("─") and not "".join(lines[:index][-2:]).startswith("╌")
        ]
        lines = lines[tops[-1] + 1 :] if tops else lines
        return Shown(lines, is_cropped=not tops or any(map(_CROPPED.fullmatch, lines)))

    def menu(self, lines: Sequence[str], screen: Screen) -> Menu | None:
        return numbered_menu(lines) or arrow_menu(lines)

    def kind(self, text: str, items: Sequence[Item]) -> Kind:
        # Its last step, which submits the answers, has no field.
        return Kind.QUESTION if text.startswith("  Ask ") else super().kind(text, items)

    def options(self, kind: Kind, items: Sequence[Item]) -> tuple[Option, ...]:
        *options, last = super().options(kind, items)
        if kind == Kind.QUESTION and _CHECKBOX.match(last.label):  # Each digit only ticks a box.
            return (*options, last._replace(detail=""), Option(last.detail or "Next", key="Right"))
        return (*options, last)

    def call(self, record: dict[str, Any], place: Place) -> ToolCall | None:
        tool, given = record.get("tool_name"), record.get("tool_input")
        match tool, given:
            case "AskUserQuestion", _:
                return None
            case "Bash", {"command": str(command), **rest}:
                reason = str(rest.pop("description", ""))
                folder = [f"in {cwd}"] if (cwd := record.get("cwd", place.cwd)) != place.cwd else []
                return ToolCall("Bash", Form.COMMAND, command, (), reason, (*folder, *_lines(rest)))
            case "Edit", {"file_path": str(path), "old_string": str(old), "new_string": str(new)}:
                notes = (
                    ("everywhere in the file",) if record["tool_input"].get("replace_all") else ()
                )
                return ToolCall(
                    "Edit", Form.DIFF, _diff(path, old, new), (file_name(path),), notes=notes
                )
            case "Write", {"file_path": str(path), "content": str(content)}:
                added = "\n".join(f"+{line}" for line in content.removesuffix("\n").split("\n"))
                notes = ("all of the file, in place of anything that it holds",)
                return ToolCall(
                    "Write", Form.DIFF, f"+++ {path}\n{added}", (file_name(path),), notes=notes
                )
            case "ExitPlanMode", {"plan": str(plan)}:
                return ToolCall("ExitPlanMode", Form.PLAN, plan, (_PLAN_PROMPT,))
            case str(name), dict(arguments):
                texts = (value for value in arguments.values() if isinstance(value, str))
                signs = tuple(file_name(text)[:_SIGN_LENGTH] for text in texts)
                return ToolCall(name, Form.TEXT, "\n".join(_lines(arguments)), signs)
        return None

    def command_shown(self, lines: Sequence[str]) -> str:
        *parts, _ = _between_dashes(lines)
        return _SPELT_OUT.sub("", squeezed(parts[-1])) if parts else ""

    def warnings(self, lines: Sequence[str]) -> tuple[str, ...]:
        below = _between_dashes(lines)
        said = re.split(self.asks_permission, below[-1])[0].strip(" \n─") if below[1:] else ""
        return (" ".join(said.split()),) if said else ()


def _between_dashes(lines: Sequence[str]) -> list[str]:
    return re.split(r"(?m)^╌+$", "\n".join(lines))


def _lines(arguments: dict[Any, Any]) -> list[str]:
    return [
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in arguments.items()
    ]


def _diff(path: str, old: str, new: str) -> str:
    """The replaced text against its replacement, with none of either left out."""
    before, after = old.split("\n"), new.split("\n")
    lines = difflib.unified_diff(before, after, n=len(before) + len(after), lineterm="")
    return "\n".join([f"+++ {path}", *list(lines)[3:]])


READER = ClaudeDialogs
