"""Reading the events of a Copilot CLI conversation."""

from collections.abc import Iterator
from typing import Any

from thurbox.agents.remarks import Remark, RemarkKind, tool_call


def remarks_in(record: dict[str, Any]) -> Iterator[Remark]:
    if record.get("agentId"):  # a subagent's
        return
    time = record.get("timestamp")
    match record:
        case {"type": "user.message", "data": {"content": str(text)}}:
            yield Remark(RemarkKind.PROMPT, text, time)
        case {"type": "assistant.message", "data": {"content": str(text)}}:
            yield Remark(RemarkKind.REPLY, text, time)
        case {"type": "tool.execution_start", "data": {"toolName": name} as call}:
            yield tool_call(name, call.get("arguments"))
        case {"type": "tool.execution_complete"}:
            yield Remark(RemarkKind.TOOL_RESULT)
