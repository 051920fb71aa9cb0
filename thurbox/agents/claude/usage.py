"""Claude Code's tokens, from its transcripts; and its quota, from what its status line is told."""

from typing import Any

from thurbox.agents.claude import files
from thurbox.agents.claude.status_line import status_file
from thurbox.agents.host_files import milliseconds, read_object
from thurbox.agents.shapes import Place
from thurbox.agents.usage import Answer, Meter, Notes, Tokens, Window, count, epoch_ms

_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10_080}


class ClaudeMeter(Meter):
    own_retry_notice = r"Continuing (automatically at|shortly)"

    def transcript(self, place: Place, conversation_id: str) -> str | None:
        return files.transcript_path(place, conversation_id)

    def subagent_transcripts(self, place: Place, transcript: str, conversation: str) -> list[str]:
        found, folders = [], [f"{transcript.removesuffix('.jsonl')}/subagents"]
        while folders:  # A workflow's agents are further down.
            entries = place.host.entries(folders)
            found += [entry.path for entry in entries if entry.name.endswith(".jsonl")]
            folders = [entry.path for entry in entries if entry.is_dir and not entry.is_link]
        return found

    def read(self, record: dict[str, Any], notes: Notes) -> Answer | None:
        match record:
            case {"quotaLimits": {"status": "rejected", "resetsAt": int()} as limit}:
                _note_limit(limit, milliseconds(record["timestamp"]), notes)
            case {"type": "assistant", "message": {"id": str(), "usage": dict()}}:
                answer = _answer(record)
                if sum(answer.tokens):  # It writes its own errors as answers that have none.
                    if not record.get("isSidechain"):
                        notes.note_answer(answer)
                    return answer
        return None

    def read_status(self, place: Place, support_dir: str, notes: Notes) -> None:
        status = read_object(place.host, status_file(support_dir))
        # Its own share is of less than the model's whole window, and is what its user knows.
        if (used := (status.get("context_window") or {}).get("used_percentage")) is not None:
            notes.context_percent = min(max(round(used), 0), 100)
        if notes.limited_at and notes.windows:
            return  # The status line may not have heard of the refusal yet.
        reported = status.get("rate_limits") or {}
        notes.windows = [
            Window(minutes, float(window["used_percentage"]), epoch_ms(window, "resets_at"))
            for name, minutes in _WINDOW_MINUTES.items()
            if (window := reported.get(name))
        ]

    def account(self, place: Place) -> str:
        return files.home(place)


def _answer(record: dict[str, Any]) -> Answer:
    message = record["message"]
    usage = message["usage"]
    kinds = ("input", "output", "cache_read_input", "cache_creation_input")
    return Answer(
        message["id"],
        message["model"],
        milliseconds(record["timestamp"]),
        Tokens(*(count(usage, f"{kind}_tokens") for kind in kinds)),
        cache_write_1h=count(usage.get("cache_creation"), "ephemeral_1h_input_tokens"),
        web_searches=count(usage.get("server_tool_use"), "web_search_requests"),
        speed=usage.get("speed"),
    )


def _note_limit(limit: dict[str, Any], moment: int, notes: Notes) -> None:
    until = epoch_ms(limit, "resetsAt")
    notes.limited_at, notes.limited_until, notes.heard_at = moment, until, moment
    # A limit on one model, such as seven_day_opus, leaves the account's own windows open.
    minutes = _WINDOW_MINUTES.get(limit.get("rateLimitType", ""))
    notes.windows = [Window(minutes, 100.0, until)] if minutes else []


METER = ClaudeMeter()
