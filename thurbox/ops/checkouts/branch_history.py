"""What a branch's log and commits tell: whether it was worked on, and whether it has landed."""

from collections.abc import Iterator, Sequence

from thurbox.git.command import HostGit
from thurbox.git.merging import contains, is_ancestor
from thurbox.ops.checkouts.checkouts import is_unused
from thurbox.store.review import APPROVALS
from thurbox.store.worktrees import Worktree

# How a log names the commits that were made there.
MAKING = (
    *("commit", "cherry-pick", "revert", "am:", "rebase (pick)"),
    *(f"thurbox: {word}" for word in (*APPROVALS, "rebase", "fetched")),
)


def is_in_base(git: HostGit, row: Worktree, ref: str, tip: str) -> bool:
    """Whether the branch's work has landed. One on which nothing was ever done has not."""
    pr = row.pr or {}
    if pr.get("state") == "merged" and pr["head"] == tip:
        return True
    if is_unused(row, tip) or ref in row.base_refs:
        return False
    reasons = git.log("-g", "--format=%gs", ref, "--", with_exceptions=False).split("\n")
    is_worked_on = any(reason.startswith(MAKING) for reason in _since_discard(reasons))
    return any(
        contains(git, base, tip) and (is_worked_on or not is_ancestor(git, tip, base))
        for base in base_commits(git, row)
    )


def base_commits(git: HostGit, row: Worktree) -> set[str]:
    """Where the worktree's base stands now, here and on its remote."""
    local = [f"refs/heads/{r.split('/', 3)[3]}" for r in row.base_refs if "/remotes/" in r]
    return set(git.commits_of([*row.base_refs, *local]).values())


def _since_discard(reasons: Sequence[str]) -> Iterator[str]:
    """The entries of a reflog, newest first, up to the last discard that was not taken back."""
    undone = 0
    for reason in reasons:
        if reason.startswith(("thurbox: undo", "thurbox: taken back")):
            undone += 1
        elif reason.startswith("thurbox: ") and undone:
            undone -= 1
        elif reason.startswith("thurbox: discard"):
            return
        else:
            yield reason
