"""What was said and done in a conversation, in the same shape for every CLI."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

# The arguments that say most about a tool's call, under the names that the CLIs give them.
_TELLING_ARGUMENTS = (
    *("command", "cmd", "file_path", "path", "pattern", "url", "query", "description", "prompt"),
)


class RemarkKind(StrEnum):
    PROMPT = "prompt"
    REPLY = "reply"
    TOOL_CALL = "tool call"
    TOOL_RESULT = "tool result"  # Its text is left out.


class Remark(NamedTuple):
    kind: RemarkKind
    text: str = ""
    time: str | int | None = None  # as the CLI recorded it: ISO, or Unix milliseconds


def tool_call(name: str, arguments: Any) -> Remark:
    """A tool's call, as its name and its most telling argument."""
    known = arguments if isinstance(arguments, Mapping) else {}
    telling = next(filter(None, map(known.get, _TELLING_ARGUMENTS)), None)
    return Remark(RemarkKind.TOOL_CALL, f"{name}: {telling}" if isinstance(telling, str) else name)


def text_of(content: Any) -> str:
    """The text of a message, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or () if block.get("text"))
