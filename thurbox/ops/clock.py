"""Keeping timers true when the clock is set, by comparing it with the machine's uptime."""

import time
from contextlib import suppress
from typing import Any, NamedTuple

from peewee import fn

from thurbox.errors import ThurboxError
from thurbox.ops.times import next_time
from thurbox.store.agent_status import AgentStatus
from thurbox.store.database import DAY, db, now
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Attention, Session
from thurbox.store.tasks import Schedule
from thurbox.store.values import get_value, set_value

_KEY = "clock"
_TOLERANCE_MS = 2000
_RENEW_MS = 3600 * 1000
# As in cron, a smaller step back repeats no schedule, and a larger one is a correction.
_LIVED_THROUGH_MS = 3 * 3600 * 1000
# Both go on while the machine sleeps: the first on Linux, the second on macOS.
_UPTIME_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class ClockReading(NamedTuple):
    """The time of day and the machine's uptime at one moment, in milliseconds."""

    wall: int
    uptime: int

    def jump_since(self, earlier: "ClockReading") -> int:
        """By how much the clock was set, plus any time for which the machine was off."""
        passed = self.uptime if self.uptime < earlier.uptime else self.uptime - earlier.uptime
        jump = self.wall - earlier.wall - passed
        return jump if abs(jump) > _TOLERANCE_MS else 0

    def follows_from(self, earlier: "ClockReading | None") -> bool:
        if earlier is None or not 0 <= self.uptime - earlier.uptime < _RENEW_MS:
            return False
        return not self.jump_since(earlier)


def read_clock() -> ClockReading:
    return ClockReading(now(), int(time.clock_gettime(_UPTIME_CLOCK) * 1000))


def follow_clock() -> None:
    """If the clock has been set, move the start of everything that is being timed with it."""
    if read_clock().follows_from(_recorded()):
        return
    with db.atomic():
        last, reading = _recorded(), read_clock()
        if last and (jump := reading.jump_since(last)):
            if jump > 0 and reading.uptime < last.uptime:
                # It was off, or has started with a wrong clock, and nothing can tell which.
                _delay_expiry(max(jump - DAY, 0), reading)
            else:
                _delay_expiry(jump, reading)
                _move_timers(jump, last, reading)
        set_value(_KEY, list(reading))


def _recorded() -> ClockReading | None:
    stored = get_value(_KEY)
    return ClockReading(*stored) if stored else None


def _delay_expiry(jump: int, reading: ClockReading) -> None:
    """Put off the trash's expiry by a jump forward. Where in doubt, work is kept longer."""
    later = fn.MIN(Session.trashed_at + max(jump, 0), reading.wall)
    Session.update(trashed_at=later).where(Session.trashed_at.is_null(False)).execute()


def _move_timers(jump: int, last: ClockReading, reading: ClockReading) -> None:
    # What the clock can have shown since it was set, and cannot have shown before.
    since_set = (reading.wall - jump if jump > 0 else last.wall + jump, reading.wall)

    def move(field: Any, *which: Any) -> None:
        is_older = ~field.between(*since_set)
        field.model.update({field: field + jump}).where(is_older, *which).execute()

    for field in (
        Session.state_since,
        Session.launched_at,
        Attention.since,
        AgentStatus.doubt_since,
    ):
        move(field)
    for field in (Prompt.created_at, Prompt.held_since, Prompt.sent_at):
        move(field, Prompt.open == 1)
    if jump < -_LIVED_THROUGH_MS:
        _plan_again(reading.wall)


def _plan_again(moment: int) -> None:
    recurring = (Schedule.status == "pending") & Schedule.cron.is_null(False)
    for schedule in list(Schedule.select().where(recurring)):
        with suppress(ThurboxError):
            following = next_time(str(schedule.cron), schedule.zone, moment)
            schedule.scheduled_at = following or schedule.scheduled_at
            schedule.save()
