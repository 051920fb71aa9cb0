"""Ending the processes of services, and closing their windows."""

from collections.abc import Mapping

from thurbox.hosts.processes import end_processes
from thurbox.ops.state.services import end_forwarding, set_status
from thurbox.store.services import Service, ServiceStatus, services_of
from thurbox.tmux.server import Tmux
from thurbox.tmux.windows import Window, close_windows, service_key


def end_service(tmux: Tmux, service: Service, window: Window | None, **values: object) -> None:
    """End all that a service has started. Its window stays, with its log."""
    running = Service(**service.__data__)
    # First, or it would seem to have died, and its forward would be renewed.
    set_status(service, ServiceStatus.STOPPED, **values)
    end_forwarding(tmux.host, running)
    if window:
        _end_processes(tmux, window)


def close_services(tmux: Tmux, session_id: str, windows: Mapping[str, Window]) -> None:
    """End a session's services and close their windows. They come back when it is launched."""
    for service in services_of(session_id):
        end_service(tmux, service, None)
    own = [window for key, window in windows.items() if key.startswith(service_key(session_id, ""))]
    for window in own:
        _end_processes(tmux, window)
    close_windows(tmux, [window.key for window in own])


def _end_processes(tmux: Tmux, window: Window) -> None:
    end_processes(tmux.host, window.key, [] if window.dead else [window.pid])
