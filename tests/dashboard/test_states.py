"""What the dashboard shows of a session is true, and its keys act on that."""

from pathlib import Path

from tests.support.operator import dashboard
from thurbox.ops.prompts.continuing import AFTER_INTERRUPTION
from thurbox.ops.refs import find_session
from thurbox.ops.tasks.admin_upkeep import apply_admin_setting


async def test_one_key_continues_all_that_a_reboot_interrupted(fleet):
    sessions = fleet.start("one", "two")
    fleet.signal("one", "working")
    fleet.signal("two", "working", "blocked")
    fleet.core.tmux().run("kill-server")
    async with dashboard(fleet.core, toasts=False) as you:
        await you.sees("R resume all")
        await you.press("R")
        for session in sessions:
            await you.until(lambda session=session: fleet.launches(session) == 2)
            fleet.wait_for_prompt(session)
            fleet.signal(session.name, "idle")
        await you.sees("2 need you", "The work of 2 sessions was interrupted", "c go on")
        await you.press("c")
        for session in sessions:
            await you.until(lambda session=session: fleet.turns(session) == [AFTER_INTERRUPTION])
            fleet.signal(session.name, "working")
        await you.stops_seeing("was interrupted")


async def test_an_unused_admin_is_shown_as_it_is_and_needs_nobody(fleet):
    apply_admin_setting(fleet.core)
    fleet.start("one")
    async with dashboard(fleet.core, admin=True) as you:
        await you.sees("▸ Admin", "1 ready")
        fleet.signal("Admin", "blocked")
        await you.sees("◆ Admin")
        assert "need" not in you.lines[0]
        assert "1 ready" in you.lines[0]
        fleet.signal("Admin", "idle")
        await you.sees("○ Admin", "2 ready")


async def test_a_key_right_after_trusting_finds_the_session_trusted(fleet):
    Path(fleet.repo, ".thurbox.toml").write_text('[env]\nA = "b"\n')
    fleet.start("one", state=None)
    async with dashboard(fleet.core, toasts=False) as you:
        await you.sees("T trust")
        await you.press("T", "y", "enter")
        await you.until(lambda: you.is_typing)
        assert not find_session("one").awaits_trust
