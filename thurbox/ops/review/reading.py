"""Reading one session's work."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from thurbox.errors import UsageError
from thurbox.git.diff import FileDiff
from thurbox.git.invocation import GitError
from thurbox.git.merging import Conflict, merge_trees
from thurbox.git.patches import USUAL_CONTEXT, read_diff, wider_patch
from thurbox.git.snapshot import keeping_tree
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.review.work import COPIED, Work, fingerprint, read_work
from thurbox.ops.state import attention
from thurbox.store.review import get_finding, set_finding
from thurbox.store.sessions import Session

_OPERATOR = "seen-operator"
SCOPES = ("branch", "turn", "unseen")
LEFT_OUT = "left out: unreadable, or a repository of its own"


class Review:
    """The work at one moment. Every scope shows that moment, however the files change."""

    def __init__(self, core: Core, session: Session, earlier: "Review | None" = None) -> None:
        """Read the work. `earlier` is on screen; the same files again are no second look."""
        self.session = session
        self._viewer = seen_kind(core)
        with checkpoints.shown_if_missed(core, session):
            checkpoints.catch_up(core, session)
        self.works = read_work(core, session)
        self.fingerprint = fingerprint(self.works)
        self._last_seen: dict[str, Any] = get_finding(session.id, self._viewer) or {"folders": {}}
        if earlier and earlier.fingerprint == self.fingerprint:
            self._last_seen = earlier._last_seen

    def files(self, scope: str = "branch", context: int = USUAL_CONTEXT) -> list[FileDiff]:
        """The changed files with their patches, less those that stay apart."""
        if scope not in SCOPES:
            raise UsageError(f"no scope {scope!r}; there are: {', '.join(SCOPES)}")
        found = []
        for work in self.works:
            files = self._branch_files(work) if scope == "branch" else self._recent(work, scope)
            found += _prefixed(work, files)
        if context == USUAL_CONTEXT:
            return found
        return [self.widened(file, context) for file in found]

    def widened(self, file: FileDiff, context: int) -> FileDiff:
        """One of its files, with this many lines around each change."""
        if not (file.patch and all(file.sides)):
            return file
        return replace(file, patch=wider_patch(self.work_of(file.path).objects, file, context))

    def work_of(self, path: str) -> Work:
        """The work that holds a file, by the path that the diff shows."""
        return next(work for work in self.works if path.startswith(work.checkout.prefix))

    def apart(self) -> list[FileDiff]:
        """The uncommitted changes that an approval leaves out unless they are picked."""
        found = []
        for work in (work for work in self.works if work.apart):
            large = [path for path in work.all_large if path in work.apart]
            files = work.with_large(read_diff(work.objects, work.tree, work.disk_tree), large)
            found += _prefixed(work, [_set_apart(file, work.apart) for file in files])
        return found

    def files_of(self, checkpoint_id: int) -> list[FileDiff]:
        """What changed between the checkpoint before it and this one."""
        rows = [row for row in checkpoints.history(self.session.id) if row.id <= checkpoint_id]
        found = []
        for work in self.works if rows and rows[-1].id == checkpoint_id else ():
            trees = [
                row.folders[work.folder]["tree"] for row in rows[-2:] if work.folder in row.folders
            ]
            with suppress(GitError):  # The repository was cloned anew.
                if len(trees) == 2:
                    found += _prefixed(work, read_diff(work.objects, *trees))
        return found

    def mark_seen(self) -> None:
        """Note that these files have been looked at, and keep them for the scope `unseen`."""
        folders = {work.folder: [work.fork_tree, work.tree] for work in self.works}
        if self._viewer == _OPERATOR:
            attention.mark_seen(self.session.id, self.session.state_since)
        seen = {"fingerprint": self.fingerprint, "folders": folders}
        if get_finding(self.session.id, self._viewer) != seen:
            set_finding(self.session.id, self._viewer, seen)
            for work in (work for work in self.works if work.tree != work.fork_tree):
                work.store.run([keeping_tree(work.store, work.tree, work.fork_tree)])

    def _branch_files(self, work: Work) -> list[FileDiff]:
        files = work.with_large(read_diff(work.objects, work.fork_tree, work.tree), work.large)
        listed = {file.path for file in files}
        unlisted = (path.rstrip("/") for path in work.left_out if path not in listed)
        files += [FileDiff(path, "added", hidden=LEFT_OUT) for path in unlisted]
        removed_again = (path for path in work.committed_apart if path not in listed)
        files += [FileDiff(path, "deleted") for path in removed_again]
        return [_set_apart(file, work.committed_apart) for file in files]

    def _recent(self, work: Work, scope: str) -> list[FileDiff]:
        try:
            return read_diff(work.objects, *(self._turn if scope == "turn" else self._unseen)(work))
        except GitError:  # What it is compared with was lost with a repository that is now a clone.
            return self._branch_files(work)

    def _turn(self, work: Work) -> tuple[str, str]:
        rows = [row for row in checkpoints.history(self.session.id) if work.folder in row.folders]
        while rows and rows[-1].kind not in ("start", "move", "prompt", "turn"):
            rows.pop()
        end = rows.pop().folders[work.folder]["tree"] if rows and rows[-1].kind == "turn" else None
        # A prompt that steered the turn did not begin it.
        while len(rows) > 1 and end and rows[-1].kind == "prompt" and rows[-1].is_own:
            rows.pop()
        start = rows[-1].folders[work.folder]["tree"] if rows else work.fork_tree
        return start, end or work.disk_tree

    def _unseen(self, work: Work) -> tuple[str, str]:
        fork, tree = self._last_seen["folders"].get(work.folder, [work.fork_tree] * 2)
        with suppress(Conflict):  # What a sync has brought in is nobody's work.
            tree = merge_trees(work.objects, fork, tree, work.fork_tree)
        return tree, work.tree


def seen_kind(core: Core) -> str:
    """The kind of finding that holds what the caller saw. An agent's look is not the operator's."""
    return f"seen-{core.caller_id}" if core.caller_id else _OPERATOR


def _set_apart(file: FileDiff, reasons: Mapping[str, str]) -> FileDiff:
    if not (reason := reasons.get(file.path)):
        return file
    if not reason.startswith(COPIED):
        return replace(file, apart=reason)
    # These are often secrets, and a diff is often handed to an agent.
    return replace(file, apart=reason, patch="", hidden="its content is not shown")


def _prefixed(work: Work, files: Sequence[FileDiff]) -> list[FileDiff]:
    shown = work.checkout.shown
    return [
        replace(file, path=shown(file.path), old_path=file.old_path and shown(file.old_path))
        for file in sorted(files, key=lambda file: _folders_first(file.path))
    ]


def _folders_first(path: str) -> list[tuple[bool, str]]:
    *folders, name = path.split("/")
    return [*((False, folder) for folder in folders), (True, name)]
