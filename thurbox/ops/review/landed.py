"""Telling when a session's work is all in its base, and clearing up after it."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

from thurbox.errors import ThurboxError
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.checkouts.checkouts import (
    IN_A_TURN,
    is_unused,
    own_worktrees,
    several_at_a_time,
    worktree_owners,
)
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.refs import live_sessions
from thurbox.ops.review import pull_requests
from thurbox.store.boxes import box_of
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree, worktrees_of

if TYPE_CHECKING:
    from thurbox.git.command import HostGit


def landed_sessions(core: Core) -> tuple[list[Session], list[str]]:
    """Those with nothing left that their base lacks, and notes."""
    from thurbox.ops.state.refresh import refresh

    def has_landed(session: Session) -> bool:
        try:
            if session.state == "unreachable":
                raise ThurboxError(f"{session.host} does not answer")
            is_in = _has_landed(core, session, asked_at, notes[session.id])
            if is_in and session.state in IN_A_TURN:
                raise ThurboxError(f"it has landed, but is {session.state}")
        except ThurboxError as error:
            notes[session.id].append(f"{session.name} stays: {error}")
            return False
        return is_in

    owners, asked_at = worktree_owners(), time.time()
    sessions = [s for s in live_sessions() if s.id in owners and not s.guest_of]
    refresh(core, sessions)
    notes: dict[str, list[str]] = {session.id: [] for session in sessions}
    landed = list(compress(sessions, several_at_a_time(has_landed, sessions)))
    return landed, [note for some in notes.values() for note in some]


def clear_away(core: Core, session: Session) -> None:
    """At purge, once its worktrees are gone: the branches that thurbox made, if they landed."""
    box = box_of(session.id, session.host)
    rows = [Worktree(**origin) for origin in box.origins] if box else worktrees_of(session)
    for row in (row for row in rows if row.made_branch and core.host(row.host).kind(row.git_dir)):
        from thurbox.git.repository import Repository

        with logged(core, f"removing the branch {row.branch}"):
            repository = Repository(
                core.host(row.host), row.repo_path, row.git_dir, core.paths.locks
            )
            git, ref = repository.git, f"refs/heads/{row.branch}"
            with repository.lock().held():
                tip = git.commit_of(ref)
                if tip and not repository.holder(row.branch) and _is_in_base(git, row, ref, tip):
                    git.update_ref("-d", ref, tip)
                    git.config("--remove-section", f"branch.{row.branch}", with_exceptions=False)
    checkpoints.prune(core, session)


def _has_landed(core: Core, session: Session, asked_at: float, notes: list[str]) -> bool:
    """The cheap questions come first."""
    from thurbox.git.snapshot import index_tree
    from thurbox.ops.review.work import fetch_bases, read_commits, read_work

    rows = zip(read_commits(core, session), own_worktrees(session), strict=True)
    if all(is_unused(row, work.head) and not row.pr for work, row in rows):
        return False
    works = read_work(core, session)
    if any(work.tree != work.head_tree or work.left_out for work in works):
        return False
    if any(index_tree(work.git.host, work.folder) != work.head_tree for work in works):
        return False
    pull_requests.refresh(core, session)
    notes += fetch_bases(core, session, works, asked_at)
    has_any = False
    for work, row in zip(works, own_worktrees(session), strict=True):
        # With HEAD detached, as in a rebase, its work may be on the branch that it left.
        ref = f"refs/heads/{row.branch}"
        tip = None if work.branch else work.git.commit_of(ref)
        if tip and not (is_unused(row, tip) or _is_in_base(work.git, row, ref, tip)):
            return False
        if _is_in_base(work.git, row, work.ref, work.head):
            has_any = True
        elif work.head != work.fork:
            return False
    return has_any


def _is_in_base(git: HostGit, row: Worktree, ref: str, tip: str) -> bool:
    """A branch on which nothing was ever done has not landed."""
    from thurbox.git.merging import contains, is_ancestor
    from thurbox.ops.review.authorship import MAKING

    pr = row.pr or {}
    if pr.get("state") == "merged" and pr["head"] == tip:
        return True
    if is_unused(row, tip):
        return False
    reasons = git.log("-g", "--format=%gs", ref, "--", with_exceptions=False).split("\n")
    local = [f"refs/heads/{r.split('/', 3)[3]}" for r in row.base_refs if "/remotes/" in r]
    bases = set(git.commits_of([*row.base_refs, *local]).values())
    is_worked_on = any(reason.startswith(MAKING) for reason in _since_discard(reasons))
    return any(
        contains(git, base, tip) and (is_worked_on or not is_ancestor(git, tip, base))
        for base in bases
        if ref not in row.base_refs
    )


def _since_discard(reasons: Sequence[str]) -> Iterator[str]:
    """Of a reflog, newest first, up to the last discard that was not taken back."""
    undone = 0
    for reason in reasons:
        if reason in ("thurbox: undo", "thurbox: taken back"):
            undone += 1
        elif reason.startswith("thurbox: ") and undone:
            undone -= 1
        elif reason == "thurbox: discard":
            return
        else:
            yield reason
