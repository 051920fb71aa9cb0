"""Prompts, mail, tasks, schedules and .thurbox.toml, from the dashboard."""

from pathlib import Path

from tests.support.operator import dashboard
from thurbox.ops.prompts.mail import read_inbox, send_message
from thurbox.ops.prompts.schedules import list_schedules
from thurbox.ops.sessions.ordering import mark_used
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks.lifecycle import create_task, list_tasks


async def test_a_prompt_goes_to_all_the_marked_and_no_others(fleet):
    one, two, three = fleet.start("one", "two", "three")
    async with dashboard(fleet.core) as you:
        await you.press("space", "j", "space", "p", "enter")
        await you.sees("Prompt 2 sessions", "The prompt is empty")
        await you.press(*"first", "shift+enter", *"second", "enter")
        await you.sees("Queued for 2 sessions")
        await you.until(lambda: fleet.turns(one) == fleet.turns(two) == ["first\nsecond"])
    assert fleet.input(three) == b""


async def test_queued_prompts_are_listed_edited_and_cancelled(fleet):
    session = fleet.start("one", state="working")
    async with dashboard(fleet.core) as you:
        for text in ("drop me", "keep me"):
            await you.press("p", *text, "enter")
            await you.until(lambda: you.dialog is None)
        await you.sees("≡ 2")
        await you.press("P")
        await you.sees("Prompts for one", "drop me", "keep me", "r release")
        await you.press("j", "e", *" too", "enter")
        await you.stops_seeing("Edit prompt")
        await you.press("k", "d")
        await you.sees("cancelled", "keep me too")
        fleet.signal("one", "done")
        await you.until(lambda: fleet.turns(session) == ["keep me too"])


async def test_a_prompt_held_after_an_interruption_is_released(fleet):
    session = fleet.start("one", state="working")
    fleet.world.cli("session", "send", "one", "next")
    fleet.signal("one", "idle")
    async with dashboard(fleet.core) as you:
        await you.press("P")
        await you.sees("queued", "interrupt")
        assert fleet.turns(session) == []
        await you.press("r")
        await you.until(lambda: fleet.turns(session) == ["next"])


async def test_mail_is_counted_and_reading_it_does_not_claim_it(fleet):
    lead, _ = fleet.start("lead", "worker")
    body = "[bold]all\x1b[31m green\nline two"
    send_message(fleet.core, lead, "result", body, sender="worker", wake=False)
    async with dashboard(fleet.core) as you:
        await you.sees("✉ 1")
        await you.press("m")
        await you.sees("worker → lead", "unread")
        await you.press("enter")
        await you.sees("worker → lead · result", "[bold]all�[31m green", "line two")
    assert len(read_inbox(fleet.core, lead)) == 1


async def test_a_task_is_written_kept_edited_run_and_followed(fleet):
    async with dashboard(fleet.core) as you:
        await you.press("4", "n", "enter", *"Tidy up", *["tab"] * 5, *"lat")
        await you.press("enter", "enter")
        await you.sees("To do", "Tidy up", "Press Enter to run it")
        await you.press("e", *" docs", "enter")
        await you.stops_seeing("Task 1")
        await you.press("enter")
        await you.sees("In progress", "Tidy up docs", "reply: Tidy up")
        await you.press("enter")
        await you.sees("─ Sessions")
        await you.press("4", "d", "y")
        await you.sees("No tasks yet")
        assert (list_tasks(), len(you.listed)) == ([], 1)


async def test_a_schedule_is_made_listed_and_cancelled(fleet):
    _, used = fleet.start("other", "one")
    mark_used(used.id)
    async with dashboard(fleet.core) as you:
        await you.press("4", "S", *"stand-up", "tab", *"soon", "enter")
        await you.sees("is not a duration")
        await you.press("ctrl+u", *"0 9 1 1 *", "enter")
        await you.until(lambda: you.dialog is None)
        await you.sees("Schedules", "one · 0 9 1 1 *")
        await you.press("d", "y")
        await you.until(lambda: list_schedules() == [])


async def test_a_project_file_is_read_trusted_and_its_failed_setup_retried(fleet):
    flag = fleet.world.home / "fixed"
    Path(fleet.repo, ".thurbox.toml").write_text('setup = "test -e ~/fixed"\n[env]\nA = "b"\n')
    fleet.start("one", worktree_branch="topic", state=None)
    async with dashboard(fleet.core, toasts=False) as you:
        await you.sees("1 needs you", "T trust")
        await you.press("T")
        await you.sees("test -e ~/fixed", 'A = "b"')
        await you.press("enter", "escape")
        await you.sees("T trust")
        await you.press("T", "y")
        await you.sees("setup failed", "r retry")
        flag.touch()
        await you.press("r")
        await you.sees("stand-in ready")


async def test_a_look_at_the_tasks_leaves_the_selection_where_it_was(fleet):
    fleet.start("mine", state=None)
    create_task(fleet.core, SessionRequest(repo_path=fleet.repo, prompt="chore"), start=True)
    async with dashboard(fleet.core) as you:
        await you.until(lambda: len(you.listed) == 2)
        await you.select("mine")
        await you.press("4")
        assert you.selected not in (None, "mine")
        await you.press("1")
        assert you.selected == "mine"


async def test_a_cancelled_prompt_comes_back_and_typing_replaces_it(fleet):
    session = fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.press("p", *"lost", "escape", "p", *"kept", "escape", "p", "end", "!", "enter")
        await you.until(lambda: fleet.turns(session) == ["kept!"] and not you.dialog)
        await you.press("p")
        await you.sees("It waits until it can be taken")
