"""What is known of the links to other hosts, so that nobody waits for one that is down."""

from collections.abc import Sequence

from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.model import OFFLINE, State
from thurbox.ops.core import Core
from thurbox.store.locks import TICK_LOCK
from thurbox.store.sessions import Phase, Session
from thurbox.store.values import get_value


def sessions_to_refresh(core: Core, sessions: Sequence[Session]) -> list[Session]:
    """The sessions of a list whose state must be looked up before it is shown.

    Whoever ticks keeps the states on other hosts fresh, so no distant host holds a list up.
    """
    if all(session.host == LOCAL for session in sessions):
        return list(sessions)
    ask = not _someone_ticks(core)
    return [s for s in sessions if s.host == LOCAL or (ask and s.state not in OFFLINE)]


def backend_type(core: Core, name: str) -> str | None:
    """A host's `backend_type` as of the last look, which saves reading hosts.toml."""
    known: str | None = None if name == LOCAL else get_value(f"backend:{name}")
    try:
        return known or core.host(name).backend_type
    except ThurboxError:
        return None


def is_known_down(core: Core, name: str) -> bool:
    """Whether whoever ticks has found this host unreachable, and is watching for its return."""
    live = Session.select().where(Session.host == name, Session.phase == Phase.LIVE)
    return live.where(Session.state == State.UNREACHABLE).exists() and _someone_ticks(core)


def _someone_ticks(core: Core) -> bool:
    with core.lock(TICK_LOCK).held(wait=False, shared=True) as is_free:
        return not is_free
