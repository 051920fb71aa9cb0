"""Deleting a project with its sessions, and restoring both."""

from thurbox.errors import ThurboxError
from thurbox.ops import admin
from thurbox.ops.core import Core
from thurbox.ops.sessions.deletion import mark_deleted, pass_delete_gates
from thurbox.ops.sessions.projects import revive
from thurbox.ops.sessions.restore import restore_session
from thurbox.store.database import db, now
from thurbox.store.sessions import DELETED_PHASES, Phase, Project, Session


def delete_project(core: Core, project: Project) -> list[Session]:
    """Delete it with its sessions, which are returned. `restore_project` undoes both."""
    admin.protect(project.id, "deleted")
    members = Session.select().where(Session.project_id == project.id, Session.phase == Phase.LIVE)
    for session in list(members.clone()):
        pass_delete_gates(core, session)
    with db.atomic():
        sessions = list(members.clone())
        project.deleted_at = now()
        project.save()
        for session in sessions:
            mark_deleted(session, project.deleted_at)
    return sessions


def restore_project(core: Core, project: Project) -> list[str]:
    """Bring it back with the sessions that were deleted with it. Returns notes for the user."""
    members = Session.select().where(
        Session.project_id == project.id,
        Session.phase.in_(DELETED_PHASES),
        Session.deleted_at == project.deleted_at,
    )
    sessions = list(members)
    with db.atomic():
        revive(project)
    notes = []
    for session in sessions:
        try:
            notes += restore_session(core, session)
        except ThurboxError as error:
            notes.append(f"{session.name} stays deleted: {error}")
    return notes
