"""Starting a keeper, when work is pending and there is none. The keeper is ops.runtime.keeper."""

import os
import sys

from thurbox.agents.hook import journal_path
from thurbox.errors import ThurboxError
from thurbox.hosts.processes import CLEAR_MARK
from thurbox.ops import installation
from thurbox.ops.core import Core
from thurbox.ops.environment import cli_path, inherited, install_cli, prelude, write_script
from thurbox.ops.log import logged
from thurbox.ops.project_files import has_event_hooks
from thurbox.store.database import db, now, short_busy_timeout
from thurbox.store.events import REACTED_TO, Event, unclaimed_events
from thurbox.store.history import is_tidying_overdue
from thurbox.store.locks import DASHBOARD_LOCK, KEEPER_LOCK
from thurbox.store.pending import EVENT_CURSOR, pending_work
from thurbox.store.values import set_value

_KEEPER = "thurbox.ops.runtime.keeper"
LAUNCH_LOCK = "keeper-launch"
_ALARM = "_alarm"
# One that was killed, rather than finished, starts again.
_SUPERVISE = 'while "$@"; [ $? -gt 128 ]; do (PATH=$THURBOX_PATH && sleep 1); done'


def ensure_keeper(core: Core) -> None:
    """Start a keeper if there is work for one and none runs. Call after making work.

    It never fails: the work is stored, and the next caller tries again.
    """
    try:
        pending = pending_work()
        if not any(pending) or _has_keeper(core):
            return
        if installation.is_replaced():
            installation.wake_successor(core)
            return
        has_only_events = not any(pending._replace(events=False))
        if not (has_only_events and _events_need_no_keeper(core)):
            _start(core)
    except Exception:
        with logged(core, "starting the keeper"):
            raise


def set_alarm(core: Core, when: int | None) -> None:
    """Have a keeper start at this time, so that none has to wait for it. None cancels that."""
    tmux, host = core.tmux(), core.host()
    tmux.ensure_server(core.config.settings.scrollback_lines)
    tmux.ask([["kill-session", "-t", f"={_ALARM}"]])
    if when is not None:
        install_cli(core, host)
        # Any call of the CLI starts a keeper for the work that is due.
        ring = '(PATH=$THURBOX_PATH && sleep "$1") && exec "$2" session list'
        script = write_script(
            host, "alarm", [CLEAR_MARK, *prelude(host, inherited(core, host)), ring]
        )
        argv = [*script, str(max(when - now(), 0) // 1000 + 1), cli_path(core, host)]
        vanish = ["set-option", "-w", "-t", f"={_ALARM}:", "remain-on-exit", "off"]
        tmux.source(["new-session", "-d", "-s", _ALARM, "-c", "/", *argv, ";", *vanish])


def is_free(core: Core, lock: str) -> bool:
    """Whether nobody holds this lock."""
    with core.lock(lock).held(wait=False) as free:
        return free


def starting_mark(core: Core) -> str:
    """The file that names the tmux session of a keeper that is starting."""
    return str(core.paths.locks / "keeper-starting")


def absence_mark(core: Core) -> str:
    """The file whose presence asks the next hook to start a keeper."""
    return f"{journal_path(core.host())}.unwatched"


def _has_keeper(core: Core) -> bool:
    # Asking takes the lock for an instant, which a keeper that is starting must not mistake.
    with core.lock(LAUNCH_LOCK).held():
        return not is_free(core, KEEPER_LOCK)


def _start(core: Core) -> None:
    tmux, host = core.tmux(), core.host()
    with core.lock(LAUNCH_LOCK).held():
        tmux.ensure_server(core.config.settings.scrollback_lines)
        # A keeper removes the mark once it holds its lock, and before it looks for work.
        mark = starting_mark(core)
        starting = host.read(mark)
        if starting and None not in tmux.ask([["has-session", "-t", f"={starting.decode()}"]]):
            return
        install_cli(core, host)  # An upgrade may have moved it.
        lines = [CLEAR_MARK, *prelude(host, inherited(core, host)), _SUPERVISE]
        argv = [*write_script(host, "keeper", lines), sys.executable, "-Pm", _KEEPER]
        name = f"_keeper-{os.urandom(4).hex()}"
        vanish = ["set-option", "-w", "-t", f"={name}:", "remain-on-exit", "off"]
        host.write(mark, name.encode())
        host.remove(absence_mark(core))
        if None in tmux.ask([["new-session", "-d", "-s", name, "-c", "/", *argv, ";", *vanish]]):
            host.remove(argv[1], mark)
            raise ThurboxError("tmux did not open its window")


def _skip_events_without_effect(core: Core) -> bool:
    """Pass over the new events if nothing would follow from them, which saves starting a keeper."""
    if has_event_hooks(core):
        return False
    with short_busy_timeout(), db.atomic():
        if unclaimed_events().where(Event.kind.in_(REACTED_TO)).exists():
            return False
        newest = Event.select(Event.id).order_by(Event.id.desc()).scalar()
        set_value(EVENT_CURSOR, newest or 0)
    return True


def _events_need_no_keeper(core: Core) -> bool:
    if not is_free(core, DASHBOARD_LOCK):
        return True
    return not is_tidying_overdue() and _skip_events_without_effect(core)
