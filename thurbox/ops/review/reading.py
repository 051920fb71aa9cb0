"""Reading one session's work."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from thurbox.errors import UsageError
from thurbox.git.diff import FileDiff
from thurbox.git.merging import Conflict, merge_trees
from thurbox.git.patches import read_diff
from thurbox.git.snapshot import LARGEST_FILE_MIB, pin_only
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.review.work import Work, fingerprint, read_work
from thurbox.store.review import get_finding, set_finding
from thurbox.store.sessions import Session

SCOPES = ("branch", "turn", "unseen")
LEFT_OUT = f"left out: over {LARGEST_FILE_MIB} MiB, unreadable, or a repository of its own"


class Review:
    """The work at one moment. Every scope shows that moment, however the files change."""

    def __init__(self, core: Core, session: Session, earlier: "Review | None" = None) -> None:
        """`earlier` is the one on screen: reading the same files again is no second look."""
        self.session = session
        self._viewer = seen_kind(core)
        checkpoints.catch_up(core, session)
        self.works = read_work(core, session)
        self.fingerprint = fingerprint(self.works)
        self._last_seen: dict[str, Any] = get_finding(session.id, self._viewer) or {"folders": {}}
        if earlier and earlier.fingerprint == self.fingerprint:
            self._last_seen = earlier._last_seen

    def files(self, scope: str = "branch") -> list[FileDiff]:
        if scope not in SCOPES:
            raise UsageError(f"no scope {scope!r}; there are: {', '.join(SCOPES)}")
        found = []
        for work in self.works:
            files = read_diff(work.git, *getattr(self, f"_{scope}")(work))
            if scope == "branch":
                listed = {file.path for file in files}
                unlisted = (path.rstrip("/") for path in work.left_out if path not in listed)
                files += [FileDiff(path, "added", hidden=LEFT_OUT) for path in unlisted]
            found += _prefixed(work, files)
        return found

    def files_of(self, checkpoint_id: int) -> list[FileDiff]:
        """What changed between the checkpoint before it and this one."""
        rows = [row for row in checkpoints.history(self.session.id) if row.id <= checkpoint_id]
        found = []
        for work in self.works:
            trees = [
                row.folders[work.folder]["tree"] for row in rows[-2:] if work.folder in row.folders
            ]
            if len(trees) == len(work.still_held(*trees)) == 2:
                found += _prefixed(work, read_diff(work.git, *trees))
        return found

    def mark_seen(self) -> None:
        for work in self.works:
            keeper = f"{self.session.id}/{self._viewer}"
            pin_only(work.git.host, work.folder, keeper, [work.tree, work.fork_tree])
        folders = {work.folder: [work.fork_tree, work.tree] for work in self.works}
        seen = {"fingerprint": self.fingerprint, "folders": folders}
        set_finding(self.session.id, self._viewer, seen)

    def _branch(self, work: Work) -> tuple[str, str]:
        return work.fork_tree, work.tree

    def _turn(self, work: Work) -> tuple[str, str]:
        rows = [row for row in checkpoints.history(self.session.id) if work.folder in row.folders]
        while rows and rows[-1].kind not in ("start", "move", "prompt", "turn"):
            rows.pop()
        end = rows.pop().folders[work.folder]["tree"] if rows and rows[-1].kind == "turn" else None
        # A prompt that steered the turn did not begin it.
        while len(rows) > 1 and end and rows[-1].kind == "prompt" and rows[-1].is_own:
            rows.pop()
        trees = rows[-1].folders[work.folder]["tree"] if rows else work.fork_tree, end or work.tree
        return trees if work.still_held(*trees) == set(trees) else self._branch(work)

    def _unseen(self, work: Work) -> tuple[str, str]:
        fork, tree = self._last_seen["folders"].get(work.folder, [work.fork_tree] * 2)
        if work.still_held(fork, tree) != {fork, tree}:
            return self._branch(work)
        with suppress(Conflict):  # What a sync has brought in is nobody's work.
            tree = merge_trees(work.git, fork, tree, work.fork_tree)
        return tree, work.tree


def seen_kind(core: Core) -> str:
    """An agent that reads a review does not stand in for the operator."""
    return f"seen-{core.caller_id or 'operator'}"


def _prefixed(work: Work, files: Sequence[FileDiff]) -> list[FileDiff]:
    shown = work.checkout.shown
    return [
        replace(file, path=shown(file.path), old_path=file.old_path and shown(file.old_path))
        for file in sorted(files, key=lambda file: _folders_first(file.path))
    ]


def _folders_first(path: str) -> list[tuple[bool, str]]:
    *folders, name = path.split("/")
    return [*((False, folder) for folder in folders), (True, name)]
