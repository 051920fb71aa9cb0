"""Making a new box ready for its agent: the login, trust, and a first start's questions."""

import os
from collections.abc import Sequence

from thurbox.agents.boxes import BoxSetup, box_setup_for
from thurbox.agents.shapes import Place
from thurbox.git.command import HostGit
from thurbox.hosts.base import Host
from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.ops.environment import exports
from thurbox.ops.sessions.access.limits import equipment_of, role_of
from thurbox.ops.sessions.commands import login_variables
from thurbox.store.boxes import Box
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

_READ_LOGIN = b'. "$HOME/.thurbox-login"'


def setup_of(core: Core, session: Session) -> BoxSetup:
    """What the session's agent needs of a box."""
    access = equipment_of(session, role_of(session)).access
    return box_setup_for(agent_of(core, session), Place(core.host(), core.environment, "/"), access)


def make_ready(core: Core, session: Session, box: Box, rows: Sequence[Worktree]) -> list[str]:
    """Prepare the box, whose worktrees are `rows`. Safe to repeat. Returns notes."""
    setup, host = setup_of(core, session), core.host(box.host)
    notes = [_share_login(setup, host)] if box.shares_login else []
    trusted = [
        folder
        for row, origin in zip(rows, (Worktree(**fields) for fields in box.origins), strict=True)
        if setup.trusts(origin.repo_path) and _is_the_projects_own(core, origin)
        for folder in (row.worktree_path, row.repo_path)
    ]
    names = [*setup.login_variables(), *setup.agent.account_variables]
    inside = Place(host, login_variables(core, host, names) if names else {}, host.home)
    return notes + setup.settle(inside, trusted, shares_login=box.shares_login)


def _is_the_projects_own(core: Core, origin: Worktree) -> bool:
    """Whether the session starts from its base or a remote's branch, and so not from a fork."""
    git = HostGit(core.host(), origin.repo_path)
    bases = git.commits_of(origin.base_refs).values()
    return not git.rev_list("-1", origin.start_commit, "--not", "--remotes", *bases)


def _share_login(setup: BoxSetup, host: Host) -> str:
    given, files = setup.outside.env, setup.login_files()
    variables = {name: given[name] for name in setup.login_variables() if given.get(name)}
    for path, content in files.items():
        host.write(f"{host.home}/{path}", content)
    if variables:
        host.write(f"{host.home}/.thurbox-login", os.fsencode("\n".join(exports(variables)) + "\n"))
        _add_to_profiles(host, _READ_LOGIN)
    shared = ", ".join([*variables, *files]) or "none was found"
    return f"Sharing the login of {setup.agent.name}: {shared}"


def _add_to_profiles(host: Host, line: bytes) -> None:
    """Have every login shell run a line. bash reads .profile only if it has no file of its own."""
    plain, for_bash = f"{host.home}/.profile", f"{host.home}/.bash_profile"
    for path in [plain, for_bash] if host.kind(for_bash) else [plain]:
        if line not in (host.read(path) or b"").splitlines():
            host.run(["tee", "-a", path], stdin=b"\n%s\n" % line)
