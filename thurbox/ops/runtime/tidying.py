"""Keeping the store and the data folder bounded."""

import os

from thurbox.ops.core import Core
from thurbox.store.database import DAY, keep_reserve, now
from thurbox.store.events import Event
from thurbox.store.history import trim_history
from thurbox.store.sessions import Session
from thurbox.store.values import get_value, set_value

_TIDIED_AT = "tidied_at"
_SESSION_LOCKS = ("session", "deliver", "viewing", "attached", "check", "checkpoint")


def tidy(core: Core) -> None:
    trim_history()
    _sweep_locks(core)
    keep_reserve(core.paths)
    if abs(now() - get_value(_TIDIED_AT, 0)) > DAY // 2:
        set_value(_TIDIED_AT, now())


def is_overdue() -> bool:
    """Someone who never opens the dashboard may go for months without a tick."""
    first_use = Event.select(Event.created_at).order_by(Event.id)
    return bool(abs(now() - (get_value(_TIDIED_AT) or first_use.scalar() or now())) > DAY)


def _sweep_locks(core: Core) -> None:
    """Those of sessions that are gone. The folder is read first, so a new session is known."""
    names = os.listdir(core.paths.locks)
    known = set(Session.select(Session.id).scalars())
    for name in names:
        kind, _, owner = name.partition("-")
        if kind in _SESSION_LOCKS and owner not in known:
            core.lock(name).path.unlink(missing_ok=True)
