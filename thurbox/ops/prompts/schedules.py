"""Prompts for later: once, or by cron in local time."""

import os
from datetime import UTC, datetime
from typing import Any

from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.model import EventKind, PromptOrigin, PromptStatus
from thurbox.ops import policy
from thurbox.ops.core import Core
from thurbox.ops.prompts.queue import check_text
from thurbox.ops.refs import require_live
from thurbox.ops.results import plain_rows
from thurbox.ops.times import next_time
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt, enqueue
from thurbox.store.sessions import Session
from thurbox.store.tasks import Schedule

_SHOWN = (
    *(Schedule.id, Schedule.session_id, Schedule.command_text, Schedule.scheduled_at),
    *(Schedule.created_at, Schedule.status, Schedule.cron, Schedule.prompt_id),
)
_PAST_TOLERANCE_MS = 60_000
_LATEST = int(datetime(2200, 1, 1, tzinfo=UTC).timestamp() * 1000)


def create_schedule(
    core: Core,
    session: Session,
    text: str,
    *,
    at: int | None = None,
    after: int | None = None,
    cron: str | None = None,
    raw: bool = False,
) -> Schedule:
    check_text(text, "command")
    if [at, after, cron].count(None) != 2:
        raise UsageError("say when with exactly one of --at, --in and --cron")
    zone = os.environ.get("TZ") if cron is not None else None
    if cron is not None and (at := next_time(cron, zone, now())) is None:
        raise UsageError(f"the cron expression {cron!r} never comes true")
    when = now() + (after or 0) if at is None else at
    if when < now() - _PAST_TOLERANCE_MS:
        hint = "; times are Unix milliseconds, not seconds" if when < _LATEST / 1000 else ""
        raise UsageError(f"that time is in the past{hint}")
    if when > _LATEST:
        raise UsageError("that time is after the year 2200; times are Unix milliseconds")
    with db.atomic():
        require_live(session)
        return Schedule.create(
            session_id=session.id,
            command_text=text,
            is_raw=raw,
            sender_level=policy.held_level(core),
            cron=cron,
            zone=zone,
            scheduled_at=when,
        )


def list_schedules(
    session: Session | None = None, *, everything: bool = False
) -> list[dict[str, Any]]:
    """The schedules as objects, the next first."""
    query = Schedule.select(*_SHOWN).order_by(Schedule.scheduled_at, Schedule.id)
    query = query if everything else query.where(Schedule.status == "pending")
    return plain_rows(query.where(Schedule.session_id == session.id) if session else query)


def find_schedule(schedule_id: int) -> Schedule:
    schedule: Schedule | None = Schedule.get_or_none(Schedule.id == schedule_id)
    if schedule is None:
        raise NotFound(f"no schedule {schedule_id}; see `schedule list --all`")
    return schedule


def cancel_schedule(core: Core, schedule_id: int) -> Schedule:
    with db.atomic():
        schedule = find_schedule(schedule_id)
        if schedule.status == "executed":
            raise ThurboxError(
                f"schedule {schedule_id} has fired already, as prompt {schedule.prompt_id}"
            )
        schedule.status, schedule.is_suspended = "cancelled", False
        schedule.save()
    return schedule


def resume_schedules(session: Session) -> list[str]:
    """Bring back a restored session's schedules, inside its transaction. Returns notes."""
    notes = []
    its = Schedule.select().where(Schedule.session_id == session.id, Schedule.is_suspended)
    for schedule in list(its):
        schedule.is_suspended = False
        is_ahead = schedule.scheduled_at > now()
        if when := schedule.scheduled_at if is_ahead else _following(schedule, now()):
            schedule.status, schedule.scheduled_at = "pending", when
        else:
            notes.append(f"schedule {schedule.id} fell due meanwhile, and stays cancelled")
        schedule.save()
    return notes


def schedule_object(schedule: Schedule) -> dict[str, Any]:
    return {field.name: getattr(schedule, field.name) for field in _SHOWN}


def fire_due() -> None:
    """Queue the prompt of each schedule that is due, and move it on in the same transaction."""
    moment = now()
    due = Schedule.select().where(Schedule.status == "pending", Schedule.scheduled_at <= moment)
    if not due.exists():
        return
    with db.atomic():
        for schedule in list(due.order_by(Schedule.scheduled_at, Schedule.id)):
            last = Prompt.select(Prompt.status).where(Prompt.id == schedule.prompt_id).scalar()
            # An agent that was busy or away for hours gets the prompt once, not a pile of them.
            if last != PromptStatus.QUEUED:
                options = {
                    "origin": PromptOrigin.SCHEDULE,
                    "is_raw": schedule.is_raw,
                    "sender_level": schedule.sender_level,
                }
                prompt = enqueue(schedule.session_id, schedule.command_text, **options)
                schedule.prompt_id = prompt.id
                emit(EventKind.SCHEDULE_FIRED, schedule.session_id, schedule_id=schedule.id)
            if following := _following(schedule, moment):
                schedule.scheduled_at = following
            else:
                schedule.status = "executed"
            schedule.save()


def _following(schedule: Schedule, moment: int) -> int | None:
    try:
        return next_time(schedule.cron, schedule.zone, moment) if schedule.cron else None
    except UsageError:
        return None  # It ends, and must not keep the others from firing.
