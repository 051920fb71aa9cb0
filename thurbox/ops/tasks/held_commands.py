"""Going on with a command that was held back, once the operator has approved or denied it."""

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.sessions.gates import run_held_hook
from thurbox.ops.sessions.held.consent import Held, Purpose, pending_like
from thurbox.ops.sessions.running import restart_session, stop_session
from thurbox.ops.sessions.teardown import tear_down_late
from thurbox.store.access import Request
from thurbox.store.sessions import Phase, Session


def run_approved(core: Core, row: Request) -> list[str]:
    """Do again what was held back, and return notes. Bytes that are newer are held in turn."""
    arguments, notes = row.arguments, []
    purpose, folder = Purpose(arguments["purpose"]), arguments["folder"]
    if purpose == Purpose.TEARDOWN:
        reaped = Session.get_by_id(row.asker_id)
        return tear_down_late(core, reaped, folder, arguments["events"][-1]["ports"])
    if purpose == Purpose.HOOK:
        for event in arguments["events"]:
            try:
                run_held_hook(core, arguments["host"], folder, arguments["command"], event)
            except ThurboxError as error:
                notes.append(str(error))
    elif session := _waiting_to_start(row):
        restart_session(core, session)
    else:
        notes.append("it runs when you next do what it stood in the way of")
    return notes + [str(Held(newer)) for newer in pending_like(row)]


def skip_denied(core: Core, row: Request) -> None:
    """Start a waiting session without its `setup`. With a gate or its agent denied, it stops."""
    if session := _waiting_to_start(row):
        is_setup = Purpose(row.arguments["purpose"]) == Purpose.SETUP
        (restart_session if is_setup else stop_session)(core, session)


def _waiting_to_start(row: Request) -> Session | None:
    session: Session | None = Session.get_or_none(
        Session.id == row.arguments["owner_id"],
        Session.phase == Phase.LIVE,
        Session.launch_id.is_null(False),
        Session.never_ran,
    )
    return session
