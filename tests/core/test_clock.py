"""The clock is set, for this process only."""

import os
import time

import pytest

from tests.support.fleet import no_keeper, running_tick_loop
from tests.support.waiting import until
from thurbox.ops import clock
from thurbox.ops.prompts import delivery, schedules
from thurbox.ops.prompts.queue import mark_sent
from thurbox.ops.sessions import trash
from thurbox.ops.sessions.deletion import delete_session
from thurbox.store.database import DAY, now
from thurbox.store.prompts import Prompt, enqueue
from thurbox.store.sessions import Session
from thurbox.store.tasks import Schedule


class Machine:
    def __init__(self, monkeypatch):
        self.wall, self.uptime = 0, 0
        time_ns, gettime = time.time_ns, time.clock_gettime
        monkeypatch.setattr(time, "time_ns", lambda: time_ns() + int(self.wall * DAY * 1e6))
        monkeypatch.setattr(time, "clock_gettime", lambda c: gettime(c) + self.uptime * DAY / 1000)

    def runs(self, days):
        self.wall += days
        self.uptime += days

    def is_set(self, days):
        self.wall += days

    def boots_after(self, days):
        self.wall += days
        self.uptime = -clock.read_clock().uptime / DAY + self.uptime


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


@pytest.mark.parametrize(
    ("history", "is_kept"),
    [
        ("runs 13.9", True),
        ("runs 14.1", False),
        ("is_set 365", True),
        ("runs 10, is_set 365, runs 4.1", False),
        ("is_set 365, is_set -365, runs 13", True),
        ("is_set -9000, is_set 9000, runs 13", True),
        ("is_set -365, runs 14.1", False),
        ("boots_after 365, runs 12", True),
        ("boots_after -9000, is_set 9000, runs 13", True),
        ("runs 7, boots_after 0.5, runs 6.6", False),
    ],
)
def test_the_trash_keeps_work_for_days_that_really_passed(fleet, machine, history, is_kept):
    machine.runs(1)
    session = fleet.command("cat")
    delete_session(fleet.core, session, force=True)
    for what, days in map(str.split, history.split(", ")):
        getattr(machine, what)(float(days))
        trash.expire(fleet.core)
    assert Session.select().exists() == is_kept


@pytest.mark.parametrize("days", [400, -400])
def test_timers_go_on_as_if_the_clock_had_not_been_set(fleet, machine, days):
    with no_keeper(fleet.core):  # It would go by the real clock.
        with running_tick_loop(fleet.core):
            session = fleet.ready()
        prompt = enqueue(session.id, "never pasted")
        mark_sent(prompt, session.launch_id, 1)
        machine.is_set(days)
        with running_tick_loop(fleet.core):
            until(lambda: 0 <= now() - fleet.session(session.id).state_since < 60_000)
            delivery.advance(fleet.core, session.id)
            assert Prompt.get_by_id(prompt.id).status == "sent"
            machine.runs(2 * delivery.CONFIRM_MS / DAY)
            fleet.prompt(prompt, status="unconfirmed")


def test_a_schedule_fires_once_for_a_jump_and_follows_the_correction(fleet, machine):
    os.environ["TZ"] = "UTC"  # No day has 25 hours there.
    machine.is_set(0.5 - now() % DAY / DAY)  # Noon, so that no midnight passes by itself.
    session = fleet.command("cat")
    daily = schedules.create_schedule(fleet.core, session, "report", cron="@daily")
    for days in (0, 400, -400):
        machine.is_set(days)
        clock.follow_clock()
        schedules.fire_due()
    assert Prompt.select().count() == 1
    assert 0 < Schedule.get_by_id(daily.id).scheduled_at - now() <= DAY
