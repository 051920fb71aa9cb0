"""Making the Admin session, keeping it running, and retiring it when it is turned off."""

import uuid

from thurbox.agents import registry
from thurbox.hosts.local import LOCAL
from thurbox.model import ENDED
from thurbox.ops import admin
from thurbox.ops.admin import choose_agent, servers_for, write_folder
from thurbox.ops.core import Core
from thurbox.ops.names import names_in_use, unused
from thurbox.ops.project_files import read_project_file
from thurbox.ops.sessions.creation import create_drafted, recover_creation
from thurbox.ops.sessions.deletion import mark_deleted
from thurbox.ops.sessions.drafting import Draft
from thurbox.ops.sessions.projects import list_projects, revive
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.running import restart_session
from thurbox.ops.state.refresh import refresh
from thurbox.store.admin import ADMIN_PROJECT
from thurbox.store.database import db, now
from thurbox.store.sessions import DELETED_PHASES, Phase, Project, Session

NAME = "Admin"


def apply_admin_setting(core: Core) -> None:
    """Create, restore, restart or retire the Admin session, as the `admin` setting says."""
    with core.lock("admin").held():
        session = _session(core)
        if not core.config.settings.admin:
            _retire(session)
        elif session is None:
            _create(core)
        elif session.phase in DELETED_PHASES:
            restore_session(core, session)
        else:
            _keep_running(core, session)


def _session(core: Core) -> Session | None:
    query = Session.select().where(
        Session.project_id == ADMIN_PROJECT, Session.phase != Phase.PURGING
    )
    if half_made := query.where(Session.phase == Phase.CREATING).first():
        recover_creation(core, half_made)  # Its maker died, or we would not have the lock.
    session: Session | None = query.first()
    return session


def _create(core: Core) -> None:
    write_folder(core)
    with db.atomic():
        if project := Project.get_or_none(Project.id == ADMIN_PROJECT):
            revive(project)
        else:
            name = unused(NAME, {other.name for other in list_projects()})
            Project.create(id=ADMIN_PROJECT, name=name, host=LOCAL, provisional=True)
    folder, (agent, command) = admin.folder(core), choose_agent(core)
    session = Session(
        id=str(uuid.uuid4()),
        name=unused(NAME, names_in_use()),
        name_given=True,
        project_id=ADMIN_PROJECT,
        host=LOCAL,
        repo_path=folder,
        cwd=folder,
        agent=agent,
        command=command,
        mcp_servers=servers_for(agent),
    )

    draft = Draft(SessionRequest(), session, [read_project_file(core, LOCAL, folder)], shares=[])
    create_drafted(core, [draft])


def _keep_running(core: Core, session: Session) -> None:
    write_folder(core)
    refresh(core, [session])
    has_agent_now = session.agent == registry.COMMAND and choose_agent(core)[0] != session.agent
    if has_agent_now or session.state in ENDED:
        restart_session(core, session)


def _retire(session: Session | None) -> None:
    """Delete Admin softly, so that its conversation comes back if it is turned on again."""
    if session and session.phase == Phase.LIVE:
        with db.atomic():
            Project.update(deleted_at=(when := now())).where(Project.id == ADMIN_PROJECT).execute()
            mark_deleted(session, when)
