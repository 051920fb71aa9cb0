import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.driver import Driver
from tests.support.fleet import no_keeper
from tests.support.site import hidden_site
from tests.support.waiting import until
from thurbox.errors import ThurboxError, UsageError
from thurbox.ops.prompts.waiting import wait_for_turn
from thurbox.ops.sessions.naming import rename_session
from thurbox.ops.state import readiness
from thurbox.ops.state.readiness import DIALOG, DRAFT, last_reply, ready_for_prompt
from thurbox.ops.state.refresh import refresh, signal
from thurbox.ops.state.turns import status_of, turns
from thurbox.store.feed import ChangeFeed
from thurbox.store.sessions import Session
from thurbox.tmux.windows import find_window


def test_a_turn_a_dialog_a_failure_and_an_exit(anywhere):
    cli = anywhere
    session = cli.wait(cli.start(prompt="hello"), "done", "idle")
    assert cli.states(session) == ["working", "done"]
    assert (last_reply(cli.core, session), session.tokens) == ("echo: hello", 1234)

    cli.type(session, "RUN touch ran")
    session = cli.wait(session, "blocked")
    assert "touch ran" in session.question
    assert ready_for_prompt(cli.core, session, allow_working=True) == DIALOG
    cli.press(session, "Enter")
    assert cli.wait(session, "done").question is None

    session = cli.turn(session, "FAIL")
    assert (session.state, session.error) == ("failed", "API Error: 400")
    assert turns(session.id) == (3, 3, "failed")

    cli.type(session, "/exit")
    session = cli.wait(session, "exited")
    assert (session.exit_code, session.error) == (0, None)


@pytest.mark.parametrize(("prompt", "state"), [("SLOW", "working"), ("RUN true", "blocked")])
def test_escape_ends_idle_and_never_done(cli, prompt, state):
    session = cli.wait(cli.start(prompt=prompt), state)
    cli.press(session, "Escape")
    assert cli.wait(session, "idle", "done").state == "idle"
    assert "done" not in cli.states(session)
    assert rename_session(cli.core, session, "a rename is not held") == []
    assert turns(session.id) == (1, 1, "interrupted")


def test_one_look_two_seconds_after_escape_is_enough(claude):
    session = claude.start(prompt="SLOW")
    until(lambda: "> SLOW" in claude.screen(session))
    claude.press(session, "Escape")
    until(lambda: find_window(claude.site.tmux, session.id).title.startswith("✳"))  # Its last word.
    time.sleep(2.1)  # The promise itself: nobody looks meanwhile.
    assert claude.world.cli("session", "get", session.id)["state"] == "idle"


def test_turns_that_nobody_saw_are_counted_once_by_readers_at_once(cli):
    session = cli.ready()
    for number in range(3):
        cli.paste(session, f"turn {number}")
        cli.press(session, "Enter")
    until(lambda: "echo: turn 2" in cli.screen(session))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: cli.world.cli("session", "list"), range(4)))
    cli.wait(session, "done")
    assert turns(session.id) == (3, 3, "done")
    assert cli.states(session) == ["idle", *["working", "done"] * 3]


def test_a_draft_holds_prompts_and_a_placeholder_does_not(cli):
    session = cli.ready()
    cli.press(session, "h")
    cli.until(session, lambda row: ready_for_prompt(cli.core, row) == DRAFT)
    cli.press(session, "C-u")
    cli.wait_ready(session)


def test_an_idle_agent_is_not_looked_at_again(claude, monkeypatch):
    session = claude.turn(claude.ready(), "hello")
    claude.until(session, lambda row: status_of(row.id).quiet_stamp)
    feed = ChangeFeed()
    feed.changed()
    monkeypatch.setattr("thurbox.ops.state.refresh.Observer", None)
    refresh(claude.core)
    assert not feed.changed()
    feed.close()


def test_a_missing_command_shows_its_error_and_a_retry_works(cli):
    program = cli.world.bin / cli.agent
    program.rename(program.with_suffix(".away"))
    with pytest.raises(ThurboxError, match="is not installed"):
        cli.start()
    program.write_text("#!/bin/sh\nexec its-interpreter\n")
    program.chmod(0o755)
    session = cli.wait(cli.start(), "exited")
    assert session.exit_code == 127
    assert "not found" in cli.screen(session)
    program.with_suffix(".away").rename(program)
    cli.restart(session)
    assert cli.turn(session, "hello").state == "done"


def test_the_users_own_hooks_and_settings_are_kept(claude):
    def settings(marker):
        hook = {"type": "command", "command": f'touch "$HOME/{marker}"'}
        return json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})

    site = claude.site
    site.write(f"{site.home}/.claude/settings.json", settings("global"))
    site.commit(claude.repo, {".mcp.json": '{"mcpServers": {}}'})
    session = claude.ready(agent_arg=["--settings", settings("flag")])
    assert claude.turn(session, "hello").state == "done"
    assert site.exists(f"{site.home}/global")
    assert site.exists(f"{site.home}/flag")
    assert site.read(f"{site.home}/.claude/settings.json") == settings("global")
    assert site.git(claude.repo, "status", "--porcelain", "--ignored") == ""


def test_state_is_right_behind_a_wrapper(claude):
    args = json.dumps(["-c", 'claude "$@"; exit', "sh"])
    table = f'[[agents]]\nname = "mine"\nadapter = "claude"\ncommand = "sh"\nargs = {args}'
    claude.world.configure("agents.toml", table)
    session = claude.wait(claude.start(agent="mine", prompt="RUN true"), "blocked")
    explained = claude.world.cli("session", "explain", session.id)
    assert (explained["state"], explained["decided_by"]) == ("blocked", "its status file")


def test_rules_in_agents_toml_give_any_program_states(local):
    local.world.add_standin()
    local.world.configure("agents.toml", r"rules = { blocked = '2\. No\Z', idle = '^>\Z' }")
    cli = Driver(local, "standin", local.repo())
    session = cli.ready()
    cli.type(session, "ask")
    assert cli.wait(session, "blocked").question == "Allow this command?\n❯ 1. Yes\n2. No"
    explained = cli.world.cli("session", "explain", session.id)
    assert explained["decided_by"] == "rule blocked"
    assert {r["name"]: r["matches"] for r in explained["rules"]} == {"blocked": True, "idle": False}
    cli.press(session, "1")
    assert turns(cli.wait(session, "done").id) == (1, 1, "done")


def test_a_bad_rule_names_its_line(world):
    (world.config_dir / "agents.toml").write_text("[[agents]]\nname = 'x'\nrules.idle = '('\n")
    assert "agents.toml:3: agents[0].rules.idle: not a regular" in world.refusal("agent", "list")


def test_signals_count_turns(local):
    cli = Driver(local, None, local.repo())
    session = cli.start(command=["sleep", "600"])
    for state in ("working", "blocked", "working", "done", "done"):
        signal(cli.core, session, state)
        assert session.state == state
    assert turns(session.id) == (2, 2, "done")
    signal(cli.core, session, "working")
    signal(cli.core, session, "idle")
    assert (session.state, turns(session.id)) == ("idle", (3, 3, "interrupted"))
    with pytest.raises(UsageError):
        signal(cli.core, session, "asleep")


def test_an_unreachable_host_harms_no_other_and_loses_no_turn(claude):
    world = claude.world
    remote = Driver(box := hidden_site(world), "claude", box.repo())
    here = claude.ready()
    there = remote.wait(remote.start(prompt=f"HOLD {box.home}/go"), "working")
    hosts = world.config_dir / "hosts.toml"
    reachable = hosts.read_text()
    hosts.write_text('[[hosts]]\nname = "box"\nexec = ["false"]\n')
    world.core.config.reload()
    box.write(f"{box.home}/go", "")
    refresh(world.core)
    assert Session.get_by_id(there.id).state == "unreachable"
    assert claude.turn(here, "hello").state == "done"
    hosts.write_text(reachable)
    world.core.config.reload()
    assert remote.wait(there, "done").error is None
    assert turns(there.id) == (1, 1, "done")


def test_agent_list_shows_what_is_installed(claude):
    found = {agent["name"]: agent for agent in claude.world.cli("agent", "list")}
    assert list(found) == ["claude", "shell"]
    assert found["claude"]["path"] == os.fspath(claude.world.bin / "claude")
    assert (found["claude"]["version"], found["claude"]["default"]) == ("1.2.3", True)
    assert ("hooks" in found["claude"]["reports"], found["shell"]["reports"]) == (True, [])


def test_a_turn_that_ends_before_it_is_saved_does_not_get_the_last_ones_reply(claude, monkeypatch):
    def pauses():
        yield 0
        lag.undo()
        yield 0

    with no_keeper(claude.core), pytest.MonkeyPatch.context() as lag:
        session = claude.wait_ready(claude.turn(claude.ready(), "first"))
        saved = readiness._transcript(claude.core, session)
        lag.setattr(readiness, "_transcript", lambda *_: saved)
        monkeypatch.setattr(readiness, "_SAVE_PAUSES", pauses())
        prompt = claude.deliver(session, "second", wants_reply=True)
        assert wait_for_turn(claude.core, prompt, 30)["reply"] == "echo: second"


def test_a_subagent_in_the_background_keeps_the_turn_open_until_it_reports_back(claude):
    session, gate = claude.ready(), f"{claude.site.home}/gate"
    claude.type(session, f"AGENT {gate}")
    claude.wait_for_text(session, "waiting for a subagent")
    assert claude.fresh(session).state == "working"
    claude.site.write(gate, "")
    claude.wait_for_text(session, "echo: AGENT")
    claude.wait(session, "done")
    assert claude.states(session)[-3:] == ["idle", "working", "done"]
