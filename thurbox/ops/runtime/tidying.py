"""Keeping the store and the data folder bounded."""

import os

from thurbox.ops.core import Core
from thurbox.ops.state.indexing import forget_purged
from thurbox.ops.state.usage.counting import trim_ledger
from thurbox.ops.state.usage.ledger import follow_price_list
from thurbox.ops.state.usage.limits import follow_waits
from thurbox.store.database import DAY, keep_reserve, now
from thurbox.store.history import TIDIED_AT, trim_history
from thurbox.store.sessions import Session
from thurbox.store.values import get_value, set_value

_SESSION_LOCKS = ("session", "deliver", "viewing", "attached", "check", "checkpoint", "usage")


def tidy(core: Core) -> None:
    """Trim the store's history, remove old lock files, and renew the reserve of disk space."""
    trim_history()
    _sweep_locks(core)
    keep_reserve(core.paths)
    follow_price_list()
    trim_ledger(core)
    follow_waits()
    if abs(now() - get_value(TIDIED_AT, 0)) > DAY // 2:
        set_value(TIDIED_AT, now())
    forget_purged(core)


def _sweep_locks(core: Core) -> None:
    """Remove the lock files of sessions that are gone. Listing comes first, to spare new ones."""
    names = os.listdir(core.paths.locks)
    known = set(Session.select(Session.id).scalars())
    for name in names:
        kind, _, owner = name.partition("-")
        if kind in _SESSION_LOCKS and owner not in known:
            core.lock(name).path.unlink(missing_ok=True)
