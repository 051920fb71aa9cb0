"""Reading the records of a Codex rollout."""

import json
from collections.abc import Iterator
from typing import Any

from thurbox.agents.remarks import Remark, RemarkKind, text_of, tool_call


def remarks_in(record: dict[str, Any]) -> Iterator[Remark]:
    time = record.get("timestamp")
    # Messages come from its events, as what it sends to the model holds its own instructions too.
    match record.get("payload"):
        case {"type": "item_completed", "item": {"type": "UserMessage", "content": content}} | {
            "type": "user_message",
            "message": content,
        }:
            yield Remark(RemarkKind.PROMPT, text_of(content), time)
        case {"type": "item_completed", "item": {"type": "AgentMessage", "content": content}} | {
            "type": "agent_message",
            "message": content,
        }:
            yield Remark(RemarkKind.REPLY, text_of(content), time)
        case {"type": "function_call", "name": name, "arguments": arguments}:
            yield tool_call(name, json.loads(arguments))
        case {"type": "custom_tool_call", "name": name}:
            yield tool_call(name, None)
        case {"type": "function_call_output" | "custom_tool_call_output"}:
            yield Remark(RemarkKind.TOOL_RESULT)
