"""Which sessions hold work that their base lacks, to say so before a delete or a purge."""

from collections import defaultdict
from collections.abc import Sequence

from thurbox.errors import ThurboxError
from thurbox.git.merging import contains
from thurbox.git.status import read_status
from thurbox.model import State
from thurbox.ops.checkouts import worktrees
from thurbox.ops.checkouts.branch_history import base_commits, is_in_base
from thurbox.ops.checkouts.checkouts import is_unused, several_at_a_time
from thurbox.ops.checkouts.ownership import copied_in
from thurbox.ops.core import Core
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree, worktrees_of

UNCOMMITTED, COMMITS, UNKNOWN = "uncommitted files", "commits", "cannot tell"


def unlanded_work(core: Core, sessions: Sequence[Session]) -> dict[str, str]:
    """By id, what each session holds, for those that hold any. They may be live or deleted.

    Only its own worktrees count, since work in any other folder stays there.
    """

    def held_by(session: Session) -> str:
        rows = worktrees_of(session)
        if rows and session.state == State.UNREACHABLE:
            return UNKNOWN
        try:
            kinds = {kind for row in rows for kind in _held_in(core, row)}
        except ThurboxError:
            return UNKNOWN
        return " and ".join(sorted(kinds))

    found = zip(sessions, several_at_a_time(held_by, sessions), strict=True)
    return {session.id: held for session, held in found if held}


def unlanded_words(sessions: Sequence[Session], held: dict[str, str]) -> list[str]:
    """The warning about these sessions, if there is one to give."""
    names = defaultdict(list)
    for session in (session for session in sessions if session.id in held):
        names[held[session.id]].append(session.name)
    groups = "; ".join(f"{', '.join(some)} ({kind})" for kind, some in names.items())
    return [f"work that has not landed: {groups}"] if groups else []


def _held_in(core: Core, row: Worktree) -> list[str]:
    git = worktrees.git_wherever(core, row)
    status = read_status(git, "--untracked-files=all")
    changed = {*status.untracked, *(change.path for change in status.changes)}
    kinds = [UNCOMMITTED] if changed and changed.difference(copied_in(git, row)) else []
    # With HEAD detached, as in a rebase, work may be on either.
    ref = f"refs/heads/{row.branch}"
    for tip in set(git.commits_of(["HEAD", ref]).values()):
        if is_unused(row, tip) or any(contains(git, base, tip) for base in base_commits(git, row)):
            continue
        if not is_in_base(git, row, ref, tip):  # Its pull request may have been merged.
            kinds.append(COMMITS)
    return kinds
