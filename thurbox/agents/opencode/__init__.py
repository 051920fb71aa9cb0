"""OpenCode. A plugin, plugin.js, reports its turns and keeps its state in the pane's title."""

import json
import posixpath
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from thurbox.agents.equipment import Equipment
from thurbox.agents.forking import ForksByCopy
from thurbox.agents.host_files import read_object, run_cli
from thurbox.agents.mail import MAIL_ONLY_JSON
from thurbox.agents.opencode import access, resting
from thurbox.agents.remarks import Remark, RemarkKind
from thurbox.agents.shapes import (
    Conversation,
    LaunchRequest,
    Observation,
    Place,
    Rest,
    Setup,
    Transcript,
    View,
)
from thurbox.errors import ThurboxError
from thurbox.model import State

_PLUGIN = "thurbox-opencode.js"
_PLUGIN_CODE = Path(__file__).with_name("plugin.js").read_bytes()
_TITLE = re.compile(r"OpenCode (starting|working|blocked|idle) \| ?(.*)")
_PLACEHOLDER_TITLE = re.compile(r"New session - \d{4}-\S+")
_MAX_LISTED = 10_000

# The input box is the last run of lines that start with a bar. A wide pane's sidebar shares them.
_BAR = r" *┃(?: {40}.*)?"
_BLANK = rf"{_BAR}\n"
_BOX_END = rf"{_BLANK} *┃  (?!Shell(?: {{8}}|$))\S.*"
_BELOW = r"(?:\n(?! *┃).*)*\Z"
_FOOTER = r"(?:\n(?! *┃).*)*?\n(?! *┃)"


class OpenCode(ForksByCopy):
    hooks = True
    done_is_final = sleeps = True
    exports_conversations = True
    resume_args = ("--session", "{id}")
    prompt_flag = "--prompt="
    model_flag, short_model_flag = "--model=", "-m"
    account_variables = ("XDG_DATA_HOME", "OPENCODE_DB")
    login_files = (("XDG_DATA_HOME", ".local/share", "opencode/auth.json"),)
    command_words = ("exit", "quit", ":q")
    # With the plugin, only `input`, `draft` and `question` are used. `--pure` turns it off.
    rules = {  # noqa: RUF012
        "input": f"^{_BOX_END}{_BELOW}",
        "draft": (
            rf"(?:\A|^(?! *┃).*\n)(?!{_BLANK} *┃  Ask anything)(?: *┃.*\n)*?"
            rf" *┃ {{1,39}}\S.*\n(?: *┃.*\n)*?{_BOX_END}{_BELOW}"
        ),
        "blocked": (
            rf"^ *┃.* (?:enter confirm|esc dismiss)\b.*\n{_BAR}{_BELOW}"
            r"|\S {20,}esc(?: {4}|$)"
        ),
        "working": rf"^{_BOX_END}{_FOOTER} +\S+ +esc\b.*{_BELOW}",
        "idle": rf"^{_BLANK} *┃  \S.*{_BELOW}",
        "question": rf"(?:^ *┃.*\n)+{_BAR}(?={_BELOW})",
    }
    access_levels = access.LEVELS
    access_flags = access.FLAGS
    takes_instructions = takes_servers = takes_skills = True

    def is_unsaved(self, place: Place, conversation_id: str) -> bool:
        return False  # It has no id until it is saved.

    def setup(self, place: Place, request: LaunchRequest) -> Setup:
        plugin, path = f"{request.support_dir}/{_PLUGIN}", f"{request.support_dir}/tui.json"
        options = {
            "records": _records(place),
            "name": None if request.conversation_id else request.name,
            "resumes": bool(request.conversation_id and self.resume_args),
            "mailOnly": MAIL_ONLY_JSON,
        }
        config = _own_config(place)
        config["plugin"] = [*config.get("plugin", ()), [Path(plugin).as_uri(), options]]
        files = {
            plugin: _PLUGIN_CODE,
            path: json.dumps(config).encode(),
        }
        env = {"OPENCODE_TUI_CONFIG": path, "OPENCODE_DISABLE_TERMINAL_TITLE": "1"}
        return Setup(env=env, files=files)

    def prompt_args(self, request: LaunchRequest) -> list[str] | None:
        # It drops the prompt when it is given a conversation too.
        return super().prompt_args(request) if request.mode == "new" else None

    def equip(self, place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
        return access.equip(place, request, equipment)

    def own_servers(self, place: Place, request: LaunchRequest) -> set[str]:
        return access.own_servers(place, request)

    def skills_folder(self, place: Place) -> str:
        return f"{place.folder('XDG_CONFIG_HOME', '.config')}/opencode/skills"

    def rename(self, place: Place, conversation_id: str, name: str) -> bool:
        place.host.write(f"{_records(place)}/{conversation_id}.name", name.encode())
        return True

    def choices_given(self, args: Sequence[str]) -> dict[str, str]:
        return resting.given(args)

    def with_choices(self, chosen: Mapping[str, str], args: Sequence[str]) -> list[str]:
        return resting.applied(chosen, args)

    def choices_shown(self, view: View) -> dict[str, str]:
        return resting.shown(view.screen(), _last_prompted(view))

    def lost_by_sleep(self, view: View, rest: Rest) -> str | None:
        return resting.what_would_be_lost(view.screen(), _last_prompted(view), rest)

    def observe(self, view: View) -> Observation:
        if said := _TITLE.fullmatch(view.title):
            state: Any = said[1]
            question = self.question(view.screen()) if state == State.BLOCKED else None
            return Observation(state, "its plugin", question, title=_real_title(said[2]))
        # Its dialogs are drawn over the input box, which stays in sight.
        if self.match("blocked", view.screen().text):
            return Observation(State.BLOCKED, "rule blocked", self.question(view.screen()))
        seen = super().observe(view)
        if seen.state == State.IDLE and view.starting and not view.quiet:
            return Observation(State.STARTING, "its plugin has yet to speak")
        return seen

    def transcript(self, place: Place, conversation_id: str) -> Transcript | None:
        turn = read_object(place.host, f"{_records(place)}/{conversation_id}.json")
        return Transcript(**turn) if turn else None

    def messages(self, place: Place, conversation_id: str) -> Iterator[str]:
        for remark in reversed(list(self.exported_remarks(place, conversation_id))):
            yield "> " * (remark.kind == RemarkKind.PROMPT) + remark.text

    def exported_remarks(self, place: Place, conversation_id: str) -> Iterator[Remark]:
        exported = run_cli(self, place, ["export", conversation_id]).stdout
        for message in json.loads(exported)["messages"]:
            about = message["info"]
            kind = RemarkKind.PROMPT if about["role"] == "user" else RemarkKind.REPLY
            for part in message["parts"]:
                if part["type"] == "text" and not part.get("synthetic"):
                    yield Remark(kind, part["text"], about.get("time", {}).get("created"))

    def conversations(self, place: Place) -> list[Conversation]:
        args = ["session", "list", "--format=json", f"--max-count={_MAX_LISTED}"]
        return [
            Conversation(row["id"], _real_title(row["title"]), row["directory"], row["updated"])
            for row in json.loads(run_cli(self, place, args).stdout.strip() or "[]")
        ]

    def copy(self, place: Place, source: str, request: LaunchRequest) -> str:
        """Export and import it. Its own --fork would go on working in the source's folder."""
        exported = run_cli(self, place, ["export", source]).stdout.decode()
        # Messages are ordered by the start of their ids, which is a time.
        own = [source, *re.findall(r'"id": "((?:msg|prt)_\w{26})"', exported)]
        fresh = {old: old[:16] + secrets.token_hex(7) for old in own}
        copy = re.sub(r"\b\w{3}_\w{26}\b", lambda m: fresh.get(m[0], m[0]), exported)
        said = run_cli(self, place, ["import", "/dev/stdin"], stdin=copy.encode())
        if fresh[source] not in said.text:
            raise ThurboxError(f"{self.name} could not copy {source}: {said.complaint}")
        if request.name:
            self.rename(place, fresh[source], request.name)
        return fresh[source]


def _records(place: Place) -> str:
    """Where the plugin keeps each last turn, since asking OpenCode itself takes a second."""
    return f"{place.host.data_dir}/opencode"


def _last_prompted(view: View) -> dict[str, Any]:
    return read_object(view.place.host, f"{_records(view.place)}/{view.conversation_id}.rest.json")


def _real_title(title: str) -> str | None:
    return None if _PLACEHOLDER_TITLE.fullmatch(title) else title or None


def _own_config(place: Place) -> dict[str, Any]:
    """The file that the user names in the variable that thurbox takes over."""
    path = place.env.get("OPENCODE_TUI_CONFIG")
    config = read_object(place.host, posixpath.join(place.cwd, path)) if path else {}
    plugins = []
    for entry in config.get("plugin", ()):
        spec, *options = entry if isinstance(entry, list) else [entry]
        if spec.startswith("."):
            spec = posixpath.join(place.cwd, posixpath.dirname(path or ""), spec)
        if not spec.endswith(_PLUGIN):  # Inherited from the session that started this one.
            plugins.append([spec, *options] if options else spec)
    return {**config, "plugin": plugins}


ADAPTER = OpenCode
