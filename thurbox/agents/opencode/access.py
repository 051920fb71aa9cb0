"""OpenCode's access levels, roles, servers and skills.

A level is an agent of its own, since an agent's rules come after the user's.
"""

import json
from collections.abc import Sequence
from typing import Any

from thurbox.agents import json_text
from thurbox.agents.equipment import Access, Equipment, skills_root
from thurbox.agents.mail import MAIL_COMMANDS
from thurbox.agents.options import Flag
from thurbox.agents.servers import server_command
from thurbox.agents.shapes import LaunchRequest, Place, Setup
from thurbox.errors import ThurboxError

_CONTENT = "OPENCODE_CONFIG_CONTENT"
_AGENT = "thurbox"
# Mail is "ask", which the adapter's plugin answers if the command is nothing but mail.
_ONLY_MAIL = {"*": "deny", **{f"{command} *": "ask" for command in MAIL_COMMANDS}}
_PERMISSIONS: dict[str | None, dict[str, Any]] = {
    "read-only": {"edit": "deny", "bash": _ONLY_MAIL, "task": "deny"},
    "ask": {"edit": "ask", "bash": "ask"},
    "edit": {"edit": "allow", "bash": "ask"},
}


LEVELS: dict[Access, Sequence[str]] = {
    "read-only": (f"--agent={_AGENT}",),
    "ask": (f"--agent={_AGENT}",),
    "edit": (f"--agent={_AGENT}",),
    "full": ("--auto",),
}
FLAGS = (
    Flag("--auto|--yolo|--dangerously-skip-permissions"),
    Flag("--agent", 1, "ask", sets="part"),
)


def equip(place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
    files: dict[str, bytes] = {}
    config = _parsed(place.env.get(_CONTENT) or "{}", _CONTENT)
    if rules := _PERMISSIONS.get(equipment.access):
        agents = config.setdefault("agent", {})
        agents[_AGENT] = {"mode": "primary", "permission": {"question": "allow", **rules}}
        agents.setdefault("general", {})["permission"] = rules  # its subagent
    if equipment.instructions:
        path = f"{request.support_dir}/role.md"
        files[path] = equipment.instructions.encode()
        config.setdefault("instructions", []).append(path)
    for server in equipment.servers:
        entry = {"type": "local", "command": server_command(server, request, files)}
        config.setdefault("mcp", {})[server.name] = entry
    if equipment.skills:
        folder = f"{skills_root(request.support_dir)}/skills"
        config.setdefault("skills", {}).setdefault("paths", []).append(folder)
    return Setup((), {_CONTENT: json.dumps(config)}, files)


def own_servers(place: Place, request: LaunchRequest) -> set[str]:
    folders = (f"{place.folder('XDG_CONFIG_HOME', '.config')}/opencode", place.cwd)
    paths = (f"{folder}/opencode.{end}" for folder in folders for end in ("json", "jsonc"))
    texts = {path: (place.host.read(path) or b"{}").decode("utf-8-sig") for path in paths}
    return {name for path, text in texts.items() for name in _parsed(text, path).get("mcp", ())}


def _parsed(text: str, source: str) -> dict[str, Any]:
    try:
        return dict(json_text.loads(text))
    except (ValueError, TypeError):
        raise ThurboxError(f"{source} does not hold a JSON object; mend it first") from None
