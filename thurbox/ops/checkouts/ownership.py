"""Telling a session's own changes from those that it found, or that others made beside it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from thurbox.git.command import HostGit
from thurbox.git.copying import matching_includes
from thurbox.git.invocation import GitError
from thurbox.git.snapshot import Snapshot
from thurbox.git.swaps import differences
from thurbox.store.review import Checkpoint, checkpoints_in, get_finding, own_paths, set_finding
from thurbox.store.worktrees import Worktree


class Ownership(NamedTuple):
    """Who made a shared checkout's uncommitted changes, as one session sees it."""

    own: set[str]  # the session changed them
    foreign: set[str]  # someone else did, or may have
    committed: set[str]  # someone else's changes that the session's agent put in a commit


def copied_in(git: HostGit, row: Worktree) -> list[str]:
    """The files that thurbox copied into a worktree."""
    if (paths := get_finding(row.session_id, _copied_kind(row))) is None:
        # Nothing was noted for a worktree of format 8, so the list that chose them is asked again.
        source = git.at(row.source_path or row.repo_path)
        note_copied(row, paths := matching_includes(source, git, row.start_commit))
    return list(paths)


def note_copied(row: Worktree, paths: Iterable[str]) -> None:
    """Add to the files that thurbox has copied into a worktree."""
    known = get_finding(row.session_id, _copied_kind(row)) or []
    set_finding(row.session_id, _copied_kind(row), sorted({*known, *paths}))


class SharedCheckout:
    """A checkout that is nobody's worktree, as a snapshot found it. `git` can read that."""

    def __init__(self, git: HostGit, snapshot: Snapshot) -> None:
        self._git, self._folder = git, git.folder
        self._now: dict[str, Any] = {
            "tree": snapshot.tree,
            "head": snapshot.head,
            "large": snapshot.large,
        }
        self._differing = cache(self._differing_paths)

    def ownership(
        self, session_id: str, *, is_in_turn: bool = False, reports_turns: bool = True
    ) -> Ownership:
        """Go through the session's checkpoints, and sort what has changed by who changed it.

        A program that reports no turns owns all that has changed since it started.
        """
        rows = self._rows[session_id]
        rows = rows[max((n for n, row in enumerate(rows) if row.kind == "move"), default=0) :]
        if not rows:
            return Ownership(set(), self._uncommitted(self._now), set())
        own, committed = set[str](), set[str]()
        foreign = self._uncommitted(rows[0].folders[self._folder])
        for before, after in pairwise([*rows, self._present(rows[-1], is_in_turn=is_in_turn)]):
            old, new = before.folders[self._folder], after.folders[self._folder]
            changed = set(new["changed"])
            ours = set(own_paths(after, self._folder)) if reports_turns else changed
            if old["head"] != new["head"] and (after.is_own or ours) and foreign:
                committed |= foreign & self._differing(old["head"], new["head"])
            own |= changed if after.is_own else ours
            foreign |= (changed - ours) | (ours & self._changed_by_others(before, after))
            if old["head"] != new["head"] or changed - ours:
                still = self._uncommitted(new)
                own, foreign = own & still, foreign & still
        uncommitted = self._uncommitted(self._now)
        return Ownership(own & uncommitted, uncommitted - (own - foreign), committed)

    def changed_by_no_session(self) -> set[str]:
        """The uncommitted paths that are not the work of one of the sessions alone."""
        theirs = [self.ownership(session_id).foreign for session_id in list(self._rows)]
        return self._uncommitted(self._now).intersection(*theirs)

    @cached_property
    def _rows(self) -> dict[str, list[Checkpoint]]:
        rows = defaultdict(list)
        for row in checkpoints_in(self._git.host.name, self._folder):
            rows[row.session_id].append(row)
        return rows

    @cached_property
    def _turns(self) -> list[tuple[Checkpoint, Checkpoint]]:
        """Every session's checkpoints around a turn that changed something."""
        pairs = (pair for rows in self._rows.values() for pair in pairwise(rows))
        return [(before, after) for before, after in pairs if own_paths(after, self._folder)]

    def _changed_by_others(self, before: Checkpoint, after: Checkpoint) -> set[str]:
        """What changed in the turns of other sessions that overlap this stretch of time."""
        return {
            path
            for start, end in self._turns
            if end.session_id != before.session_id and start.id < after.id and end.id > before.id
            for path in own_paths(end, self._folder)
        }

    def _present(self, last: Checkpoint, *, is_in_turn: bool) -> Checkpoint:
        """The snapshot as a checkpoint, which is not saved."""
        before = last.folders[self._folder]
        changed = self._differing(before["tree"], self._now["tree"])
        resized = before.get("large", {}).items() ^ self._now["large"].items()
        entry = {**self._now, "changed": [*changed, *(path for path, _ in resized)]}
        return Checkpoint(id=2**62, is_own=is_in_turn, folders={self._folder: entry})

    def _uncommitted(self, entry: Mapping[str, Any]) -> set[str]:
        left_out: Sequence[str] = entry.get("left_out", ())
        return self._differing(entry["head"], entry["tree"]).union(left_out, entry.get("large", ()))

    def _differing_paths(self, old: str, new: str) -> set[str]:
        if old == new:
            return set()
        empty = "" if old and new else self._git.hash_object("-t", "tree", "--stdin")
        try:
            return set(differences(self._git, old or empty, new or empty))
        except GitError:
            # That commit is gone, so none of what is uncommitted now is known to have been clean.
            now = self._now
            return set() if (old, new) == (now["head"], now["tree"]) else self._uncommitted(now)


def _copied_kind(row: Worktree) -> str:
    return f"copied-{row.position}"
