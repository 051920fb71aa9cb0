"""Gemini CLI's tokens, from its chat files."""

import posixpath
from typing import Any

from thurbox.agents.gemini import _chat_file
from thurbox.agents.host_files import milliseconds
from thurbox.agents.shapes import Place
from thurbox.agents.usage import Answer, Meter, Notes, Tokens, count


class GeminiMeter(Meter):
    def transcript(self, place: Place, conversation_id: str) -> str | None:
        return _chat_file(place, conversation_id)

    def subagent_transcripts(self, place: Place, transcript: str, conversation: str) -> list[str]:
        entries = place.host.entries([f"{posixpath.dirname(transcript)}/{conversation}"])
        return [entry.path for entry in entries if entry.name.endswith(".jsonl")]

    def read(self, record: dict[str, Any], notes: Notes) -> Answer | None:
        if record.get("type") != "gemini" or not (used := record.get("tokens")):
            return None
        cached = count(used, "cached")
        fresh = max(count(used, "input") - cached, 0) + count(used, "tool")
        tokens = Tokens(fresh, count(used, "output") + count(used, "thoughts"), cached)
        answer = Answer(record["id"], record["model"], milliseconds(record["timestamp"]), tokens)
        notes.note_answer(answer)
        return answer


METER = GeminiMeter()
