"""Where a session's programs come from: its own virtual environment, but never the agent."""

import posixpath
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from thurbox.agents.base import Agent
from thurbox.agents.plain import Command, Shell
from thurbox.agents.shapes import SEARCH_PATH
from thurbox.config.project import ProjectFile
from thurbox.errors import ThurboxError
from thurbox.hosts.local import LocalHost
from thurbox.hosts.scripts import script_beside
from thurbox.hosts.search_path import is_within
from thurbox.ops.core import Core
from thurbox.ops.environment import own_path
from thurbox.ops.sessions.access.limits import role_of
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree, worktrees_of

_VENVS = script_beside(__file__, "venvs")
_PINNING = script_beside(__file__, "pinning")


def is_plain(agent: Agent) -> bool:
    """Whether it is a shell or a command, which is found on the session's whole PATH."""
    return isinstance(agent, Shell | Command)


def require_local_agent(
    core: Core, host: LocalHost, session: Session, agent: Agent, project: ProjectFile
) -> None:
    """Refuse an agent whose program this machine does not have."""
    program = agent.program(host)
    is_relative = "/" in program and not program.startswith("/")
    # A project may install an agent of its own in its setup.
    if is_plain(agent) or is_relative or any(e.name == agent.name for e in project.agents):
        return
    variables = {**core.environment, **project.variables, **role_of(session).env}
    if shutil.which(program, path=own_path(host, variables.get("PATH", ""), [session.repo_path])):
        return
    if found := shutil.which(program, path=variables.get("PATH", "")):
        problem = f"{found} is in a folder that an agent can write"
        advice = "install it elsewhere, or give that path as its command in agents.toml"
    else:
        problem = f"{program} is not installed"
        alias = "" if "/" in program else "if it is only a shell alias, "
        advice = f"{alias}give the path of its program as its command in agents.toml"
    raise ThurboxError(f"{problem}; {advice}")


def checkout_tops(session: Session, worktrees: Sequence[Worktree] | None = None) -> list[str]:
    """The tops of the folders that a session works in, the one that it starts in first."""
    if session.guest_of:
        worktrees = list(Worktree.select().where(Worktree.session_id == session.guest_of))
    elif worktrees is None:
        worktrees = worktrees_of(session)
    tops = [row.worktree_path for row in worktrees]
    around = (top for top in (*tops, session.repo_path) if is_within(session.cwd, top))
    return list(dict.fromkeys([next(around, session.cwd), *tops, *session.extra_dirs]))


def venv_folders(session: Session, tops: Sequence[str], folder: str) -> list[str]:
    """The folders whose virtual environment a program in `folder` may use, the best first."""
    top = next((top for top in tops if is_within(folder, top)), folder)
    ways = (
        step
        for start in map(PurePosixPath, (folder, session.cwd))
        for step in (start, *start.parents)
    )
    return list(dict.fromkeys(way for way in map(str, ways) if is_within(way, top)))


def use_venv(folders: Sequence[str]) -> list[str]:
    """Lines of sh that activate the first virtual environment in one of these folders."""
    return [_VENVS, shlex.join(["thurbox_use_venv", *folders])] if folders else []


def with_venvs(variables: Mapping[str, str], folders: Sequence[str]) -> dict[str, str]:
    """The variables, with all that `use_venv` may add to PATH."""
    added = (posixpath.join(f, name, "bin") for f in folders for name in (".venv", "venv"))
    return {**variables, "PATH": ":".join([*added, variables.get("PATH", "")])}


def pin(folder: str) -> list[str]:
    """Lines of sh that keep the usual tools from being replaced, by links in this folder."""
    return [_PINNING, shlex.join(["thurbox_pin", folder])]


def command_line(argv: Sequence[str]) -> str:
    """An argv as sh, with the PATH that it has by then wherever it asks for that."""
    return " ".join('"$PATH"'.join(map(shlex.quote, word.split(SEARCH_PATH))) for word in argv)
