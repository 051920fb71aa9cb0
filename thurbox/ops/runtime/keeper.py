"""The keeper: the process that ticks while work is pending and no dashboard is open."""

import os
import sys
import time

from thurbox.errors import ThurboxError
from thurbox.ops import installation
from thurbox.ops.core import Core
from thurbox.store.database import db, latest_version
from thurbox.store.pending import pending_work

DASHBOARD_LOCK = "dashboards"  # shared by all that are open
KEEPER_LOCK = "keeper"
TICK_LOCK = "tick"
_LAUNCH_LOCK = "keeper-launch"
_CHECK_SECONDS = 0.25
# Scripts call in bursts; staying a moment is cheaper than starting again for each call.
_LINGER_CHECKS = 4

# One that was killed, rather than finished, starts again.
_SUPERVISE = 'while "$@"; [ $? -gt 128 ]; do sleep 1; done'


def ensure_keeper(core: Core) -> None:
    """Call after making work. Never fails: the work is stored, and the next caller tries again."""
    try:
        pending = pending_work()
        if not any(pending) or _has_keeper(core):
            return
        if installation.is_replaced():
            installation.wake_successor(core)
            return
        if not any(pending._replace(events=False)):
            from thurbox.ops.runtime.reactions import skip_if_dull
            from thurbox.ops.runtime.tidying import is_overdue

            if not _is_free(core, DASHBOARD_LOCK) or (not is_overdue() and skip_if_dull(core)):
                return
        _start(core)
    except Exception:
        from thurbox.ops.log import logged

        with logged(core, "starting the keeper"):
            raise


def _has_keeper(core: Core) -> bool:
    # Asking takes the lock for an instant, which a keeper that is starting must not mistake.
    with core.lock(_LAUNCH_LOCK).held():
        return not _is_free(core, KEEPER_LOCK)


def _is_free(core: Core, lock: str) -> bool:
    with core.lock(lock).held(wait=False) as free:
        return free


def _starting_mark(core: Core) -> str:
    return str(core.paths.locks / "keeper-starting")


def _absence_mark(core: Core) -> str:
    """Asks the next hook to send for a keeper."""
    from thurbox.agents.hook import journal_path

    return f"{journal_path(core.host())}.unwatched"


def _start(core: Core) -> None:
    from thurbox.hosts.processes import CLEAR_MARK
    from thurbox.ops.sessions.environment import inherited, install_cli, prelude, write_script

    tmux, host = core.tmux(), core.host()
    with core.lock(_LAUNCH_LOCK).held():
        tmux.ensure_server(core.config.settings.scrollback_lines)
        # A keeper removes the mark once it holds its lock, and before it looks for work.
        mark = _starting_mark(core)
        starting = host.read(mark)
        if starting and None not in tmux.ask([["has-session", "-t", f"={starting.decode()}"]]):
            return
        install_cli(core, host)  # An upgrade may have moved it.
        lines = [CLEAR_MARK, *prelude(host, inherited(core, host)), _SUPERVISE]
        argv = [*write_script(host, "keeper", lines), sys.executable, "-Pm", __name__]
        name = f"_keeper-{os.urandom(4).hex()}"
        vanish = ["set-option", "-w", "-t", f"={name}:", "remain-on-exit", "off"]
        host.write(mark, name.encode())
        host.remove(_absence_mark(core))
        if None in tmux.ask([["new-session", "-d", "-s", name, "-c", "/", *argv, ";", *vanish]]):
            host.remove(argv[1], mark)
            raise ThurboxError("tmux did not open its window")


def keep(core: Core) -> None:
    from thurbox.hosts.local import LOCAL
    from thurbox.ops.state.refresh import refresh

    lock = core.lock(KEEPER_LOCK)
    # Work made while the lock was being given up found a keeper there, so look once more.
    while True:
        with core.lock(_LAUNCH_LOCK).held():
            holding = lock.acquire(wait=False)
            core.host().remove(_starting_mark(core))
        if not holding:
            return
        _serve(core)
        lock.release()
        if _is_current():
            core.host().write(_absence_mark(core), b"")
            refresh(core, host=LOCAL)  # For a hook that came just before the mark.
        if not _is_needed():
            break
    if installation.is_replaced():
        ensure_keeper(core)


def _is_current() -> bool:
    """After an upgrade, the newer version's keeper takes over."""
    return not installation.is_replaced() and db.user_version == latest_version()


def _is_needed() -> bool:
    return _is_current() and any(pending_work())


def _serve(core: Core) -> None:
    from thurbox.ops.runtime.pulse import Pulse

    pulse, quiet_checks = None, 0
    while quiet_checks < _LINGER_CHECKS:
        if is_current := not installation.is_replaced():
            core.config.reload_if_saved()
        alone = _is_free(core, DASHBOARD_LOCK)
        if alone and is_current and pulse is None:
            pulse = Pulse(core, dashboard=False)
            pulse.start()
        elif pulse and not alone:
            pulse.stop()
            pulse = None
        time.sleep(_CHECK_SECONDS if alone else _CHECK_SECONDS * 4)
        busy = _is_needed() or (pulse is not None and pulse.background.busy)
        quiet_checks = 0 if busy else quiet_checks + 1
    if pulse:
        pulse.stop()


if __name__ == "__main__":
    from thurbox.ops.log import logged

    with logged(keeper_core := Core(), "keeping"):
        keep(keeper_core)
