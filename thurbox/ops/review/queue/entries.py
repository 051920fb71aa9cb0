"""Adding to the merge queue, waiting for it, listing it and cancelling."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from thurbox.errors import NotFound, ThurboxError
from thurbox.model import OPEN_IN_QUEUE, EventKind, QueueStatus
from thurbox.ops.core import Core
from thurbox.ops.review.queue import batches, outcomes
from thurbox.ops.review.steps import forget_turned_back
from thurbox.ops.state.turns import turns
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.locks import FileLock
from thurbox.store.merge_queue import TURNED_BACK, QueueEntry, open_entries, update_entries
from thurbox.store.review import get_finding
from thurbox.store.sessions import Session

_WAIT_SECONDS = 0.05


def enqueue(
    session: Session, host_name: str, how: str, parts: list[Any], **fields: Any
) -> QueueEntry:
    """Add work to the queue, unless those very commits are waiting there already."""
    with db.atomic():
        for entry in (each for each in open_entries() if each.session_id == session.id):
            if [part["tip"] for part in entry.parts] == [part["tip"] for part in parts]:
                wanted = {"how": how, "wants_check": fields["wants_check"]}
                if any(getattr(entry, name) != value for name, value in wanted.items()):
                    problem = f"{session.name} is in the queue already, to land in another way"
                    raise ThurboxError(f"{problem}; cancel that first")
                return entry
        made: QueueEntry = QueueEntry.create(
            session_id=session.id, host=host_name, how=how, parts=parts, **fields
        )
        forget_turned_back(session.id)
        emit(EventKind.REVIEW_QUEUED, session.id, name=session.name, step=how)
    return made


@contextmanager
def attending(core: Core, session_ids: Sequence[str]) -> Iterator[None]:
    """Keep ticks from starting on these sessions' entries, which the caller is still adding to."""
    with ExitStack() as locks:
        for session_id in session_ids:
            locks.enter_context(_attendance(core, session_id).held(shared=True))
        yield


def unattended(core: Core) -> list[QueueEntry]:
    """For each set of repositories, an entry that no caller is waiting for."""
    found: dict[tuple[str, ...], QueueEntry] = {}
    for entry in open_entries():
        if (key := tuple(batches.locks_of(entry))) not in found:
            with _attendance(core, entry.session_id).held(wait=False) as is_alone:
                if is_alone:
                    found[key] = entry
    return list(found.values())


def wait_for(core: Core, ids: Sequence[int]) -> list[QueueEntry]:
    """Work on the queue, or let another runner, until these entries are decided. Gives them."""
    while waiting := [entry for entry in open_entries() if entry.id in ids]:
        firsts = {tuple(batches.locks_of(entry)): entry for entry in waiting}
        has_worked = [batches.run_batch(core, entry) for entry in firsts.values()]
        if not any(has_worked):
            time.sleep(_WAIT_SECONDS)
    found = {entry.id: entry for entry in QueueEntry.select().where(QueueEntry.id.in_(ids))}
    if len(found) < len(set(ids)):
        raise NotFound("a session was purged while it waited in the queue")
    return [found[id] for id in ids]


def list_entries(*, everything: bool = False) -> list[QueueEntry]:
    """What waits, and what was turned back and still needs the operator; or else all of it."""
    entries = list(QueueEntry.select().order_by(QueueEntry.id))
    latest = {entry.session_id: entry for entry in entries}

    def is_current(entry: QueueEntry) -> bool:
        if entry.status in (QueueStatus.CONFLICT, QueueStatus.FAILED):
            return latest[entry.session_id] is entry and bool(
                get_finding(entry.session_id, TURNED_BACK)
            )
        return entry.status in OPEN_IN_QUEUE

    return [entry for entry in entries if everything or is_current(entry)]


def entry_object(entry: QueueEntry) -> dict[str, Any]:
    """An entry as scripts get it."""
    name = Session.select(Session.name).where(Session.id == entry.session_id).scalar()
    fields = ("status", "detail", "how", "notes", "created_at", "updated_at")
    facts = {field: getattr(entry, field) for field in fields}
    return {"id": entry.id, "session_id": entry.session_id, "session_name": name, **facts}


def latest_entry(session: Session) -> QueueEntry:
    its = QueueEntry.select().where(QueueEntry.session_id == session.id)
    entry: QueueEntry | None = its.order_by(QueueEntry.id.desc()).first()
    if entry is None:
        raise NotFound(f"{session.name} has not been in the queue")
    return entry


def cancel(core: Core, session: Session) -> QueueEntry:
    """Take a session's work out of the queue. A check that includes it is ended."""
    entries = [entry for entry in open_entries() if entry.session_id == session.id]
    if not update_entries(entries, status=QueueStatus.CANCELLED, detail="", log=None):
        raise NotFound(f"{session.name} has nothing in the queue; see `review queue --all`")
    emit(EventKind.REVIEW_TURNED_BACK, session.id, name=session.name, status=QueueStatus.CANCELLED)
    for entry in reversed(entries):
        outcomes.withdraw_commit(core, entry)
    return latest_entry(session)


def forget_if_taken_up(session: Session) -> None:
    """Stop asking for the operator once work that was turned back has had another turn."""
    finding = get_finding(session.id, TURNED_BACK)
    if finding and turns(session.id).started > finding["turns"]:
        forget_turned_back(session.id)


def _attendance(core: Core, session_id: str) -> FileLock:
    return core.lock(f"approving-{session_id}")
