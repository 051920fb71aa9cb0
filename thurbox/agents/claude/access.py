"""Claude Code's access levels, roles, servers and skills. Roles are written in its terms."""

import json
import shlex
from collections.abc import Sequence
from math import inf
from typing import Any

from thurbox.agents.claude.read_only import guard_script
from thurbox.agents.equipment import EDIT_TOOLS, Access, Equipment, Server, skills_root
from thurbox.agents.host_files import read_object
from thurbox.agents.options import Flag
from thurbox.agents.servers import server_command
from thurbox.agents.shapes import LaunchRequest, Place, Setup
from thurbox.errors import ThurboxError

_MODE = "--permission-mode"
_LEVEL_OF_MODE: dict[str, Access] = {
    "plan": "read-only",
    "dontAsk|default|manual": "ask",
    "acceptEdits|auto": "edit",
}


LEVELS: dict[Access, Sequence[str]] = {
    "read-only": (_MODE, "dontAsk"),
    "ask": (_MODE, "default"),
    "edit": (_MODE, "acceptEdits"),
    "full": (_MODE, "bypassPermissions"),
}
PERMISSION_MODES = {"plan": (_MODE, "plan"), "dontAsk": (_MODE, "dontAsk")}
FLAGS = (
    Flag("--dangerously-skip-permissions"),
    Flag(_MODE, 1, by_value=_LEVEL_OF_MODE),
    Flag("--allow-dangerously-skip-permissions|--bare|--safe-mode", sets="extra"),
    Flag("--allowedTools|--allowed-tools|--mcp-config", inf, sets="extra"),
    Flag("--settings|--setting-sources|--agents?|--plugin-(dir|url)", 1, sets="extra"),
)


def equip(place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
    """The arguments and files for tool rules, instructions, servers, skills and read-only."""
    root = skills_root(request.support_dir)
    args: list[str] = []
    files: dict[str, bytes] = {}
    is_read_only = equipment.access == "read-only"
    allowed = [*equipment.allowed, *(f"mcp__{s.name}" for s in equipment.servers if s.trusted)]
    denied = [*equipment.denied, *(EDIT_TOOLS if is_read_only else ())]
    for flag, rules in (("--allowedTools", allowed), ("--disallowedTools", denied)):
        args += [flag, *dict.fromkeys(rules)] if rules else []
    if equipment.tools is not None:
        if any(word.partition("=")[0] == "--tools" for word in request.args):
            raise ThurboxError("--tools would add to the role's list of tools; leave it out")
        args += ["--tools", ",".join(equipment.tools)]
    if equipment.instructions:
        # Or a resumed conversation would keep the text that it began with.
        args += ["--append-system-prompt", equipment.instructions]
        args += ["--system-prompt-snapshot", "off"]
    if equipment.servers:
        servers = {s.name: _entry(s, request, files) for s in equipment.servers}
        path = f"{request.support_dir}/mcp.json"
        files[path] = json.dumps({"mcpServers": servers}).encode()
        args += ["--mcp-config", path]
    if equipment.skills or is_read_only:
        manifest: dict[str, Any] = {"name": "thurbox"}
        if is_read_only:
            files[f"{root}/guard.sh"] = guard_script(allowed, equipment.reading_commands)
            guard = {"type": "command", "command": shlex.join(["sh", f"{root}/guard.sh"])}
            # A subagent's own definition can ask for a worktree, which no tool call shows.
            refusal = {"type": "command", "command": "echo This session is read-only. >&2; exit 2"}
            manifest["hooks"] = {
                "PreToolUse": [{"hooks": [guard]}],
                "WorktreeCreate": [{"hooks": [refusal]}],
            }
        files[f"{root}/.claude-plugin/plugin.json"] = json.dumps(manifest).encode()
        args += ["--plugin-dir", root]
    return Setup(args, files=files)


def own_servers(place: Place, request: LaunchRequest) -> set[str]:
    folder = place.env.get("CLAUDE_CONFIG_DIR") or place.host.home
    state = read_object(place.host, f"{folder}/.claude.json")
    projects = (state.get("projects", {}).get(p, {}) for p in (place.cwd, request.repo_path))
    tables = (state, *projects, read_object(place.host, f"{place.cwd}/.mcp.json"))
    return {name for table in tables for name in table.get("mcpServers") or ()}


def _entry(server: Server, request: LaunchRequest, files: dict[str, bytes]) -> dict[str, Any]:
    entry = {"command": server.command, "args": list(server.args), "env": dict(server.env)}
    if "${" not in json.dumps(entry):  # which it would expand
        return entry
    command, *args = server_command(server, request, files)
    return {"command": command, "args": args}
