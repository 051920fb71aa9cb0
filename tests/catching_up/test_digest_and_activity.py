import json
import time

import pytest

from tests.support import doubles
from tests.support.driver import Driver
from tests.support.fleet import ticking
from tests.support.waiting import until
from thurbox.errors import UsageError
from thurbox.ops.actions import catching_up, review, sessions
from thurbox.ops.sessions import digest
from thurbox.ops.state.absence import note_leaving
from thurbox.ops.state.attention import Group
from thurbox.ops.state.overview import OverviewLoader
from thurbox.ops.times import parse_past
from thurbox.store.database import DAY, now
from thurbox.store.sessions import Session


@pytest.fixture
def claude(world, local):
    doubles.install(world, "claude")
    return Driver(local, "claude", local.repo())


def group(session):
    return OverviewLoader().load().sessions[session.id].group


def test_activity_is_the_tool_the_question_or_the_reply_and_stays_private(claude, world):
    core, notices = claude.core, []

    def activity():
        return sessions.get_session(core, session)["activity"]

    def record(kind, block):
        (path,) = world.home.glob(".claude/projects/*/*.jsonl")
        with path.open("a") as file:
            print(json.dumps({"type": kind, "message": {"content": [block]}}), file=file)

    with ticking(core, on_notice=notices.append):
        session = claude.ready()
        claude.turn(session, r"SAY All \x1b done.\nTwo files changed.")
        assert activity() == r"All \x1b done. Two files changed."

        claude.type(session, "SLOW")
        claude.wait(session, "working")
        assert activity() is None
        record("assistant", {"type": "tool_use", "name": "Bash", "input": {"command": "x hunter2"}})
        until(lambda: activity() == "Bash: x hunter2")
        claude.press(session, "Escape")
        claude.wait(session, "idle")
        assert activity() is None

        claude.type(session, "RUN echo hunter2")
        until(lambda: "echo hunter2" in (activity() or ""))
        until(lambda: any(notice.occasion == "needs-you" for notice in notices))
    kept = [core.paths.log, core.paths.data_dir / "journal"]
    assert "hunter2" not in str(notices) + "".join(p.read_text() for p in kept if p.exists())


def test_the_digest_tells_who_failed_waits_landed_and_finished(claude, world, monkeypatch):
    core = claude.core
    early, failed, waiting, finished = (claude.start(name=name) for name in "abcd")
    landed = claude.start(name="e", worktree_branch="e")
    claude.turn(early, "SAY Before lunch.")
    left = now() + 1
    until(lambda: now() > left)
    note_leaving(left)
    claude.turn(failed, "FAIL")
    claude.turn(finished, "FAIL")
    claude.turn(finished, "SAY Fixed it.")
    claude.type(waiting, "RUN make")
    claude.wait(waiting, "blocked")
    claude.turn(landed, "SAY Added a file.")
    claude.site.write(f"{landed.cwd}/new", "text")
    assert group(landed) == Group.DONE
    world.cli("review", "approve", "e", "--merge")
    until(lambda: group(landed) == Group.READY)  # What has been reviewed is not unread.

    entries = world.cli("digest")
    assert [(e["session_name"], e["outcome"], e["turns"], e["landed"]) for e in entries] == [
        ("b", "failed", 0, []),
        ("c", "waiting", 0, []),
        ("e", "landed", 1, ["merge"]),
        ("d", "finished", 1, []),
    ]
    assert "API Error: 400" in entries[0]["text"]
    assert [e["text"] for e in entries[2:]] == ["Added a file.", "Fixed it."]
    assert len(catching_up.get_digest(core, "1h")) == 5

    review.undo_step(core, landed)
    assert "landed" not in [entry.outcome for entry in digest.digest(core, left)]
    priced = [entry._replace(cost_usd=0.5) for entry in digest.digest(core, left)]
    assert digest.summary(priced) == "1 failed, 1 waiting, 2 finished, $2.00 so far"


def test_showing_the_work_makes_it_read(fleet):
    session = fleet.ready(name="it", worktree_branch="it")
    fleet.send(session, "sh echo >new")
    fleet.wait(session, "done")
    fleet.world.cli("review", "show", "it", env={"THURBOX_SESSION": session.id})
    assert group(session) == Group.DONE  # An agent's look is not the operator's.
    fleet.world.cli("review", "show", "it")
    assert group(session) == Group.READY


def test_a_snooze_ends_with_its_time_or_with_an_answer(claude):
    core, notices = claude.core, []
    with ticking(core, on_notice=notices.append):
        session, other = claude.ready(name="it"), claude.ready(name="other")
        gate = claude.world.home / "gate"
        claude.type(session, f"HOLD {gate}")
        claude.wait(session, "working")
        assert claude.world.cli("session", "snooze", "it", "--for", "2h")["snoozed_until"] > now()
        gate.touch()
        claude.wait(session, "done")
        claude.turn(other, "hello")
        assert [notice.session_id for notice in until(lambda: notices)] == [other.id]
        assert group(session) == Group.SNOOZED

        claude.type(session, "RUN true")
        claude.wait(session, "blocked")
        assert group(session) == Group.NEEDS_YOU
        catching_up.snooze_session(core, session)
        assert OverviewLoader().load().waiting() == []
        claude.press(session, "Enter")
        assert claude.wait(session, "done").snoozed_until is None

    catching_up.snooze_session(core, session, "1ms")
    with ticking(core):
        until(lambda: Session.get_by_id(session.id).snoozed_until is None)


def test_times_in_the_past():
    assert abs(parse_past("2h") - (now() - 7_200_000)) < 60_000
    assert parse_past("1970-01-02T00:00Z") == parse_past("86400000") == DAY
    assert 0 <= now() - parse_past(time.strftime("%H:%M")) < 120_000
    with pytest.raises(UsageError, match="write one like 2h"):
        parse_past("lunch")
