"""What Codex keeps on its host: rollouts, their names, and trust."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from thurbox.agents.host_files import glob, grep, milliseconds, newest_first
from thurbox.agents.shapes import Conversation, Place, Transcript
from thurbox.agents.trust import repository_of
from thurbox.hosts.scripts import script_beside
from thurbox.model import TurnEnd

_RECORDS_READ = 300
_HEAD_BYTES = 4096
_SUBAGENT = b'"subagent"'
_ID_LENGTH = 36
_ROLLOUT_ENDS = script_beside(__file__, "rollout_ends")


def home(place: Place) -> str:
    return place.folder("CODEX_HOME", ".codex")


def rollout_path(place: Place, id_prefix: str) -> str | None:
    folder = f"{home(place)}/sessions"
    # An id starts with its time in milliseconds, which saves searching years of folders.
    with suppress(ValueError, OverflowError):
        begun = datetime.fromtimestamp(int(id_prefix[:13].replace("-", ""), 16) / 1000, UTC)
        for name in place.host.list_dir(day := f"{folder}/{begun:%Y/%m/%d}"):
            if id_prefix in name and name.endswith(".jsonl"):
                return f"{day}/{name}"
    found = glob(place.host, folder, f"*/*/*/rollout-*-{id_prefix}*.jsonl")
    return f"{folder}/{found[0]}" if found else None


def records(place: Place, conversation_id: str) -> Iterator[dict[str, Any]]:
    """The records of a conversation, newest first."""
    path = rollout_path(place, conversation_id)
    return newest_first(place.host, path) if path else iter(())


def _id_of(path: str) -> str:
    return path.removesuffix(".jsonl")[-_ID_LENGTH:]


def whole_id(place: Place, prefix: str) -> str | None:
    """The id that starts so. None for a subagent's thread, which the user may be looking at."""
    path = rollout_path(place, prefix)
    if path is None or _SUBAGENT in (place.host.read(path, 0, _HEAD_BYTES) or b""):
        return None
    return _id_of(path)


def names(place: Place) -> dict[str, str]:
    records = list(newest_first(place.host, f"{home(place)}/session_index.jsonl"))
    return {r["id"]: r["thread_name"] for r in reversed(records) if r.get("thread_name")}


def transcript(place: Place, conversation_id: str) -> Transcript | None:
    path = rollout_path(place, conversation_id)
    if path is None:
        return None
    last, tokens = None, None
    for record in islice(newest_first(place.host, path), _RECORDS_READ):
        event = record.get("payload") or {}
        last = last or _turn_so_far(event)
        if tokens is None and event.get("type") == "token_count" and event.get("info"):
            tokens = event["info"]["last_token_usage"]["total_tokens"]
        if last and tokens is not None:
            break
    return (last or Transcript())._replace(tokens=tokens)


def _turn_so_far(event: dict[str, Any]) -> Transcript | None:
    match event:
        case {"type": "task_complete", "error": {"message": str(message)}}:
            with suppress(ValueError, LookupError, TypeError):
                message = json.loads(message)["error"]["message"]
            return Transcript(ending=TurnEnd.FAILED, error=message)
        case {"type": "task_complete"}:
            return Transcript(reply=event.get("last_agent_message") or "", ending=TurnEnd.DONE)
        case {"type": "turn_aborted"}:
            return Transcript(ending=TurnEnd.INTERRUPTED)
        case {"type": "task_started"}:
            return Transcript()
    return None


def conversations(place: Place) -> list[Conversation]:
    """The conversations that were begun in `place.cwd`, less those of subagents."""
    needle = f'"cwd":{json.dumps(place.cwd, ensure_ascii=False)}'
    printed = place.host.sh(_ROLLOUT_ENDS, f"{home(place)}/sessions", needle, str(_HEAD_BYTES))
    lines, titles, found = printed.text.split("\n"), names(place), []
    for path, first, last in zip(lines[::3], lines[1::3], lines[2::3], strict=False):
        # There is no time if its last record is still being written.
        time = re.match(r'\{"timestamp":"([\dT:.-]+Z)"', last)
        if time and needle in first and _SUBAGENT.decode() not in first:
            known = _id_of(path)
            found.append(Conversation(known, titles.get(known), place.cwd, milliseconds(time[1])))
    return found


def last_settings(place: Place, conversation_id: str) -> dict[str, Any]:
    """The model, sandbox and so on that a conversation last had. Empty if none is recorded."""
    for record in records(place, conversation_id):
        match record:
            case {"payload": {"type": "thread_settings_applied", "thread_settings": dict(found)}}:
                return found
            case {"type": "turn_context", "payload": dict(found)}:
                return {"reasoning_effort": found.get("effort"), **found}
    return {}


def has_called(place: Place, conversation_id: str, tool: str) -> bool:
    """Whether the model has ever called this tool in a conversation."""
    if (path := rollout_path(place, conversation_id)) is None:
        return False
    call = f'"type":"function_call",[^{{]*"name":"{tool}"'
    return bool(grep(place.host, *posixpath.split(path), call))


def read_config(place: Place, folder: str) -> dict[str, Any]:
    """A folder's config.toml. Empty if it has a mistake, which Codex itself reports."""
    try:
        return tomllib.loads((place.host.read(f"{folder}/config.toml") or b"").decode("utf-8-sig"))
    except ValueError:
        return {}


def as_toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def trusts(place: Place, folders: Sequence[str]) -> bool:
    projects = read_config(place, home(place)).get("projects", {})
    roots = (repository_of(place.host, folder) or folder for folder in folders)
    return all(projects.get(root, {}).get("trust_level") == "trusted" for root in roots)
