"""What a reboot or a kill interrupts needs the operator, and what was unread stays so."""

import os
import signal

import pytest

from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.actions.prompts import continue_all, continue_session
from thurbox.ops.actions.sessions import get_session
from thurbox.ops.prompts import delivery, holds, sending
from thurbox.ops.prompts.continuing import AFTER_INTERRUPTION
from thurbox.ops.prompts.queue import find_prompt
from thurbox.ops.sessions.ordering import mark_used
from thurbox.ops.sessions.running import restart_all, stop_session
from thurbox.ops.state.observe import mark_unreachable
from thurbox.store.events import Event
from thurbox.store.prompts import enqueue
from thurbox.tmux.windows import list_windows


def reboot(driver, *sessions):
    driver.site.tmux.run("kill-server")
    for session in sessions:
        driver.wait(session, "stopped")
    assert [error for _, error in restart_all(driver.core)] == [None] * len(sessions)


def standing(driver, session):
    """Its state once it is back, and whether it needs the operator as interrupted."""
    shown = get_session(driver.core, driver.wait_ready(session))
    return shown["state"], "interrupted" in (shown["attention"] or "")


def in_state(driver, text, state):
    session = driver.ready()
    driver.type(session, text)
    return driver.wait(session, state)


def test_each_comes_back_as_it_was_left_and_one_call_continues_them(cli):
    working, asking = in_state(cli, "SLOW", "working"), in_state(cli, "RUN true", "blocked")
    unread, read = cli.turn(cli.ready(), "hi"), cli.turn(cli.ready(), "hi")
    mark_used(read.id)
    queued = sending.send(cli.core, working, "SAY next").prompt
    sessions = (working, asking, unread, read)
    for _ in range(2):  # A second reboot changes nothing.
        reboot(cli, *sessions)
        assert [standing(cli, session) for session in sessions] == [
            *[("idle", True)] * 2,
            ("done", False),
            ("idle", False),
        ]
        delivery.advance(cli.core, working.id)
        assert find_prompt(queued.id).held_reason == holds.CUT_SHORT
    assert not cli.fresh(unread).seen
    done = Event.select().where(Event.kind == "agent.done", Event.session_id == unread.id)
    assert [event.data["repeated"] for event in done.order_by(Event.id)] == [False, True, True]

    assert [told["session_id"] for told in continue_all(cli.core)] == [working.id, asking.id]
    cli.until(working, lambda row: delivery.advance(cli.core, row.id) or not is_open(queued))
    screen = cli.screen(working)
    assert screen.index(AFTER_INTERRUPTION[-30:]) < screen.index("> SAY next")
    assert standing(cli, cli.wait(asking, "done")) == standing(cli, working) == ("done", False)
    with pytest.raises(ThurboxError, match="no failed or interrupted turn"):
        continue_session(cli.core, working)


def is_open(prompt):
    return find_prompt(prompt.id).open


@pytest.mark.parametrize(
    ("ending", "is_interrupted"),
    [("kill", True), ("box off", True), ("stop", False), ("restart", False)],
)
def test_only_an_end_that_nobody_meant_interrupts(claude, ending, is_interrupted):
    session = in_state(claude, "SLOW", "working")
    if ending == "kill":
        os.kill(list_windows(claude.site.tmux)[session.id].pid, signal.SIGKILL)
        claude.wait(session, "exited")
    elif ending == "box off":
        claude.site.tmux.run("kill-server")
        until(lambda: not list_windows(claude.site.tmux))
        mark_unreachable([session.id], ThurboxError("its box is off"), "stopped")
    elif ending == "stop":
        stop_session(claude.core, session)
    claude.restart(session)
    assert standing(claude, session) == ("idle", is_interrupted)
    claude.restart(session)
    assert standing(claude, session) == ("idle", False)


def test_a_new_prompt_passes_the_hold_but_a_schedule_does_not(claude):
    session = in_state(claude, "SLOW", "working")
    reboot(claude, session)
    scheduled = enqueue(claude.wait_ready(session).id, "later", origin="schedule")
    delivery.advance(claude.core, session.id)
    assert find_prompt(scheduled.id).held_reason == holds.CUT_SHORT
    claude.deliver(session, "SAY instead")
    assert standing(claude, claude.wait(session, "done")) == ("done", False)


def test_a_question_at_the_start_interrupts_nothing(world, fleet):
    fleet.add_agent("asker", "--trust")
    session = fleet.wait(fleet.start(agent="asker"), "blocked")
    reboot(fleet, session)
    fleet.press(fleet.wait(session, "blocked"), "1")
    assert standing(fleet, session) == ("idle", False)
