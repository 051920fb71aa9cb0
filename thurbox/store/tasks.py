"""Tasks and schedules."""

from enum import StrEnum

from peewee import AutoField, BooleanField, IntegerField, TextField

from thurbox.store.database import JSONField, Model, now


class Step(StrEnum):
    """What a task is in the middle of. The last three each take one of `max_running_tasks`."""

    WAITING = "waiting"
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


class Schedule(Model):
    id = AutoField()
    session_id = TextField()
    is_raw = BooleanField(default=False)
    cron = TextField(null=True)
    zone = TextField(null=True)  # The TZ of whoever made it; None follows the system's.
    scheduled_at = IntegerField()  # For a cron schedule, its next time.
    created_at = IntegerField(default=now)
    status = TextField(default="pending")  # pending, executed or cancelled
    is_suspended = BooleanField(default=False)  # Cancelled only by its session's deletion.
    prompt_id = IntegerField(null=True)  # From the last time it fired.
    command_text = TextField()
