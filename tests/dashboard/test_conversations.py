"""Forking, importing, linking, explaining and going on, with a double of a real CLI."""

from pathlib import Path

import pytest

from tests.support import doubles
from tests.support.driver import Driver
from tests.support.operator import dashboard
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.trash import purge
from thurbox.store.prompts import Prompt


@pytest.fixture
def claude(fleet):
    doubles.install(fleet.world, "claude")
    return Driver(fleet.world.local, "claude", fleet.repo)


async def test_a_fork_gets_a_worktree_with_the_uncommitted_work(claude):
    session = claude.ready(name="one")
    async with dashboard(claude.core) as you:
        await you.press("f")
        await you.sees("no conversation to fork yet")
        claude.turn(session, "hello")
        Path(claude.repo, "draft.txt").write_text("work")
        await you.press("f", "tab", *"two", "enter")
        await you.until(lambda: you.selected == "two")
    fork = find_session("two")
    assert fork.cwd != session.cwd
    assert Path(fork.cwd, "draft.txt").read_text() == "work"


async def test_conversations_without_a_session_are_imported_and_linked(claude):
    ids = []
    for text in ("apples", "pears"):
        session = claude.turn(claude.ready(), text)
        ids.append(session.agent_session_id)
        delete_session(claude.core, session, force=True)
        purge(claude.core, [session])
    claude.ready(name="blank")
    async with dashboard(claude.core) as you:
        await you.command("link")
        await you.press(*"pears", "enter")
        await you.sees(f"conversation {ids[1]}")
        await you.command("import")
        await you.press("enter")
        await you.sees("About apples", "claude · just now")
        assert you.screen.count("just now") == 1
        await you.press("enter")
        await you.sees(f"conversation {ids[0]}")


async def test_a_session_is_told_to_go_on_only_once(claude):
    session = claude.turn(claude.ready(), "FAIL")
    claude.paste(session, "a draft")
    claude.wait_for_text(session, "a draft")
    async with dashboard(claude.core) as you:
        for _ in range(2):
            await you.press("c")
            await you.until(lambda: not you.app.changes_under_way)
        await you.sees("is queued")
    assert Prompt.select().count() == 1


async def test_failed_sessions_say_why_and_one_key_tells_them_all_to_go_on(claude):
    for name in ("one", "two"):
        claude.turn(claude.ready(name=name), "FAIL")
    async with dashboard(claude.core, toasts=False) as you:
        await you.sees("one · failed", "2 need you", "c go on")
        await you.press("w")
        await you.sees("Why one is failed", "Decided by", "Screen rules")
        await you.press("escape", "c")
        await you.sees("Told 2 sessions to go on")
        await you.stops_seeing("need you")
        await you.sees("Carry on from")
