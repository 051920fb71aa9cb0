"""Running a command to its end, in a session's folder and environment or a repository's."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Literal

from thurbox.errors import ThurboxError, TimedOut
from thurbox.hosts.base import DEFAULT_TIMEOUT, Host, Result
from thurbox.hosts.process_table import process_table
from thurbox.hosts.scripts import script_beside
from thurbox.ops.core import Core
from thurbox.ops.environment import (
    inherited,
    own_variables,
    prelude,
    with_account,
    without_session_tools,
)
from thurbox.ops.project_files import last_trusted
from thurbox.ops.sessions.boxes.lifecycle import lend_pod, refuse_until_boxed
from thurbox.ops.sessions.programs import checkout_tops, command_line, use_venv, venv_folders
from thurbox.store.boxes import is_pod
from thurbox.store.sessions import Session
from thurbox.store.worktrees import worktrees_of
from thurbox.tmux.windows import find_window

MAX_OUTPUT_BYTES = 16 * 1024 * 1024
_KEPT_END_BYTES = 256 * 1024

_BOUNDED = script_beside(__file__, "bounded")
_ESCAPE_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()][0-B])")


def shell_command(command: str) -> list[str]:
    """The argv for a user's command line. It gives the end of all that it printed, in order."""
    return _bounded("tail", _KEPT_END_BYTES, ["/bin/sh", "-c", f"exec 2>&1\n{command}"])


def session_variables(core: Core, session: Session) -> dict[str, str]:
    """The environment of a session's running program, or else what a restart would give it."""
    refuse_until_boxed(session)
    lend_pod(core, session)
    project = last_trusted(session.host, session.repo_path)
    own = own_variables(session, worktrees_of(session), project)
    running = _variables_of_program(core, session)
    if running.get("THURBOX_SESSION") != session.id:
        running = inherited(core, core.host(session.host), session.cwd, session.repo_path)
    return with_account(running | own, session)


def _variables_of_program(core: Core, session: Session) -> dict[str, str]:
    tmux = core.tmux(session.host)
    if not (window := find_window(tmux, session.id)) or window.dead:
        return {}
    pairs = without_session_tools(
        tmux.host, process_table(tmux.host).environment(window.pid)
    ).items()
    # With the launch's id, a CLI that the command runs would report as the session's agent.
    return {name: value for name, value in pairs if name not in ("THURBOX_LAUNCH", "PWD")}


def session_prelude(
    host: Host, session: Session, variables: Mapping[str, str], folder: str
) -> list[str]:
    """Lines of sh that give a program in one of a session's folders its environment."""
    tops = checkout_tops(session)
    return [*prelude(host, variables, tops), *use_venv(venv_folders(session, tops, folder))]


def run_in_session(
    core: Core,
    session: Session,
    argv: Sequence[str],
    *,
    folder: str | None = None,
    repo: str | None = None,
    timeout: float | None = None,
    with_venv: bool = True,
) -> Result:
    """Run a command in a session's folder and environment.

    `repo` is the repository whose command this is, and whose `[env]` counts before the primary's.
    """
    variables = session_variables(core, session)
    if repo and repo != session.repo_path:
        variables |= last_trusted(session.host, repo).variables
    folder = folder or session.cwd
    venvs = venv_folders(session, checkout_tops(session), folder) if with_venv else []
    # The lock keeps a pod from being given back under the command.
    awake = core.lock(f"awake-{session.id}").held(shared=True, wait=False)
    with awake if is_pod(session.host) else nullcontext():
        return run_in_folder(core, session.host, folder, argv, variables, timeout, use_venv(venvs))


def run_in_folder(
    core: Core,
    host_name: str,
    folder: str,
    argv: Sequence[str],
    variables: Mapping[str, str],
    timeout: float | None,
    first: Sequence[str] = (),
) -> Result:
    """Run a command to its end. `first` are lines of sh that change its environment further."""
    host = core.host(host_name)
    bounded = shlex.join(_bounded("head", MAX_OUTPUT_BYTES + 1, argv))
    script = [
        *prelude(host, variables, [folder]),
        *first,
        *_enter(folder, argv[0]),
        f"exec {bounded} </dev/null\n",
    ]
    # On this machine `variables` is the whole environment.
    shell = ["env", "-i", "/bin/sh"] if host.is_local else ["sh"]
    try:
        result = host.run(shell, stdin=os.fsencode("\n".join(script)), timeout=timeout, check=False)
    except TimedOut:
        raise TimedOut(host.located(f"the command did not finish within {timeout:g} s")) from None
    if max(len(result.stdout), len(result.stderr)) > MAX_OUTPUT_BYTES:
        raise ThurboxError(
            f"{argv[0]} printed more than the limit of 16 MiB, and was cut off; "
            "send its output to a file"
        )
    return result


def login_variables(core: Core, host: Host, names: Sequence[str]) -> dict[str, str]:
    """The values that a login on another host gives these variables."""
    script = "printf '%s\\0' " + " ".join(f'"${name}"' for name in names)
    result = run_in_folder(core, host.name, "/", ["/bin/sh", "-c", script], {}, DEFAULT_TIMEOUT)
    values = zip(names, result.text.split("\0"), strict=False)
    return {name: value for name, value in values if value}


def enter_and_exec(folder: str, argv: Sequence[str]) -> list[str]:
    """Lines of sh that go to a folder and become a program there."""
    return [*_enter(folder, argv[0]), f"exec {command_line(argv)}\n"]


def enter_and_exec_agent(folder: str, argv: Sequence[str]) -> list[str]:
    """The same for an agent, which is not looked for where it can write. `pin` must come first."""
    return [*_enter(folder, argv[0], "$THURBOX_PATH"), f"thurbox_exec_agent {command_line(argv)}\n"]


def output_tail(result: Result, characters: int) -> str:
    """The end of what a command printed, as plain text."""
    text = (result.stdout + result.stderr)[-characters * 4 :].decode(errors="replace")
    return _ESCAPE_SEQUENCE.sub("", text)[-characters:].strip()


def _enter(folder: str, program: str, search_path: str = "") -> list[str]:
    """Lines of sh that fail, in plain words, when the folder or the program is missing."""
    quoted = shlex.quote(program)
    found = f"command -v -- {quoted} >/dev/null"
    found = f"(PATH={search_path} && {found})" if search_path else found
    return [
        f"cd -- {shlex.quote(folder)} 2>&- || {_fail(f'{folder}: no such folder', 126)}",
        f"{found} || {f'[ -e {quoted} ]' if '/' in program else 'false'} ||"
        f" {_fail(f'{program}: command not found', 127)}",
    ]


def _bounded(end: Literal["head", "tail"], size: int, argv: Sequence[str]) -> list[str]:
    """A command that gives only `size` bytes from one end of what `argv` prints."""
    return ["/bin/sh", "-c", _BOUNDED, "sh", end, str(size), *argv]


def _fail(message: str, code: int) -> str:
    return f"{{ printf '%s\\n' {shlex.quote(message)} >&2; exit {code}; }}"
