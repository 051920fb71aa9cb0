"""Keeping checkpoints within their bounds, and freeing all that was kept for a purged session."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from thurbox.git.command import HostGit, without_hooks
from thurbox.git.invocation import GitError
from thurbox.git.landing import LandingWorktree
from thurbox.git.layout import find_layout
from thurbox.git.repository import Repository
from thurbox.git.snapshot import release_starts
from thurbox.hosts.base import Host
from thurbox.hosts.local import LOCAL
from thurbox.ops.checkouts import storage
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.store.boxes import box_of
from thurbox.store.database import db
from thurbox.store.review import MISSED, Checkpoint, Finding, checkpoints_in, own_paths
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree, worktrees_of

MOST_KEPT = 200
_LASTING = ("start", "move")
_MIB = 1024 * 1024


def keep_within_bounds(core: Core, session: Session, sizes: Mapping[str, int]) -> None:
    """Drop old checkpoints, several at a time. `sizes` are those of the checkouts' stores."""
    host, budget = core.host(session.host), core.config.settings.checkpoint_budget_mib * _MIB
    passing = Checkpoint.select(Checkpoint.id).where(
        Checkpoint.session_id == session.id, Checkpoint.kind.not_in(_LASTING)
    )
    ids = list(passing.order_by(Checkpoint.id).scalars())
    if has_too_many := len(ids) > MOST_KEPT:
        _drop(ids[: len(ids) - MOST_KEPT * 9 // 10])
    for folder, size in sizes.items():
        if has_too_many or size > budget:
            _fit(core, host, folder, budget * 3 // 4)


def free_session(core: Core, session: Session) -> None:
    """Delete a session's checkpoints, what its undo needs, and its refs. Safe to repeat."""
    rows = list(Checkpoint.select().where(Checkpoint.session_id == session.id))
    repos = {folder: entry["repo"] for row in rows for folder, entry in row.folders.items()}
    repos |= {row.worktree_path: row.repo_path for row in worktrees_of(session)}
    host_name, known = session.host, {session.repo_path, *repos.values()}
    if box := box_of(session.id, session.host):  # The rest goes with the box.
        host_name, repos, known = LOCAL, {}, {origin["repo_path"] for origin in box.origins}
    with logged(core, f"freeing the checkpoints of {session.name}"):
        host = core.host(host_name)
        host.remove(storage.undo_folder(host, session.id))
        for folder in repos:
            _leave(core, host, folder, session.id)
        for repo in known:
            if host.kind(f"{repo}/.git") or host.kind(f"{repo}/objects"):
                _release(core, host, repo, session)


def _fit(core: Core, host: Host, folder: str, room: int) -> None:
    """Sweep a checkout's store, and drop its older checkpoints until it is small enough."""
    store = storage.store_of(host, folder)
    with storage.objects_lock(core, host, folder).held():
        rows = checkpoints_in(host.name, folder)
        while store.sweep(_wanted_trees(rows, folder)) > room:
            # A session's last turn needs two checkpoints to be seen.
            sessions = {row.session_id for row in rows}
            last = {r.id for id in sessions for r in [r for r in rows if r.session_id == id][-2:]}
            if not (old := [r.id for r in rows if r.kind not in _LASTING and r.id not in last]):
                return
            _drop(old[: max(len(old) // 3, 1)])
            rows = checkpoints_in(host.name, folder)


def _drop(ids: Collection[int]) -> None:
    """Delete checkpoints. The next one that stays takes over their lists of changed files."""
    owners = Checkpoint.select(Checkpoint.session_id).where(Checkpoint.id.in_(ids)).distinct()
    with db.atomic():
        for session_id in list(owners.scalars()):
            taken = (Checkpoint.session_id == session_id) & (Checkpoint.kind != MISSED)
            leaving: list[Checkpoint] = []
            for row in list(Checkpoint.select().where(taken).order_by(Checkpoint.id)):
                if row.id in ids:
                    leaving.append(row)
                elif leaving:
                    _take_over(row, leaving)
                    leaving = []
        Checkpoint.delete().where(Checkpoint.id.in_(ids)).execute()


def _take_over(heir: Checkpoint, leaving: Sequence[Checkpoint]) -> None:
    has_others = False
    for folder, entry in heir.folders.items():
        rows = [row for row in (*leaving, heir) if folder in row.folders]
        changed = {path for row in rows for path in row.folders[folder]["changed"]}
        others = {
            path
            for row in rows
            for path in set(row.folders[folder]["changed"]).difference(own_paths(row, folder))
        }
        entry |= {"changed": sorted(changed), "own": sorted(changed - others)}
        has_others |= bool(others)
    heir.is_own = not has_others
    heir.save(only=[Checkpoint.folders, Checkpoint.is_own])


def _wanted_trees(rows: Sequence[Checkpoint], folder: str) -> set[str]:
    """Those of these checkpoints, and those that someone last looked at."""
    trees = {row.folders[folder].get(key) for row in rows for key in ("tree", "exact")}
    theirs = Finding.session_id.in_({row.session_id for row in rows})
    for seen in Finding.select().where(theirs, Finding.kind.startswith("seen-")):
        trees.update(seen.value["folders"].get(folder, ()))
    return set(filter(None, trees))


def _leave(core: Core, host: Host, folder: str, session_id: str) -> None:
    """Take from a checkout's store what only this session needed."""
    store = storage.store_of(host, folder)
    with storage.objects_lock(core, host, folder).held():
        rows = [row for row in checkpoints_in(host.name, folder) if row.session_id != session_id]
        if rows and host.kind(store.marker):
            store.sweep(_wanted_trees(rows, folder))
        elif not rows:
            host.remove(store.path)
    if not (rows or host.kind(folder)):
        for lock in (storage.objects_lock, storage.creation_lock, storage.moves_lock):
            lock(core, host, folder).path.unlink(missing_ok=True)


def _release(core: Core, host: Host, repo: str, session: Session) -> None:
    """Delete the session's refs, and the landing worktree if no other session could use it."""
    git = HostGit(host, repo)
    release_starts(without_hooks(git), session.id)
    others = Session.select().where(Session.id != session.id)
    added = Worktree.select(Worktree.session_id).where(Worktree.repo_path == repo)
    if others.where((Session.repo_path == repo) | Session.id.in_(added)).exists():
        return
    with suppress(GitError):
        repository = Repository(host, repo, find_layout(git).git_dir, core.paths.locks)
        for is_spare in (False, True):
            worktree = LandingWorktree(repository, is_spare=is_spare)
            # The queue may be waiting for this very session's lock.
            with core.lock(worktree.lock_name).held(wait=False) as is_free:
                if is_free:
                    worktree.remove()
