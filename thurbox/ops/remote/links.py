"""The link to another host: what is done whenever it is up, and what is shown when it is not."""

from collections.abc import Sequence

from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.model import OFFLINE, State
from thurbox.ops.core import Core
from thurbox.store.agent_status import watched
from thurbox.store.sessions import Phase, Session
from thurbox.store.values import get_value, set_value


def attend(core: Core, name: str, *, routine: bool = False) -> bool:
    """Answer a host's calls, and say whether it is there to be looked at.

    A `routine` look is the tick's, and leaves alone for a while a host that has just failed. No
    other look waits for a host that the tick knows to be down.
    """
    from thurbox.hosts.remote import HostOff, RemoteHost
    from thurbox.ops.remote.relay import serve

    if not routine and _is_known_down(core, name):
        return False
    try:
        host = core.host(name)
        if routine and isinstance(host, RemoteHost) and (failure := host.fresh_failure):
            raise failure  # Another thread may have met it, and may keep meeting it first.
        serve(core, host)
        if get_value(f"backend:{name}") != host.backend_type:
            set_value(f"backend:{name}", host.backend_type)
    except ThurboxError as error:
        from thurbox.ops.state.observe import mark_unreachable
        from thurbox.ops.state.refresh import observer_lock

        state = State.STOPPED if isinstance(error, HostOff) else State.UNREACHABLE
        with observer_lock(core, name).held():
            changed = [row[0] for row in watched(name) if row[1] not in (state, State.STOPPED)]
            mark_unreachable(changed, error, state)
        return False
    return True


def worth_asking(core: Core, sessions: Sequence[Session]) -> list[Session]:
    """Those of a list whose state must be looked up, so that no distant host holds the list up.

    Whoever ticks keeps the others' states fresh, and someone does while any of them runs.
    """
    if all(session.host == LOCAL for session in sessions):
        return list(sessions)
    ask = not _someone_ticks(core)
    return [s for s in sessions if s.host == LOCAL or (ask and s.state not in OFFLINE)]


def backend_type(core: Core, name: str) -> str | None:
    """As of the last look, which saves reading hosts.toml."""
    known: str | None = None if name == LOCAL else get_value(f"backend:{name}")
    try:
        return known or core.host(name).backend_type
    except ThurboxError:
        return None


def _is_known_down(core: Core, name: str) -> bool:
    live = Session.select().where(Session.host == name, Session.phase == Phase.LIVE)
    return live.where(Session.state == State.UNREACHABLE).exists() and _someone_ticks(core)


def _someone_ticks(core: Core) -> bool:
    from thurbox.ops.runtime.keeper import TICK_LOCK

    with core.lock(TICK_LOCK).held(wait=False, shared=True) as is_free:
        return not is_free
