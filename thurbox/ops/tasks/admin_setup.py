"""Making the Admin session, keeping it running, and retiring it when it is turned off."""

import json
import textwrap
import uuid

from thurbox.agents import registry
from thurbox.hosts.local import LOCAL
from thurbox.model import ENDED
from thurbox.ops import admin
from thurbox.ops.access.callers import OWN_SERVER
from thurbox.ops.core import Core
from thurbox.ops.names import unused
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.turns import status_of
from thurbox.store.admin import ADMIN_PROJECT
from thurbox.store.agent_status import update_status
from thurbox.store.database import db, now
from thurbox.store.sessions import DELETED_PHASES, Phase, Project, Session

NAME = "Admin"
_NARROW_PANE = 46
_ADVISE = 'printf "%s\\n\\n" "$@"; stty -echo; exec cat >/dev/null'


def settle_admin(core: Core) -> None:
    """Make things as the `admin` setting says. Imports little when they already are."""
    with core.lock("admin").held():
        session = _session(core)
        if not core.config.settings.admin:
            _retire(session)
        elif session is None:
            _create(core)
        elif session.phase in DELETED_PHASES:
            from thurbox.ops.sessions.restore import restore_session

            restore_session(core, session)
        else:
            _keep_running(core, session)


def outfit(core: Core, session: Session, fresh: bool = False) -> None:
    """Before each launch: its folder, and another agent if its own is not installed."""
    _write_folder(core)
    # An agent may be missing from this PATH only, which must not cost it its conversation.
    if not (fresh or session.agent == registry.COMMAND or status_of(session.id).blank):
        return
    if session.agent not in registry.installed(core.host(), core.config.agents.agents):
        session.agent, session.command = _program(core)
        session.mcp_servers, session.agent_session_id = _servers_for(session.agent), None
        with db.atomic():
            session.save()
            update_status(session.id, blank=True)


def _session(core: Core) -> Session | None:
    query = Session.select().where(
        Session.project_id == ADMIN_PROJECT, Session.phase != Phase.PURGING
    )
    if half_made := query.where(Session.phase == Phase.CREATING).first():
        from thurbox.ops.sessions.spawn import settle_creation

        settle_creation(core, half_made)  # Its maker died, or we would not have the lock.
    session: Session | None = query.first()
    return session


def _create(core: Core) -> None:
    from thurbox.ops.checkouts.project_files import read_project_file
    from thurbox.ops.sessions.drafting import Draft
    from thurbox.ops.sessions.naming import names_in_use
    from thurbox.ops.sessions.projects import list_projects, revive
    from thurbox.ops.sessions.request import SessionRequest
    from thurbox.ops.sessions.spawn import create_drafted

    _write_folder(core)
    with db.atomic():
        if project := Project.get_or_none(Project.id == ADMIN_PROJECT):
            revive(project)
        else:
            name = unused(NAME, {other.name for other in list_projects()})
            Project.create(id=ADMIN_PROJECT, name=name, host=LOCAL, provisional=True)
    folder, (agent, command) = admin.folder(core), _program(core)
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
        mcp_servers=_servers_for(agent),
    )

    def pin() -> None:
        Session.update(display_order=0).where(Session.id == session.id).execute()

    draft = Draft(SessionRequest(), session, [read_project_file(core, LOCAL, folder)], pins=[])
    create_drafted(core, [draft], pin)


def _keep_running(core: Core, session: Session) -> None:
    _write_folder(core)
    refresh(core, [session])
    has_agent_now = session.agent == registry.COMMAND and _program(core)[0] != session.agent
    if has_agent_now or session.state in ENDED:
        from thurbox.ops.sessions.running import restart_session

        restart_session(core, session)


def _retire(session: Session | None) -> None:
    """As a deletion, so that its conversation comes back if it is turned on again."""
    if session and session.phase == Phase.LIVE:
        from thurbox.ops.sessions.deletion import mark_deleted

        with db.atomic():
            Project.update(deleted_at=(when := now())).where(Project.id == ADMIN_PROJECT).execute()
            mark_deleted(session, when)


def _write_folder(core: Core) -> None:
    host, path = core.host(), f"{admin.folder(core)}/.mcp.json"
    servers = {"mcpServers": {admin.SERVER_NAME: admin.server_entry(core)}}
    content = f"{json.dumps(servers, indent=2)}\n".encode()
    if host.read(path) != content:
        host.write(path, content)


def _servers_for(agent: str) -> list[str]:
    return [] if agent == registry.COMMAND else [OWN_SERVER]


def _program(core: Core) -> tuple[str, list[str]]:
    """The agent to run, the user's default if it will do; else a command that says what will."""
    file = core.config.agents
    names = registry.names(file.agents)
    suitable = [n for n in names if registry.resolve(file.agents, n).takes_servers]
    installed = registry.installed(core.host(), file.agents)
    for name in (file.default, *suitable):
        if name in suitable and name in installed:
            return name, []
    paragraphs = (
        "Admin is an agent that sets up roles and runs other sessions when you ask it to.",
        f"Install one of these agents, then restart this session: {', '.join(suitable)}.",
        "To do without Admin, put admin = false in settings.toml.",
    )
    wrapped = (textwrap.fill(paragraph, _NARROW_PANE) for paragraph in paragraphs)
    return registry.COMMAND, ["sh", "-c", _ADVISE, "sh", *wrapped]
