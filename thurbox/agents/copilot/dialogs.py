"""Copilot CLI's dialogs. Its hook has no diff, so what they ask is read from its event log."""

from collections.abc import Iterator, Sequence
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
from thurbox.agents.host_files import newest_first
from thurbox.agents.menus import Menu, arrow_menu, numbered_menu
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Place


class CopilotDialogs(DialogReader):
    allow = "Yes"
    own_words = r"Other \(type your answer\)"
    asks_trust = r"(?m)^Do you trust the files in this folder\?\s*\Z"
    asks_permission = r"(?m)^Do you want to "
    asks_to_edit = r"(?m)^Do you want to (?:edit|create)\s"
    deny_key = "Escape"

    def find(self, screen: Screen) -> Shown:
        *lines, last = screen.text.split("\n")
        if not last.startswith("─"):
            return in_last_box(screen)
        # A question stands between two rules instead.
        rules = [index for index, line in enumerate(lines) if line.startswith("─")]
        return Shown(lines[rules[-1] + 1 :]) if rules else Shown(lines, is_cropped=True)

    def menu(self, lines: Sequence[str], screen: Screen) -> Menu | None:
        return numbered_menu(lines) or arrow_menu(lines)

    def records(self, place: Place, session_id: str, conversation: str) -> Iterator[dict[str, Any]]:
        home = place.folder("COPILOT_HOME", ".copilot")
        for event in newest_first(place.host, f"{home}/session-state/{conversation}/events.jsonl"):
            match event:
                case {"type": "user.message"} if not event.get("agentId"):
                    return
                case {"type": "tool.execution_complete"}:
                    yield {}
                case {"type": "permission.requested", "data": {"permissionRequest": dict(request)}}:
                    yield {**request, "agent_id": event.get("agentId")}

    def call(self, record: dict[str, Any], place: Place) -> ToolCall | None:
        match record:
            case {"kind": "shell", "fullCommandText": str(command)}:
                return ToolCall(
                    "Shell", Form.COMMAND, command, (), str(record.get("intention", ""))
                )
            case {"kind": "write", "fileName": str(path), "diff": str(diff)}:
                return ToolCall("Edit", Form.DIFF, hunks_of(path, diff), (file_name(path),))
        return None

    def command_shown(self, lines: Sequence[str]) -> str:
        return "\n".join(in_inner_box(lines))


READER = CopilotDialogs
