"""Comparing a task's attempts: a row of facts for each, and the diff between any two."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.diff import FileDiff
from thurbox.git.patches import read_diff
from thurbox.model import BUSY, EventKind, State, state_event
from thurbox.ops.checkouts.checkouts import several_at_a_time
from thurbox.ops.checkouts.storage import objects_lock
from thurbox.ops.core import Core
from thurbox.ops.review.check import check_of
from thurbox.ops.review.messages import closing_message
from thurbox.ops.review.work import Work, fingerprint, read_work
from thurbox.ops.sessions.listing import session_objects
from thurbox.ops.state.refresh import refresh
from thurbox.ops.tasks.attempts import live_attempts
from thurbox.store.database import now
from thurbox.store.events import Event
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task

_AT_WORK = (EventKind.AGENT_WORKING, EventKind.AGENT_RUNNING)


class Attempt(NamedTuple):
    """One row of the comparison. None stands for what is not known."""

    session_id: str
    session_name: str
    agent: str
    model: str | None
    state: State
    worked_ms: int | None  # in turns, less the time at dialogs
    cost_usd: float | None
    reply: str | None = None  # its closing message
    check: str | None = None  # passed, failed or not run; None if the project has no check
    files: int | None = None
    added: int | None = None
    removed: int | None = None
    error: str | None = None  # why its work cannot be read


def compare(core: Core, task: Task) -> list[Attempt]:
    """A row for each attempt that is not deleted. This runs nothing."""
    refresh(core, live_attempts(task))
    sessions = live_attempts(task)
    objects = {found["id"]: found for found in session_objects(core, sessions)}
    return list(several_at_a_time(lambda s: _attempt(core, s, objects[s.id]), sessions))


def unchecked(rows: Sequence[dict[str, Any]]) -> list[str]:
    """The ids of the attempts that are at rest, with files that the check has not run on."""
    return [r["session_id"] for r in rows if r["check"] == "not run" and r["state"] not in BUSY]


def diff_between(core: Core, old: Session, new: Session) -> list[FileDiff]:
    """What would turn one attempt's files into another's, uncommitted work included."""
    files = []
    for before, after in zip(read_work(core, old), read_work(core, new), strict=True):
        with objects_lock(core, after.store.host, after.folder).held(shared=True):
            found = read_diff(_reading_both(before, after), before.tree, after.tree)
        for file in after.with_large(found, sorted({*before.large, *after.large})):
            file.path = after.checkout.shown(file.path)
            file.old_path = file.old_path and after.checkout.shown(file.old_path)
            files.append(file)
    return files


def _reading_both(other: Work, work: Work) -> HostGit:
    """git that can read the files of both, where `work` is.

    From another box, what the other has changed since their common start is copied to its store.
    """
    here, there = work.store.host, other.store.host
    if here.name == there.name:
        return work.store.reading_also(other.store.path)
    start = [f"^{row.start_commit}^{{tree}}"] if (row := other.checkout.row) else []
    revisions = "".join(f"{line}\n" for line in [other.tree, *start]).encode()
    pack = there.run(
        other.objects.argv("pack-objects", "-q", "--revs", "--stdout"), stdin=revisions
    )
    here.run(work.objects.argv("unpack-objects", "-q"), stdin=pack.stdout)
    return work.objects


def _attempt(core: Core, session: Session, found: dict[str, Any]) -> Attempt:
    row = Attempt(
        session.id,
        session.name,
        session.agent,
        found["model"],
        session.state,
        _worked_ms(session.id),
        found.get("cost_usd"),
    )
    try:
        if session.state == State.UNREACHABLE:
            raise ThurboxError(f"{session.host} does not answer")
        works = read_work(core, session)
        files = [file for work in works for file in work.files]
        check = check_of(core, session, fingerprint(works))
    except ThurboxError as error:
        return row._replace(error=str(error))
    return row._replace(
        reply=closing_message(core, session),
        check=check.status if check else None,
        files=len(files),
        added=sum(file.added for file in files),
        removed=sum(file.removed for file in files),
    )


def _worked_ms(session_id: str) -> int | None:
    """How long the log of events shows it at work. None if the log has none of that."""
    its = (Event.session_id == session_id) & Event.kind.in_([state_event(s) for s in State])
    log = list(Event.select(Event.kind, Event.created_at).where(its).order_by(Event.id))
    spans = [
        max(later.created_at - event.created_at, 0)
        for event, later in pairwise([*log, Event(created_at=now())])
        if event.kind in _AT_WORK
    ]
    return sum(spans) if spans else None
