"""The Admin session, the agent that manages thurbox: its rules, its folder and its agent.

ops.tasks.admin_upkeep creates it and keeps it running.
"""

import json
import textwrap
from typing import Any

from thurbox.agents import registry
from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.ops.core import Core
from thurbox.ops.installation import lasting_command
from thurbox.store.admin import OWN_SERVER, is_admin
from thurbox.store.agent_status import AgentStatus, update_status
from thurbox.store.database import db
from thurbox.store.sessions import Session

_NARROW_PANE = 46
_PRINT_ADVICE = 'printf "%s\\n\\n" "$@"; stty -echo; exec cat >/dev/null'

SERVER_NAME = "thurbox"


def protect(project_id: str, done_to_it: str) -> None:
    """Refuse to do this to the Admin project or its session."""
    if is_admin(project_id):
        raise ThurboxError(
            f"Admin is built in, so it cannot be {done_to_it}; "
            "to turn it off, put admin = false in settings.toml"
        )


def refuse_second_session(core: Core, new: Session) -> None:
    """Refuse a new session in Admin's project or folder."""
    if is_admin(new.project_id) or (new.host == LOCAL and new.cwd == folder(core)):
        raise ThurboxError(
            "Admin is built in and has one session only; choose another project or folder"
        )


def folder(core: Core) -> str:
    return str(core.paths.data_dir / "admin")


def server_entry(core: Core) -> dict[str, Any]:
    """The command, args and env with which a client starts this installation's thurbox-mcp."""
    command, *args = lasting_command("thurbox-mcp")
    variables = core.paths.as_environment() | _tmux_folder(core)
    return {"command": command, "args": args, "env": variables}


def prepare_launch(core: Core, session: Session, fresh: bool = False) -> None:
    """Write Admin's folder, and give it another agent if its own is not installed."""
    write_folder(core)
    is_blank = (
        AgentStatus.select(AgentStatus.blank).where(AgentStatus.session_id == session.id).scalar()
    )
    # An agent may be missing from this PATH only, which must not cost it its conversation.
    if not (fresh or session.agent == registry.COMMAND or is_blank):
        return
    if session.agent not in registry.installed(core.host(), core.config.agents.agents):
        session.agent, session.command = choose_agent(core)
        session.mcp_servers, session.agent_session_id = servers_for(session.agent), None
        with db.atomic():
            session.save()
            update_status(session.id, blank=True)


def write_folder(core: Core) -> None:
    """Write the .mcp.json that gives an agent in Admin's folder thurbox's tools."""
    host, path = core.host(), f"{folder(core)}/.mcp.json"
    servers = {"mcpServers": {SERVER_NAME: server_entry(core)}}
    content = f"{json.dumps(servers, indent=2)}\n".encode()
    if host.read(path) != content:
        host.write(path, content)


def servers_for(agent: str) -> list[str]:
    return [] if agent == registry.COMMAND else [OWN_SERVER]


def choose_agent(core: Core) -> tuple[str, list[str]]:
    """The agent and command for Admin to run.

    That is the user's default if it can take MCP servers, or another that can. With none installed,
    it is a command that says what to install.
    """
    file = core.config.agents
    names = registry.names(file.agents)
    suitable = [n for n in names if registry.resolve(file.agents, n).takes_servers]
    installed = registry.installed(core.host(), file.agents)
    for name in (file.default, *suitable):
        if name in suitable and name in installed:
            return name, []
    paragraphs = (
        "Admin is an agent that sets up roles and runs other sessions when you ask it to.",
        f"Install one of these agents, then restart this session: {', '.join(suitable)}.",
        "To do without Admin, put admin = false in settings.toml.",
    )
    wrapped = (textwrap.fill(paragraph, _NARROW_PANE) for paragraph in paragraphs)
    return registry.COMMAND, ["sh", "-c", _PRINT_ADVICE, "sh", *wrapped]


def _tmux_folder(core: Core) -> dict[str, str]:
    """TMUX_TMPDIR, if set. It locates the socket, and most clients would not pass it on."""
    return {name: value for name, value in core.environment.items() if name == "TMUX_TMPDIR"}
