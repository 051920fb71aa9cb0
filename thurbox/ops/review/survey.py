"""Which sessions have work to review."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.model import BUSY, State
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.checkouts.checkouts import (
    checkouts_of,
    is_unused,
    several_at_a_time,
    worktree_owners,
)
from thurbox.ops.checkouts.overlaps import Changed, overlaps
from thurbox.ops.core import Core
from thurbox.ops.refs import live_sessions
from thurbox.ops.review.work import Work
from thurbox.ops.state.refresh import refresh
from thurbox.store.review import Step
from thurbox.store.sessions import Session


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


def list_reviews(core: Core, *, everything: bool = False) -> list[Entry]:
    """Finished work that has not landed; with `everything`, all that has changes or an undo."""
    sessions = live_sessions()
    refresh(core, sessions)
    entries = survey(core, sessions)
    rivals = overlaps(changed for entry in entries for changed in entry.changed)
    for entry in entries:
        entry.overlaps = rivals.get(entry.session_name, ())
    return [e for e in entries if everything or e.status in ("ready", "approved", "error")]


def survey(core: Core, sessions: Sequence[Session]) -> list[Entry]:
    """The entries of those sessions that have work. Each checkout is read only once."""

    def look(group: Sequence[Session]) -> Sequence[Entry | None]:
        try:
            works = [Work.read(core, group[0], each) for each in checkouts_of(core, group[0])]
            return [_entry(s, works, steps.get(s.id), starts.get(s.id, {})) for s in group]
        except ThurboxError as error:
            return [Entry(s.id, s.name, s.host, "error", error=str(error)) for s in group]

    owners, groups = worktree_owners(), defaultdict(list)
    steps = dict(_undoable().select(Step.session_id, Step.kind).order_by(Step.id).tuples())
    starts = checkpoints.starts_of([s.id for s in sessions if s.id not in owners])
    for s in (session for session in sessions if session.state != State.UNREACHABLE):
        groups[s.host, s.project_id, s.cwd, *s.extra_dirs, s.id in owners and s.id].append(s)
    entries = several_at_a_time(look, groups.values())
    found = {entry.session_id: entry for some in entries for entry in some if entry}
    for s in (s for s in sessions if s.state == State.UNREACHABLE and s.id in owners):
        found[s.id] = Entry(s.id, s.name, s.host, "error", error=f"{s.host} does not answer")
    return [found[session.id] for session in sessions if session.id in found]


def entry_object(entry: Entry) -> dict[str, Any]:
    facts = {key: value for key, value in vars(entry).items() if key != "changed"}
    return {"id": entry.session_id, "name": entry.session_name, **facts}


def last_step(session_id: str) -> Step | None:
    """The step that an undo would take back."""
    its = _undoable().where(Step.session_id == session_id)
    step: Step | None = its.order_by(Step.id.desc()).first()
    return step


def _undoable() -> Any:
    return Step.select().where(Step.state == "done", Step.kind != "undo")


def _entry(
    session: Session, works: Sequence[Work], step: str | None, start: Mapping[str, Any]
) -> Entry | None:
    """A session's entry. `start` is the folders of its first checkpoint."""
    touched = (w.seen_from(session) for w in works if _had_a_hand_in(session, w, start))
    changed = [work for work in touched if work.has_changes or work.may_have_changes]
    if not (changed or (step and works)):
        return None
    entry = Entry(session.id, session.name, session.host, "settled", works[0].branch)
    entry.base_branch, entry.last_step = works[0].base[0], step
    if not changed:
        return entry
    for work in changed:
        entry.files += len(work.files)
        entry.added += sum(file.added for file in work.files)
        entry.removed += sum(file.removed for file in work.files)
        where = (session.name, session.host, work.checkout.repo, work.folder)
        paths = frozenset(file.path for file in work.files)
        entry.changed = [*entry.changed, Changed(*where, paths)]
    at_rest = (
        "approved" if all(work.is_approved and work.has_changes for work in changed) else "ready"
    )
    entry.status = "working" if session.state in BUSY else at_rest
    return entry


def _had_a_hand_in(session: Session, work: Work, start: Mapping[str, Any]) -> bool:
    """Whether anything has changed in a checkout that could be this session's doing."""
    if (row := work.checkout.row) and work.checkout.is_own:
        return not (is_unused(row, work.head) and not work.has_uncommitted)
    if row:
        own = (each.folders for each in checkpoints.history(session.id) if each.is_own)
        return any(folders[work.folder]["changed"] for folders in own if work.folder in folders)
    first = start.get(work.folder) or checkpoints.first_in(session.id, work.folder)
    return (
        not first
        or first["tree"] != work.disk_tree
        or first.get("large", {}).keys() != work.all_large
    )
