"""Telling when a session's work is all in its base, and clearing up after it."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.describe import worktrees_of
from thurbox.ops.log import logged
from thurbox.ops.refs import live_sessions
from thurbox.ops.review import checkpoints, pull_requests
from thurbox.ops.review.checkouts import IN_A_TURN, own_worktrees
from thurbox.store.boxes import box_of
from thurbox.store.review import APPROVALS
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

if TYPE_CHECKING:
    from thurbox.git.command import HostGit

# How a branch's log names the commits that were made on it.
_OURS = (*APPROVALS, "fetched")
_MAKING = ("commit", "cherry-pick", "revert", "am:", *(f"thurbox: {word}" for word in _OURS))


def landed_sessions(core: Core) -> tuple[list[Session], list[str]]:
    """Those with nothing left that their base lacks, and notes."""
    from thurbox.ops.states.refresh import refresh

    sessions = [session for session in live_sessions() if own_worktrees(session)]
    refresh(core, sessions)
    landed, asked_at = [], time.time()
    notes: list[str] = []
    for session in sessions:
        try:
            if session.state == "unreachable":
                raise ThurboxError(f"{session.host} does not answer")
            if not _has_landed(core, session, asked_at, notes):
                continue
            if session.state in IN_A_TURN:
                raise ThurboxError(f"it has landed, but is {session.state}")
            landed.append(session)
        except ThurboxError as error:
            notes.append(f"{session.name} stays: {error}")
    return landed, notes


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
    from thurbox.ops.review.work import fetch_bases, read_work

    pull_requests.refresh(core, session)
    works = read_work(core, session)
    if any(work.tree != work.head_tree or work.left_out for work in works):
        return False
    notes += fetch_bases(core, session, works, asked_at)
    landed = [
        bool(work.checkout.row and _is_in_base(work.git, work.checkout.row, work.ref, work.head))
        for work in works
    ]
    rest = (work for work, is_in in zip(works, landed, strict=True) if not is_in)
    return any(landed) and all(work.head == work.fork for work in rest)


def _is_in_base(git: HostGit, row: Worktree, ref: str, tip: str) -> bool:
    """A branch on which nothing was ever done has not landed."""
    from thurbox.git.merging import contains, is_ancestor

    pr = row.pr or {}
    if pr.get("state") == "merged" and pr["head"] == tip:
        return True
    if tip == row.start_commit and row.made_branch and not row.upstream_remote:
        return False
    reasons = git.log("-g", "--format=%gs", ref, "--", with_exceptions=False).split("\n")
    since_discard = "\n".join(reasons).partition("thurbox: discard")[0].split("\n")
    local = [f"refs/heads/{r.split('/', 3)[3]}" for r in row.base_refs if "/remotes/" in r]
    bases = set(git.commits_of([*row.base_refs, *local]).values())
    is_worked_on = any(reason.startswith(_MAKING) for reason in since_discard)
    return any(
        contains(git, base, tip) and (is_worked_on or not is_ancestor(git, tip, base))
        for base in bases
        if ref not in row.base_refs
    )
