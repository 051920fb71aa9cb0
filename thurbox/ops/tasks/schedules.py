"""Prompts for later: once, or by cron in local time."""

import os
import re
from datetime import UTC, date, datetime, timedelta
from typing import Any

from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.model import EventKind, PromptStatus
from thurbox.ops.access.callers import check_prompt, protect_from_read_only
from thurbox.ops.core import Core
from thurbox.ops.prompts import prompts
from thurbox.ops.refs import require_live
from thurbox.ops.results import plain_rows
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session
from thurbox.store.tasks import Schedule

_UNITS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_CRON_WORDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_SHOWN = (
    *(Schedule.id, Schedule.session_id, Schedule.command_text, Schedule.scheduled_at),
    *(Schedule.created_at, Schedule.status, Schedule.cron, Schedule.prompt_id),
)
MAX_WHEN_CHARACTERS = 200
_LONGEST_MS = 1000 * 365 * _UNITS["d"]
_PAST_TOLERANCE_MS = 60_000
_LATEST = int(datetime(2200, 1, 1, tzinfo=UTC).timestamp() * 1000)


def parse_duration(text: str) -> int:
    """Milliseconds from 90s, 10m, 1h30m or 3d."""
    part = r"(\d{1,12}(?:\.\d+)?) ?(ms|[smhdw]) ?"
    if len(text) > MAX_WHEN_CHARACTERS or not re.fullmatch(f"({part})+", text.strip()):
        raise UsageError(f"{text!r} is not a duration; write one like 90s, 10m, 1h30m or 3d")
    total = sum(float(number) * _UNITS[unit] for number, unit in re.findall(part, text))
    return round(min(total, _LONGEST_MS))  # SQLite's integers are not endless.


def parse_time(text: str) -> int:
    """Unix milliseconds from those, the next 9:30, or an ISO time, which is local by default."""
    try:
        if re.fullmatch(r"\d\d?:\d\d", text):
            moment = datetime.combine(date.today(), datetime.strptime(text, "%H:%M").time())
            text = (moment + timedelta(days=moment <= datetime.now())).isoformat()
        is_number = text.isascii() and text.isdigit()
        return int(text) if is_number else round(datetime.fromisoformat(text).timestamp() * 1000)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text!r} is not a time; write one like 9:30 or 2030-01-31T09:30, or Unix milliseconds"
        ) from None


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
    prompts.check_text(text, "command")
    check_prompt(core, session, raw=raw)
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
            cron=cron,
            zone=zone,
            scheduled_at=when,
        )


def next_time(cron: str, zone: str | None, after: int) -> int | None:
    from cronsim import CronSim, CronSimError
    from dateutil import tz

    cron = _CRON_WORDS.get(cron.strip(), cron)
    if len(cron) > MAX_WHEN_CHARACTERS:
        raise UsageError(f"not a cron expression: the limit is {MAX_WHEN_CHARACTERS} characters")
    if len(cron.split()) != 5:
        raise UsageError(
            f"{cron!r} is not a cron expression; write five fields, like '0 9 * * 1-5'"
        )
    try:
        local = tz.gettz.nocache(zone or "/etc/localtime") or UTC
        times = CronSim(cron, datetime.fromtimestamp(after / 1000, local))
        # In the hour that repeats when clocks go back, the first answer can lie in the past.
        return next((ms for t in times if (ms := round(t.timestamp() * 1000)) > after), None)
    except CronSimError as error:
        raise UsageError(f"{cron!r} is not a cron expression: {str(error).lower()}") from None
    except (ValueError, OSError) as error:
        raise UsageError(f"the local time zone cannot be read ({error}); check TZ") from None


def list_schedules(
    session: Session | None = None, *, everything: bool = False
) -> list[dict[str, Any]]:
    """As objects, the next first."""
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
        protect_from_read_only(core, Session.get_by_id(schedule.session_id), "cancel a schedule of")
        if schedule.status == "executed":
            raise ThurboxError(
                f"schedule {schedule_id} has fired already, as prompt {schedule.prompt_id}"
            )
        schedule.status, schedule.is_suspended = "cancelled", False
        schedule.save()
    return schedule


def resume_schedules(session: Session) -> list[str]:
    """Call inside the transaction that restores it. Returns notes for the user."""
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
    """Queueing the prompt and moving the schedule on are one transaction, so it fires once."""
    moment = now()
    due = Schedule.select().where(Schedule.status == "pending", Schedule.scheduled_at <= moment)
    if not due.exists():
        return
    with db.atomic():
        for schedule in list(due.order_by(Schedule.scheduled_at, Schedule.id)):
            last = Prompt.select(Prompt.status).where(Prompt.id == schedule.prompt_id).scalar()
            # An agent that was busy or away for hours gets the prompt once, not a pile of them.
            if last != PromptStatus.QUEUED:
                options = {"origin": "schedule", "is_raw": schedule.is_raw}
                prompt = prompts.enqueue(schedule.session_id, schedule.command_text, **options)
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
