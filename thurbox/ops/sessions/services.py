"""Starting and stopping a session's services, each in a tmux window of its own."""

import os
import shlex
import time
from collections.abc import Sequence
from string import Template
from typing import NamedTuple

from thurbox.config.project import FILE_NAME, ProjectFile, ServiceEntry
from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.hosts.base import Host
from thurbox.hosts.ports import listening_ports, port_to_forward
from thurbox.hosts.processes import mark_command
from thurbox.hosts.remote import RemoteHost
from thurbox.hosts.scripts import script_beside
from thurbox.ops.core import Core
from thurbox.ops.environment import cli_path, port_variables, write_script
from thurbox.ops.project_files import last_trusted, untrusted_repositories
from thurbox.ops.refs import reloaded, require_live
from thurbox.ops.sessions.commands import enter_and_exec, session_prelude, session_variables
from thurbox.ops.sessions.held.changed_files import changed_files
from thurbox.ops.sessions.launch import open_scripts
from thurbox.ops.sessions.ports import free_block, ports_of_sessions
from thurbox.ops.sessions.programs import checkout_tops, venv_folders, with_venvs
from thurbox.ops.sessions.service_windows import end_service
from thurbox.ops.sessions.terminal import MAX_CAPTURE_LINES
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.services import note_problems, set_status
from thurbox.store.database import db
from thurbox.store.services import Service, ServiceStatus, add_missing, services_of
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import worktrees_of
from thurbox.tmux.windows import NewWindow, capture, close_windows, find_window, service_key

LISTEN_SECONDS = 10.0
_LISTEN_PAUSE = 0.15
_REPORT_END = script_beside(__file__, "report_end")


class Definition(NamedTuple):
    """A service as a trusted file gives it, placed in one session."""

    entry: ServiceEntry
    project: ProjectFile
    folder: str
    position: int  # which of the session's ports is its own


def definitions_of(session: Session) -> dict[str, Definition]:
    """By name. Of two repositories that use one name, the first has it."""
    rows = worktrees_of(Session(id=session.guest_of) if session.guest_of else session)
    places = [(row.repo_path, row.worktree_path) for row in rows]
    found: dict[str, Definition] = {}
    for repo, folder in places or [(session.repo_path, _top_of(session))]:
        project = last_trusted(session.host, repo)
        for entry in project.services:
            found.setdefault(entry.name, Definition(entry, project, folder, len(found)))
    return found


def current_services(session: Session) -> list[Service]:
    """A session's services, brought in line with what its project names now."""
    defined = definitions_of(session)
    entries = [definition.entry for definition in defined.values()]
    add_missing(session.id, entries, is_guest=bool(session.guest_of))
    for service in services_of(session.id):
        if service.name not in defined and service.status != ServiceStatus.RUNNING:
            service.delete_instance()
            note_problems(session.id)
    return services_of(session.id)


def start_services(core: Core, session: Session, name: str | None) -> list[Service]:
    """Start one service, or all. One that runs is left alone."""
    refresh(core, [session])
    with core.lock(f"session-{session.id}").held():
        session = require_live(session)
        chosen = _chosen(core, session, name)
        window = find_window(core.tmux(session.host), session.id)
        is_setting_up = bool(window and window.stage and not window.dead)
        for service in (each for each in chosen if each.status != ServiceStatus.RUNNING):
            if is_setting_up:
                set_status(service, ServiceStatus.QUEUED, comes_back=True)
            else:
                _start(core, session, service, definitions_of(session)[service.name])
    return chosen


def await_listening(core: Core, session: Session, services: Sequence[Service]) -> list[Service]:
    """Wait a little until each listens on its port or has ended, and give them as they are then."""
    host, ids = core.host(session.host), [service.id for service in services]
    deadline = time.monotonic() + LISTEN_SECONDS
    while True:
        refresh(core, [session])
        current = [service for service in services_of(session.id) if service.id in ids]
        awaited = {service.port for service in current if service.url}
        if time.monotonic() > deadline or awaited <= listening_ports(host):
            return current
        time.sleep(_LISTEN_PAUSE)


def stop_services(core: Core, session: Session, name: str | None) -> list[Service]:
    """Stop one service, or all, until it is started again."""
    tmux = core.tmux(session.host)
    with core.lock(f"session-{session.id}").held():
        chosen = _chosen(core, session, name)
        for service in chosen:
            window = find_window(tmux, service_key(session.id, service.name))
            end_service(tmux, service, window, comes_back=False)
    return chosen


def read_log(core: Core, session: Session, name: str, lines: int, *, ansi: bool = False) -> str:
    """The last lines that a service has printed since it was last started."""
    if not 1 <= lines <= MAX_CAPTURE_LINES:
        raise UsageError(f"the number of lines must be from 1 to the limit of {MAX_CAPTURE_LINES}")
    _chosen(core, session, name)
    tmux, key = core.tmux(session.host), service_key(session.id, name)
    return capture(tmux, key, lines, ansi=ansi) if find_window(tmux, key) else ""


def sessions_with_queued_services() -> list[Session]:
    queued = Service.select(Service.session_id).where(Service.status == ServiceStatus.QUEUED)
    return list(Session.select().where(Session.id.in_(queued), Session.phase == Phase.LIVE))


def start_queued(core: Core, session: Session) -> None:
    """Start the services that waited for a session's setup, if that has ended."""
    with core.lock(f"session-{session.id}").held(wait=False) as is_free:
        if not is_free or (session := reloaded(session)).phase != Phase.LIVE:
            return
        window = find_window(core.tmux(session.host), session.id)
        if not window or window.stage:
            return
        for service in current_services(session):
            if service.status == ServiceStatus.QUEUED:
                _start_unasked(core, session, service, definitions_of(session)[service.name])


def _start_unasked(core: Core, session: Session, service: Service, definition: Definition) -> None:
    """Start a service, unless a session below full access has changed a file that it names."""
    venvs = venv_folders(session, checkout_tops(session), definition.folder)
    command, variables = definition.entry.run, with_venvs(definition.project.variables, venvs)
    try:
        if files := changed_files(core, session.host, definition.folder, command, variables):
            problem = f"service {service.name} was not started, since {files[0].name} has changed"
            set_status(service, ServiceStatus.HELD, problem=problem)
        else:
            _start(core, session, service, definition)
    except ThurboxError as error:
        problem = f"service {service.name} did not start: {error}"
        set_status(service, ServiceStatus.STOPPED, problem=problem)


def _start(core: Core, session: Session, service: Service, definition: Definition) -> None:
    tmux, key = core.tmux(session.host), service_key(session.id, service.name)
    host, launch_id = tmux.host, os.urandom(6).hex()
    tmux.ensure_server(core.config.settings.scrollback_lines)
    if window := find_window(tmux, key):  # What the last run left may still hold the port.
        end_service(tmux, service, window)
        close_windows(tmux, [key])
    port = _port_for(host, session, service, definition.position)
    here = port if host.is_local else port_to_forward(host, port)
    variables = session_variables(core, session) | port_variables(session.ports)
    variables |= definition.project.variables | {"PORT": str(port)}
    run = enter_and_exec(definition.folder, ["/bin/sh", "-c", definition.entry.run])
    if host.is_local:  # Other hosts are watched all the time.
        run = [shlex.join(["set", "--", cli_path(core, host)]), "(", *run, ")", _REPORT_END]
    # Its own mark, so that it can be ended apart from its session.
    lines = [mark_command(key), *session_prelude(host, session, variables, definition.folder), *run]
    open_scripts(core, host.name, [NewWindow(key, launch_id, write_script(host, key, lines))])
    running = {"launch_id": launch_id, "port": port, "comes_back": True}
    address = _address(host, definition.entry, port, here)
    set_status(service, ServiceStatus.RUNNING, **running, **address)


def _address(host: Host, entry: ServiceEntry, port: int, here: int) -> dict[str, object]:
    """Where this machine reaches a service, if it does. Another host's port is forwarded."""
    if not entry.url:
        return {}
    if isinstance(host, RemoteHost):
        try:
            host.forward(here, port)
        except ThurboxError as error:
            return {"problem": f"no address: {error}"}
    url = Template(entry.url).safe_substitute(PORT=here)
    return {"url": url, "forwarded_port": None if host.is_local else here}


def _port_for(host: Host, session: Session, service: Service, position: int) -> int:
    """The session's port for a service. A session that has too few gets more."""
    others = (each for each in services_of(session.id) if each.id != service.id)
    in_use = {each.port for each in others if each.status == ServiceStatus.RUNNING}
    while True:
        # After the file was reordered, the port at its position may be another service's.
        if free := [port for port in session.ports[position:] if port not in in_use]:
            return int(free[0])
        busy = listening_ports(host)
        with db.atomic():
            session.ports = [*session.ports, *free_block(1, busy | ports_of_sessions())]
            session.save(only=[Session.ports])


def _chosen(core: Core, session: Session, name: str | None) -> list[Service]:
    services = current_services(session)
    if chosen := [service for service in services if name in (None, service.name)]:
        return chosen
    for found in untrusted_repositories(core, session):
        if any(name in (None, entry.name) for entry in found.file.services):
            raise ThurboxError(f"{found.repo}/{FILE_NAME} is not trusted yet; run `project trust`")
    if not services:
        raise NotFound(f"{session.name} has no services; add [[services]] to its {FILE_NAME}")
    known = ", ".join(service.name for service in services)
    raise NotFound(f"{session.name} has no service named {name!r}; there are: {known}")


def _top_of(session: Session) -> str:
    """Where the services of a session without a worktree run."""
    is_inside = f"{session.cwd}/".startswith(f"{session.repo_path}/")
    return str(session.repo_path if is_inside else session.cwd)
