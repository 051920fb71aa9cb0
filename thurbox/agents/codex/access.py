"""Codex's access levels, which its sandbox enforces, and its roles, servers and skills."""

import re
from collections.abc import Sequence
from typing import Any

from thurbox.agents.codex.files import as_toml, home, read_config
from thurbox.agents.equipment import Access, Equipment, skills_root
from thurbox.agents.options import Flag
from thurbox.agents.servers import server_command
from thurbox.agents.shapes import LaunchRequest, Place, Setup

NOTICE = "THURBOX_NOTICE"  # names a file whose text the model gets before its next turn

_READ_ONLY = ("--sandbox", "read-only", "--ask-for-approval", "never")
_ASKS_A_PERSON = ("--ask-for-approval", "on-request", "-c", 'approvals_reviewer="user"')
_HARMLESS_KEY = (
    r"(model|model_reasoning_\w+|model_verbosity|service_tier|personality|tui\.\w+) *=.*"
)
_SKILLS = "You also have these skills. When one fits the task, read its SKILL.md and follow it."
_TRUSTED = ',default_tools_approval_mode="approve",tool_timeout_sec=86400'  # Its tools may wait.
_CHANGED = "These take the place of the earlier instructions of your role and your added skills:"
_HEAD_BYTES = 8192


LEVELS: dict[Access, Sequence[str]] = {
    "read-only": _READ_ONLY,
    "ask": ("--sandbox", "read-only", *_ASKS_A_PERSON),
    "edit": ("--sandbox", "workspace-write", *_ASKS_A_PERSON),
    "full": ("--dangerously-bypass-approvals-and-sandbox",),
}
PERMISSION_MODES = {"dontAsk": _READ_ONLY}
FLAGS = (
    Flag("--dangerously-bypass-approvals-and-sandbox|--yolo"),
    Flag("-s|--sandbox", 1, by_value={"read-only": "read-only", "workspace-write": "edit"}),
    Flag("-a|--ask-for-approval", 1, "read-only", sets="part"),
    Flag("--full-auto|--approve-for-me", gives="edit"),
    Flag("-c|--config", 1, by_value={_HARMLESS_KEY: None}, sets="extra"),
    Flag("-p|--profile|--remote|--add-dir|-C|--cd", 1, sets="extra"),
    Flag("--dangerously-bypass-hook-trust|--cloud", sets="extra"),
)


def equip(place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
    files: dict[str, bytes] = {}
    overrides = []
    for server in equipment.servers:
        command, *args = server_command(server, request, files)
        trust = _TRUSTED if server.trusted else ""
        table = f"command={as_toml(command)},args={as_toml(args)}{trust}"
        overrides.append(f"mcp_servers.{server.name}={{{table}}}")
    ours = _joined(equipment.instructions, _skills_text(place, request, equipment))
    if ours:
        own = (config.get("developer_instructions") for config in _configs(place))
        text = _joined(next(filter(None, own), ""), ours)
        overrides.append(f"developer_instructions={as_toml(text)}")
    args = [word for override in overrides for word in ("-c", override)]
    notice = _notice_of_change(place, request, ours)
    return Setup(args, notice.env, {**files, **notice.files})


def own_servers(place: Place, request: LaunchRequest) -> set[str]:
    return {name for config in _configs(place) for name in config.get("mcp_servers", ())}


def _notice_of_change(place: Place, request: LaunchRequest, text: str) -> Setup:
    """Pass changed instructions by a hook, as a conversation keeps those that it began with."""
    first, notice = (f"{request.support_dir}/{name}" for name in ("instructions", "notice"))
    if request.mode == "new":
        return Setup(files={first: text.encode()})
    if not place.host.kind(notice) and (place.host.read(first) or b"") == text.encode():
        return Setup()
    return Setup(env={NOTICE: notice}, files={notice: _joined(_CHANGED, text or "None.").encode()})


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _skills_text(place: Place, request: LaunchRequest, equipment: Equipment) -> str:
    """Describe the session's skills, which are in no folder that Codex loads skills from."""
    lines = []
    for name in equipment.skills:
        path = f"{skills_root(request.support_dir)}/skills/{name}/SKILL.md"
        head = (place.host.read(path, 0, _HEAD_BYTES) or b"").decode(errors="replace")
        about = re.search(r"^description:[ >|-]*(.*(?:\n[ \t]+.*)*)", head, re.MULTILINE)
        lines.append(f"- {name}: {' '.join(about[1].split()) if about else ''} (file: {path})")
    return "\n".join([_SKILLS, *lines]) if lines else ""


def _configs(place: Place) -> list[dict[str, Any]]:
    """The repository's configuration, then the user's."""
    return [read_config(place, folder) for folder in (f"{place.cwd}/.codex", home(place))]
