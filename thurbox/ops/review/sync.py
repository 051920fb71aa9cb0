"""Bringing the base's new commits into a session's branch, under its uncommitted work."""

import time
from dataclasses import dataclass, field

from thurbox.errors import ThurboxError, UsageError
from thurbox.git import index, moves
from thurbox.git.merging import is_ancestor, merge_trees
from thurbox.git.moves import Move
from thurbox.git.start import Chooser
from thurbox.git.swaps import Swaps, differences
from thurbox.ops.checkouts import bases
from thurbox.ops.core import Core
from thurbox.ops.refs import require_live
from thurbox.ops.review import landing, steps
from thurbox.ops.review.advancing import fast_forward
from thurbox.ops.review.conflicts import conflicts_noted
from thurbox.ops.review.signing import waiting_if_unsigned
from thurbox.ops.review.work import Work, fetch_bases, read_commits, read_work, tree_with
from thurbox.store.boxes import is_box
from thurbox.store.review import set_finding
from thurbox.store.sessions import Session


@dataclass
class Synced:
    session_id: str
    session_name: str
    synced: bool = True
    commits: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        if not self.commits:
            return f"{self.session_name} is up to date."
        return f"Brought {self.commits} commit{'s' * (self.commits > 1)} into {self.session_name}."


@dataclass
class NewBase:
    session_id: str
    session_name: str
    base_branch: str
    notes: list[str] = field(default_factory=list)


def sync(core: Core, session: Session) -> Synced:
    """Merge the base into the session's branch, so that nothing that was pushed is rewritten."""
    outcome, asked_at = Synced(session.id, session.name), time.time()
    works = read_commits(core, require_live(session))
    if session.guest_of or any(work.checkout.row and not work.checkout.is_own for work in works):
        raise ThurboxError(f"{session.name} is a guest in this checkout; sync its owner")
    # Before prompts are held: a remote may take its time.
    outcome.notes += fetch_bases(core, session, works, asked_at)
    with steps.acting(core, session) as session:
        steps.refuse_in_mid_turn(core, session, "sync")
        lags = {work: work.ahead_and_behind()[1] for work in read_work(core, session)}
        outcome.commits = sum(lags.values())
        if works := [work for work in lags if lags[work]]:
            outcome.notes += _catch_up(core, session, works)
        set_finding(session.id, "conflict", None)
    return outcome


def change_base(core: Core, session: Session, name: str) -> NewBase:
    """Give a session's worktrees another base. No commit or file changes, and nor does the work."""
    if is_box(session.host):
        raise ThurboxError(f"{session.name} is in a box, which was given only its own base")
    outcome, asked_at, planned = NewBase(session.id, session.name, name), time.time(), []
    with steps.acting(core, session) as session:
        for work in read_commits(core, session):
            if not (work.checkout.row and work.checkout.is_own):
                advice = "set `base` in .thurbox.toml"
                raise ThurboxError(f"{session.name} has no worktree of its own; {advice}")
            chooser = Chooser(work.repository, work.folder, asked_at)
            base = chooser.base(name)
            if work.ref in base.refs:
                raise UsageError(f"{name} is the branch of {session.name} itself")
            outcome.notes += [note for note in chooser.notes if "could not fetch" in note]
            if work.fork and not is_ancestor(work.git, work.fork, base.commit):
                outcome.notes.append(
                    f"{base.name} lacks commits that {work.base[0]} gave the branch; they stay "
                    "out of a merge, but a push would take them along"
                )
            planned.append((work.checkout.row, base.name, base.refs, work.fork or None))
        for change in planned:
            bases.set_base(*change)
        set_finding(session.id, "conflict", None)
    return outcome


def _catch_up(core: Core, session: Session, works: list[Work]) -> list[str]:
    """Returns notes."""
    planned = []
    with waiting_if_unsigned(session, "sync"):
        for work in works:
            moves.refuse_if_under_way(work.git)
            with conflicts_noted(session, work):
                planned.append(_under_uncommitted_work(work, _merged_tip(core, work)))
    with (
        steps.in_timeline(core, session, "sync", "with the base", is_own=False),
        steps.taking(core, session, "sync") as step,
    ):
        for work, (move, incoming) in zip(works, planned, strict=True):
            fast_forward(step, work.as_user(), move, incoming, [work.store.path])
        step.finish()
    notes = []
    for work, (move, _) in zip(works, planned, strict=True):
        notes += work.fill_new_submodules(move.staged)
        notes += work.as_user().run_hook("post-merge", "0")
    return notes


def _merged_tip(core: Core, work: Work) -> str:
    tip = work.head
    for theirs in work.git.merge_base("--independent", *work.base_tips).split():
        if not is_ancestor(work.git, theirs, tip):
            tip = landing.merge_into_branch(core, work, tip, theirs)
    return tip


def _under_uncommitted_work(work: Work, tip: str) -> tuple[Move, Swaps]:
    """The move to a later commit that keeps edits as they are, and what that commit changes."""
    incoming = differences(work.git, work.head, tip)
    staged = index.staged_since(work.git, work.head_tree)
    if incoming.keys().isdisjoint([*staged, *work.differences(work.head_tree, work.disk_tree)]):
        return Move(work.folder, incoming, incoming, work.ref, work.head, tip), incoming
    entries = {path: new for path, (_, new) in staged.items() if not new.startswith(index.INTENDED)}
    before = work.disk_tree, tree_with(work.store, work.head_tree, entries)
    after = [merge_trees(work.objects, work.head, tree, tip) for tree in before]
    work.store.copy_out([after[1], f"^{tip}^{{tree}}"])  # What is staged is the repository's.
    on_disk, in_index = (work.differences(*pair) for pair in zip(before, after, strict=True))
    return Move(work.folder, on_disk, in_index, work.ref, work.head, tip), incoming
