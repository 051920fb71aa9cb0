"""The git checkouts that a session works in: its worktrees, another's, or a plain one."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from thurbox.errors import NotFound, ThurboxError
from thurbox.git.invocation import TIMEOUT, GitError
from thurbox.git.object_store import ObjectStore
from thurbox.git.snapshot import Keeping, Snapshot, read_head, take_snapshot
from thurbox.model import IN_TURN
from thurbox.ops.checkouts import worktrees
from thurbox.ops.checkouts.following import follow_branch
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.checkouts.storage import creation_lock
from thurbox.ops.core import Core
from thurbox.ops.names import unused
from thurbox.store.admin import ADMIN_PROJECT
from thurbox.store.database import db
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree, worktrees_of

_AT_A_TIME = 4

T = TypeVar("T")
R = TypeVar("R")


class Checkout(NamedTuple):
    folder: str
    repo: str
    row: Worktree | None  # a guest has its owner's
    is_own: bool
    prefix: str = ""  # before its paths, where the session has several

    def shown(self, path: str) -> str:
        return self.prefix + path


def own_worktrees(session: Session) -> list[Worktree]:
    """The worktrees of its own that a session works in. A guest leaves its own unused."""
    return [] if session.guest_of else worktrees_of(session)


def worktree_owners() -> set[str]:
    return set(Worktree.select(Worktree.session_id).scalars())


def is_unused(row: Worktree, tip: str) -> bool:
    """Whether a worktree's branch was begun for it, and is still where it began."""
    return bool(row.made_branch and not row.upstream_remote and tip == row.start_commit)


def several_at_a_time(
    look: Callable[[T], R], items: Iterable[T], threads: int = _AT_A_TIME
) -> list[R]:
    """Apply `look`, which mostly waits for git, to each item on a few threads."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(db.connection_context()(look), items))


def checkouts_of(
    core: Core, session: Session, known: Mapping[str, Any] | None = None
) -> list[Checkout]:
    """A session's checkouts, the primary first. A folder without git has none.

    `known` are the folders of its latest checkpoint, which save asking the host.
    """
    # Its folder may lie in a repository of the user's dotfiles.
    if session.project_id == ADMIN_PROJECT:
        return []
    rows = own_worktrees(session)
    is_own = bool(rows)
    if not rows:
        if not (primary := _around(core, session, known or {})):
            return []
        folders = [primary.folder, *session.extra_dirs]
        shared = (Worktree.host == session.host) & Worktree.worktree_path.in_(folders)
        rows = sorted(Worktree.select().where(shared), key=lambda r: folders.index(r.worktree_path))
        if not rows or rows[0].worktree_path != primary.folder:
            return [primary]
    found: list[Checkout] = []
    for row in rows:
        name = unused(posixpath.basename(row.repo_path), {other.prefix[:-1] for other in found})
        prefix = f"{name}/" if len(rows) > 1 else ""
        found.append(Checkout(row.worktree_path, row.repo_path, row, is_own, prefix))
    return found


def require_checkouts(core: Core, session: Session) -> list[Checkout]:
    if found := checkouts_of(core, session):
        return found
    raise ThurboxError(f"{session.name} works in {session.cwd}, which is not a git repository")


def snapshot_of(
    core: Core,
    checkout: Checkout,
    store: ObjectStore,
    keeping: Keeping | None = None,
    timeout: float = TIMEOUT,
) -> Snapshot:
    """Read a checkout's files into its store. Hold the store's `objects_lock`, shared."""
    creating = creation_lock(core, store.host, checkout.folder).held()
    return _followed(core, checkout, lambda: take_snapshot(store, creating, keeping, timeout))


def head_of(core: Core, checkout: Checkout, store: ObjectStore) -> Snapshot:
    """A snapshot of a checkout's HEAD, as if nothing were uncommitted."""
    return _followed(core, checkout, lambda: read_head(store.checkout))


def refuse_if_damaged(core: Core, checkout: Checkout) -> None:
    """Explain what has been done to a worktree by hand, if that is why git fails there."""
    if checkout.row:
        worktrees.refuse_if_damaged(core, checkout.row)


def working_in(host: str, folders: list[str]) -> list[Session]:
    """The sessions that are in the middle of a turn in these checkouts."""
    in_turn = Session.state.in_(IN_TURN) & (Session.phase == Phase.LIVE)
    return [
        session
        for session in Session.select().where(in_turn, Session.host == host)
        if any(f"{session.cwd}/".startswith(f"{folder}/") for folder in folders)
        # A worktree may lie inside another checkout.
        and all(row.worktree_path in folders for row in own_worktrees(session)[:1])
    ]


def _around(core: Core, session: Session, known: Mapping[str, Any]) -> Checkout | None:
    """The checkout that holds the session's folder."""
    for folder, entry in list(known.items())[:1]:
        if f"{session.cwd}/".startswith(f"{folder}/"):
            return Checkout(folder, entry["repo"], None, is_own=False)
    host = core.host(session.host)
    try:
        where = locate(core, session.host, session.cwd)
    except NotFound:
        problem = f"{session.cwd} is gone; put it back, or delete the session"
        raise ThurboxError(host.located(problem)) from None
    has_git = where.is_git and host.kind(f"{where.checkout}/.git")
    return Checkout(where.checkout, where.repo, None, is_own=False) if has_git else None


def _followed(core: Core, checkout: Checkout, read: Callable[[], Snapshot]) -> Snapshot:
    try:
        snapshot = read()
    except GitError:
        refuse_if_damaged(core, checkout)
        raise
    if checkout.row:
        follow_branch(core, checkout.row, snapshot.branch)
    return snapshot
