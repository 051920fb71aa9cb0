from typing import Annotated, Any

import msgspec
from pydantic import WithJsonSchema

from thurbox.mcp.framework import Json, Toolset, core
from thurbox.ops.actions.presets import list_presets, set_presets
from thurbox.ops.sessions.access.presets import Kind, McpServer, Role, Skill

tools = Toolset("Projects, roles and the installation")


def _entries(kind: Kind, description: str) -> WithJsonSchema:
    """For the schema only. ops checks the entries, in words that quote no secret."""
    entry = msgspec.json.schema(kind)["$defs"][kind.__name__]
    del entry["title"]
    return WithJsonSchema({"type": "array", "items": entry, "description": description})


@tools.tool("reads")
def list_roles() -> list[Json]:
    """List the roles that a session can be given. Secrets are masked."""
    return list_presets(core(), Role)


@tools.tool("destroys")
def set_roles(
    roles: Annotated[list[Any], _entries(Role, "Every role there is to be.")],
) -> list[Json]:
    """Replace ALL roles. To add or change one, call list_roles and pass the others back as they
    came; a masked value keeps its secret. One bad entry changes nothing. allowed_tools run unasked
    and disallowed_tools never, each written like Edit or Bash(git:*); tools names the only built-in
    tools that the agent has. A running session takes a change when it restarts."""
    return set_presets(core(), Role, roles)


@tools.tool("reads")
def list_mcp_servers() -> list[Json]:
    """List the MCP servers that a session can be given. Secrets are masked."""
    return list_presets(core(), McpServer)


@tools.tool("destroys")
def set_mcp_servers(
    servers: Annotated[list[Any], _entries(McpServer, "Every server there is to be.")],
) -> list[Json]:
    """Replace ALL MCP server entries. To add or change one, call list_mcp_servers and pass the
    others back as they came; a masked value keeps its secret. One bad entry changes nothing."""
    return set_presets(core(), McpServer, servers)


@tools.tool("reads")
def list_skills() -> list[Json]:
    """List the skills that a session can be given."""
    return list_presets(core(), Skill)


@tools.tool("destroys")
def set_skills(
    skills: Annotated[list[Any], _entries(Skill, "Every skill there is to be.")],
) -> list[Json]:
    """Replace ALL skills. A path is that of a folder with a SKILL.md. To add one, call list_skills
    and pass the others back too. One bad entry changes nothing."""
    return set_presets(core(), Skill, skills)
