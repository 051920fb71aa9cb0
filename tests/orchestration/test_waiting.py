import json
import subprocess

import pytest

from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.errors import SessionEnded, ThurboxError, TimedOut, UsageError
from thurbox.ops.prompts.mail import wait_for_mail
from thurbox.ops.prompts.waiting import wait_for_state, wait_for_turn, watch_events
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.running import stop_session
from thurbox.ops.sessions.terminal import press_keys
from thurbox.ops.state import refresh
from thurbox.ops.tasks.checking import loop
from thurbox.store.prompts import Prompt


def test_waiting_ends_with_that_prompts_own_turn(world, fleet):
    held, release = fleet.gate()
    session = fleet.wait(fleet.start(prompt=f"hold {held}"), "working")
    command = [BIN / "thurbox-cli", "session", "send", session.id, "mine", "--wait"]
    waiter = world.start(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    until(lambda: Prompt.select().count() == 2)
    forever, _ = fleet.gate("never")
    fleet.send(session, f"hold {forever}")
    release()
    result = json.loads(waiter.communicate()[0])
    assert (result["state"], result["sent"], result["queued"]) == ("done", True, False)
    assert result["reply"] == "> mine\n● reply: mine\n>"


def test_a_finished_agent_that_is_slow_to_begin_does_not_end_a_wait(world, fleet, tick_loop):
    world.add_standin("mute", signals=True)
    session = fleet.start(agent="mute")
    fleet.wait_for_text(session, "ready")

    def signal(state):
        world.cli("session", "signal", "--state", state, "--session", session.id)

    signal("done")
    prompt = fleet.send(session, "hello")
    for waiting in (
        lambda: wait_for_state(fleet.core, session, timeout=0),
        lambda: wait_for_turn(fleet.core, prompt, 0),
    ):
        with pytest.raises(TimedOut):
            waiting()
    signal("working")
    signal("done")
    assert wait_for_state(fleet.core, session, ["finished"]).state == "done"
    assert wait_for_turn(fleet.core, prompt)["state"] == "done"


def test_a_wait_ends_at_a_dialog_and_at_the_end_of_the_program(fleet, tick_loop):
    asker, quitter = fleet.ready(), fleet.ready()
    assert wait_for_turn(fleet.core, fleet.send(asker, "ask"))["state"] == "blocked"
    press_keys(fleet.core, asker, ["1"])
    assert wait_for_state(fleet.core, asker, ["done"]).state == "done"
    with pytest.raises(SessionEnded, match="exited"):
        wait_for_turn(fleet.core, fleet.send(quitter, "exit 3"))
    assert wait_for_state(fleet.core, quitter, ["exited"]).state == "exited"


def test_waits_have_their_own_exit_codes(world, fleet):
    running, ended = fleet.command("cat"), fleet.command("false")
    assert "is running" in world.refusal("session", "wait", running.id, "--timeout", 0, code=4)
    assert "exited" in world.refusal("session", "wait", ended.id, code=6)
    assert "no state 'don'" in world.refusal("session", "wait", ended.id, "--for", "don", code=2)
    assert world.run("session", "exec", running.id, "--", "sh", "-c", "exit 9").returncode == 9


def test_a_loop_sends_the_failure_back_until_the_check_passes(fleet, tick_loop):
    session = fleet.ready(worktree_branch="work")
    check = "printf '\\033[31mnot yet\\n'; [ $(cat tries | wc -l) = 2 ]"
    result = loop(fleet.core, session, check, "sh echo >>tries; exit", 5)
    assert (result["passed"], result["rounds"]) == (True, 2)
    assert "exited with code 1:\n\nnot yet" in fleet.site.turns(session.id)[0]
    result = loop(fleet.core, session, "false", None, 1)
    assert (result["passed"], result["rounds"]) == (False, 1)


def test_watch_streams_events_and_resumes_after_one(world, fleet):
    fleet.command("cat", name="before")
    command = [BIN / "thurbox-cli", "watch", "--after", 0]
    lines = world.start(command, stdout=subprocess.PIPE).stdout
    first = json.loads(lines.readline())
    assert (first["event"], first["name"]) == ("session.created", "before")
    fleet.command("cat", name="after")
    second = json.loads(lines.readline())
    assert (second["event"], second["name"]) == ("session.created", "after")
    assert world.cli("watch", "--after", first["id"], "--timeout", 0) == second


def test_a_wait_that_could_never_end_is_refused(fleet):
    core, session = fleet.core, fleet.command("cat")
    with pytest.raises(UsageError, match="no state"):
        wait_for_state(core, session, [], timeout=0)
    with pytest.raises(UsageError, match="check is empty"):
        loop(core, session, " ", None)
    with pytest.raises(ThurboxError, match="no event 999"):
        list(watch_events(core, 999, timeout=0))
    delete_session(core, session)
    with pytest.raises(SessionEnded, match="deleted"):
        wait_for_mail(core, session, 0)


def test_a_wait_names_what_came_between(world, fleet, tick_loop):
    held, _ = fleet.gate()
    session = fleet.ready()
    cut_short = fleet.prompt(fleet.send(session, f"hold {held}"), status="confirmed")
    fleet.restart(session)
    with pytest.raises(SessionEnded, match="was restarted"):
        wait_for_turn(fleet.core, cut_short)
    session = fleet.wait_ready(session)
    for state in ("working", "idle"):
        refresh.signal(fleet.core, session, state)
    fleet.send(session, "next")
    with pytest.raises(TimedOut, match=r"is idle, and prompt 2 is queued .*interrupted"):
        wait_for_state(fleet.core, session, timeout=0)
    stop_session(fleet.core, session)
    said = world.cli("session", "signal", "--state", "working", "--session", session.id)
    assert said["state"] == "stopped"
