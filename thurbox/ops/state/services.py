"""Noticing that a service has ended, and keeping its address reachable."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from thurbox.errors import ThurboxError
from thurbox.hosts.base import Host
from thurbox.hosts.ports import is_free_here
from thurbox.hosts.remote import RemoteHost
from thurbox.ops.state.attention import set_attention
from thurbox.store.database import db
from thurbox.store.services import Service, ServiceStatus, services_of
from thurbox.tmux.windows import Window, service_key

SERVICES = "services"  # a source of attention


def observe_services(host: Host, running: Sequence[Service], windows: Mapping[str, Window]) -> None:
    """Compare services with their windows. `running` must have been read before `windows`."""
    for service in running:
        window = windows.get(service_key(service.session_id, service.name))
        if window is None:  # As after a reboot. It comes back with its session.
            _note_end(host, service, ServiceStatus.STOPPED)
        elif window.launch_id != service.launch_id:
            continue  # It is being started anew.
        elif not window.dead:
            _keep_forwarding(host, service)
        elif (code := window.exit_code) is not None:
            problem = f"service {service.name} exited with code {code}"
            _note_end(host, service, ServiceStatus.EXITED, exit_code=code, problem=problem)


def set_status(service: Service, status: ServiceStatus, **values: object) -> None:
    """Store a service's status, and have its session need the operator while one has a problem."""
    cleared = dict.fromkeys(("url", "forwarded_port", "exit_code", "problem"))
    changes = {**cleared, **values, "status": status}
    with db.atomic():
        Service.update(**changes).where(Service.id == service.id).execute()
        note_problems(service.session_id)
    service.__data__.update(changes)


def note_problems(session_id: str) -> None:
    # One that runs can only lack an address, which its row says.
    down = (each for each in services_of(session_id) if each.status != ServiceStatus.RUNNING)
    problems = filter(None, (service.problem for service in down))
    set_attention(session_id, SERVICES, "; ".join(problems) or None)


def end_forwarding(host: Host, service: Service) -> None:
    if service.forwarded_port and service.port and isinstance(host, RemoteHost):
        host.cancel_forward(service.forwarded_port, service.port)


def _note_end(host: Host, service: Service, status: ServiceStatus, **values: object) -> None:
    with db.atomic():
        same = {"id": service.id, "launch_id": service.launch_id, "status": service.status}
        if not (current := Service.get_or_none(**same)):
            return
        set_status(current, status, **values)
    end_forwarding(host, service)


def _keep_forwarding(host: Host, service: Service) -> None:
    """Renew a forward that has ended, as with the connection that carried it, or a reboot."""
    port = service.forwarded_port
    if port and service.port and isinstance(host, RemoteHost) and is_free_here(port):
        with suppress(ThurboxError):  # The next look tries again.
            if Service.get_or_none(id=service.id, forwarded_port=port):  # It may just have stopped.
                host.forward(port, service.port)
