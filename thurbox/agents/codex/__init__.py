"""Codex: hooks given as overrides of each launch, corrected by its terminal title."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any

from thurbox.agents.base import Agent
from thurbox.agents.codex import access, choices, files, resting
from thurbox.agents.codex.files import as_toml
from thurbox.agents.codex.remarks import remarks_in
from thurbox.agents.equipment import Equipment
from thurbox.agents.hook import Edge
from thurbox.agents.images import images_in, may_name_image
from thurbox.agents.mail import MAIL_COMMANDS
from thurbox.agents.options import Option
from thurbox.agents.remarks import Remark
from thurbox.agents.screen import box_rules
from thurbox.agents.shapes import (
    SEARCH_PATH,
    Conversation,
    LaunchRequest,
    Observation,
    Place,
    Rest,
    Setup,
    Transcript,
    View,
)
from thurbox.model import State

_HOOKS = {
    "SessionStart": Edge.START,
    "UserPromptSubmit": Edge.PROMPT,
    "PermissionRequest": Edge.BLOCKED,
    "PostToolUse": Edge.WORKING,
    "Stop": Edge.DONE,
    "Interrupt": Edge.INTERRUPTED,
}
_TITLE_ITEMS = 'tui.terminal_title=["activity","status","thread-id","thread-title"]'
# The id is cut short. Until the conversation has a name, its whole id stands in for one.
_TITLE = re.compile(r"[^|]*\| ([0-9a-f-]{24,36})(?:\.\.\.)?(?: \| (.+))?")
# Its input box lies between two lines, unless the terminal told it the background. Then the box is
# only shaded, and the footer tells it from a menu or a text field, which name the key to confirm.
_LINED_BOX = box_rules("›")
_TYPED = r".*(?:\n(?:  .*)?)*"
_DIALOG_HINT = r"(?i:(?:.*· )?(?:press )?(?:enter|esc(?! to interrupt| again)) )"
_FOOTER = rf"\n(?:\n  (?!{_DIALOG_HINT}).*){{1,3}}\Z"
_NOTHING_TYPED = r"(?:\n\n.*(?:\n.+){0,2})?\Z"
_MAIL_RULES, _READING_RULES = "thurbox.rules", "thurbox-reading.rules"


class Codex(Agent):
    command = "codex"
    resume_args = ("resume", "{id}")
    fork_args = ("fork", "{id}")
    prompt_flag = "--"
    model_flag, short_model_flag = "--model=", "-m"
    opening_options = (Option("-i|--image", inf),)  # On a resume it would start a turn.
    hooks = done_is_final = sleeps = True
    account_variables = ("CODEX_HOME",)
    login_variables = ("OPENAI_API_KEY",)
    login_files = (("CODEX_HOME", ".codex", "auth.json"),)
    enter_pause = 0.0
    rules = {  # noqa: RUF012
        "input": rf"{_LINED_BOX['input']}|^›{_TYPED}{_FOOTER}",
        "draft": rf"{_LINED_BOX['draft']}|^›(?!{_NOTHING_TYPED}){_TYPED}\Z",
        "blocked": r"(?i)^(?=[›>] \d+\. |.*(?:enter (?:to )?(?:con|select)"
        r"|esc (?:to )?(?:go )?back)).*+(?:\n(?: .*+)?){0,14}\Z",
        "title_blocked": r"^\[ [!.] \] Action Required",
        "title_working": r"^(?:\S )?(?:Working|Thinking|Waiting)\b",
        "title_idle": r"^Ready\b",
        "question": r"^  (?:Would you|Do you|Allow|Trust) (?=.*\?).*+(?:\n(?:[ ›].*)?)*+\Z",
    }
    access_levels = access.LEVELS
    permission_modes = access.PERMISSION_MODES
    access_flags = access.FLAGS
    takes_instructions = takes_servers = takes_skills = True

    def setup(self, place: Place, request: LaunchRequest) -> Setup:
        overrides = [_TITLE_ITEMS, *self._hook_overrides(request)]
        if request.extra_dirs and files.trusts(place, request.extra_dirs):
            overrides.append(f'projects={{{as_toml(place.cwd)}={{trust_level="trusted"}}}}')
        # It runs commands in a login shell, and Debian's resets PATH.
        overrides.append(f"shell_environment_policy.set.PATH='''{SEARCH_PATH}'''")
        own = self.own_args(request)
        # A shared daemon would run hooks and commands in another pane's environment.
        args = [flag for flag in ("--no-daemon", "--no-alt-screen") if flag not in own]
        if not any(word.startswith(("-C", "--cd")) for word in own):
            args.append(f"--cd={place.cwd}")  # Or a fork into a worktree asks which folder to use.
        if request.equipment.access not in ("read-only", "ask"):  # It makes them writable.
            args += [f"--add-dir={folder}" for folder in request.extra_dirs]
        args += [word for override in overrides for word in ("-c", override)]
        rules = _allowing(place, _MAIL_RULES, MAIL_COMMANDS, "send and read their mail")
        if request.equipment.access == "read-only":  # It cannot ask to leave its sandbox.
            reading = request.equipment.reading_commands
            rules |= _allowing(place, _READING_RULES, reading, "look at other sessions")
        return Setup(args, files=rules)

    def _hook_overrides(self, request: LaunchRequest) -> list[str]:
        """Each hook, and the hash that trusts just that hook for just this launch."""
        overrides, trusted = [], []
        for event, edge in _HOOKS.items():
            commands, name = [self.hook_command(edge)], re.sub(r"\B(?=[A-Z])", "_", event).lower()
            if edge is Edge.START and access.NOTICE in request.env:
                commands.append(f'cat "${access.NOTICE}"')
            groups = (f'{{hooks=[{{type="command",command={as_toml(c)}}}]}}' for c in commands)
            overrides.append(f"hooks.{event}=[{','.join(groups)}]")
            timeout = 1 if edge is Edge.INTERRUPTED else 600
            for index, command in enumerate(commands):
                hook = {"async": False, "command": command, "timeout": timeout, "type": "command"}
                identity = json.dumps({"event_name": name, "hooks": [hook]}, separators=(",", ":"))
                digest = hashlib.sha256(identity.encode()).hexdigest()
                key = f"/<session-flags>/config.toml:{name}:{index}:0"
                trusted.append(f'"{key}"={{trusted_hash="sha256:{digest}"}}')
        return [*overrides, f"hooks.state={{{','.join(trusted)}}}"]

    def prompt_args(self, request: LaunchRequest) -> list[str] | None:
        return None if may_name_image(request.prompt or "") else super().prompt_args(request)

    def choices_given(self, args: Sequence[str]) -> dict[str, str]:
        return choices.given(args)

    def choices_left(self, place: Place, conversation_id: str) -> dict[str, str]:
        return choices.left(place, conversation_id)

    def with_choices(self, chosen: Mapping[str, str], args: Sequence[str]) -> list[str]:
        return choices.applied(chosen, args)

    def lost_by_sleep(self, view: View, rest: Rest) -> str | None:
        return resting.what_would_be_lost(view, rest)

    def pastes(self, place: Place, text: str) -> list[str]:
        # It attaches an image only for a paste that is its path and nothing else.
        images = [shlex.quote(path) for path in dict.fromkeys(images_in(place, text).values())]
        if images and "\n" not in text.strip():
            return images
        return [*images, *super().pastes(place, text)]

    def leftovers(self, place: Place) -> list[str]:
        return [_rules_file(place, name) for name in (_MAIL_RULES, _READING_RULES)]

    def equip(self, place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
        return access.equip(place, request, equipment)

    def own_servers(self, place: Place, request: LaunchRequest) -> set[str]:
        return access.own_servers(place, request)

    def skills_folder(self, place: Place) -> str:
        return f"{place.host.home}/.agents/skills"

    def rename_inputs(self, name: str) -> list[str]:
        return [f"/rename {name} "]

    def observe(self, view: View) -> Observation:
        seen, shown = super().observe(view), _TITLE.fullmatch(view.title)
        if seen.state is None and re.match(r"(?:\S )?Starting\b", view.title):
            seen = Observation(State.STARTING, "its title")
        if not shown:
            return seen
        prefix, name = shown[1], shown[2] or ""
        if name.startswith(prefix) and re.fullmatch("[0-9a-f-]{36}", name):
            return seen._replace(conversation_id=name)
        known = view.conversation_id
        if not (known and known.startswith(prefix)):
            known = files.whole_id(view.place, prefix)
        if known and name.endswith("..."):
            name = files.names(view.place).get(known, name)
        return seen._replace(conversation_id=known, title=name if known else None)

    def transcript(self, place: Place, conversation_id: str) -> Transcript | None:
        return files.transcript(place, conversation_id)

    def conversation_file(self, place: Place, conversation_id: str) -> str | None:
        return files.rollout_path(place, conversation_id)

    def remarks_in(self, record: dict[str, Any]) -> Iterator[Remark]:
        return remarks_in(record)

    def conversations(self, place: Place) -> list[Conversation]:
        return files.conversations(place)


def _rules_file(place: Place, name: str) -> str:
    return f"{files.home(place)}/rules/{name}"


def _allowing(place: Place, name: str, commands: Sequence[str], purpose: str) -> dict[str, bytes]:
    """The rules file that lets these commands out of the sandbox, unless it is there already.

    No flag can allow a command.
    """
    lines = [
        f"# Written by thurbox, so that agents can {purpose}.\n",
        *(f'prefix_rule(pattern={json.dumps(c.split())}, decision="allow")\n' for c in commands),
    ]
    path, content = _rules_file(place, name), "".join(lines).encode()
    is_missing = place.host.kind(files.home(place)) and place.host.read(path) != content
    return {path: content} if is_missing else {}


ADAPTER = Codex
