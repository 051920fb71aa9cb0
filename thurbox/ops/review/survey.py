"""Which sessions have work to review."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.model import BUSY, State
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.checkouts.checkouts import (
    Checkout,
    checkouts_of,
    several_at_a_time,
    worktree_owners,
)
from thurbox.ops.core import Core
from thurbox.ops.refs import live_sessions
from thurbox.ops.review import forecast
from thurbox.ops.review.authorship import changed_by
from thurbox.ops.review.check import check_of
from thurbox.ops.review.flags import flags_of
from thurbox.ops.review.messages import closing_message
from thurbox.ops.review.work import Work, fingerprint
from thurbox.ops.state.refresh import refresh
from thurbox.store.boxes import hosts_without_pod
from thurbox.store.review import Step, get_finding, set_finding
from thurbox.store.sessions import Session
from thurbox.store.worktrees import worktrees_of

_KEPT = "entry"  # the finding that stands in while a session has no pod


@dataclass
class Entry:
    session_id: str
    session_name: str
    host: str
    # ready, approved (and not in its base yet), working, settled (with a step to undo), error,
    # or left (in a worktree that it has moved out of)
    status: str
    branch: str | None = None
    base_branch: str | None = None
    files: int = 0
    added: int = 0
    removed: int = 0
    last_step: str | None = None
    error: str | None = None
    paths: Sequence[str] = ()
    check: str | None = None  # its status; None if the project has none
    flagged: Mapping[str, list[str]] = field(default_factory=dict)  # each flag's paths
    left_behind: Sequence[str] = ()  # changed in its own worktree, while it works in another's
    # Only `list_reviews` fills these in.
    reply: str | None = None
    conflicts_with: Sequence[str] = ()  # its base, and other sessions' names


def list_reviews(core: Core, *, everything: bool = False) -> list[Entry]:
    """Finished work that has not landed; with `everything`, all that has changes or an undo."""
    sessions = {session.id: session for session in live_sessions()}
    refresh(core, list(sessions.values()))
    entries = survey(core, list(sessions.values()))
    entries = [e for e in entries if everything or e.status not in ("working", "settled")]
    replies = several_at_a_time(lambda e: closing_message(core, sessions[e.session_id]), entries)
    foreseen = forecast.forecasts()
    for entry, reply in zip(entries, replies, strict=True):
        entry.reply = reply
        if found := foreseen.get(entry.session_id):
            entry.conflicts_with = [name for name, _ in found.by_name()]
    return entries


def survey(core: Core, sessions: Sequence[Session]) -> list[Entry]:
    """The entries of those sessions that have work. Their conflicts are brought up to date too.

    Each checkout is read only once.
    """

    def look(group: Sequence[Session]) -> Sequence[Entry | None]:
        if group[0].host in without_pod and all(kept := [get_finding(s.id, _KEPT) for s in group]):
            pairs = zip(group, kept, strict=True)
            return [Entry(**k | {"session_name": s.name}) for s, (k,) in pairs if k]
        try:
            place = _Place(core, group[0], outlined)
            return [place.entry_of(s, starts.get(s.id, {}), steps.get(s.id)) for s in group]
        except ThurboxError as error:
            return [Entry(s.id, s.name, s.host, "error", error=str(error)) for s in group]

    owners, outlined, groups = worktree_owners(), forecast.outlined(), defaultdict(list)
    without_pod = hosts_without_pod()
    steps = dict(_undoable().select(Step.session_id, Step.kind).order_by(Step.id).tuples())
    starts = checkpoints.starts_of([s.id for s in sessions if s.id not in owners])
    for s in (session for session in sessions if session.state != State.UNREACHABLE):
        groups[s.host, s.project_id, s.cwd, *s.extra_dirs, s.id in owners and s.id].append(s)
    entries = several_at_a_time(look, groups.values())
    forecast.compare(core, {group[0].host for group in groups.values()})
    found = {entry.session_id: entry for some in entries for entry in some if entry}
    for s in (s for s in sessions if s.state == State.UNREACHABLE and s.id in owners):
        found[s.id] = Entry(s.id, s.name, s.host, "error", error=f"{s.host} does not answer")
    return [found[session.id] for session in sessions if session.id in found]


def keep_entries(core: Core, sessions: Sequence[Session]) -> None:
    """Store what a survey finds now, for as long as these sessions have no pod."""
    found = {entry.session_id: vars(entry) for entry in survey(core, sessions)}
    for session in sessions:
        set_finding(session.id, _KEPT, [found.get(session.id)])


def entry_object(entry: Entry) -> dict[str, Any]:
    names = {"id": entry.session_id, "name": entry.session_name}
    return {**names, **vars(entry), "flags": list(entry.flagged)}


def last_step(session_id: str) -> Step | None:
    """The step that an undo would take back."""
    its = _undoable().where(Step.session_id == session_id)
    step: Step | None = its.order_by(Step.id.desc()).first()
    return step


def _undoable() -> Any:
    return Step.select().where(Step.state == "done", Step.kind != "undo")


class _Place:
    """The checkouts that some sessions share. What is the same for all of them is found once."""

    def __init__(self, core: Core, session: Session, outlined: Collection[str]) -> None:
        self._core, self._first, self._outlined = core, session, outlined
        self._works = [Work.read(core, session, each) for each in checkouts_of(core, session)]
        self._outlines: dict[str, dict[str, Any]] = {}
        self._flags: dict[tuple[str, ...], dict[str, list[str]]] = {}

    def entry_of(
        self, session: Session, start: Mapping[str, Any], step: str | None
    ) -> Entry | None:
        """A session's entry. `start` is the folders of its first checkpoint."""
        works, left = self._works, left_behind(self._core, session)
        changed = changed_by(session, works, start)
        if changed or session.id in self._outlined:
            forecast.outline(self._core, session, changed, self._outlines)
        if not (changed or left or (step and works)):
            return None
        entry = Entry(session.id, session.name, session.host, "left" if left else "settled")
        entry.last_step, entry.left_behind = step, left
        if works:
            entry.branch, entry.base_branch = works[0].branch, works[0].base[0]
        if changed:
            self._describe(entry, session, changed)
        return entry

    def _describe(self, entry: Entry, session: Session, changed: Sequence[Work]) -> None:
        files = [(work.checkout, file) for work in changed for file in work.files]
        entry.files, entry.paths = len(files), [place.shown(file.path) for place, file in files]
        entry.added = sum(file.added for _, file in files)
        entry.removed = sum(file.removed for _, file in files)
        if self._has_check and (check := check_of(self._core, session, fingerprint(self._works))):
            entry.check = check.status
        trees = tuple(work.fork_tree + work.tree for work in changed)
        if trees not in self._flags:
            self._flags[trees] = flags_of(changed)
        entry.flagged = self._flags[trees]
        is_approved = all(work.is_approved and work.has_changes for work in changed)
        entry.status = (
            "working" if session.state in BUSY else "approved" if is_approved else "ready"
        )

    @cached_property
    def _has_check(self) -> bool:
        return check_of(self._core, self._first, "") is not None


def left_behind(core: Core, session: Session) -> list[str]:
    """The changed files in the worktrees of its own that a session has moved out of."""
    rows = worktrees_of(session) if session.guest_of else []
    homes = (Checkout(row.worktree_path, row.repo_path, row, is_own=True) for row in rows)
    works = changed_by(session, [Work.read(core, session, home) for home in homes], {})
    return [file.path for work in works for file in work.files]
