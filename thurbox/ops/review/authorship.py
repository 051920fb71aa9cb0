"""Which of a checkout's commits are the session's own, going by the log of its HEAD."""

from itertools import pairwise

from thurbox.git.merging import contains, is_ancestor
from thurbox.git.swaps import differences
from thurbox.ops.checkouts.branch_history import MAKING
from thurbox.ops.checkouts.checkouts import is_unused
from thurbox.ops.review.work import Work
from thurbox.store.review import LANDINGS
from thurbox.store.worktrees import Worktree

_BY_HAND = ("commit:", "commit (amend)", "cherry-pick", "revert", "am:", "reset")
_LANDING = tuple(f"thurbox: {how}" for how in LANDINGS)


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


def _log(work: Work) -> list[list[str]]:
    """Each commit that HEAD was at, and why. Oldest first."""
    log = work.git.log("-g", "--format=%H %gs", "HEAD", "--", with_exceptions=False)
    return [line.split(" ", 1) for line in reversed(log.split("\n")) if line]
