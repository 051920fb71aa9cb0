"""Which of a checkout's changes and commits are the session's own."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from thurbox.git.merging import contains, is_ancestor
from thurbox.git.swaps import differences
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.checkouts.branch_history import MAKING
from thurbox.ops.checkouts.checkouts import is_unused
from thurbox.ops.review.work import Work
from thurbox.store.review import LANDINGS
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

_BY_HAND = ("commit:", "commit (amend)", "cherry-pick", "revert", "am:", "reset")
_LANDING = tuple(f"thurbox: {how}" for how in LANDINGS)


def changed_by(session: Session, works: Sequence[Work], start: Mapping[str, Any]) -> list[Work]:
    """The works, as the session's own, in which it may have changed something.

    `start` is the folders of its first checkpoint, if they are at hand.
    """
    touched = (w.seen_from(session) for w in works if _had_a_hand_in(session, w, start))
    return [work for work in touched if work.has_changes or work.may_have_changes]


def came_with(work: Work, row: Worktree) -> str | None:
    """Where the branch stood when the session came to it, if that is more than its base has."""
    start = row.start_commit
    # Each commit, and the branch that is known to have had it. A rebase leaves no other trace.
    arrivals, seen = [(start, "" if is_unused(row, start) else row.branch)], {start}
    for commit, reason in _log(work):
        if reason.startswith("checkout: ") and commit not in seen:
            arrivals.append((commit, reason.rpartition(" ")[2]))
        elif work.is_on_base and reason.startswith(_LANDING):
            arrivals.append((commit, ""))
        seen.add(commit)
    git, known = work.git, work.git.commits_of([commit for commit, _ in arrivals])
    for commit, branch in reversed(arrivals):
        if commit in known and (branch == work.branch or is_ancestor(git, commit, work.head)):
            return None if contains(git, work.fork, commit) else commit
    return None


def before_catching_up(work: Work, head: str) -> Work | None:
    """The work at an earlier HEAD, if the branch has since taken in commits of its base, and
    none of those is its own."""
    git = work.git
    if head == work.head or not (work.fork and head and git.commit_of(head)):
        return None
    earlier = work.at(head)
    if earlier.fork_tree == work.fork_tree or not is_ancestor(git, earlier.fork, work.head):
        return None
    made = {commit for commit, reason in _log(work) if reason.startswith(MAKING)}
    return earlier if made.isdisjoint(git.rev_list(*work.forks, "--not", head).split()) else None


def brought_in(work: Work, old: str, new: str) -> set[str]:
    """The files that a pull, a switch or a merge changed while HEAD went from `old` to `new`."""
    if old == new or len(work.git.commits_of([old, new])) < 2:
        return set()
    log = _log(work)
    while log and log[-1][0] != new:
        log.pop()
    began = [number for number, (commit, _) in enumerate(log) if commit == old]
    way = log[began[-1] :] if began else [[old, ""], [new, ""]]
    jumps = ((a, b) for (a, _), (b, reason) in pairwise(way) if not reason.startswith(_BY_HAND))
    return {path for jump in jumps for path in differences(work.git, *jump)}


def _had_a_hand_in(session: Session, work: Work, start: Mapping[str, Any]) -> bool:
    """Whether anything has changed in a checkout that could be this session's doing."""
    if (row := work.checkout.row) and work.checkout.is_own:
        return not (is_unused(row, work.head) and not work.has_uncommitted)
    if row:
        own = (each.folders for each in checkpoints.history(session.id) if each.is_own)
        return any(folders[work.folder]["changed"] for folders in own if work.folder in folders)
    first = start.get(work.folder) or checkpoints.first_in(session.id, work.folder)
    return (
        not first
        or first["tree"] != work.disk_tree
        or first.get("large", {}).keys() != work.all_large
    )


def _log(work: Work) -> list[list[str]]:
    """Each commit that HEAD was at, and why. Oldest first."""
    log = work.git.log("-g", "--format=%H %gs", "HEAD", "--", with_exceptions=False)
    return [line.split(" ", 1) for line in reversed(log.split("\n")) if line]
