"""The agents that can be started, and the one that a session runs."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from thurbox.agents import registry
from thurbox.agents.base import Agent
from thurbox.agents.integration import Integrated
from thurbox.agents.shapes import Place
from thurbox.errors import ThurboxError
from thurbox.hosts.base import Host
from thurbox.hosts.local import LOCAL
from thurbox.ops.core import Core
from thurbox.ops.project_files import last_trusted
from thurbox.store.sessions import Session

VERSION_SECONDS = 10


def agent_of(core: Core, session: Session) -> Agent:
    """The agent that a session runs, as agents.toml and its trusted project file define it."""
    entries = [*core.config.agents.agents, *last_trusted(session.host, session.repo_path).agents]
    return registry.resolve(entries, session.agent)


def place_of(core: Core, session: Session) -> Place:
    """The host, account and folder in which a session's agent keeps its files."""
    return Place(core.host(session.host), session.account_env, session.workspace or session.cwd)


def list_agents(core: Core, host_name: str = LOCAL) -> list[dict[str, Any]]:
    """Every agent, with where it is installed, its version, and what it can do."""
    host, file = core.host(host_name), core.config.agents
    place = Place(host, core.environment if host.is_local else {}, host.home)
    paths = registry.installed(host, file.agents)
    default = registry.resolve(file.agents, registry.default_name(host, file)).name

    def describe(name: str) -> dict[str, Any]:
        agent, path = registry.resolve(file.agents, name), paths.get(name)
        # Only a known CLI is run: another program may take --version for a job to do.
        known = path and agent.adapter and agent.command == (type(agent).command or agent.adapter)
        return {
            "name": name,
            "default": name == default,
            "command": agent.command,
            "path": path,
            "version": _version(host, path) if path and known else None,
            "adapter": agent.adapter or None,
            "reports": _sources(agent),
            "resume": bool(agent.resume_args),
            "fork": agent.forks,
            "rename": agent.renames,
            "needs_integration": isinstance(agent, Integrated) and agent.needs_integration(place),
        }

    with ThreadPoolExecutor() as pool:
        return list(pool.map(describe, registry.names(file.agents)))


def _version(host: Host, path: str) -> str | None:
    try:
        said = host.run([path, "--version"], timeout=VERSION_SECONDS).text
    except (ThurboxError, OSError):
        return None
    number = re.search(r"\d+(\.\w+)+(-\w+)?", said)
    return number[0] if number else None


def _sources(agent: Agent) -> list[str]:
    rules = [name for name, pattern in agent.rules.items() if pattern]
    sources = {
        "hooks": agent.hooks,
        "signals": agent.signals,
        "title": any(name.startswith("title_") for name in rules),
        "screen": any(not name.startswith("title_") for name in rules),
    }
    return [source for source, used in sources.items() if used]
