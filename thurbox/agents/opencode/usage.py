"""OpenCode's tokens, from the lines that plugin.js writes. Its own records are in a database."""

from typing import Any

from thurbox.agents.opencode import _records
from thurbox.agents.shapes import Place
from thurbox.agents.usage import Answer, Meter, Notes, Tokens, count


class OpenCodeMeter(Meter):
    def transcript(self, place: Place, conversation_id: str) -> str | None:
        return f"{_records(place)}/{conversation_id}.usage.jsonl"

    def read(self, record: dict[str, Any], notes: Notes) -> Answer | None:
        used = record["tokens"]
        output = count(used, "output") + count(used, "reasoning")
        cache = (count(used.get("cache"), kind) for kind in ("read", "write"))
        answer = Answer(
            record["id"],
            record["model"],
            int(record["at"]),
            Tokens(count(used, "input"), output, *cache),
            own_cost_usd=float(record.get("cost") or 0) or None,  # 0 also stands for unknown.
        )
        if not record.get("subagent"):
            notes.note_answer(answer)
            notes.context_size = count(record, "contextSize") or None
        return answer


METER = OpenCodeMeter()
