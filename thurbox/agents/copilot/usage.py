"""Copilot CLI's tokens, from its events. The cost that it records is not in dollars."""

from typing import Any

from thurbox.agents.copilot import _store
from thurbox.agents.host_files import milliseconds
from thurbox.agents.shapes import Place
from thurbox.agents.usage import Answer, Meter, Notes, Tokens, count


class CopilotMeter(Meter):
    def transcript(self, place: Place, conversation_id: str) -> str | None:
        return f"{_store(place)}/{conversation_id}/events.jsonl"

    def read(self, record: dict[str, Any], notes: Notes) -> Answer | None:
        if record.get("type") != "session.usage_record":
            return None
        used = record["data"]["usage"]
        read, written = count(used, "cacheReadTokens"), count(used, "cacheWriteTokens")
        fresh = max(count(used, "inputTokens") - read - written, 0)
        tokens = Tokens(fresh, count(used, "outputTokens"), read, written)
        answer = Answer(record["id"], used["model"], milliseconds(record["timestamp"]), tokens)
        if not (record.get("agentId") or used.get("parentToolCallId")):
            notes.note_answer(answer)
            notes.context_size = count(used, "maxPromptTokens") or None
        return answer


METER = CopilotMeter()
