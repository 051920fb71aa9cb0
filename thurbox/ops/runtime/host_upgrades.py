"""Bringing what the last release left on each host into today's form, when the host answers."""

from collections.abc import Callable

from thurbox.errors import HostUnreachable
from thurbox.hosts.local import LOCAL
from thurbox.ops.checkouts.worktrees import park_entries
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.review.format_8 import move_checkpoints
from thurbox.ops.sessions.running import exclusively
from thurbox.store.database import now
from thurbox.store.host_upgrades import HostUpgrade, hosts_due
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import worktrees_of

_FIRST_RETRY_MS, _LAST_RETRY_MS = 60_000, 3_600_000


def _move_trashed_entries(core: Core, host: str) -> None:
    """Move the locked entries of trashed worktrees from their repositories to the data folder."""
    trashed = (Session.phase == Phase.TRASHED) & Session.trashed_at.is_null(False)
    failure = None
    for session in list(Session.select().where(trashed, Session.host == host)):
        this = Session.id == session.id
        try:
            with exclusively(core, session):
                if Session.select().where(this, trashed).exists():
                    for row in worktrees_of(session):
                        park_entries(core, row)
                    Session.update(trash_bytes=None).where(this).execute()
        except HostUnreachable:
            raise
        except Exception as error:  # One broken repository must not hold up the others.
            failure = error
    if failure:
        raise failure


# Each is given a host's name, must be safe to repeat, and raises if it could not finish.
STEPS: list[Callable[[Core, str], None]] = [_move_trashed_entries, move_checkpoints]


def upgrade_host(core: Core, host: str) -> None:
    """Run every step on the host. If one fails, all are run again later."""
    if host not in hosts_due():
        return
    is_done, is_silent = True, False
    is_in_use = host == LOCAL or Session.select().where(Session.host == host).exists()
    for step in STEPS if is_in_use else ():
        has_finished = False
        with logged(core, f"upgrading the data on {host}"):
            try:
                step(core, host)
                has_finished = True
            except HostUnreachable:
                is_silent = True
        is_done &= has_finished
        if is_silent:
            break
    if is_done:
        HostUpgrade.delete().where(HostUpgrade.host == host).execute()
    else:
        _try_later(host, is_silent)


def _try_later(host: str, is_silent: bool) -> None:
    row = HostUpgrade.get_by_id(host)
    row.retry_at = now() + min(_FIRST_RETRY_MS * 2**row.failures, _LAST_RETRY_MS)
    row.silent_at = now() if is_silent else None
    row.failures += 1
    row.save()
