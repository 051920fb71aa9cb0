"""GitHub Copilot CLI. Hooks come from a plugin; none fires on Esc, a refusal or an API error."""

import json
import shlex
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from thurbox.agents.copilot import access, resting
from thurbox.agents.copilot.remarks import remarks_in
from thurbox.agents.equipment import Equipment
from thurbox.agents.forking import ForksByCopy
from thurbox.agents.hook import Edge
from thurbox.agents.host_files import glob, grep, milliseconds, newest_first
from thurbox.agents.mail import MAIL_ONLY_JSON
from thurbox.agents.remarks import Remark
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Conversation, LaunchRequest, Place, Rest, Setup, Transcript, View
from thurbox.errors import ThurboxError
from thurbox.model import TurnEnd

# Not errorOccurred, which also fires for an error that it goes on to retry.
_EVENTS = {
    "userPromptSubmitted": Edge.PROMPT,
    "notification": Edge.BLOCKED,
    "postToolUse": Edge.WORKING,
    "agentStop": Edge.DONE,
}
_DIALOGS = "permission_prompt|elicitation_dialog"
# --allow-tool knows only a command's first word, so it would allow all of thurbox-cli.
_MAIL_REQUEST = rf'^\{{[^{{]*"toolName":"bash","toolInput":\{{"command":{MAIL_ONLY_JSON}\}}'
_ALLOW_MAIL = (
    f"""LC_ALL=C grep -qE {shlex.quote(_MAIL_REQUEST)} && echo '{{"behavior":"allow"}}'; exit 0"""
)
_COPIED_TO_A_FORK = ("plan.md", "checkpoints", "files")

# The input box has lines or half blocks for a frame, by what the terminal says of its colours.
_SIDEBAR = r"(?:.{20,60}│)?"
_TOP = rf"^{_SIDEBAR}(?:─{{10,}}\n{_SIDEBAR}[❯!]|╻▄+\n{_SIDEBAR}┃)"
# A lookahead, so that a row matches in one way only and a failed match stays quick.
_ROWS = rf"(?:\n(?={_SIDEBAR}(?:[ ┃]|$)).*)*?"
_BOTTOM = rf"\n{_SIDEBAR}(?:─{{10,}}|╹▀+)(?=(?:\n.*){{0,4}}\Z)"
_BOX = rf"{_TOP}.*{_ROWS}{_BOTTOM}"
_SPINNER = rf"\n{_SIDEBAR} [∙·○◎◉●] "
_SIGNED_OUT = r"^Please use /login"


class Copilot(ForksByCopy):
    hooks = sleeps = True
    hooks_inherited = True  # Its subagents fire them, under ids of their own.
    id_key = "sessionId"
    new_session_args = ("--session-id={id}",)
    # --session-id would resume too, but start afresh without a word if the id is unknown.
    resume_args = ("--resume={id}",)
    prompt_flag = "--interactive="
    model_flag = "--model="
    account_variables = ("COPILOT_HOME",)
    login_variables = ("COPILOT_GITHUB_TOKEN",)
    command_prefixes = "/!$&?"
    command_words = ("exit", "quit")
    rules = {  # noqa: RUF012
        "blocked": (
            rf"╯\Z|(?i:\b(?:esc|enter)\s+(?:to\s+)?(?:cancel|close|select))\W*\Z|{_SIGNED_OUT}"
        ),
        "working": rf"{_BOX}{_SPINNER}(?!Loading)",
        "idle": rf"{_BOX}(?!{_SPINNER})",
        "input": (
            rf"\A(?![\s\S]*{_SIGNED_OUT})[\s\S]*?{_BOX}"
            r"(?![\s\S]*(?:\bShell ·|· Shell\b|Loading:))"
        ),
        "draft": rf"{_TOP}(?:\n{_SIDEBAR}┃?)* +\S.*{_ROWS}{_BOTTOM}",
        "question": r"^(?:╭.*\n(?:│.*\n)*╰.*|─+\n(?:(?: .*)?\n)*─+)\Z",
    }
    access_levels = access.LEVELS
    access_flags = access.FLAGS
    takes_instructions = takes_servers = takes_skills = True

    def setup(self, place: Place, request: LaunchRequest) -> Setup:
        commands = {event: self.hook_command(edge) for event, edge in _EVENTS.items()}
        # A hook's consent outranks --deny-tool.
        if not any("thurbox-cli" in word for word in self.own_args(request)):
            commands["permissionRequest"] = _ALLOW_MAIL
        hooks = {event: [{"type": "command", "bash": line}] for event, line in commands.items()}
        hooks["notification"][0]["matcher"] = _DIALOGS
        folder = f"{request.support_dir}/plugin"
        files = {
            f"{folder}/plugin.json": {"name": "thurbox", "version": "1.0.0", "hooks": "hooks.json"},
            f"{folder}/hooks.json": {"version": 1, "hooks": hooks},
        }
        args = [f"--plugin-dir={folder}"]
        named = any(word.partition("=")[0] in ("-n", "--name") for word in self.own_args(request))
        if request.name and request.mode == "new" and not named:
            args.append(f"--name={request.name}")
        return Setup(args, files={path: json.dumps(v).encode() for path, v in files.items()})

    def equip(self, place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
        return access.equip(place, request, equipment)

    def own_servers(self, place: Place, request: LaunchRequest) -> set[str]:
        return access.own_servers(place, request)

    def skills_folder(self, place: Place) -> str:
        return f"{_home(place)}/skills"

    def rename_inputs(self, name: str) -> Sequence[str]:
        return [f"/rename {name} "]

    def choices_given(self, args: Sequence[str]) -> dict[str, str]:
        return resting.given(args)

    def with_choices(self, chosen: Mapping[str, str], args: Sequence[str]) -> list[str]:
        return resting.applied(chosen, args)

    def choices_left(self, place: Place, conversation_id: str) -> dict[str, str]:
        return resting.left(resting.events_in(place.host, f"{_store(place)}/{conversation_id}"))

    def lost_by_sleep(self, view: View, rest: Rest) -> str | None:
        events = resting.events_in(view.place.host, f"{_store(view.place)}/{view.conversation_id}")
        return resting.what_would_be_lost(view.screen(), events)

    def has_draft(self, screen: Screen) -> bool | None:
        # The box's frame is as faint as a suggestion in it, so it is found in the full text.
        box = self.match("draft", screen.text)
        if not box:
            return False if self.rules.get("draft") else None
        first, last = (screen.text.count("\n", 0, at) for at in box.span())
        return any(row.strip(" ❯┃─╻╹▄▀") for row in screen.solid.split("\n")[first : last + 1])

    def transcript(self, place: Place, conversation_id: str) -> Transcript | None:
        folder = f"{_store(place)}/{conversation_id}"
        if not place.host.kind(f"{folder}/events.jsonl"):
            return None
        about = (place.host.read(f"{folder}/workspace.yaml") or b"").decode(errors="replace")
        turn = _last_turn(newest_first(place.host, f"{folder}/events.jsonl"))
        return turn._replace(title=_fields(about.splitlines()).get("name"))

    def messages(self, place: Place, conversation_id: str) -> Iterator[str]:
        marks = {"user.message": "> ", "assistant.message": ""}
        for event in newest_first(place.host, f"{_store(place)}/{conversation_id}/events.jsonl"):
            text = (event.get("data") or {}).get("content")
            if event.get("type") in marks and text and not event.get("agentId"):
                yield marks[event["type"]] + text

    def conversation_file(self, place: Place, conversation_id: str) -> str | None:
        return f"{_store(place)}/{conversation_id}/events.jsonl"

    def remarks_in(self, record: dict[str, Any]) -> Iterator[Remark]:
        return remarks_in(record)

    def conversations(self, place: Place) -> list[Conversation]:
        store, found = _store(place), []
        prompted = {path.partition("/")[0] for path in glob(place.host, store, "*/events.jsonl")}
        wanted = "^((cwd|name|updated_at):| ) .*"
        for path, lines in grep(place.host, store, "*/workspace.yaml", wanted).items():
            identity, about = path.partition("/")[0], _fields(lines)
            if identity in prompted and {"cwd", "updated_at"} <= about.keys():
                updated = milliseconds(about["updated_at"])
                found.append(Conversation(identity, about.get("name"), about["cwd"], updated))
        return found

    def copy(self, place: Place, source: str, request: LaunchRequest) -> str:
        """Copy the conversation's folder. Its own /fork would go on working in the source's."""
        copy, moment = str(uuid.uuid4()), datetime.now(UTC).isoformat(timespec="milliseconds")
        host, old, new = place.host, f"{_store(place)}/{source}", f"{_store(place)}/{copy}"
        if (events := host.read(f"{old}/events.jsonl")) is None:
            raise ThurboxError(
                f"{self.name} cannot fork {source}: it has not saved that conversation"
            )
        host.write(f"{new}/events.jsonl", events.replace(source.encode(), copy.encode()))
        if kept := [f"{old}/{name}" for name in host.list_dir(old) if name in _COPIED_TO_A_FORK]:
            host.run(["cp", "-R", *kept, new])
        about: dict[str, object] = {"id": copy, "cwd": place.cwd}
        about |= {"name": request.name, "user_named": True} if request.name else {}
        about |= dict.fromkeys(("created_at", "updated_at"), moment.replace("+00:00", "Z"))
        text = "".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in about.items())
        host.write(f"{new}/workspace.yaml", text.encode())
        return copy


def _home(place: Place) -> str:
    return place.folder("COPILOT_HOME", ".copilot")


def _store(place: Place) -> str:
    return f"{_home(place)}/session-state"


def _fields(lines: Sequence[str]) -> dict[str, str]:
    """The scalars of a flat YAML file. Of one that has several lines, the first."""
    fields = {}
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        key, _, value = line.partition(": ")
        if value.startswith(("|", ">")):
            value = following.strip()
        elif value.startswith("'"):
            value = value[1:].removesuffix("'").replace("''", "'")
        elif value.startswith('"'):
            try:
                value = json.loads(value)
            except ValueError:
                value = value.strip('"')  # YAML has more escapes than JSON.
        fields[key] = value
    return fields


def _last_turn(events: Iterable[dict[str, Any]]) -> Transcript:
    turn = Transcript()
    for event in events:
        kind, data = event.get("type"), event.get("data") or {}
        if event.get("agentId"):
            continue  # a subagent's
        if kind == "session.usage_record":
            used = data.get("usage") or {}
            return turn._replace(tokens=used.get("inputTokens", 0) + used.get("outputTokens", 0))
        if turn.ending:
            continue
        if kind == "session.error":
            turn = Transcript(ending=TurnEnd.FAILED, error=data.get("message"))
        elif kind == "assistant.message" and not data.get("toolRequests"):
            turn = Transcript(ending=TurnEnd.DONE, reply=data.get("content") or "")
        elif kind in ("abort", "user.message", "assistant.message"):
            turn = Transcript(ending=TurnEnd.INTERRUPTED)
    return turn


ADAPTER = Copilot
