"""Finding an agent by its name. A CLI's package is imported only when it is used."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from thurbox.agents.base import Agent
from thurbox.agents.plain import Command, Shell
from thurbox.errors import ConfigError, NotFound
from thurbox.hosts.base import Host

if TYPE_CHECKING:
    from thurbox.config.agents import AgentEntry, AgentsFile

SHELL = "shell"
COMMAND = "command"
_PLAIN = {SHELL: Shell, COMMAND: Command}
_PREFERRED = ("claude", "codex")
# Listed at once, since an upgrade may delete the folder.
_PACKAGES = sorted(
    entry.name
    for entry in os.scandir(os.path.dirname(__file__))
    if entry.is_dir() and os.path.exists(f"{entry.path}/__init__.py")
)

# What the CLIs set for the commands they run. A CLI that inherits these takes itself for a
# helper of another, and may refuse to start or save no conversation.
NESTING_VARIABLES = frozenset(
    {
        "AI_AGENT",
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_ENV_FILE",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
        "CODEX_CI",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
        "CODEX_SESSION_ID",
        "CODEX_THREAD_ID",
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_CLI",
        "CURSOR_AGENT",
        "GEMINI_CLI",
        "GEMINI_CLI_NO_RELAUNCH",
        "GEMINI_CLI_TRUST_WORKSPACE",
        "OPENCODE",
        "OPENCODE_PID",
    }
)


@cache
def built_in_names() -> tuple[str, ...]:
    """The CLIs that have a package here, the most usual first."""
    return tuple(dict.fromkeys([*_PREFERRED, *_PACKAGES]))


def load_adapter(name: str) -> type[Agent]:
    """Import a built-in CLI's package, and return its class."""
    adapter: type[Agent] = import_module(f"thurbox.agents.{name}").ADAPTER
    return adapter


def names(entries: Sequence[AgentEntry]) -> list[str]:
    """Every name that can be asked for, installed or not."""
    return list(dict.fromkeys([*built_in_names(), *(entry.name for entry in entries), SHELL]))


def resolve(entries: Sequence[AgentEntry], name: str) -> Agent:
    """The agent of that name. Of several entries for it, a later one overrides an earlier."""
    own = [entry for entry in entries if entry.name == name]
    adapter = next((entry.adapter for entry in reversed(own) if entry.adapter), None)
    if (adapter or name) in built_in_names():
        return load_adapter(adapter or name)(name, own, adapter or name)
    if adapter:
        known = ", ".join(built_in_names())
        raise ConfigError(f"agents.toml: {name}: no adapter {adapter!r}; there are: {known}")
    if own or name in _PLAIN:
        return _PLAIN.get(name, Agent)(name, own)
    known = ", ".join(names(entries))
    raise NotFound(f"no agent named {name!r}; add it to agents.toml, or use one of: {known}")


def installed(host: Host, entries: Sequence[AgentEntry]) -> dict[str, str]:
    """The path of each agent's program, for those that the host has, the most usual first."""
    programs = {name: resolve(entries, name).program(host) for name in names(entries)}
    paths = host.which(list(programs.values()))
    return {name: paths[program] for name, program in programs.items() if program in paths}


def default_name(host: Host, agents_file: AgentsFile) -> str:
    return agents_file.default or next(iter(installed(host, agents_file.agents)), SHELL)
