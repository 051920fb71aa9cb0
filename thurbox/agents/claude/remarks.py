"""Reading the records of a Claude Code transcript."""

from collections.abc import Iterator
from typing import Any

from thurbox.agents.remarks import Remark, RemarkKind, text_of, tool_call

# What Claude Code itself writes in the user's name.
_NOT_PROMPTS = (
    *("[Request interrupted", "<command-", "<local-command-", "<bash-"),
    *("<task-notification>", "<system-reminder>"),
)


def remarks_in(record: dict[str, Any]) -> Iterator[Remark]:
    if any(map(record.get, ("isSidechain", "isMeta", "isCompactSummary"))):
        return
    time = record.get("timestamp")
    match record:
        case {"type": "user", "message": {"content": [{"type": "tool_result"}, *_]}}:
            yield Remark(RemarkKind.TOOL_RESULT)
        case {"type": "user", "message": {"content": content}} | {
            "attachment": {"type": "queued_command", "prompt": content}  # given in mid-turn
        }:
            if not (text := text_of(content)).startswith(_NOT_PROMPTS):
                yield Remark(RemarkKind.PROMPT, text, time)
        case {"type": "assistant", "message": {"content": content}}:
            yield Remark(RemarkKind.REPLY, text_of(content), time)
            for block in content if isinstance(content, list) else ():
                if block.get("type") == "tool_use":
                    yield tool_call(block["name"], block.get("input"))
