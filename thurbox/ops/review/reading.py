"""What there is to review, and reading one session's work."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from thurbox.errors import ThurboxError, UsageError
from thurbox.git.diff import FileDiff, changed_files, read_diff
from thurbox.git.merging import Conflict, merge_trees
from thurbox.git.snapshot import LARGEST_FILE_MIB, pin
from thurbox.ops.core import Core
from thurbox.ops.refs import live_sessions
from thurbox.ops.review import checkpoints
from thurbox.ops.review.checkouts import checkouts_of
from thurbox.ops.review.overlaps import Changed, overlaps
from thurbox.ops.review.work import Work, fingerprint, read_work
from thurbox.store.database import db
from thurbox.store.review import Checkpoint, Step, get_finding, set_finding
from thurbox.store.sessions import Session

SCOPES = ("branch", "turn", "unseen")
LEFT_OUT = f"left out: over {LARGEST_FILE_MIB} MiB, unreadable, or a repository of its own"
_IN_A_TURN = ("starting", "working", "blocked")
_AT_A_TIME = 4


@dataclass
class Entry:
    session_id: str
    session_name: str
    host: str
    # ready, approved (and not in its base yet), working, settled (with a step to undo) or error
    status: str
    branch: str | None = None
    base_branch: str | None = None
    files: int = 0
    added: int = 0
    removed: int = 0
    last_step: str | None = None
    error: str | None = None
    overlaps: Sequence[str] = ()
    changed: Sequence[Changed] = ()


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
            found += _prefixed(work, read_diff(work.git, *trees)) if len(trees) == 2 else []
        return found

    def mark_seen(self) -> None:
        for work in self.works:
            pin(work.git.host, work.folder, self.session.id, [work.tree, work.fork_tree])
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
        return rows[-1].folders[work.folder]["tree"] if rows else work.fork_tree, end or work.tree

    def _unseen(self, work: Work) -> tuple[str, str]:
        fork, tree = self._last_seen["folders"].get(work.folder, [work.fork_tree] * 2)
        with suppress(Conflict):  # What a sync has brought in is nobody's work.
            tree = merge_trees(work.git, fork, tree, work.fork_tree)
        return tree, work.tree


def seen_kind(core: Core) -> str:
    """An agent that reads a review does not stand in for the operator."""
    return f"seen-{core.caller_id or 'operator'}"


def list_reviews(core: Core, *, everything: bool = False) -> list[Entry]:
    """Finished work that has not landed; with `everything`, all that has changes or an undo."""
    from thurbox.ops.states.refresh import refresh

    sessions = live_sessions()
    refresh(core, sessions)
    entries = survey(core, sessions)
    rivals = overlaps(changed for entry in entries for changed in entry.changed)
    for entry in entries:
        entry.overlaps = rivals.get(entry.session_name, ())
    return [e for e in entries if everything or e.status in ("ready", "approved", "error")]


def survey(core: Core, sessions: Sequence[Session]) -> list[Entry]:
    def look(session: Session) -> Entry | None:
        with db.connection_context():
            try:
                return _entry(core, session)
            except ThurboxError as error:
                return Entry(session.id, session.name, session.host, "error", error=str(error))

    with ThreadPoolExecutor(_AT_A_TIME) as pool:
        reachable = (session for session in sessions if session.state != "unreachable")
        return list(filter(None, pool.map(look, reachable)))


def entry_object(entry: Entry) -> dict[str, Any]:
    facts = {key: value for key, value in vars(entry).items() if key != "changed"}
    return {"id": entry.session_id, "name": entry.session_name, **facts}


def last_step(session_id: str) -> Step | None:
    """The one that an undo would take back."""
    undoable = (Step.session_id == session_id) & (Step.state == "done") & (Step.kind != "undo")
    step: Step | None = Step.select().where(undoable).order_by(Step.id.desc()).first()
    return step


def _entry(core: Core, session: Session) -> Entry | None:
    works = [Work.read(core, session, each) for each in checkouts_of(core, session)]
    if not works:
        return None
    step = last_step(session.id)
    entry = Entry(session.id, session.name, session.host, "settled", works[0].branch)
    entry.base_branch, entry.last_step = works[0].base[0], step.kind if step else None
    changed = [work for work in works if work.has_changes and _had_a_hand_in(session, work)]
    if not changed:
        return entry if step else None
    for work in changed:
        files = changed_files(work.git, work.fork_tree, work.tree)
        entry.files += len(files)
        entry.added += sum(file.added for file in files)
        entry.removed += sum(file.removed for file in files)
        where = (session.name, session.host, work.checkout.repo, work.folder)
        entry.changed = [*entry.changed, Changed(*where, frozenset(file.path for file in files))]
    is_approved = all(work.is_approved for work in changed)
    at_rest = "approved" if is_approved else "ready"
    entry.status = "working" if session.state in _IN_A_TURN else at_rest
    return entry


def _had_a_hand_in(session: Session, work: Work) -> bool:
    """What was in a shared folder before the session came is not its work."""
    if work.checkout.is_own:
        return True
    rows: list[Checkpoint] = [
        r for r in checkpoints.history(session.id) if work.folder in r.folders
    ]
    if work.checkout.row:
        return any(row.is_own and row.folders[work.folder]["changed"] for row in rows)
    return not rows or rows[0].folders[work.folder]["tree"] != work.tree


def _prefixed(work: Work, files: Sequence[FileDiff]) -> list[FileDiff]:
    shown = work.checkout.shown
    return [
        replace(file, path=shown(file.path), old_path=file.old_path and shown(file.old_path))
        for file in sorted(files, key=lambda file: _folders_first(file.path))
    ]


def _folders_first(path: str) -> list[tuple[bool, str]]:
    *folders, name = path.split("/")
    return [*((False, folder) for folder in folders), (True, name)]
