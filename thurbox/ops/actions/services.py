"""A session's dev servers: listing, starting and stopping them, and reading their logs."""

from collections.abc import Iterable
from typing import Annotated, TypedDict

from thurbox.ops import policy
from thurbox.ops.actions.framework import action
from thurbox.ops.core import Core
from thurbox.ops.refs import live_sessions
from thurbox.ops.sessions import services
from thurbox.ops.sessions.unasked import may_check_unasked
from thurbox.ops.state.refresh import refresh
from thurbox.store.services import Service
from thurbox.store.sessions import Session

DEFAULT_LOG_LINES = 200

OneOrAll = Annotated[str | None, "The service's name. By default, all of the session's."]


class ServiceObject(TypedDict):
    session_id: str
    session_name: str
    name: str
    status: str
    url: str | None
    port: int | None
    exit_code: int | None
    problem: str | None


class Log(TypedDict):
    session_id: str
    session_name: str
    name: str
    output: str


@action("service list", tool="list_services")
def list_services(
    core: Core, session: Annotated[Session | None, "By default, every session."] = None
) -> list[ServiceObject]:
    """List the dev servers of one session or of all, each with its `status` and `url`."""
    sessions = [session] if session else live_sessions()
    refresh(core, sessions)
    return [row for each in sessions for row in _objects(each, services.current_services(each))]


@action("service start", tool="start_service", only_adds=True)
def start_service(
    core: Core,
    session: Session,
    name: OneOrAll = None,
    wait: Annotated[bool, "Wait up to 10 s for it to listen on its port."] = True,
) -> list[ServiceObject]:
    """Start a dev server that the project names, on the session's own port."""
    if core.caller_id and not may_check_unasked(core, session):
        policy.require(core, "service start (without auto_check)")
    started = services.start_services(core, session, name)
    return _objects(session, services.await_listening(core, session, started) if wait else started)


@action("service stop", tool="stop_service")
def stop_service(core: Core, session: Session, name: OneOrAll = None) -> list[ServiceObject]:
    """Stop a session's dev server. Its log stays."""
    return _objects(session, services.stop_services(core, session, name))


@action("service logs", tool="get_service_logs")
def service_logs(
    core: Core,
    session: Session,
    name: Annotated[str, "The service's name."],
    lines: Annotated[int, "How many of the last lines."] = DEFAULT_LOG_LINES,
    ansi: Annotated[bool, "Keep the colours."] = False,
) -> Log:
    """Read what a session's dev server has printed since it was last started."""
    output = services.read_log(core, session, name, lines, ansi=ansi)
    return Log(session_id=session.id, session_name=session.name, name=name, output=output)


def _objects(session: Session, rows: Iterable[Service]) -> list[ServiceObject]:
    return [
        ServiceObject(
            session_id=session.id,
            session_name=session.name,
            name=row.name,
            status=row.status,
            url=row.url,
            port=row.port,
            exit_code=row.exit_code,
            problem=row.problem,
        )
        for row in rows
    ]
