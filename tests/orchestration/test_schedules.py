import subprocess
import sys
import threading
from datetime import datetime, timedelta

import pytest

from thurbox.errors import UsageError
from thurbox.ops import times
from thurbox.ops.prompts import schedules
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.restore import restore_session
from thurbox.store.database import db, now
from thurbox.store.prompts import Prompt
from thurbox.store.tasks import Schedule


def ms(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


@pytest.mark.parametrize("zone", ["America/New_York", "EST5EDT,M3.2.0,M11.1.0"])
@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 9 * * *", "2030-03-09T09:00-05:00", "2030-03-10T09:00-04:00"),
        ("30 2 * * *", "2030-03-09T02:30-05:00", "2030-03-10T03:00-04:00"),
        ("30 1 * * *", "2030-11-02T01:30-04:00", "2030-11-03T01:30-04:00"),
        ("30 1 * * *", "2030-11-03T01:30-04:00", "2030-11-04T01:30-05:00"),
        ("30 1 * * *", "2030-11-03T01:10-05:00", "2030-11-04T01:30-05:00"),
        ("*/30 * * * *", "2030-11-03T01:30-04:00", "2030-11-03T01:00-05:00"),
    ],
)
def test_cron_keeps_local_time_when_the_clocks_change(zone, cron, after, expected):
    assert times.next_time(cron, zone, ms(after)) == ms(expected)


@pytest.mark.parametrize("after", ["2030-01-15T00:00Z", "2030-07-15T00:00Z"])
@pytest.mark.parametrize(
    "zone",
    [
        *("UTC+3", "GMT-3", "<+0545>-5:45", "JST-9", "CET-1CEST,M3.5.0,M10.5.0/3", "AAA3BBB"),
        *("Europe/Dublin", ":Asia/Tokyo", "/usr/share/zoneinfo/Etc/GMT+3", "", "No/Where", None),
    ],
)
def test_cron_reads_tz_as_the_system_does(zone, after):
    when = times.next_time("0 9 * * *", zone, ms(after))
    script = f"import time; print(time.strftime('%H:%M', time.localtime({when // 1000})))"
    environment = {} if zone is None else {"TZ": zone}
    shown = subprocess.check_output([sys.executable, "-ISc", script], env=environment, text=True)
    assert shown == "09:00\n"


def test_a_schedule_fires_with_no_dashboard(world, fleet):
    session = fleet.ready()
    options = ("--session", session.name, "--command", "hello", "--in", "100ms")
    made = world.cli("schedule", "create", *options)
    assert fleet.taken(session, 1) == ["hello"]
    assert world.cli("schedule", "list") == []
    assert world.cli("schedule", "get", made["id"])["status"] == "executed"


def test_times_missed_in_a_sleep_fire_once_however_many_tick(fleet):
    schedule = schedules.create_schedule(
        fleet.core, fleet.command("cat"), "hello", cron="0 0 1 1 *"
    )
    Schedule.update(scheduled_at=ms("2020-01-01T00:00Z")).execute()
    began = now()
    threads = [
        threading.Thread(target=db.connection_context()(schedules.fire_due)) for _ in range(8)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert Prompt.select().count() == 1
    assert schedules.find_schedule(schedule.id).scheduled_at > began


def test_a_schedule_that_cannot_go_on_holds_up_no_other(fleet):
    session = fleet.command("cat")
    broken, good = (
        schedules.create_schedule(fleet.core, session, text, cron="@daily") for text in "ab"
    )
    Schedule.update(scheduled_at=now()).execute()
    Schedule.update(zone=f"{fleet.repo}/README.md").where(Schedule.id == broken.id).execute()
    schedules.fire_due()
    assert [prompt.text for prompt in Prompt.select()] == ["a", "b"]
    assert [row["id"] for row in schedules.list_schedules()] == [good.id]


def test_schedules_go_and_come_back_with_their_session(fleet):
    session = fleet.command("cat")
    unwanted, missed, later = (
        schedules.create_schedule(fleet.core, session, "hello", after=3600_000) for _ in range(3)
    )
    yearly = schedules.create_schedule(fleet.core, session, "hello", cron="@yearly")
    schedules.cancel_schedule(fleet.core, unwanted.id)
    assert delete_session(fleet.core, session).cancelled_scheduled == 3
    assert schedules.list_schedules() == []
    Schedule.update(scheduled_at=1).where(Schedule.id.in_([missed.id, yearly.id])).execute()
    (note,) = restore_session(fleet.core, session)
    assert f"schedule {missed.id} fell due" in note
    pending = {row["id"]: row["scheduled_at"] for row in schedules.list_schedules()}
    assert pending == {row.id: row.scheduled_at for row in (later, yearly)}


@pytest.mark.parametrize("text", ["0:00", "9:30", "23:59"])
def test_a_time_of_day_means_the_next_one(text):
    before, moment = datetime.now(), datetime.fromtimestamp(times.parse_time(text) / 1000)
    assert f"{moment.hour}:{moment.minute:02}" == text
    assert before < moment <= datetime.now() + timedelta(days=1)


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ({"at": 1_900_000_000}, "not seconds"),
        ({"cron": "61 * * * *"}, "bad minute"),
        ({"cron": "* * * * *", "after": 1}, "exactly one"),
    ],
)
def test_a_wrong_time_is_refused_with_its_cause(fleet, when, cause):
    with pytest.raises(UsageError, match=cause):
        schedules.create_schedule(fleet.core, fleet.command("cat"), "hello", **when)


def test_durations_need_their_units():
    assert times.parse_duration("1h30m") == times.parse_duration("1.5 h") == 5_400_000
    with pytest.raises(UsageError):
        times.parse_duration("10")
