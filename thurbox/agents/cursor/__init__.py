"""Cursor's agent. Written from its documentation and its users' reports; it was never run."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from thurbox.agents import json_text
from thurbox.agents.cursor import access
from thurbox.agents.cursor.remarks import remarks_in
from thurbox.agents.hook import Edge
from thurbox.agents.host_files import glob, grep, newest_first
from thurbox.agents.integration import MARK, Edit, Integrated
from thurbox.agents.remarks import Remark
from thurbox.agents.shapes import Conversation, LaunchRequest, Place, Setup, Transcript
from thurbox.agents.trust import repository_of
from thurbox.errors import ConfigError, ThurboxError
from thurbox.model import TurnEnd

# One event that it does not know voids the whole file. There is none for a permission dialog.
_EVENTS = {"sessionStart": Edge.START, "beforeSubmitPrompt": Edge.PROMPT}
_STOPS = {"error": Edge.FAILED, "aborted": Edge.INTERRUPTED, "completed": Edge.DONE}
_NEW_FILE = '{\n  "version": 1\n}\n'
_FILE, _TABLE = "the file", "hooks"
_STRING = r'"([^"\\]|\\.)*"'

# The input line is the last that starts with an arrow. So does a choice, which ends in a key.
_KEY = r"\((?:y|n|tab|esc[^)\n]*)\)"
_LAST = r"(?:\n(?![ │]*→).*){0,14}\Z"
_ARROW = rf"^[ │]*→(?!(?:.*\n){{0,4}}.*{_KEY}[ │]*$)"
_PLACEHOLDER = r"Add a follow-up|Plan, search|ctrl\+c|│"


class Cursor(Integrated):
    command = "cursor-agent"
    id_key = "conversation_id"
    done_is_final = True
    resumes_anywhere = False
    new_session_args = resume_args = ("--resume", "{id}")
    model_flag = "--model="
    account_variables = ("CURSOR_CONFIG_DIR", "CURSOR_DATA_DIR", "XDG_CONFIG_HOME")
    login_variables = ("CURSOR_API_KEY",)
    command_prefixes = "/!&"
    command_words = ("exit", "quit")
    enter_pause = 0.3
    rules = {  # noqa: RUF012
        "blocked": (
            rf"{_KEY}[ │]*(?:\n.*){{0,4}}\Z|Space select · Enter|\[a\] Trust this workspace"
            r"|Press any key to (?:sign|log) in"
        ),
        "working": rf"{_ARROW}.*ctrl\+c to stop.*{_LAST}",
        "idle": rf"{_ARROW}.*{_LAST}",
        "input": rf"{_ARROW}.*{_LAST}",
        "draft": rf"{_ARROW} +(?!{_PLACEHOLDER})\S.*{_LAST}",
    }
    access_levels = access.LEVELS
    access_flags = access.FLAGS

    def open_conversation(
        self, place: Place, request: LaunchRequest
    ) -> tuple[list[str], str | None]:
        known = request.conversation_id
        if request.mode == "fork" and not self.fork_args:
            raise ThurboxError(f"{self.name} has no flag to fork with; type /fork in its pane")
        resumes = request.mode == "resume" and not request.blank
        if resumes and known and self.is_unsaved(place, known):
            raise ThurboxError(
                f"{self.name} has no chat {known} in {_chats(place)}, and would open an empty one; "
                "put it back, or start over with `session restart --fresh`"
            )
        return super().open_conversation(place, request)

    def is_unsaved(self, place: Place, conversation_id: str) -> bool:
        return place.host.kind(f"{_chats(place)}/{conversation_id}") is None

    def setup(self, place: Place, request: LaunchRequest) -> Setup:
        repository = repository_of(place.host, place.cwd)
        if not repository:
            return Setup()
        markers = _fields(place, _projects(place), "*/.workspace-trusted", "workspacePath")
        trusted = any(marker["workspacePath"] == repository for marker in markers.values())
        return Setup(["--trust"] if trusted else [])

    def prompt_args(self, request: LaunchRequest) -> list[str] | None:
        # The space keeps a prompt such as "update" from being taken for a subcommand.
        return super().prompt_args(request._replace(prompt=f"{request.prompt} "))

    def read_hook(self, edge: Edge, detail: str | None) -> tuple[Edge, str | None]:
        # One hook reports every end of a turn, with its status.
        return _STOPS.get(detail or "", edge), None

    def skills_folder(self, place: Place) -> str:
        return f"{place.host.home}/.cursor/skills"

    def rename_inputs(self, name: str) -> Sequence[str]:
        return [f"/rename {name} "]

    def transcript(self, place: Place, conversation_id: str) -> Transcript | None:
        if self.is_unsaved(place, conversation_id):
            return None
        about = _fields(place, f"{_chats(place)}/{conversation_id}", "meta.json", "title")
        turn = Transcript(about.get("meta.json", {}).get("title"))
        if file := self.conversation_file(place, conversation_id):
            for record in newest_first(place.host, file):
                if record.get("type") == "turn_ended" and record.get("status") == "error":
                    return turn._replace(ending=TurnEnd.FAILED, error=record.get("error"))
                if record.get("role") == "user" or record.get("status") == "aborted":
                    return turn
                if record.get("role") == "assistant":
                    blocks = record["message"]["content"]
                    if any(block["type"] == "tool_use" for block in blocks):
                        return turn
                    reply = "".join(block.get("text", "") for block in blocks)
                    return turn._replace(ending=TurnEnd.DONE, reply=reply)
        return turn

    def conversation_file(self, place: Place, conversation_id: str) -> str | None:
        pattern = f"*/agent-transcripts/{conversation_id}/{conversation_id}.jsonl"
        found = glob(place.host, _projects(place), pattern)
        return f"{_projects(place)}/{found[0]}" if found else None

    def remarks_in(self, record: dict[str, Any]) -> Iterator[Remark]:
        return remarks_in(record)

    def conversations(self, place: Place) -> list[Conversation]:
        about = _fields(place, _chats(place), "*/meta.json", "title|updatedAtMs")
        found = []
        for store in glob(place.host, _chats(place), "*/store.db"):
            identity = store.partition("/")[0]
            meta = about.get(f"{identity}/meta.json", {})
            updated = meta.get("updatedAtMs", 0)
            found.append(Conversation(identity, meta.get("title"), place.cwd, updated))
        return found

    # hooks.json, which is the user's own

    def hooks_path(self, place: Place) -> str:
        return f"{place.host.home}/.cursor/hooks.json"

    def with_hooks(self, place: Place, made: frozenset[str]) -> Edit:
        path = self.hooks_path(place)
        content, parts = self.without_hooks(place, made).files[path], set()
        if content is None:
            content, parts = _NEW_FILE.encode(), {_FILE}
        text = content.decode()
        if _TABLE not in json_text.loads(text):
            text = json_text.insert(text, [], {}, _TABLE)
            parts.add(_TABLE)
        commands = {event: self.hook_command(edge) for event, edge in _EVENTS.items()}
        for event, command in {**commands, "stop": self.hook_command(Edge.DONE, "status")}.items():
            if event not in json_text.loads(text)[_TABLE]:
                text = json_text.insert(text, [_TABLE], [], event)
                parts.add(event)
            text = json_text.insert(text, [_TABLE, event], {"command": command})
        return Edit({path: text.encode()}, frozenset(parts))

    def without_hooks(self, place: Place, made: frozenset[str]) -> Edit:
        path = self.hooks_path(place)
        if (content := place.host.read(path)) is None:
            return Edit({path: None})
        text, events = _parsed_hooks(place.host.located(path), content)
        for event, entries in events.items():
            ours = [index for index, entry in enumerate(entries) if MARK in json.dumps(entry)]
            for index in reversed(ours):
                text = json_text.remove(text, [_TABLE, event, index])
            if event in made and len(ours) == len(entries):
                text = json_text.remove(text, [_TABLE, event])
        if _TABLE in made and json_text.loads(text).get(_TABLE) == {}:
            text = json_text.remove(text, [_TABLE])
        return Edit({path: None if _FILE in made and text == _NEW_FILE else text.encode()})


def _parsed_hooks(where: str, content: bytes) -> tuple[str, dict[str, list[Any]]]:
    try:
        text = content.decode()
        document = json_text.loads(text)
    except ValueError as error:
        raise ConfigError(f"{where} is not JSON ({error}); mend or remove it first") from None
    events = document.get(_TABLE, {}) if isinstance(document, dict) else None
    if not isinstance(events, dict) or not all(isinstance(v, list) for v in events.values()):
        raise ConfigError(f'{where}: "hooks" must hold a list for each event; mend it first')
    return text, events


def _chats(place: Place) -> str:
    shared = place.env.get("XDG_CONFIG_HOME")
    default = f"{shared}/cursor" if shared else f"{place.host.home}/.cursor"
    folder = hashlib.md5(os.fsencode(place.cwd), usedforsecurity=False).hexdigest()
    return f"{place.env.get('CURSOR_CONFIG_DIR') or default}/chats/{folder}"


def _projects(place: Place) -> str:
    return f"{place.folder('CURSOR_DATA_DIR', '.cursor')}/projects"


def _fields(place: Place, folder: str, pattern: str, keys: str) -> dict[str, dict[str, Any]]:
    """Some strings and numbers of many small JSON files."""
    found = grep(place.host, folder, pattern, f'"({keys})": *({_STRING}|[0-9]+)')
    return {path: json.loads(f"{{{','.join(pairs)}}}") for path, pairs in found.items()}


ADAPTER = Cursor
