"""Approved work on its way into its base, and the results of the checks that it waits for."""

from peewee import AutoField, BooleanField, IntegerField, TextField

from thurbox.model import OPEN_IN_QUEUE, QueueStatus
from thurbox.store.database import EnumField, JSONField, Model, now

REVERSAL = "reversal"  # a commit on the base that takes a landing out again
TURNED_BACK = "queue"  # a source of attention, and the kind of finding that goes with it


class QueueEntry(Model):
    id = AutoField()
    session_id = TextField()
    host = TextField()  # where it lands; a box's work lands on this machine
    how = TextField()  # one of LANDINGS, or REVERSAL
    message = TextField()
    wants_check = BooleanField(default=True)
    # For each checkout: its folder and repo, and the `tip` that was approved. See queue.parts.
    parts = JSONField()
    commit_step = IntegerField(null=True)  # the step that committed it
    status = EnumField(QueueStatus, default=QueueStatus.QUEUED)
    detail = TextField(default="")
    notes = JSONField(default=list)
    # While a check runs: its host and its log there. Afterwards, the end of what it printed.
    log = JSONField(null=True)
    output = TextField(default="")
    created_at = IntegerField(default=now)
    updated_at = IntegerField(default=now)


class CheckResult(Model):
    key = TextField(primary_key=True)  # a digest of the repository, the tree and the commands
    passed = BooleanField()
    output = TextField()
    created_at = IntegerField(default=now)


def open_entries() -> list[QueueEntry]:
    """The entries that have not been decided, in their order."""
    query = QueueEntry.select().where(QueueEntry.status.in_(OPEN_IN_QUEUE))
    return list(query.order_by(QueueEntry.id))


def update_entries(entries: list[QueueEntry], **changes: object) -> int:
    """Change those of the entries that are still open. Returns how many those are."""
    these = QueueEntry.id.in_([entry.id for entry in entries])
    query = QueueEntry.update(**changes, updated_at=now())
    return int(query.where(these, QueueEntry.status.in_(OPEN_IN_QUEUE)).execute())


def are_all_open(entries: list[QueueEntry]) -> bool:
    """Whether none of the entries has been cancelled or purged."""
    these = QueueEntry.id.in_([entry.id for entry in entries])
    count = QueueEntry.select().where(these, QueueEntry.status.in_(OPEN_IN_QUEUE)).count()
    return bool(count == len(entries))
