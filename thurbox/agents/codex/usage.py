"""Codex's tokens and quota, from its rollouts."""

import json
import re
from typing import Any

from thurbox.agents.codex import files
from thurbox.agents.host_files import milliseconds
from thurbox.agents.shapes import Place
from thurbox.agents.usage import Answer, Meter, Notes, Tokens, Window, count, epoch_ms

_THREAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SUBAGENT_KEYS = ("new_thread_id", "agent_thread_id", "receiver_thread_ids")


class CodexMeter(Meter):
    def transcript(self, place: Place, conversation_id: str) -> str | None:
        return files.rollout_path(place, conversation_id)

    def read(self, record: dict[str, Any], notes: Notes) -> Answer | None:
        payload, answer = record.get("payload") or {}, None
        match record.get("type"), payload:
            case "session_meta", {"id": thread}:
                # An older version's fork replays its parent's lines, this one among them.
                notes.own["thread"] = thread
                if "forked_from_ordinal_exclusive" in payload:
                    notes.own["has_records"] = True
            case "turn_context", {"model": str(model)}:
                notes.model = model
            case "token_usage_record", _:
                notes.own["has_records"] = True
                identity = [payload.get(key) for key in ("response_id", "turn_id")]
                identity.append(payload.get("thread_token_usage"))
                answer = _answer(record, identity, payload["usage"], payload.get("model"), notes)
            case "event_msg", {"type": "token_count"}:
                answer = _read_token_count(record, notes)
            case "event_msg", {"error": {"codex_error_info": "usage_limit_exceeded"}}:
                full = [window.resets_at for window in notes.windows if window.used_percent >= 100]
                notes.limited_at = milliseconds(record["timestamp"])
                notes.limited_until = max(full, default=None)
            case "event_msg", _:
                _note_subagents(payload.get("item") or payload, notes)
        return answer

    def account(self, place: Place) -> str:
        return files.home(place)


def _read_token_count(record: dict[str, Any], notes: Notes) -> Answer | None:
    """Note the quota. In versions with no record for each answer, this also stands for one."""
    info, limits = (record["payload"].get(key) or {} for key in ("info", "rate_limits"))
    notes.context_size = count(info, "model_context_window") or notes.context_size
    if limits.get("limit_id") in (None, "codex"):  # Any other is a limit on one model.
        windows = [
            Window(count(window, "window_minutes"), float(window["used_percent"]), resets_at)
            for window in (limits.get("primary"), limits.get("secondary"))
            if window and (resets_at := epoch_ms(window, "resets_at"))
        ]
        if windows:
            notes.windows, notes.heard_at = windows, milliseconds(record["timestamp"])
    totals = info.get("total_token_usage")
    if not totals or notes.own.get("has_records") or totals == notes.own.get("totals"):
        return None
    # The totals only grow, so they name the answer in every repetition and every fork.
    notes.own["totals"] = totals
    return _answer(record, [notes.own.get("thread"), totals], info["last_token_usage"], None, notes)


def _answer(
    record: dict[str, Any], identity: object, usage: dict[str, Any], model: str | None, notes: Notes
) -> Answer:
    read, written = count(usage, "cached_input_tokens"), count(usage, "cache_write_input_tokens")
    fresh = max(count(usage, "input_tokens") - read - written, 0)
    answer = Answer(
        json.dumps(identity, sort_keys=True),
        model or notes.model or "unknown",
        milliseconds(record["timestamp"]),
        Tokens(fresh, count(usage, "output_tokens"), read, written),
    )
    notes.note_answer(answer)
    return answer


def _note_subagents(event: dict[str, Any], notes: Notes) -> None:
    for key in _SUBAGENT_KEYS:
        for thread in _THREAD_ID.findall(str(event.get(key, ""))):
            if thread not in notes.subagents:
                notes.subagents.append(thread)


METER = CodexMeter()
