"""The trash. Purging and expiry, here, are the only things in thurbox that destroy work."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from thurbox.config.paths import Paths
from thurbox.errors import ThurboxError
from thurbox.model import EventKind
from thurbox.ops.checkouts import thinning, worktrees
from thurbox.ops.checkouts.worktrees import drop_caches, trash_size
from thurbox.ops.clock import follow_clock
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.refs import deleted_sessions, reloaded
from thurbox.ops.sessions.boxes.lifecycle import box_bytes, box_host, forget_box_of
from thurbox.ops.sessions.deletion import Deletion, reap_held, users_of
from thurbox.ops.sessions.running import exclusively, remove_support_files
from thurbox.ops.sessions.spent_branches import delete_spent_branches
from thurbox.ops.state.indexing import forget_purged
from thurbox.store.boxes import Box, is_box, pod_of
from thurbox.store.database import DAY, RESERVE_BYTES, db, keep_reserve, now, release_reserve
from thurbox.store.events import emit
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import worktrees_of

LOW_DISK_BYTES = 2 * 1024**3


class TrashReport(NamedTuple):
    sessions: list[Session]  # newest first, each with its `trash_bytes` where that is known
    total_bytes: int
    free_bytes: int

    @property
    def disk_is_low(self) -> bool:
        """Whether the disk is low and purging would help."""
        return self.free_bytes < LOW_DISK_BYTES and self.total_bytes > 0


class Purged(NamedTuple):
    sessions: list[Session]
    freed_bytes: int
    errors: list[str]
    notes: list[str]


def trash_report(core: Core) -> TrashReport:
    """What the trash holds, and its size. Slow the first time that a worktree is weighed."""
    sessions = deleted_sessions()
    for session in sessions:
        with suppress(ThurboxError):
            _weigh(core, session)
    total = sum(session.trash_bytes or 0 for session in sessions)
    return TrashReport(sessions, total, core.host().free_bytes(str(core.paths.data_dir)))


def deleted_before(age: int | None) -> list[Session]:
    """The sessions that were deleted at least this long ago; with None, all the deleted ones."""
    return [s for s in deleted_sessions() if age is None or (s.deleted_at or 0) <= now() - age]


def make_room() -> None:
    """On a full disk, free enough for the store to open and record a purge."""
    paths = Paths.from_environment()
    if paths.data_dir.exists() and shutil.disk_usage(paths.data_dir).free < RESERVE_BYTES:
        release_reserve(paths)


def purge(core: Core, sessions: Sequence[Session], *, dry_run: bool = False) -> Purged:
    """Destroy deleted sessions and their files for good. Branches with unmerged work stay."""
    purged, freed, errors = [], 0, []
    notes: list[str] = []
    make_room()
    for session in sessions:
        try:
            if left := _on_former_cluster(core, session):
                notes.append(f"{left.image} has left hosts.toml, so thurbox-{left.id} stays there")
                if not dry_run:
                    _forget(session)
                    forget_box_of(core, session)
            elif is_box(session.host) or session.host in core.host_names():
                freed += _size(core, session) if dry_run else destroy(core, session, notes)
            else:
                notes.append(f"{session.host} has left hosts.toml, so {session.cwd} stays there")
                if not dry_run:
                    _forget(session)
            purged.append(session)
        except ThurboxError as error:
            if len(sessions) == 1:
                raise
            errors.append(f"{session.name}: {error}")
    if not dry_run:
        _erase_from_search(core, notes.append)
        keep_reserve(core.paths)
    return Purged(purged, freed, errors, notes)


def _on_former_cluster(core: Core, session: Session) -> Box | None:
    """A session's pod, if its cluster has left hosts.toml and no longer answers."""
    box = pod_of(session.id, session.host)
    if box and box.image not in core.config.hosts.cluster_names:
        try:
            box_host(core, box).is_running()
        except ThurboxError:
            return box
    return None


def destroy(
    core: Core, session: Session, notes: list[str] | None = None, *, trashed_at: int | None = None
) -> int:
    """Purge one session, and return the bytes freed. What the user should know goes to `notes`.

    With `trashed_at`, it is purged only if it has lain in the trash since that time.
    """
    notes = [] if notes is None else notes
    with exclusively(core, session):
        session = reloaded(session)
        if trashed_at is not None and session.trashed_at != trashed_at:
            return 0
        if session.phase == Phase.TRASHED and session.trashed_at is None:
            session.phase = Phase.REAPING
        outcome = Deletion(session.id, session.name)
        rows = worktrees_of(session)
        if users := [user for row in rows for user in users_of(row)]:
            raise ThurboxError(f"{users[0].name} still works in its worktree; delete that first")
        reap_held(core, session, outcome)
        session = reloaded(session)
        if session.phase not in (Phase.TRASHED, Phase.PURGING):
            raise ThurboxError(f"session {session.name!r} is not deleted")
        if outcome.worktree_errors and session.trashed_at is None:
            raise ThurboxError(outcome.worktree_errors[-1])
        size = _size(core, session)
        Session.update(phase=Phase.PURGING).where(Session.id == session.id).execute()
        for row in [] if is_box(session.host) else rows:  # Those go with their box.
            notes += [f"{session.name}: {note}" for note in worktrees.purge(core, row)]
        delete_spent_branches(core, session)
        thinning.free_session(core, session)
        remove_support_files(core, session)
        _forget(session)
    # Last, or a tick would take the purge for abandoned.
    for lock in core.paths.locks.glob(f"*-{session.id}"):
        lock.unlink(missing_ok=True)
    return size


def _erase_from_search(core: Core, tell: Callable[[str], None] | None = None) -> None:
    """If this fails, as on a full disk, tidying up tries again."""
    with logged(core, "erasing purged sessions from the search index", tell):
        forget_purged(core)


def _forget(session: Session) -> None:
    with db.atomic():
        if Session.delete().where(Session.id == session.id, Session.phase != Phase.LIVE).execute():
            emit(EventKind.SESSION_PURGED, session.id, name=session.name)


def expire(core: Core) -> None:
    """Drop dependency folders after a day in the trash, and the rest after `trash_days`."""
    follow_clock()
    moment, days = now(), core.config.settings.trash_days
    trashed = (Session.phase == Phase.TRASHED) & Session.trashed_at.is_null(False)
    for session in list(Session.select().where(trashed)):
        age = moment - (session.trashed_at or 0)
        with logged(core, f"clearing {session.name} from the trash"):
            if age >= days * DAY:
                destroy(core, session, trashed_at=session.trashed_at)
            elif age >= DAY and not (session.caches_checked or is_box(session.host)):
                _drop_caches(core, session)
    _erase_from_search(core)


def _drop_caches(core: Core, session: Session) -> None:
    this = Session.id == session.id
    with exclusively(core, session):
        if reloaded(session).trashed_at != session.trashed_at:
            return
        # Set first, so that `setup` also runs again after a crash halfway through.
        Session.update(caches_dropped=True, trash_bytes=None).where(this).execute()
        rows = worktrees_of(session)
        dropped = [drop_caches(core, row) for row in rows]
        was_dropped = any(dropped) or session.caches_dropped
        Session.update(caches_dropped=was_dropped, caches_checked=True).where(this).execute()
        for row in rows:
            worktrees.park_entries(core, row)  # A full disk may have kept one in its repository.


def _size(core: Core, session: Session) -> int:
    if session.trash_bytes is not None:
        return session.trash_bytes
    if (size := box_bytes(core, session)) is not None:
        return size
    if not (rows := worktrees_of(session)):
        return 0
    host = core.host(session.host)
    return sum(trash_size(core, row) or host.size(row.worktree_path) for row in rows)


def _weigh(core: Core, session: Session) -> None:
    if session.trashed_at is not None and session.trash_bytes is None:
        session.trash_bytes = _size(core, session)
        unchanged = (Session.id == session.id) & (Session.trashed_at == session.trashed_at)
        Session.update(trash_bytes=session.trash_bytes).where(unchanged).execute()
