"""Tasks and schedules."""

from enum import StrEnum

from peewee import AutoField, BooleanField, IntegerField, TextField

from thurbox.model import EventKind
from thurbox.store.database import JSONField, Model, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Phase, Session


class Step(StrEnum):
    """What a task is in the middle of. The last three each take one of `max_running_tasks`."""

    AFTER = "after"  # waiting for other tasks' work to land
    WAITING = "waiting"  # for a slot
    NEW = "new"  # being made by `task new`; unlisted, and removed if that fails
    STARTING = "starting"
    FIRST_TURN = "first_turn"


class Task(Model):
    id = AutoField()
    title = TextField()
    status = TextField(default="todo")  # todo, in_progress or done
    step = TextField(null=True)
    session_id = TextField(null=True)
    prompt_id = IntegerField(null=True)
    request = JSONField(default=dict)  # The options of `session create`.
    creator_id = TextField(null=True)
    error = TextField(null=True)
    created_at = IntegerField(default=now)
    updated_at = IntegerField(default=now)
    description = TextField(default="")
    attempts = JSONField(default=list)  # AGENT[:MODEL] for each. Their sessions have its id.
    after_ids = JSONField(default=list)  # The tasks whose work must land first.
    landed_ids = JSONField(default=list)  # Those of them that were last seen to have landed.
    issue = TextField(null=True)  # The URL of the issue that it was made from.
    held_reason = TextField(null=True)  # Why it waits, if not for a slot.


class Schedule(Model):
    id = AutoField()
    session_id = TextField()
    is_raw = BooleanField(default=False)
    sender_level = TextField(null=True)  # The access that its sender is held to, if any.
    cron = TextField(null=True)
    zone = TextField(null=True)  # The TZ of whoever made it; None follows the system's.
    scheduled_at = IntegerField()  # For a cron schedule, its next time.
    created_at = IntegerField(default=now)
    status = TextField(default="pending")  # pending, executed or cancelled
    is_suspended = BooleanField(default=False)  # Cancelled only by its session's deletion.
    prompt_id = IntegerField(null=True)  # From the last time it fired.
    command_text = TextField()


def mark_done(task_id: int) -> None:
    """Mark a task as done, unless it is already. Call inside a transaction."""
    task = Task.get_or_none(Task.id == task_id)
    if task is not None and task.status != "done":
        task.status, task.error, task.updated_at = "done", None, now()
        task.step = task.step if task.step in (Step.NEW, Step.STARTING) else None
        task.save()
        emit(EventKind.TASK_DONE, task.session_id, task_id=task.id)


def is_undecided(task_id: int) -> bool:
    """Whether several attempts at a task are live, so that none speaks for it."""
    live = Session.select().where(Session.task_id == task_id, Session.phase == Phase.LIVE)
    return bool(live.count() > 1)


def mark_started_by(session: Session) -> None:
    """Mark a new session's task, if it has one, as started. Call inside a transaction."""
    task = session.task_id and Task.get_or_none(Task.id == session.task_id)
    if task and not task.session_id:  # Of several attempts, the first stands for the task.
        first = Prompt.select(Prompt.id).where(Prompt.session_id == session.id)
        mark_started(task, session.id, first.order_by(Prompt.id).scalar(), session.awaits_trust)


def mark_started(task: Task, session_id: str, prompt_id: int, awaits_trust: bool = False) -> None:
    """Record the session and the prompt that began a task. Call inside a transaction."""
    if task.step == Step.NEW:
        emit(EventKind.TASK_CREATED, session_id, task_id=task.id, awaits_trust=awaits_trust)
    # A quick worker's result may be here already.
    done = Task.select(Task.status).where(Task.id == task.id).scalar() == "done"
    task.status, task.step = ("done", None) if done else ("in_progress", Step.FIRST_TURN)
    task.session_id, task.prompt_id, task.updated_at = session_id, prompt_id, now()
    task.save()
    emit(EventKind.TASK_STARTED, session_id, task_id=task.id, awaits_trust=awaits_trust)
