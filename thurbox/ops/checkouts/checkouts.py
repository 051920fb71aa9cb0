"""The git checkouts that a session works in: its worktrees, another's, or a plain one."""

import posixpath
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from thurbox.errors import NotFound, ThurboxError
from thurbox.git.invocation import GitError
from thurbox.git.snapshot import Snapshot, take_snapshot
from thurbox.ops.checkouts.following import follow_branch
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.ops.describe import worktrees_of
from thurbox.ops.names import unused
from thurbox.store.admin import ADMIN_PROJECT
from thurbox.store.database import db
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree

IN_A_TURN = ("starting", "working", "blocked")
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
    """Those that it works in. One that has moved to another's checkout leaves its own unused."""
    return [] if session.guest_of else worktrees_of(session)


def worktree_owners() -> set[str]:
    return set(Worktree.select(Worktree.session_id).scalars())


def is_unused(row: Worktree, tip: str) -> bool:
    """Whether its branch was begun for it, and is still where it began."""
    return bool(row.made_branch and not row.upstream_remote and tip == row.start_commit)


def several_at_a_time(look: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For looks that mostly wait for git."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_AT_A_TIME) as pool:
        return list(pool.map(db.connection_context()(look), items))


def checkouts_of(core: Core, session: Session) -> list[Checkout]:
    """The primary first. None at all for a folder without git."""
    # Its folder may lie in a repository of the user's dotfiles.
    if session.project_id == ADMIN_PROJECT:
        return []
    rows = own_worktrees(session)
    is_own = bool(rows)
    if not rows:
        try:
            where = locate(core, session.host, session.cwd)
        except NotFound:
            problem = f"{session.cwd} is gone; put it back, or delete the session"
            raise ThurboxError(core.host(session.host).located(problem)) from None
        if not (where.is_git and core.host(session.host).kind(f"{where.checkout}/.git")):
            return []
        folders = [where.checkout, *session.extra_dirs]
        shared = (Worktree.host == session.host) & Worktree.worktree_path.in_(folders)
        rows = sorted(Worktree.select().where(shared), key=lambda r: folders.index(r.worktree_path))
        if not rows or rows[0].worktree_path != where.checkout:
            return [Checkout(where.checkout, where.repo, None, is_own=False)]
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


def snapshot_of(core: Core, session: Session, checkout: Checkout, **options: Any) -> Snapshot:
    """`options` are those of `take_snapshot`."""
    try:
        snapshot = take_snapshot(core.host(session.host), checkout.folder, **options)
    except GitError:
        refuse_if_damaged(core, checkout)
        raise
    if checkout.row:
        follow_branch(core, checkout.row, snapshot.branch)
    return snapshot


def refuse_if_damaged(core: Core, checkout: Checkout) -> None:
    if checkout.row:
        from thurbox.ops.checkouts import worktrees

        worktrees.refuse_if_damaged(core, checkout.row)


def working_in(host: str, folders: list[str]) -> list[Session]:
    """Those in the middle of a turn there."""
    in_turn = Session.state.in_(["working", "blocked"]) & (Session.phase == Phase.LIVE)
    return [
        session
        for session in Session.select().where(in_turn, Session.host == host)
        if any(f"{session.cwd}/".startswith(f"{folder}/") for folder in folders)
        and (session.cwd in folders or not own_worktrees(session))
    ]
