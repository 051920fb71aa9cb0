"""The cursor adapter, end to end against a double. The real program cannot be run here."""

import shlex
import sys
from pathlib import Path

import pytest

from tests.support.driver import Driver
from thurbox.errors import ThurboxError
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.setup.integrations import set_integration
from thurbox.ops.state.readiness import DRAFT, last_reply, ready_for_prompt

DOUBLE = Path(__file__).parents[1] / "support/cursor_double.py"


def drive(site):
    program = site.world.bin / "cursor-agent"
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", str(DOUBLE)])} "$@"\n')
    program.chmod(0o755)
    return Driver(site, "cursor", site.repo())


def trusted(driver):
    session = driver.wait(driver.start(), "blocked")
    assert "Trust this workspace" in session.question
    driver.press(session, "a")
    return driver.wait_ready(session)


def test_a_chat_is_resumed_but_never_replaced_by_an_empty_one(core, site):
    cursor = drive(site)
    set_integration(core, "cursor", True, site.name)
    session = cursor.turn(trusted(cursor), "remember this")
    assert (session.state, last_reply(core, session)) == ("done", "echo: remember this")
    chat = session.agent_session_id

    site.sh("mv .cursor/chats .cursor/away")
    with pytest.raises(ThurboxError, match=f"no chat {chat}"):
        cursor.restart(session)
    site.sh("mv .cursor/away .cursor/chats")
    cursor.restart(session)
    assert cursor.wait_ready(session).agent_session_id == chat
    assert "remember this" in cursor.screen(session)

    agent = agent_of(core, session)
    cursor.type(session, *agent.rename_inputs('say "hi"'))
    cursor.until(session, lambda row: row.title == 'say "hi"')
    assert agent.conversations(place_of(core, session)) == [(chat, 'say "hi"', session.cwd, 5)]


def test_each_way_that_a_turn_ends(core, local):
    cursor = drive(local)
    set_integration(core, "cursor", True)
    session = cursor.turn(trusted(cursor), "FAIL")
    assert (session.state, session.error) == ("failed", "Usage limit reached")

    cursor.type(session, "ASK")
    assert "Run this command?" in cursor.wait(session, "blocked").question
    cursor.press(session, "n")
    assert cursor.wait(session, "idle", "done").state == "idle"

    assert cursor.turn(session, "Run (once) (y)").state == "done"
    cursor.press(session, "h", "i")
    cursor.until(session, lambda row: ready_for_prompt(core, row) == DRAFT)


def test_without_its_hooks_the_screen_gives_the_state(local):
    cursor = drive(local)
    session = trusted(cursor)
    cursor.type(session, "SLOW")
    cursor.wait(session, "working")
    cursor.press(session, "y")
    assert cursor.wait(session, "idle", "done").state == "done"


def test_a_worktree_has_only_the_trust_of_its_repository(local):
    cursor = drive(local)
    assert cursor.wait(cursor.start(worktree_branch="a"), "blocked", "idle").state == "blocked"
    trusted(cursor)
    assert cursor.wait(cursor.start(worktree_branch="b"), "blocked", "idle").state == "idle"
