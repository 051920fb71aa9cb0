"""Scheduling prompts for later."""

from thurbox.ops import policy
from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.prompts import images, schedules
from thurbox.store.sessions import Session
from thurbox.store.tasks import Schedule


@action("schedule create")
def create_schedule(
    core: Core,
    session: Session,
    text: str,
    *,
    at: int | None = None,
    after: int | None = None,
    cron: str | None = None,
    raw: bool = False,
) -> Json:
    """Send a prompt `at` a time, `after` some milliseconds, or again and again by `cron`."""
    if raw:
        policy.require(core, "schedule create --raw")
    images.put_aside_for_sessions(core, [session.id], text)
    made = schedules.create_schedule(core, session, text, at=at, after=after, cron=cron, raw=raw)
    return schedules.schedule_object(made)


@action("schedule list")
def list_schedules(core: Core, session: Session | None, *, everything: bool = False) -> list[Json]:
    return schedules.list_schedules(session, everything=everything)


@action("schedule get")
def get_schedule(core: Core, schedule: Schedule) -> Json:
    return schedules.schedule_object(schedule)


@action("schedule cancel")
def cancel_schedule(core: Core, schedule: Schedule) -> Json:
    return schedules.schedule_object(schedules.cancel_schedule(core, schedule.id))
