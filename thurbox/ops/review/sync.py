"""Bringing the base's new commits into a session's branch, under its uncommitted work."""

import time
from dataclasses import dataclass, field

from thurbox.errors import ThurboxError
from thurbox.git import merging, moves
from thurbox.git.merging import is_ancestor, merge_trees
from thurbox.git.moves import Move
from thurbox.git.snapshot import index_tree, pin
from thurbox.git.swaps import differences
from thurbox.ops.core import Core
from thurbox.ops.refs import require_live
from thurbox.ops.review import steps
from thurbox.ops.review.conflicts import conflicts_noted
from thurbox.ops.review.work import Work, fetch_bases, read_commits, read_work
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


def sync(core: Core, session: Session) -> Synced:
    """By a merge, so that nothing that was pushed is rewritten."""
    outcome, asked_at = Synced(session.id, session.name), time.time()
    works = read_commits(core, require_live(session))
    if session.guest_of or any(work.checkout.row and not work.checkout.is_own for work in works):
        raise ThurboxError(f"{session.name} is a guest in this checkout; sync its owner")
    # Before prompts are held: a remote may take its time.
    outcome.notes += fetch_bases(core, session, works, asked_at)
    with steps.acting(core, session) as session, steps.alone(core, session.host):
        planned = {}
        for work in read_work(core, session, keep=True):
            if behind := work.ahead_and_behind()[1]:
                with conflicts_noted(session, work):
                    planned[work] = _plan(session, work)
                outcome.commits += behind
        if planned:
            with steps.in_timeline(core, session, "sync", "with the base", is_own=False):
                steps.perform(core, session, "sync", [*planned.values()])
        set_finding(session.id, "conflict", None)
    for work, move in planned.items():
        outcome.notes += work.fill_new_submodules(move)
    return outcome


def _plan(session: Session, work: Work) -> Move:
    git, tip = work.git, work.head
    moves.refuse_if_under_way(git)
    for theirs in git.merge_base("--independent", *work.base_tips).split():
        if is_ancestor(git, tip, theirs):
            tip = theirs
        elif not is_ancestor(git, theirs, tip):
            if tip == work.head and work.fork == work.squashed:
                tree = merge_trees(git, work.fork, tip, theirs)
            else:
                tree = merging.merge_commits(git, tip, theirs)
            subject = f"Merge {work.base[0]} into {work.branch or 'HEAD'}"
            tip = merging.make_commit(git, tree, [tip, theirs], subject)
    before = work.tree, index_tree(git.host, work.folder)
    after = [merge_trees(git, work.head, tree, tip) for tree in before]
    pin(git.host, work.folder, session.id, [*before, *after])
    on_disk, staged = (differences(git, *pair) for pair in zip(before, after, strict=True))
    return moves.update(git, Move(work.folder, on_disk, staged, work.ref, work.head, tip))
