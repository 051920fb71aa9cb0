"""The keeper: the process that ticks while work is pending and no dashboard is open."""

import time

from thurbox.hosts.local import LOCAL
from thurbox.ops import installation
from thurbox.ops.core import Core
from thurbox.ops.keeper_launch import (
    LAUNCH_LOCK,
    absence_mark,
    ensure_keeper,
    is_free,
    starting_mark,
)
from thurbox.ops.log import logged
from thurbox.ops.runtime.loop import TickLoop
from thurbox.ops.state.refresh import refresh
from thurbox.store.database import db, latest_version
from thurbox.store.locks import DASHBOARD_LOCK, KEEPER_LOCK
from thurbox.store.pending import pending_work

_CHECK_SECONDS = 0.25
# Scripts call in bursts; staying a moment is cheaper than starting again for each call.
_LINGER_CHECKS = 4


def keep(core: Core) -> None:
    """Tick until no work is pending, unless another keeper is running."""
    installation.load_code("thurbox.agents")
    lock = core.lock(KEEPER_LOCK)
    # Work made while the lock was being given up found a keeper there, so look once more.
    while True:
        with core.lock(LAUNCH_LOCK).held():
            holding = lock.acquire(wait=False)
            core.host().remove(starting_mark(core))
        if not holding:
            return
        _serve(core)
        lock.release()
        if _is_current():
            core.host().write(absence_mark(core), b"")
            refresh(core, host=LOCAL)  # For a hook that came just before the mark.
        if not _is_needed():
            break
    if installation.is_replaced():
        ensure_keeper(core)


def _is_current() -> bool:
    """Whether neither the installation nor the store has been upgraded since this keeper began."""
    return not installation.is_replaced() and db.user_version == latest_version()


def _is_needed() -> bool:
    return _is_current() and any(pending_work())


def _serve(core: Core) -> None:
    loop, quiet_checks = None, 0
    while quiet_checks < _LINGER_CHECKS:
        if is_current := not installation.is_replaced():
            core.config.reload_if_saved()
        alone = is_free(core, DASHBOARD_LOCK)
        if alone and is_current and loop is None:
            loop = TickLoop(core, dashboard=False)
            loop.start()
        elif loop and not alone:
            loop.stop()
            loop = None
        time.sleep(_CHECK_SECONDS if alone else _CHECK_SECONDS * 4)
        busy = _is_needed() or (loop is not None and loop.background.busy)
        quiet_checks = 0 if busy else quiet_checks + 1
    if loop:
        loop.stop()


if __name__ == "__main__":
    with logged(keeper_core := Core(), "keeping"):
        keep(keeper_core)
