"""Copilot CLI's access levels, roles, servers and skills. A denial outranks every permission."""

import json
from collections.abc import Sequence
from math import inf

from thurbox.agents.equipment import Access, Equipment, skills_root
from thurbox.agents.host_files import read_object
from thurbox.agents.options import Flag
from thurbox.agents.servers import server_command
from thurbox.agents.shapes import LaunchRequest, Place, Setup

_INSTRUCTIONS = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
_FOLDER = "/role-instructions"


LEVELS: dict[Access, Sequence[str]] = {
    "read-only": ("--deny-tool=write", "--deny-tool=shell"),
    "ask": (),
    "edit": ("--allow-tool=write",),
    "full": ("--allow-all",),
}
FLAGS = (
    Flag("--yolo|--allow-all(-tools)?"),
    Flag("--allow-all-(paths|urls)|--autopilot|--assisted-approval", sets="extra"),
    Flag("--allow-(tool|url)", inf, sets="extra"),
    Flag("--mode", 1, by_value={"plan|interactive": None}, sets="extra"),
    Flag("--additional-mcp-config|--plugin-dir|--add-dir|-C", 1, sets="extra"),
)


def equip(place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
    root = skills_root(request.support_dir)
    args: list[str] = []
    files: dict[str, bytes] = {}
    env = {"COPILOT_ALLOW_ALL": "false"} if equipment.access not in (None, "full") else {}
    if equipment.instructions:
        folder = request.support_dir + _FOLDER
        path = f"{folder}/.github/instructions/role.instructions.md"
        files[path] = equipment.instructions.encode()
        own = [f for f in place.env.get(_INSTRUCTIONS, "").split(",") if f]
        env[_INSTRUCTIONS] = ",".join([*own, folder])
    if equipment.servers:
        servers = {}
        for server in equipment.servers:
            command, *rest = server_command(server, request, files)
            servers[server.name] = {"command": command, "args": rest, "tools": ["*"]}
            args += [f"--allow-tool={server.name}"] if server.trusted else []
        path = f"{request.support_dir}/mcp.json"
        files[path] = json.dumps({"mcpServers": servers}).encode()
        args.append(f"--additional-mcp-config=@{path}")
    if equipment.skills:
        files[f"{root}/plugin.json"] = b'{"name": "thurbox-skills", "version": "1.0.0"}'
        args.append(f"--plugin-dir={root}")
    return Setup(args, env, files)


def own_servers(place: Place, request: LaunchRequest) -> set[str]:
    home = place.folder("COPILOT_HOME", ".copilot")
    paths = (f"{home}/mcp-config.json", f"{place.cwd}/.mcp.json")
    return {name for p in paths for name in read_object(place.host, p).get("mcpServers", ())}
