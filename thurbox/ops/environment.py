"""The environment that a session's programs get, as variables and as lines of sh."""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence

from thurbox.agents.equipment import REPLACED
from thurbox.agents.registry import NESTING_VARIABLES
from thurbox.config.project import ProjectFile
from thurbox.hosts.base import Host
from thurbox.hosts.remote import LOGIN
from thurbox.ops import installation
from thurbox.ops.core import Core
from thurbox.ops.remote import relay
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

# These describe the caller's own terminal or shell, and would mislead a program in a pane.
_NOT_INHERITED = re.compile(
    r"THURBOX_.*|TMUX(_PANE)?|TERM(_PROGRAM.*|_SESSION_ID|INFO)?|COLUMNS|LINES|STY|ZELLIJ.*"
    r"|(KITTY|WEZTERM|ITERM|GHOSTTY|ALACRITTY|KONSOLE)_.*|LC_TERMINAL.*|VTE_VERSION|WT_SESSION"
    r"|(OLD)?PWD|SHLVL|_|ESCDELAY|TEXTUAL.*"
    # Set when the caller is a git hook; they would point the session at the wrong checkout.
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR)"
)


def inherited(core: Core, host: Host) -> dict[str, str]:
    """The caller's variables that a session's program gets. None travels to another host."""
    if not host.is_local:
        return {}
    variables = {
        name: value
        for name, value in core.environment.items()
        if not _NOT_INHERITED.fullmatch(name) and name not in NESTING_VARIABLES
    }
    if replaced := core.environment.get(REPLACED):
        before = {**variables, **json.loads(replaced)}
        variables = {name: value for name, value in before.items() if value is not None}
    if "THURBOX_PORT" in core.environment:
        variables.pop("PORT", None)
    directory = os.path.dirname(cli_path(core, host))
    path = [entry for entry in variables.get("PATH", os.defpath).split(":") if entry != directory]
    return {**variables, "PATH": ":".join([directory, *path]), **core.paths.as_environment()}


def own_variables(
    session: Session, worktrees: Sequence[Worktree], project: ProjectFile
) -> dict[str, str]:
    """The variables that a session gets on top of the inherited ones."""
    variables = {"THURBOX_SESSION": session.id, "COLORTERM": "truecolor"}
    if session.task_id is not None:
        variables["THURBOX_TASK"] = str(session.task_id)
    if session.guest_of:
        shared = Worktree.select().where(Worktree.session_id == session.guest_of)
        worktrees = list(shared.order_by(Worktree.position))
    if worktrees:
        variables["THURBOX_WORKTREE"] = worktrees[0].worktree_path
        variables["THURBOX_BRANCH"] = worktrees[0].branch
    return variables | port_variables(session.ports) | project.variables


def port_variables(ports: Sequence[int]) -> dict[str, str]:
    """The variables that name a session's ports."""
    variables = {}
    for index, port in enumerate(ports):
        for name in [f"THURBOX_PORT_{index}"] if index else ["THURBOX_PORT", "PORT"]:
            variables[name] = str(port)
    return variables


def with_account(variables: Mapping[str, str], session: Session) -> dict[str, str]:
    """Add the variables of the account that a session began with, whoever restarts it."""
    merged = {**variables, **session.account_env}
    return {name: value for name, value in merged.items() if value is not None}


def prelude(host: Host, variables: Mapping[str, str]) -> list[str]:
    """Lines of sh that set up the environment. They go in a file or a pipe, never in argv."""
    login = [] if host.is_local else _login(host)
    # Without these two, an agent's own `tmux kill-server` cannot reach thurbox's server.
    return [*login, "unset TMUX TMUX_PANE", *exports(variables)]


def _login(host: Host) -> list[str]:
    return [LOGIN, f'export PATH={shlex.quote(f"{host.data_dir}/bin")}:"$PATH"']


def exports(variables: Mapping[str, str]) -> list[str]:
    """Lines of sh that export these variables."""
    # `command` keeps a variable that this sh holds read-only from ending the script.
    return [
        f"command export {name}={shlex.quote(value)} 2>&-"
        for name, value in variables.items()
        if name.isascii() and name.isidentifier()
    ]


def write_script(host: Host, owner: str, lines: Sequence[str]) -> list[str]:
    """Save a private script that removes itself, and return the command that runs it."""
    path = f"{host.data_dir}/launch/{owner}-{os.urandom(4).hex()}"
    host.write(path, os.fsencode("\n".join(['rm -f -- "$0"', *lines])))
    return ["sh", path]


def cli_path(core: Core, host: Host) -> str:
    """Where a session finds thurbox-cli: alone in a folder, so that PATH gains nothing else."""
    return f"{host.data_dir}/bin/thurbox-cli"


def install_cli(core: Core, host: Host) -> None:
    """Write the thurbox-cli that a host's sessions run: a launcher here, the relay elsewhere."""
    if host.is_local:
        script = f"#!/bin/sh\n{installation.launcher('thurbox-cli')}"
    else:
        script = relay.prepare(host)
    if host.read(cli_path(core, host)) != os.fsencode(script):
        host.write(cli_path(core, host), os.fsencode(script), 0o700)
