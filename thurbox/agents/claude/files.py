"""What Claude Code keeps on its host: status files, transcripts and trust."""

import json
import posixpath
import re
import time
from collections.abc import Sequence
from itertools import islice
from typing import Any

from thurbox.agents.host_files import (
    glob,
    grep,
    link_target,
    milliseconds,
    newest_first,
    read_object,
)
from thurbox.agents.shapes import Conversation, Place, Transcript, View
from thurbox.agents.trust import repository_of
from thurbox.model import TurnEnd

_RECORDS_READ = 300
_CONTEXT = ("input", "cache_creation_input", "cache_read_input", "output")
_STRING = r'"([^"\\]|\\.)*"'
_LOCK_TRIES = 60


def home(place: Place) -> str:
    return place.folder("CLAUDE_CONFIG_DIR", ".claude")


def status(view: View) -> dict[str, Any]:
    """The status file of a running Claude Code. Empty if it has none."""
    host, folder = view.place.host, f"{home(view.place)}/sessions"
    found = read_object(host, f"{folder}/{view.pid}.json")
    if found or not view.conversation_id:
        return found
    # Behind a wrapper, the pane's process is not the CLI's.
    for name in grep(host, folder, "*.json", f'"{view.conversation_id}"'):
        if host.sh('kill -0 "$1"', name.removesuffix(".json"), check=False).code == 0:
            return read_object(host, f"{folder}/{name}")
    return {}


def transcript_path(place: Place, conversation_id: str) -> str | None:
    projects = f"{home(place)}/projects"
    path = f"{projects}/{_slug(place.cwd)}/{conversation_id}.jsonl"
    if place.host.kind(path):
        return path
    # It stays in the folder where the conversation began.
    elsewhere = glob(place.host, projects, f"*/{conversation_id}.jsonl")
    return f"{projects}/{elsewhere[0]}" if elsewhere else None


def grep_transcript(place: Place, conversation_id: str, regex: str) -> list[str]:
    """The matches of an extended regular expression in a transcript, oldest first."""
    if (path := transcript_path(place, conversation_id)) is None:
        return []
    folder, name = posixpath.split(path)
    return grep(place.host, folder, name, regex).get(name, [])


def transcript(place: Place, conversation_id: str) -> Transcript | None:
    if (path := transcript_path(place, conversation_id)) is None:
        return None
    last = None
    for record in islice(newest_first(place.host, path), _RECORDS_READ):
        if record.get("type") not in ("user", "assistant") or record.get("isSidechain"):
            continue
        last = last or (None if record.get("isMeta") else _turn_so_far(record))
        usage = record["message"].get("usage") or {}
        if last and (tokens := sum(usage.get(f"{kind}_tokens") or 0 for kind in _CONTEXT)):
            return last._replace(tokens=tokens)
    return last or Transcript()


def _turn_so_far(record: dict[str, Any]) -> Transcript:
    content = record["message"].get("content") or ""
    blocks = [{"text": content}] if isinstance(content, str) else content
    text = "\n".join(block["text"] for block in blocks if "text" in block)
    if record["type"] == "user":
        return Transcript(
            ending=TurnEnd.INTERRUPTED if text.startswith("[Request interrupted") else None
        )
    if record.get("isApiErrorMessage"):
        return Transcript(ending=TurnEnd.FAILED, error=text)
    if record["message"].get("stop_reason") in (None, "tool_use"):
        return Transcript(reply=text or None)
    return Transcript(reply=text, ending=TurnEnd.DONE)


def conversations(place: Place) -> list[Conversation]:
    fields = f'"(customTitle|aiTitle|timestamp)": ?{_STRING}'
    # A very long folder name is cut short and given a hash.
    slug = _slug(place.cwd)
    pattern = f"./{slug}/*.jsonl" if len(slug) <= 200 else f"./{slug[:200]}*/*.jsonl"
    found = []
    for path, matches in grep(place.host, f"{home(place)}/projects", pattern, fields).items():
        last = json.loads(f"{{{','.join(matches)}}}")
        if re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", last.get("timestamp", "")):
            title = last.get("customTitle") or last.get("aiTitle")
            name = path.rpartition("/")[2].removesuffix(".jsonl")
            found.append(Conversation(name, title, place.cwd, milliseconds(last["timestamp"])))
    return found


def extend_trust(place: Place, folders: Sequence[str]) -> None:
    """Trust a workspace of links if the user trusts all that it links to, and only then."""
    host = place.host
    path = f"{place.env.get('CLAUDE_CONFIG_DIR') or host.home}/.claude.json"
    projects = read_object(host, path).get("projects", {})

    def trusted(folder: str) -> bool:
        return bool(projects.get(folder, {}).get("hasTrustDialogAccepted"))

    if trusted(place.cwd) or not all(trusted(repository_of(host, f) or f) for f in folders):
        return
    # Every running copy rewrites this file, each under this same lock. Without it, the CLI asks.
    for _ in range(_LOCK_TRIES):
        if host.run(["mkdir", f"{path}.lock"], check=False).code == 0:
            try:
                _grant(place, link_target(host, path))
            finally:
                host.run(["rmdir", f"{path}.lock"], check=False)
            return
        time.sleep(0.05)


def _grant(place: Place, path: str) -> None:
    state = read_object(place.host, path)
    if "projects" in state:
        state["projects"].setdefault(place.cwd, {})["hasTrustDialogAccepted"] = True
        place.host.write(path, json.dumps(state, indent=2).encode())


def _slug(folder: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", folder)
