"""The project's `teardown`: run when a session is reaped, or later if it was held back."""

from collections.abc import Sequence

from thurbox.errors import ThurboxError
from thurbox.ops.checkouts.worktrees import put_in_trash, take_from_trash
from thurbox.ops.core import Core
from thurbox.ops.environment import own_variables
from thurbox.ops.project_files import last_trusted
from thurbox.ops.refs import reloaded
from thurbox.ops.sessions.commands import output_tail, run_in_session, shell_command
from thurbox.ops.sessions.held.consent import Command, Purpose, hold
from thurbox.ops.sessions.ports import ports_of_sessions
from thurbox.ops.sessions.running import exclusively
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree, worktrees_of

TEARDOWN_SECONDS = 120


def tear_down(core: Core, session: Session, rows: Sequence[Worktree]) -> list[str]:
    """Run `teardown` in each of these worktrees. Returns what went wrong."""
    problems = []
    for row in [] if session.awaits_trust else rows:
        project, folder = last_trusted(session.host, row.repo_path), row.worktree_path
        if not project.teardown:
            continue
        own = own_variables(session, worktrees_of(session), project)
        command = Command(Purpose.TEARDOWN, project.teardown, session.host, folder, own, session)
        try:
            if held := hold(core, command, {"ports": session.ports}):
                problems.append(f"teardown waits for you: {held}")
            else:
                _run(core, session, row, project.teardown)
        except ThurboxError as error:
            problems.append(f"teardown failed in {folder}: {error}")
    return problems


def tear_down_late(core: Core, session: Session, folder: str, ports: list[int]) -> list[str]:
    """Take a worktree out of the trash for as long as its `teardown` runs. Returns notes."""
    with exclusively(core, session):
        session, this = reloaded(session), Session.id == session.id
        if session.phase != Phase.TRASHED:
            raise ThurboxError(f"{session.name} is not in the trash; try again once it is")
        row = next(row for row in worktrees_of(session) if row.worktree_path == folder)
        # It must not stop what another session now runs there.
        session.ports = [] if ports_of_sessions() & set(ports) else ports
        # After a crash from here on, a tick puts the folder back.
        Session.update(phase=Phase.REAPING).where(this).execute()
        notes = take_from_trash(core, row) + tear_down(core, session, [row])
        if session.trashed_at is not None:
            put_in_trash(core, row)
            Session.update(phase=Phase.TRASHED, trash_bytes=None).where(this).execute()
    return notes


def _run(core: Core, session: Session, row: Worktree, command: str) -> None:
    result = run_in_session(
        core,
        session,
        shell_command(command),
        folder=row.worktree_path,
        repo=row.repo_path,
        timeout=TEARDOWN_SECONDS,
        with_venv=False,  # It runs by itself, after an agent has had its hands on that.
    )
    if result.code:
        raise ThurboxError(output_tail(result, 500) or f"exit code {result.code}")
