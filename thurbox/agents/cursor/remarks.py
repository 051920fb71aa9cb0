"""Reading the records of a Cursor transcript. It records neither times nor the ends of tools."""

from collections.abc import Iterator
from typing import Any

from thurbox.agents.remarks import Remark, RemarkKind, text_of


def remarks_in(record: dict[str, Any]) -> Iterator[Remark]:
    match record:
        case {"role": "user", "message": {"content": content}}:
            yield Remark(RemarkKind.PROMPT, text_of(content))
        case {"role": "assistant", "message": {"content": content}}:
            yield Remark(RemarkKind.REPLY, text_of(content))
