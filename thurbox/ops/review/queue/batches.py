"""Working through the merge queue, a batch at a time.

A batch is merged entry by entry and checked as a whole. If it fails, it is halved until one entry
is found that fails on top of others that pass. Nothing is stored on the way but the checks'
results, so a runner that is killed is simply followed by another.
"""

import posixpath
import time
from collections.abc import Sequence
from contextlib import ExitStack

from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.git.invocation import Locked
from thurbox.git.landing import LandingWorktree
from thurbox.git.moves import InTheWay
from thurbox.git.swaps import differences
from thurbox.model import QueueStatus
from thurbox.ops.core import Core
from thurbox.ops.review import landing, steps
from thurbox.ops.review.advancing import BranchMoved
from thurbox.ops.review.queue import outcomes
from thurbox.ops.review.queue.checking import Cancelled, Checker, Verdict
from thurbox.ops.review.queue.outcomes import Tips
from thurbox.ops.review.queue.parts import Candidate, Line, candidate_for, line_of
from thurbox.ops.review.work import Work
from thurbox.store.boxes import is_box
from thurbox.store.merge_queue import REVERSAL, QueueEntry, open_entries, update_entries

# Long enough for the user's own `git commit` or `git status` to let go of the index.
_LOCK_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)
# On a base that fails by itself, each of these costs a run of the check.
_MOST_REPAIRS_TRIED = 3


def locks_of(entry: QueueEntry) -> list[str]:
    """The locks of the landing worktrees that an entry needs, in the order that all take them."""
    return sorted({part["lock_name"] for part in entry.parts})


def run_batch(core: Core, entry: QueueEntry) -> bool:
    """Deal with the next batch in an entry's repositories. False if another runner is at work."""
    names = locks_of(entry)
    with ExitStack() as locks:
        if not all(locks.enter_context(core.lock(name).held(wait=False)) for name in names):
            return False
        # Whoever had them before may have been killed with a base half moved.
        steps.recover_others(core, entry.host)
        entries = [each for each in open_entries() if locks_of(each) == names]
        try:
            if batch := _next_batch(core, entries):
                _Batch(core, batch).run()
        except Cancelled:
            pass
        except HostUnreachable as error:
            update_entries(entries, status=QueueStatus.QUEUED, detail=str(error), log=None)
            raise
        update_entries(entries, status=QueueStatus.QUEUED, detail="", log=None)
    return True


def _next_batch(core: Core, entries: Sequence[QueueEntry]) -> list[Candidate]:
    """The first entry that can go, and those that can be tested with it."""
    candidates: dict[str, Candidate] = {}
    # A session's later approval is counted from where its earlier one landed.
    for entry in entries:
        try:
            if entry.session_id not in candidates:
                candidates[entry.session_id] = candidate_for(core, entry)
        except HostUnreachable:
            raise
        except ThurboxError as error:
            outcomes.turn_back(core, entry, error)
    # Work that is built on other work in the queue waits, and then follows it to its base.
    queued = {Line(line_of(w).lock_name, w.ref) for c in candidates.values() for w in c.works}
    ready = [c for c in candidates.values() if queued.isdisjoint(c.lines)] or [*candidates.values()]
    if not ready or is_box(ready[0].session.host):  # Each box checks only its own work.
        return ready[:1]

    def kind_of(each: Candidate) -> object:
        return each.lines, each.entry.wants_check, is_box(each.session.host)

    return [each for each in ready if kind_of(each) == kind_of(ready[0])]


class _Batch:
    """Entries that land on the same bases. `run` decides at least one, unless a base moves."""

    def __init__(self, core: Core, candidates: list[Candidate]) -> None:
        self._core, self._candidates, self._works = core, candidates, candidates[0].works
        self._bases = self._read_bases()

    def run(self) -> None:
        entries = [each.entry for each in self._candidates]
        update_entries(entries, status=QueueStatus.CHECKING, detail="merging")
        batch, tips = self._merge(self._candidates)
        if not batch:
            return
        entries = [each.entry for each in batch]
        left = [each.entry for each in self._candidates if each not in batch]
        update_entries(left, status=QueueStatus.QUEUED, detail="")
        self._checker = Checker(self._core, batch[0], entries)
        try:
            self._decide(batch, tips)
        except HostUnreachable:
            raise
        except ThurboxError as error:  # It was not the work that failed, but nothing can land.
            for entry in entries:
                outcomes.turn_back(self._core, entry, error)
        finally:
            self._checker.close()

    def _merge(self, candidates: Sequence[Candidate]) -> tuple[list[Candidate], list[Tips]]:
        """Merge each onto those before it. Gives those that went in, and the tips on the way."""
        batch: list[Candidate] = []
        tips = [self._bases]
        for candidate in candidates:
            work, entry, after = candidate.works[0], candidate.entry, {}
            try:
                for work in candidate.works:
                    after[line_of(work)] = self._merge_one(candidate, work, tips[-1][line_of(work)])
            except HostUnreachable:
                raise
            except ThurboxError as error:
                # Else it is tried again first, since what it ran into may yet be turned back.
                if not batch:
                    outcomes.turn_back(self._core, entry, error, work=work)
                continue
            batch.append(candidate)
            tips.append(after)
        return batch, tips

    def _merge_one(self, candidate: Candidate, work: Work, base: str) -> str:
        entry, worktree = candidate.entry, LandingWorktree(work.repository, self._core.terminal)
        if entry.how == REVERSAL:
            change = candidate.part_of(work)["before"], work.head
            return landing.reverse(self._core, worktree, work, base, change, entry.message)
        return landing.merge(self._core, worktree, work, entry.how, base, entry.message)

    def _decide(self, batch: list[Candidate], tips: list[Tips]) -> None:
        good, bad, failures = 0, len(batch), 1
        verdict = self._check(tips[bad], f"checking {_count(bad)}")
        if verdict.passed:
            return self._land(batch, tips)
        while bad - good > 1:
            middle = (good + bad) // 2
            found = self._check(
                tips[middle], f"{_count(len(batch))} failed; trying the first {middle}"
            )
            if found.passed:
                good = middle
            else:
                bad, verdict, failures = middle, found, failures + 1
        base = self._works[0].base[0]
        if (
            not good
            and not (found := self._check(self._starts(), f"checking {base} by itself")).passed
        ):
            return self._land_a_repair(batch, tips, found)
        # Nobody is blamed for one failure alone, which may have been bad luck.
        if failures == 1 and not verdict.was_stopped:
            verdict = self._check(tips[bad], "checking once more", afresh=True)
            if verdict.passed:
                for each in batch:
                    outcomes.add_notes(
                        each.entry, ["the check failed once, and passed when run again"]
                    )
                return self._land(batch, tips)
        if self._read_bases() != self._bases:
            return None
        if good:
            self._land(batch[:good], tips[: good + 1])
        # Only if what it failed on is really the base now.
        if not good or self._read_bases() == tips[good]:
            outcomes.turn_back(self._core, batch[good].entry, verdict, work=batch[good].works[0])
        return None

    def _land_a_repair(self, batch: list[Candidate], merged: list[Tips], broken: Verdict) -> None:
        """Land an entry that passes alone on a base that fails, or else turn all back.

        Only a few are tried: those that change a file which the failure names, then the latest.
        """

        def likelihood(number: int) -> tuple[bool, int]:
            names = map(posixpath.basename, self._changes(merged, number))
            return any(name in broken.output for name in names), number

        base = self._works[0].base[0]
        # The first has failed alone already.
        likeliest = sorted(range(1, len(batch)), key=likelihood, reverse=True)
        tried = [batch[number] for number in likeliest[:_MOST_REPAIRS_TRIED]]
        for candidate in tried:
            alone, tips = self._merge([candidate])
            doing = f"{base} fails by itself; trying whether {candidate.session.name} repairs it"
            if alone and self._check(tips[1], doing).passed:
                return self._land(alone, tips)
        if self._read_bases() == self._bases:
            fails = f"{base} fails `{broken.command}` by itself"
            for candidate in batch:
                was_tried = candidate in (batch[0], *tried)
                rest = ", and this does not repair it" if was_tried else "; land a repair first"
                outcomes.turn_back(self._core, candidate.entry, broken, of_base=fails + rest)
        return None

    def _land(self, batch: list[Candidate], tips: list[Tips]) -> None:
        """Move the bases. If one has moved meanwhile, the entries stay for the next batch."""
        for pause in (*_LOCK_PAUSES, None):
            if self._read_bases() != self._bases:
                return None
            try:
                return outcomes.land(self._core, batch, tips)
            except InTheWay as error:
                return self._turn_back_the_obstructed(batch, tips, error)
            except ThurboxError as error:
                is_passing = (
                    isinstance(error, Locked | BranchMoved) or self._read_bases() != self._bases
                )
                if pause is None or not is_passing:
                    raise
                time.sleep(pause)
                steps.recover_others(self._core, batch[0].entry.host)
        return None

    def _turn_back_the_obstructed(
        self, batch: list[Candidate], tips: list[Tips], error: InTheWay
    ) -> None:
        in_the_way = set(error.paths)
        obstructed = [each for n, each in enumerate(batch) if in_the_way & self._changes(tips, n)]
        for candidate in obstructed or batch:
            outcomes.turn_back(self._core, candidate.entry, error)

    def _changes(self, tips: list[Tips], number: int) -> set[str]:
        """The paths that one entry of a batch changes."""
        pairs = (
            (w.git, tips[number][line_of(w)], tips[number + 1][line_of(w)]) for w in self._works
        )
        return {path for git, old, new in pairs if old for path in differences(git, old, new)}

    def _check(self, tips: Tips, doing: str, *, afresh: bool = False) -> Verdict:
        return self._checker.verdict([tips[line_of(w)] for w in self._works], doing, afresh=afresh)

    def _starts(self) -> Tips:
        """The commits that the first entry is merged onto."""
        return {line_of(w): landing.starting_point(w, self._bases[line_of(w)]) for w in self._works}

    def _read_bases(self) -> Tips:
        """Where the bases are now. One that is only on the remote so far is empty."""
        return {line_of(w): w.git.commit_of(line_of(w).ref) or "" for w in self._works}


def _count(entries: int) -> str:
    return "it" if entries == 1 else f"{entries} together"
