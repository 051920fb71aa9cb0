"""Telling when a session's work is all in its base."""

import time
from itertools import compress

from thurbox.errors import ThurboxError
from thurbox.git.swaps import RAW
from thurbox.model import BUSY, State
from thurbox.ops.checkouts.branch_history import is_in_base
from thurbox.ops.checkouts.checkouts import (
    is_unused,
    own_worktrees,
    several_at_a_time,
    worktree_owners,
)
from thurbox.ops.core import Core
from thurbox.ops.refs import live_sessions
from thurbox.ops.review import pull_requests
from thurbox.ops.review.work import fetch_bases, read_commits, read_work
from thurbox.ops.state.refresh import refresh
from thurbox.store.sessions import Session


def landed_sessions(core: Core) -> tuple[list[Session], list[str]]:
    """The sessions with nothing left that their base lacks, and notes."""

    def has_landed(session: Session) -> bool:
        try:
            if session.state == State.UNREACHABLE:
                raise ThurboxError(f"{session.host} does not answer")
            is_in = _has_landed(core, session, asked_at, notes[session.id])
            if is_in and session.state in BUSY:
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


def _has_landed(core: Core, session: Session, asked_at: float, notes: list[str]) -> bool:
    """Whether all of a session's work is in its base. The cheap questions come first."""
    rows = zip(read_commits(core, session), own_worktrees(session), strict=True)
    if all(is_unused(row, work.head) and not row.pr for work, row in rows):
        return False
    works = read_work(core, session)
    if any(work.has_uncommitted or work.left_out for work in works):
        return False
    if any(work.git.diff_index("--cached", *RAW, work.head_tree, "--") for work in works):
        return False
    pull_requests.refresh(core, session)
    notes += fetch_bases(core, session, works, asked_at)
    has_any = False
    for work, row in zip(works, own_worktrees(session), strict=True):
        # With HEAD detached, as in a rebase, its work may be on the branch that it left.
        ref = f"refs/heads/{row.branch}"
        tip = None if work.branch else work.git.commit_of(ref)
        if tip and not (is_unused(row, tip) or is_in_base(work.git, row, ref, tip)):
            return False
        if is_in_base(work.git, row, work.ref, work.head):
            has_any = True
        elif work.head != work.fork:
            return False
    return has_any
