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
from thurbox.hosts.loaded import Destination, deactivate_venv, drop_entries, meant_for
from thurbox.hosts.local import LocalHost
from thurbox.hosts.login_sockets import LoginSockets
from thurbox.hosts.remote import LOGIN
from thurbox.hosts.search_path import OWN_PATH, is_project, is_within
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


def inherited(core: Core, host: Host, folder: str = "", repo: str = "") -> dict[str, str]:
    """The caller's variables that a program gets. None travels to another host.

    One that runs in `folder`, a checkout of `repo`, gets nothing that was loaded for elsewhere.
    With no folder it is a program of thurbox's own, which chooses in its turn.
    """
    if not host.is_local:
        return {}
    variables = without_session_tools(host, core.environment)
    if replaced := variables.get(REPLACED):
        before = {**variables, **json.loads(replaced)}
        variables = {name: value for name, value in before.items() if value is not None}
    if "THURBOX_PORT" in variables:
        variables.pop("PORT", None)
    if folder:
        variables = meant_for(Destination(folder, repo or folder), variables)
    variables |= login_sockets(core).linked(variables)
    directory = os.path.dirname(cli_path(core, host))
    path = [entry for entry in variables.get("PATH", os.defpath).split(":") if entry != directory]
    kept = {
        name: value
        for name, value in variables.items()
        if not _NOT_INHERITED.fullmatch(name) and name not in NESTING_VARIABLES
    }
    return {**kept, "PATH": ":".join([directory, *path]), **core.paths.as_environment()}


def without_session_tools(host: Host, environment: Mapping[str, str]) -> dict[str, str]:
    """A session's variables, less what its launch has put on PATH, which each program does anew."""
    variables = dict(environment)
    if venv := variables.pop("THURBOX_VENV", None):
        drop_entries(variables, lambda entry: entry == f"{venv}/bin")
        if variables.get("VIRTUAL_ENV") == venv:
            deactivate_venv(variables)
    drop_entries(variables, lambda entry: is_within(entry, f"{host.data_dir}/sessions"))
    variables.pop("THURBOX_PATH", None)
    return variables


def login_sockets(core: Core) -> LoginSockets:
    """The sockets of this program's own login, whoever it is acting for."""
    return LoginSockets(core.paths, core.login)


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


def prelude(host: Host, variables: Mapping[str, str], writable: Sequence[str] = ()) -> list[str]:
    """Lines of sh that set up the environment. They go in a file or a pipe, never in argv.

    They also set THURBOX_PATH, which leaves out the folders that are `writable` by an agent.
    """
    # Without these two, an agent's own `tmux kill-server` cannot reach thurbox's server.
    lines = ["unset TMUX TMUX_PANE", *exports(variables)]
    if isinstance(host, LocalHost):
        own = own_path(host, variables.get("PATH", ""), writable)
        return [*lines, *exports({"THURBOX_PATH": own})]
    folders = [host.worktrees_dir, *(f for f in writable if is_project(f, host.home))]
    return [
        LOGIN,
        f'export PATH={shlex.quote(f"{host.data_dir}/bin")}:"$PATH"',
        "thurbox_login=$PATH",
        *lines,
        OWN_PATH,
        f'thurbox_own_path "$PATH:$thurbox_login" {shlex.join(folders)}',
    ]


def own_path(host: LocalHost, search_path: str, writable: Sequence[str] = ()) -> str:
    """Where thurbox looks for the agent and its own tools, for a session with this PATH."""
    home = os.path.realpath(host.home)
    folders = [folder for folder in writable if is_project(folder, home)]
    chosen = host.own_entries(search_path, folders)
    # An agent that is installed in a conda environment still starts, though that is not loaded.
    others = [e for e in host.own_entries(os.environ["PATH"], folders) if e not in chosen]
    return ":".join([f"{host.data_dir}/bin", *chosen, *others])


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
