"""What waits for the daily budget and for a usage limit."""

import pytest

from tests.support.creating import create_session
from tests.support.spending import answer
from thurbox.model import PromptStatus, State
from thurbox.ops.prompts import sending
from thurbox.ops.prompts.delivery import advance
from thurbox.ops.prompts.holds import STAGGERED
from thurbox.ops.prompts.queue import find_prompt
from thurbox.ops.prompts.schedules import create_schedule, fire_due
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.state.overview import OverviewLoader
from thurbox.ops.state.turns import turns
from thurbox.ops.state.usage import limits
from thurbox.ops.state.usage.budget import OVER_BUDGET
from thurbox.ops.tasks.lifecycle import advance_tasks, create_task, find_task, task_object
from thurbox.store.database import now
from thurbox.store.prompts import Prompt
from thurbox.store.tasks import Schedule
from thurbox.store.usage import Quota

HOUR = 3_600_000


def new_task(driver, agent="claude"):
    request = SessionRequest(repo_path=driver.repo, agent=agent, prompt="a job")
    return create_task(driver.core, request, start=True)


def planned():
    return list(Schedule.select().where(Schedule.status == "pending").order_by(Schedule.id))


def time_comes():
    Schedule.update(scheduled_at=now()).where(Schedule.status == "pending").execute()
    fire_due()


def test_past_the_budget_only_the_operators_own_prompt_goes(claude):
    claude.world.configure("settings.toml", "daily_budget_usd = 1.5")
    core, session = claude.core, claude.begun("dear")
    claude.add(session, answer(output=100_000))  # Nothing has counted it yet.
    as_agent = core.acting_for(core.environment, session.id)

    task, (note,) = new_task(claude)
    by_agent = sending.send(as_agent, session, "from an agent").prompt
    child = create_session(
        as_agent, SessionRequest(repo_path=claude.repo, agent="claude", prompt="first")
    )
    create_schedule(core, session, "scheduled", after=0)
    fire_due()
    own = claude.deliver(session, "my own")
    advance_tasks(core)
    advance(core, claude.wait_ready(child.session).id)

    assert OVER_BUDGET in note
    assert task_object(task)["waiting"]
    assert task_object(task)["held_reason"] == OVER_BUDGET
    others = Prompt.select().where(Prompt.id != own.id)
    assert [(p.status, p.held_reason) for p in others] == [(PromptStatus.QUEUED, OVER_BUDGET)] * 3

    core.config.set_setting("daily_budget_usd", 2)
    advance_tasks(core)
    assert find_task(task.id).session_id
    claude.until(session, lambda row: advance(core, row.id) or find_prompt(by_agent.id).sent_at)


def test_a_limit_needs_the_operator_once_and_its_sessions_go_on_one_by_one(claude, monkeypatch):
    reset = (now() + HOUR) // 1000 * 1000
    sessions = [claude.hit_limit(claude.begun(name), reset) for name in ("first", "second")]

    assert [session.limited_until for session in sessions] == [reset, reset]
    assert [session.name for session in OverviewLoader().load().waiting()] == ["first"]
    times = [schedule.scheduled_at - reset for schedule in planned()]
    assert times == [limits.GRACE_MS, limits.GRACE_MS + limits.STAGGER_MS]

    held, (note,) = new_task(claude)
    assert "5-hour limit" in note
    assert new_task(claude, "shell").task.session_id  # It passes the one that waits.
    Quota.update(resets_at=now()).execute()
    time_comes()  # For both at once, as after a reboot.
    monkeypatch.setattr(limits, "STAGGER_MS", HOUR)
    for session in sessions:
        advance(claude.core, session.id)
    assert [Prompt.get(session_id=each.id).held_reason for each in sessions] == [None, STAGGERED]
    monkeypatch.setattr(limits, "STAGGER_MS", 1)
    for session in sessions:
        claude.until(session, lambda row: advance(claude.core, row.id) or row.state == State.DONE)
        claude.add(session, answer(1))
    claude.usage()
    advance_tasks(claude.core)

    assert find_task(held.id).session_id
    assert [turns(session.id).started for session in sessions] == [3, 3]
    assert (planned(), claude.fresh(sessions[1]).limited_until) == ([], None)


@pytest.mark.parametrize("is_queued", [False, True])
def test_an_agent_that_has_gone_on_by_itself_is_not_told_to(claude, is_queued):
    session = claude.hit_limit(claude.begun("eager"), now() + HOUR)
    if is_queued:
        time_comes()
    claude.turn(session, "by itself")
    time_comes()
    advance(claude.core, session.id)
    assert [prompt.status for prompt in Prompt.select()] == [PromptStatus.CANCELLED]


def test_going_on_survives_a_reboot_and_is_tried_only_so_often(claude):
    session = claude.hit_limit(claude.begun("stuck"), now() + HOUR)
    claude.site.tmux.run("kill-server")
    claude.wait(session, State.STOPPED)
    claude.usage()
    time_comes()
    claude.restart(session)
    for attempt in range(1, limits.MOST_TRIES + 1):
        claude.until(session, lambda row: advance(claude.core, row.id) or row.state == State.DONE)
        session = claude.hit_limit(session, now() + HOUR)
        assert len(planned()) == (attempt < limits.MOST_TRIES)
        time_comes()
    assert Prompt.select().where(Prompt.sent_at.is_null(False)).count() == limits.MOST_TRIES
