"""Bringing a deleted session back."""

from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.hosts.ports import listening_ports
from thurbox.model import EventKind
from thurbox.ops.checkouts.spares import prepared_mark
from thurbox.ops.checkouts.worktrees import needs_rebuilding, take_from_trash
from thurbox.ops.core import Core
from thurbox.ops.names import names_in_use, unused
from thurbox.ops.project_files import read_project_file
from thurbox.ops.prompts.schedules import resume_schedules
from thurbox.ops.refs import reloaded
from thurbox.ops.sessions.boxes.lifecycle import start_box_of
from thurbox.ops.sessions.deletion import Deletion, reap_held
from thurbox.ops.sessions.held.consent import Purpose, withdraw
from thurbox.ops.sessions.launch import setup_marker
from thurbox.ops.sessions.ports import free_block, ports_of_sessions
from thurbox.ops.sessions.projects import revive
from thurbox.ops.sessions.running import exclusively, relaunch
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import FormerName, Phase, Project, Session
from thurbox.store.worktrees import worktrees_of


def restore_session(core: Core, session: Session) -> list[str]:
    """Bring a deleted session back, and return notes. Safe to repeat after a crash at any point."""
    with exclusively(core, session):
        session = reloaded(session)
        if session.phase == Phase.REAPING:
            reap_held(core, session, Deletion(session.id, session.name))
            session = reloaded(session)
        if session.phase == Phase.DELETED:
            return _make_live(session)
        if session.phase not in (Phase.TRASHED, Phase.RESTORING):
            raise ThurboxError(f"session {session.name!r} is not deleted")
        start_box_of(core, session)
        notes = _bring_files_back(core, session) + _make_live(session)
        try:
            relaunch(core, session)
        except ThurboxError as error:
            notes.append(f"it is restored, but it did not start: {error}")
        return notes


def _bring_files_back(core: Core, session: Session) -> list[str]:
    host, rows = core.host(session.host), worktrees_of(session)
    this = Session.id == session.id
    if not rows:
        return []
    busy = listening_ports(host)
    try:
        files = (read_project_file(core, session.host, row.repo_path).file for row in rows)
        count = max(file.port_count for file in files)
    except ThurboxError:
        count = 1  # A mistake in that file must not keep anyone from their work.
    # Stored before the folder is rebuilt, so that `setup` also runs again after a crash.
    session.caches_dropped |= any(needs_rebuilding(core, row) for row in rows)
    with db.atomic():
        Session.update(caches_dropped=session.caches_dropped).where(this).execute()
        session.ports = session.ports or free_block(count, busy | ports_of_sessions())
        Session.update(phase=Phase.RESTORING, ports=session.ports).where(this).execute()
    try:
        notes = [note for row in rows for note in take_from_trash(core, row)]
    except HostUnreachable:
        raise
    except (ThurboxError, OSError):
        Session.update(phase=Phase.REAPING).where(this).execute()
        reap_held(core, reloaded(session), Deletion(session.id, session.name))
        raise
    if session.caches_dropped:
        host.remove(setup_marker(host, session), *map(prepared_mark, rows))
        session.gates_deferred = session.awaits_trust
        notes.append("its dependency folders are gone, so the project's setup runs again")
    for row in rows:
        emit(EventKind.WORKTREE_RESTORED, session.id, path=row.worktree_path, branch=row.branch)
    return notes


def _make_live(session: Session) -> list[str]:
    former = session.name
    with db.atomic():
        session.name = unused(former, names_in_use(but=session))
        FormerName.delete().where(FormerName.name == session.name).execute()
        session.phase = Phase.LIVE
        session.deleted_at = session.trashed_at = session.trash_bytes = None
        session.caches_dropped = session.caches_checked = False
        session.save()
        withdraw(session.id, Purpose.TEARDOWN)
        revive(Project.get_by_id(session.project_id))
        emit(EventKind.SESSION_RESTORED, session.id, name=session.name)
        notes = resume_schedules(session)
    return notes + [f"its name was taken; it is now {session.name!r}"] * (session.name != former)
