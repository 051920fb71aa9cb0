"""The work of a queue's entry, as it is stored and as it stands when its turn comes."""

from typing import Any, NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git.landing import LandingWorktree
from thurbox.git.merging import tree_of
from thurbox.git.snapshot import Snapshot
from thurbox.hosts.local import LOCAL
from thurbox.ops.checkouts.checkouts import Checkout
from thurbox.ops.checkouts.following import follow_repository
from thurbox.ops.checkouts.storage import store_of
from thurbox.ops.core import Core
from thurbox.ops.review.work import Work
from thurbox.store.boxes import box_of, is_box
from thurbox.store.merge_queue import QueueEntry
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree


class Line(NamedTuple):
    """A base of a repository. Entries that land on the same ones can be tested together."""

    lock_name: str  # of the repository's landing worktree
    ref: str


class Candidate(NamedTuple):
    """An entry with its session and its works, each of which has the approved commit as HEAD."""

    entry: QueueEntry
    session: Session
    works: list[Work]

    @property
    def lines(self) -> list[Line]:
        return list(map(line_of, self.works))

    def part_of(self, work: Work) -> dict[str, Any]:
        part: dict[str, Any] = self.entry.parts[self.works.index(work)]
        return part


def line_of(work: Work) -> Line:
    return Line(LandingWorktree(work.repository).lock_name, f"refs/heads/{work.base_branch}")


def part_for(work: Work, tip: str, **more: object) -> dict[str, Any]:
    """What is stored of a work that is to land at the commit `tip`."""
    refuse_without_base(work)
    checkout = work.checkout
    return {
        **{name: getattr(checkout, name) for name in ("folder", "repo", "is_own", "prefix")},
        "worktree": checkout.row and checkout.row.id,
        "lock_name": line_of(work).lock_name,
        "branch": work.branch,
        "tip": tip,
        **more,
    }


def candidate_for(core: Core, entry: QueueEntry) -> Candidate:
    """Read an entry's bases as they are now. Its session may have moved on, or been deleted."""
    session, works = Session.get_by_id(entry.session_id), []
    for part in entry.parts:
        row = _worktree_of(core, session, part)
        repo = row.repo_path if row else part["repo"]
        checkout = Checkout(part["folder"], repo, row, part["is_own"], part["prefix"])
        works.append(committed_work(core, session, checkout, part["tip"], part["branch"]))
        refuse_without_base(works[-1])
    return Candidate(entry, session, works)


def committed_work(
    core: Core, session: Session, checkout: Checkout, tip: str, branch: str | None
) -> Work:
    """The work at a commit, read in the repository where it lands and not in its own folder."""
    store = store_of(core.host(LOCAL if is_box(session.host) else session.host), checkout.repo)
    tree = tree_of(store.checkout.at(checkout.repo), tip)
    return Work(core, session, checkout, store, Snapshot(tree, tip, tree, branch), has_files=False)


def refuse_without_base(work: Work) -> None:
    if not (work.base_branch and work.base_tips):
        advice = "name another with `session base`, or approve it without a merge"
        raise ThurboxError(f"its base {work.base[0]} is not a branch, or no longer one; {advice}")


def _worktree_of(core: Core, session: Session, part: dict[str, Any]) -> Worktree | None:
    if box := box_of(session.id, session.host):
        return next(Worktree(**each) for each in box.origins if each["repo_path"] == part["repo"])
    row: Worktree | None = Worktree.get_or_none(Worktree.id == part["worktree"])
    if row:
        follow_repository(core, row)
    return row
