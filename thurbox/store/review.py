"""Checkpoints, comments, and the steps that can be undone."""

import json
from typing import Any

from peewee import AutoField, BooleanField, CompositeKey, IntegerField, TextField, fn

from thurbox.store.database import JSONField, Model, now
from thurbox.store.sessions import Session

LANDINGS = ("merge", "squash", "rebase")
APPROVALS = ("commit", *LANDINGS, "push", "pr")
MISSED = "missed"  # the kind of a checkpoint that could not be taken; its label says why


class Checkpoint(Model):
    id = AutoField()
    session_id = TextField()
    kind = TextField()  # start, prompt, turn, move, missed, saved (before a step) or a step's
    label = TextField(default="")
    created_at = IntegerField(default=now)
    turns_ended = IntegerField(default=0)
    # Whether what changed since the one before is the session's doing.
    is_own = BooleanField(default=False)
    # By checkout: repo, prefix, head, the trees `tree` and `exact`, and the paths `left_out`,
    # `large` and `changed`. `own` are those of the last that are surely the session's doing.
    folders = JSONField(default=dict)


class Comment(Model):
    """A comment on a diff, which is kept until it is sent."""

    id = AutoField()
    session_id = TextField()
    path = JSONField()  # as JSON, because a file's name need not be UTF-8
    side = TextField()  # new, or old for lines that were removed
    first_line = IntegerField()  # 0 for the file as a whole
    last_line = IntegerField()
    quote = TextField()
    text = TextField()


class Step(Model):
    """Something that can be undone. One that is still `doing` after a crash is taken back."""

    id = AutoField()
    session_id = TextField()
    host = TextField()  # of its moves and pushes; a box's work lands on this machine
    kind = TextField()  # one of APPROVALS, REVERSAL, discard, drop, sync, revert or undo
    state = TextField(default="doing")  # doing, done or undone
    created_at = IntegerField(default=now)
    # By checkout: the `tree` and `tip` that were approved, the paths that were `included`, the
    # `squash` that stands for `tip` in the base, the commit that it went `onto`, what was `merged`,
    # its `commit_step`, and the former bases of its `followers`.
    approved = JSONField(default=dict)
    task_status = TextField(null=True)  # before the approval
    pushes = JSONField(default=list)
    moves = JSONField(default=list)


class Finding(Model):
    """The latest of its kind: what someone saw, what the check said, a conflict."""

    session_id = TextField()
    kind = TextField()
    value = JSONField()

    class Meta:
        primary_key = CompositeKey("session_id", "kind")


def get_finding(session_id: str, kind: str) -> Any:
    row = Finding.get_or_none(Finding.session_id == session_id, Finding.kind == kind)
    return row and row.value


def set_finding(session_id: str, kind: str, value: Any) -> None:
    """Store a finding, or clear it with None. Writes only when that changes something."""
    if get_finding(session_id, kind) == value:
        return
    if value is None:
        Finding.delete().where(Finding.session_id == session_id, Finding.kind == kind).execute()
    else:
        Finding.insert(
            session_id=session_id, kind=kind, value=value
        ).on_conflict_replace().execute()


def approvals_in(host: str, folder: str) -> list[dict[str, Any]]:
    """What was approved in a checkout, by whichever session; the latest first."""
    there = Session.select(Session.id).where(Session.host == host)
    approved = (Step.state == "done") & Step.kind.in_(APPROVALS) & Step.session_id.in_(there)
    steps = Step.select(Step.approved).where(approved).order_by(Step.id.desc())
    return [step.approved[folder] for step in steps if folder in step.approved]


def checkpoints_in(host: str, folder: str) -> list[Checkpoint]:
    """Every session's checkpoints of a checkout, the oldest first."""
    there = Session.select(Session.id).where(Session.host == host)
    mentions = fn.instr(Checkpoint.folders, f"{json.dumps(folder)}:") > 0
    rows = Checkpoint.select().where(Checkpoint.session_id.in_(there), mentions)
    return [row for row in rows.order_by(Checkpoint.id) if folder in row.folders]


def own_paths(row: Checkpoint, folder: str) -> list[str]:
    """The paths that the session itself surely changed between the checkpoint before and this."""
    entry = row.folders[folder]
    return list(entry.get("own", entry["changed"] if row.is_own else ()))
