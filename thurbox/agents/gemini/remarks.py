"""Reading the records of a Gemini CLI chat. It writes a message again whenever that changes."""

from collections.abc import Iterator
from typing import Any

from thurbox.agents.remarks import Remark, RemarkKind, text_of, tool_call

_FINISHED = ("success", "error", "cancelled")


def remarks_in(record: dict[str, Any]) -> Iterator[Remark]:
    kind, time = record.get("type"), record.get("timestamp")
    if kind == "user":
        text = text_of(record["content"])
        if not text.startswith("<session_context>"):
            yield Remark(RemarkKind.PROMPT, text, time)
    elif kind == "gemini":
        yield Remark(RemarkKind.REPLY, text_of(record["content"]), time)
        calls = record.get("toolCalls") or []
        if running := [call for call in calls if call.get("status") not in _FINISHED]:
            yield tool_call(running[0]["name"], running[0].get("args"))
        elif calls:
            yield Remark(RemarkKind.TOOL_RESULT)
