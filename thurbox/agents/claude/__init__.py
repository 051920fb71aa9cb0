"""Claude Code: hooks in a settings file of each launch, corrected by its status file."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any

from thurbox.agents.base import Agent
from thurbox.agents.claude import access, choices, files, resting, status_line
from thurbox.agents.claude.remarks import remarks_in
from thurbox.agents.equipment import Equipment
from thurbox.agents.hook import Edge
from thurbox.agents.images import IMAGE_ENDING, images_in, may_name_image
from thurbox.agents.mail import MAIL_COMMANDS
from thurbox.agents.options import Option
from thurbox.agents.remarks import Remark
from thurbox.agents.screen import box_rules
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

_HOOKS = {
    "SessionStart": Edge.START,
    "UserPromptSubmit": Edge.PROMPT,
    "PermissionRequest": Edge.BLOCKED,
    "PostToolUse": Edge.WORKING,
    "PostToolUseFailure": Edge.WORKING,
    "Stop": Edge.DONE,
    "StopFailure": Edge.FAILED,
}
# What a hook also reports: the key in its payload, and the values that matter.
_DETAILS = {
    Edge.FAILED: ("error",),
    Edge.DONE: ("type", "subagent|workflow"),  # of its `background_tasks`
}
# "shell" is at its prompt, with a command running in the background.
_STATUSES = {
    "busy": Observation(State.WORKING),
    "waiting": Observation(State.BLOCKED),
    "idle": Observation(State.IDLE),
    "shell": Observation(State.IDLE),
}
# It drops these itself, but may then wait for a second Enter.
_INVISIBLE = re.compile(
    r"[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    r"|\A[\u200c\u200d\ufe00-\ufe0f\U000e0000-\U000e01ef]+"
)


class Claude(Agent):
    command = "claude"
    new_session_args = ("--session-id", "{id}")
    resume_args = ("--resume", "{id}")
    fork_args = ("--resume", "{id}", "--fork-session", "--session-id", "{new_id}")
    prompt_flag = "--"
    model_flag = "--model="
    opening_options = (Option("--file", inf),)
    hooks = done_is_final = sleeps = True
    wake_variables = resting.WAKE_VARIABLES
    account_variables = ("CLAUDE_CONFIG_DIR",)
    login_variables = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
    login_files = (("CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"),)
    command_words = ("exit", "quit", ":q", ":q!", ":wq", ":wq!")
    enter_pause = 0.0
    rules = {  # noqa: RUF012
        **box_rules("❯"),
        "blocked": r"(?i)^(?= +❯ \S|.*(?:esc to (?:cancel|exit)|enter to (?:con|retry)"
        r"|paste code here)).*+(?:\n.*+){0,12}\Z",
        "title_working": "^[◐◑]",
        "working": r"^─.*\n  .*esc to interrupt.*(?:\n .*)*\Z",
        "idle": box_rules("❯")["input"],
        "question": r"(?<=─\n)(?: .*|╌+)?+(?:\n(?: .*|╌+)?)*+\Z",
    }
    access_levels = access.LEVELS
    permission_modes = access.PERMISSION_MODES
    access_flags = access.FLAGS
    takes_tool_rules = takes_instructions = takes_servers = takes_skills = True

    def own_args(self, request: LaunchRequest) -> list[str]:
        return _split_settings(super().own_args(request))[0]

    def setup(self, place: Place, request: LaunchRequest) -> Setup:
        # A second --settings would replace the first, so the user's goes into ours.
        settings = _read_settings(place, _split_settings(super().own_args(request))[1])
        for event, edge in _HOOKS.items():
            command = self.hook_command(edge, *_DETAILS.get(edge, ()))
            hook = {"hooks": [{"type": "command", "command": command}]}
            _append(settings, "hooks", event, [hook])
        commands = list(MAIL_COMMANDS)
        if request.equipment.access == "read-only":
            commands += request.equipment.reading_commands
            # A skill's inline commands would not go through the hook that guards the tools.
            settings["disableSkillShellExecution"] = True
        unasked = [f"{command}:*" for command in commands]
        _append(settings, "permissions", "allow", [f"Bash({rule})" for rule in unasked])
        _append(settings, "sandbox", "excludedCommands", unasked)
        for server in (server for server in request.equipment.servers if server.trusted):
            # Or it asks about the same server in the folder's .mcp.json.
            settings.setdefault("enabledMcpjsonServers", []).append(server.name)
        if request.extra_dirs:
            _append(settings, "permissions", "additionalDirectories", list(request.extra_dirs))
            files.extend_trust(place, request.extra_dirs)
        scripts = status_line.install(place, request.support_dir, settings, self.own_args(request))
        path = f"{request.support_dir}/settings.json"
        # On a resume, a name would undo a rename made inside the CLI.
        named = request.name and (request.mode != "resume" or request.blank)
        return Setup(
            ["--settings", path, *([f"--name={request.name}"] if named else [])],
            {"CLAUDE_CODE_DISABLE_ALTERNATE_SCREEN": "1"},
            {path: json.dumps(settings).encode(), **scripts},
        )

    def prompt_args(self, request: LaunchRequest) -> list[str] | None:
        text = request.prompt or ""
        if may_name_image(text):
            return None
        # A single word, such as "doctor", would be a subcommand even after "--".
        return super().prompt_args(request._replace(prompt=text if " " in text else f"{text} "))

    def read_hook(self, edge: Edge, detail: str | None) -> tuple[Edge, str | None]:
        # It stops while a subagent works in the background, and goes on when that reports back.
        return (Edge.WORKING, None) if edge is Edge.DONE and detail else (edge, detail)

    def choices_given(self, args: Sequence[str]) -> dict[str, str]:
        return choices.given(args)

    def choices_left(self, place: Place, conversation_id: str) -> dict[str, str]:
        return choices.left(place, conversation_id)

    def with_choices(self, chosen: Mapping[str, str], args: Sequence[str]) -> list[str]:
        return choices.applied(chosen, args)

    def lost_by_sleep(self, view: View, rest: Rest) -> str | None:
        return resting.what_would_be_lost(view, rest)

    def pastes(self, place: Place, text: str) -> list[str]:
        # It attaches a mention with the prompt. A bare path it reads meanwhile, or not at all.
        mentions = {line: f'@"{path}"' for line, path in images_in(place, text).items()}
        lines = (mentions.get(line, line) for line in text.split("\n"))
        return super().pastes(place, "\n".join(lines))

    def pause_before_enter(self, text: str) -> float:
        # It drops an Enter that comes while it looks for an image that a paste seems to name.
        looks_for_image = re.search(rf"{IMAGE_ENDING}['\"]?(\s|$)", text, re.IGNORECASE)
        return max(self.enter_pause, 0.2 if looks_for_image else 0)

    def as_plain_text(self, text: str) -> str:
        text = _INVISIBLE.sub("", text)
        if not self.is_command(text):
            return text
        # A space is enough for "!". It looks past one for the others, so they are escaped.
        return f" {text}" if text.lstrip().startswith("!") else f"\\{text.lstrip()}"

    def equip(self, place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
        return access.equip(place, request, equipment)

    def own_servers(self, place: Place, request: LaunchRequest) -> set[str]:
        return access.own_servers(place, request)

    def skills_folder(self, place: Place) -> str:
        return f"{files.home(place)}/skills"

    def rename_inputs(self, name: str) -> list[str]:
        return [f"/rename {name} "]

    def observe(self, view: View) -> Observation:
        status = files.status(view)
        # A killed process leaves its file, and its pid may be in use again. The new process has
        # written its own by the time the box is drawn.
        if status and (view.starting or status.get("sessionId") != view.conversation_id):
            status = files.status(view) if self.takes_input(view.screen()) else {}
        if (seen := _STATUSES.get(status.get("status", ""))) is None:
            named = re.fullmatch("[✳◐◑] (?!Claude Code$)(.+)", view.title)
            return super().observe(view)._replace(title=named[1] if named else None)
        if seen.state == State.BLOCKED and self.takes_input(view.screen()):
            seen = seen._replace(question=status.get("waitingFor"))  # It is not drawn yet.
        return seen._replace(
            source="its status file",
            conversation_id=status.get("sessionId"),
            title=None if status.get("nameSource") == "derived" else status.get("name"),
        )

    def transcript(self, place: Place, conversation_id: str) -> Transcript | None:
        return files.transcript(place, conversation_id)

    def conversation_file(self, place: Place, conversation_id: str) -> str | None:
        return files.transcript_path(place, conversation_id)

    def remarks_in(self, record: dict[str, Any]) -> Iterator[Remark]:
        return remarks_in(record)

    def conversations(self, place: Place) -> list[Conversation]:
        return files.conversations(place)


def _split_settings(args: list[str]) -> tuple[list[str], str | None]:
    """The arguments without --settings, and the value of the last one."""
    kept, value, words = [], None, iter(args)
    for word in words:
        flag, joined, rest = word.partition("=")
        if flag == "--settings":
            value = rest if joined else next(words, None)
        else:
            kept.append(word)
    return kept, value


def _read_settings(place: Place, value: str | None) -> dict[str, Any]:
    content: str | bytes | None = value or "{}"
    if value and not value.lstrip().startswith("{"):
        content = place.host.read(posixpath.join(place.cwd, value))
    try:
        settings = json.loads(content or "")
    except ValueError:
        settings = None
    if not isinstance(settings, dict):
        raise ThurboxError("--settings must be a JSON object, or the path of a file that holds one")
    return settings


def _append(settings: dict[str, Any], table: str, key: str, values: list[Any]) -> None:
    settings.setdefault(table, {}).setdefault(key, []).extend(values)


ADAPTER = Claude
