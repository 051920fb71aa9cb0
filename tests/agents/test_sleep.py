"""Resting agents sleep, and wake as they were."""

import json
import os
import signal

import psutil
import pytest

from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.actions import prompts
from thurbox.ops.actions.sessions import get_session
from thurbox.ops.actions.sleep import sleep_session, wake_session
from thurbox.ops.keeper_launch import ensure_keeper, is_free
from thurbox.ops.prompts import sending
from thurbox.ops.runtime.bedtime import Bedtime
from thurbox.ops.runtime.memory import MemoryMeter
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.sleep import try_to_sleep
from thurbox.ops.sessions.terminal import press_keys
from thurbox.ops.state.turns import turns
from thurbox.store.database import now
from thurbox.store.locks import KEEPER_LOCK
from thurbox.store.pending import pending_work
from thurbox.store.sessions import Session
from thurbox.tmux.windows import find_window, target


def rested(driver, **options):
    return driver.wait_ready(driver.turn(driver.ready(**options), "hello"))


def pid_of(driver, session):
    return find_window(driver.site.tmux, session.id).pid


def refusal(driver, session):
    pid = pid_of(driver, session)
    with pytest.raises(ThurboxError, match="stays awake") as error:
        sleep_session(driver.core, session)
    assert pid_of(driver, session) == pid
    return str(error.value)


def limit(driver, most, seconds):
    settings = f"admin = false\nmax_awake_agents = {most}\nsleep_after_secs = {seconds}\n"
    driver.core.config.folder.mkdir(parents=True, exist_ok=True)
    (driver.core.config.folder / "settings.toml").write_text(settings)
    driver.core.config.reload_if_saved()


def test_a_script_cannot_tell_that_an_agent_slept(anywhere):
    session = rested(anywhere)
    MemoryMeter(anywhere.core).measure()
    before, screen = get_session(anywhere.core, anywhere.fresh(session)), anywhere.screen(session)
    states, pid = anywhere.states(session), pid_of(anywhere, session)
    assert before["memory_bytes"] > 2**20

    asleep = sleep_session(anywhere.core, session)
    assert asleep == {**before, "asleep": True, "memory_bytes": None, "tokens": asleep["tokens"]}
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    until(lambda: anywhere.screen(session) == screen)

    result, notes = prompts.send(anywhere.core, anywhere.fresh(session), "again", wait=True)
    assert (result["reply"], notes) == ("echo: again", [])
    assert anywhere.fresh(session).agent_session_id == before["agent_session_id"]
    assert anywhere.states(session) == [*states, "working", "done"]


def test_it_wakes_in_its_own_environment_mode_and_state_time_after_time(claude):
    core, plain = claude.core, claude.core.environment
    core.environment = {**plain, "TOKEN": "it's\nhush-hush"}
    session = rested(claude, access="full")
    core.environment = {**plain, "OF_THE_WAKER": "1"}
    claude.press(session, "BTab")
    claude.wait_for_text(session, "default mode on")
    for _ in range(2):
        sleep_session(core, session)
        claude.wait_for_text(session, "conversation" if _ else "default mode on")
        files = (path for path in core.paths.data_dir.rglob("*") if path.is_file())
        assert not any(b"hush-hush" in path.read_bytes() for path in files)
        awake = wake_session(core, claude.fresh(session))
        assert (awake["state"], awake["state_since"]) == ("done", session.state_since)
        variables = psutil.Process(pid_of(claude, session)).environ()
        assert (variables["TOKEN"], variables.get("OF_THE_WAKER")) == ("it's\nhush-hush", None)
        launches = (claude.world.home / f"doubles/{session.id}.launches").read_text().splitlines()
        assert "--permission-mode=default" in json.loads(launches[-1])["argv"]


def test_one_that_would_lose_something_stays_awake(claude):
    session = claude.ready()
    assert "no conversation" in refusal(claude, session)
    claude.type(session, "RUN sleep 600 >&- 2>&- &")
    claude.wait(session, "blocked")
    assert "dialog" in refusal(claude, session)
    claude.press(session, "Enter")
    claude.wait_ready(claude.wait(session, "done"))
    assert "background work" in refusal(claude, session)
    claude.press(session, "x")
    claude.wait_for_text(session, "❯ x")
    assert "draft" in refusal(claude, session)
    delete_session(claude.core, session, force=True)
    assert try_to_sleep(claude.core, session) == "it is deleted"  # No error, for a tick to log.


def test_one_with_a_timer_stays_awake_until_that_is_cancelled(claude):
    session = rested(claude)
    (transcript,) = claude.world.home.glob(f".claude/projects/*/{session.agent_session_id}.jsonl")
    with transcript.open("a", buffering=1) as file:
        file.write('{"type":"tool_use","id":"t1","name":"CronCreate","input":{}}\n' * 2)
        assert "timer" in refusal(claude, session)
        file.write('{"type":"tool_result","content":"Cancelled job 1a2b."}\n')
    assert sleep_session(claude.core, session)["asleep"]


def test_a_sleep_does_not_release_what_an_interruption_holds_and_keys_wake(claude):
    session = rested(claude)
    claude.type(session, "SLOW")
    claude.wait(session, "working")
    claude.press(session, "Escape")
    sleep_session(claude.core, claude.wait_ready(claude.wait(session, "idle")))
    press_keys(claude.core, claude.fresh(session), ["x"])
    claude.wait_for_text(session, "❯ x")
    assert (claude.fresh(session).state, turns(session.id).last_end) == ("idle", "interrupted")


def test_a_sleeper_that_is_killed_has_exited_and_restarts_in_its_conversation(claude):
    session = rested(claude)
    sleep_session(claude.core, session)
    os.kill(pid_of(claude, session), signal.SIGKILL)
    assert claude.wait(session, "exited").sleep is None
    claude.restart(session)
    assert claude.wait_ready(session).agent_session_id == session.agent_session_id


def test_those_that_rested_longest_sleep_unless_they_are_on_screen(claude):
    shown, *others = sessions = [rested(claude) for _ in range(4)]
    claude.site.tmux.run("new-session", "-d", "-s", "_shown", "cat")
    claude.site.tmux.run("link-window", "-d", "-s", target(shown.id), "-t", "=_shown:9")

    def sleepers():
        Bedtime(claude.core).look()
        return [s.id for s in sessions if claude.fresh(s).sleep]

    for most, seconds in ((0, 0), (4, 0), (2, 900)):
        limit(claude, most, seconds)
        assert sleepers() == []
    assert not pending_work().sleep
    limit(claude, 2, 0)
    assert sleepers() == [s.id for s in others[:2]]


def test_it_sleeps_and_wakes_with_no_dashboard_and_no_keeper_waits_for_that(claude):
    first, second = rested(claude), rested(claude)
    limit(claude, 1, 900)
    ensure_keeper(claude.core)
    until(lambda: None not in claude.site.tmux.ask([["has-session", "-t", "=_alarm"]]))
    until(lambda: is_free(claude.core, KEEPER_LOCK))

    Session.update(state_since=now() - 899_000, launched_at=0).where(
        Session.id == first.id
    ).execute()
    Bedtime(claude.core).look()
    until(lambda: Session.get_by_id(first.id).sleep == "asleep")

    sending.send(claude.core, first, "again", only_store=True)  # As mail and schedules do.
    ensure_keeper(claude.core)
    until(lambda: turns(first.id).ended == 2)
    assert claude.fresh(second).sleep is None
