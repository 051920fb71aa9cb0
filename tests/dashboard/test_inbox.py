"""The Inbox view, and the keys that go from one waiting session to the next."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from tests.support import doubles
from tests.support.admin import turn_off_admin
from tests.support.driver import Driver
from tests.support.operator import dashboard
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.errors import Requested
from thurbox.ops.actions.lifecycle import stop_session
from thurbox.ops.prompts import answers, holds, sending
from thurbox.ops.prompts.queue import find_prompt
from thurbox.ops.refs import find_session
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.questions import open_questions
from thurbox.store.sessions import Attention
from thurbox.tui.views.inbox import view

PHONE = (50, 20)


@pytest.fixture
def claude(fleet, monkeypatch):
    monkeypatch.setattr(answers, "DEAF_MS", 0)
    monkeypatch.setattr(view, "READ_AFTER_SECONDS", 0)
    doubles.install(fleet.world, "claude")
    return Driver(fleet.world.local, "claude", fleet.repo)


def asking(claude, name, command, **options):
    session = claude.start(name=name, prompt=f"RUN {command}", **options)
    claude.until(session, lambda _: session.id in [q.session_id for q in open_questions()])
    return session


def has_run(session, name="ran"):
    return Path(session.cwd, name).exists()


async def answer(you, shown, *keys):
    """Press keys once the card with this text has been painted."""
    panel = you.app.ui.view.panel
    await you.until(lambda: shown in you.screen and panel.drawn_at)
    await you.press(*keys)


async def test_one_key_answers_a_card_and_identical_requests_are_one(fleet, claude):
    same = [asking(claude, name, "touch ran", worktree_branch=name) for name in ("a", "b")]
    other = asking(claude, "other", "touch other")
    async with dashboard(fleet.core) as you:
        you.app.toast("in the way")
        await you.sees("in the way")
        await you.press("5")
        await you.stops_seeing("in the way")
        await you.sees("2 agents ask this", "$ touch ran", "Yes, and always allow", "1 of 2")
        await answer(you, "$ touch ran", "a")
        await you.sees("This may hold for more than this once")
        await you.press("escape")
        await answer(you, "1 of 2", "y")
        await you.until(lambda: all(map(has_run, same)))
        await answer(you, "1 of 1", "N", *"SAY why", "enter")
        await you.until(lambda: "> SAY why" in claude.screen(other))
        await you.sees("Nothing waits for you")
        await you.press("n")
        assert not you.dialog
    assert not has_run(other, "other")


async def test_a_card_never_changes_under_the_cursor(fleet, claude):
    session = asking(claude, "one", "touch first")
    async with dashboard(fleet.core) as you:
        await you.press("5")
        await you.sees("$ touch first")
        claude.press(session, "Escape")
        claude.type(session, "RUN touch second")
        await you.sees("This has gone or changed", "$ touch first", "1 of 2")
        await answer(you, "$ touch first", "y")
        await you.sees("nothing was pressed", "1 of 1")
        await answer(you, "1 of 1", "n")
        await you.until(lambda: find_session("one").state == "idle")
    assert not (has_run(session, "first") or has_run(session, "second"))


async def test_a_key_typed_before_a_card_was_drawn_does_not_answer_it(fleet, claude):
    first, second = asking(claude, "one", "touch one"), asking(claude, "two", "touch two")
    async with dashboard(fleet.core) as you:
        await you.press("5")
        await you.sees("1 of 2")
        inbox = you.app.ui.view
        await you.until(lambda: inbox.panel.drawn_at)
        typed_at = time.monotonic()
        inbox.press("y", typed_at)
        await you.until(lambda: has_run(first, "one") and inbox.panel.drawn_at)
        await you.sees("1 of 1")
        inbox.press("y", typed_at)  # It was held up on its way.
        await answer(you, "1 of 1", "n")
        await you.until(lambda: find_session("two").state == "idle")
    assert not has_run(second, "two")


async def test_a_key_typed_on_the_way_back_to_the_inbox_answers_nothing(fleet, claude):
    asking(claude, "one", "touch one")
    async with dashboard(fleet.core) as you:
        await you.press("5")
        await answer(you, "touch one", "n")
        await you.sees("Nothing waits for you")
        await you.press("1")
        unseen = asking(claude, "two", "touch two")
        await you.sees("1 needs you")
        await you.press("5", "y")
        await you.sees("too soon")
        await answer(you, "touch two", "n")
        await you.until(lambda: find_session("two").state == "idle")
    assert not has_run(unseen, "two")


async def test_on_a_phone_a_long_command_is_allowed_only_once_all_of_it_was_shown(fleet, claude):
    session = asking(claude, "long", "touch ran # " + "word " * 150 + "\nls END")
    async with dashboard(fleet.core, PHONE) as you:
        await you.press("5")
        await answer(you, "more lines", "y")
        await you.sees("Read to its end first")
        await answer(you, "more lines", "space")
        await answer(you, "ls END", "y")
        await you.until(lambda: has_run(session))

        claude.type(session, "RUN touch in-the-pane")
        await answer(you, "$ touch in-the-pane", "enter", "1")
        await you.until(lambda: has_run(session, "in-the-pane"))
        await you.press("ctrl+\\")
        await you.sees("Nothing waits for you")


async def test_failures_requests_and_other_reasons_have_cards(fleet, claude):
    failed = [claude.wait(claude.start(name=name, prompt="FAIL"), "failed") for name in "ab"]
    asker, victim = fleet.start("asker", "victim")
    with pytest.raises(Requested):
        stop_session(fleet.core.acting_for({}, asker.id), victim)
    set_attention(asker.id, "queue", "its check failed")
    async with dashboard(fleet.core) as you:
        await you.select("a")
        await you.press("5")
        await answer(you, "Tell it to go on", "c")
        await you.until(lambda: "Carry on from where" in claude.screen(failed[0]))
        await you.sees("1 of 3")
        await you.press("j")
        await answer(you, "It asks to run `session stop` on victim", "y")
        await you.until(lambda: find_session("victim").state == "stopped")
        await you.sees("turned back", "Its check failed", "F hand over")
    assert find_session("b").state == "failed"


async def test_an_interrupted_turn_a_held_prompt_and_trust_have_cards(fleet, claude, monkeypatch):
    monkeypatch.setattr(holds, "NEEDS_YOU_AFTER_MS", 0)
    cut_short = claude.wait(claude.start(name="cut short", prompt="SLOW"), "working")
    fleet.core.tmux().run("kill-server")
    claude.restart(claude.wait(cut_short, "stopped"))
    claude.until(cut_short, lambda _: Attention.select().exists())
    drafting = claude.ready(name="drafting")
    claude.paste(drafting, "half a thought")
    claude.wait_for_text(drafting, "half a thought")
    held = sending.send(fleet.core, drafting, "SAY held").prompt
    async with dashboard(fleet.core) as you:
        await you.sees("2 need you")
        await you.press("5")
        await answer(you, "cut short · interrupted", "c")
        await you.until(lambda: "cut short by a restart" in claude.screen(cut_short))
        await you.sees("drafting · held prompt", "send it or clear it")
        await answer(you, "1 of 1", "P")
        await you.sees("Prompts for drafting", "SAY held")
        await you.press("d")
        await you.until(lambda: find_prompt(held.id).status == "cancelled")
        await you.press("escape")
        await you.sees("Nothing waits for you")

        Path(fleet.repo, ".thurbox.toml").write_text('setup = "touch set-up"\n')
        untrusted = claude.start(name="untrusted")
        await answer(you, "untrusted · trust", "T")
        await you.sees("Trust this .thurbox.toml?", "touch set-up")
        await you.press("y")
        await you.sees("Nothing waits for you")
    claude.wait_ready(untrusted)


async def test_a_tile_shows_the_command(fleet, claude):
    asking(claude, "one", "npm run migrate -- --force" + "\n# more" * 25)
    async with dashboard(fleet.core, (200, 50)) as you:
        await you.press("2")
        await you.sees("$ npm run migrate -- --force")
        assert you.screen.count("Do you want to proceed?") <= 1
        await you.resize(*PHONE)
        await you.until(lambda: you.lines[5].startswith("│ ") and you.lines[5].endswith("… │"))
        assert "$ npm run migrate" in you.lines[4] and not you.app._notifications


async def test_from_review_the_next_waiting_session_shows_its_question(fleet, claude):
    Path(asking(claude, "one", "touch ran", worktree_branch="one").cwd, "new").write_text("x\n")
    async with dashboard(fleet.core) as you:
        await you.press("3")
        await you.until(lambda: you.selected == "one")
        await you.press(".")
        await you.sees("Do you want to proceed?")


async def test_each_waiting_session_is_visited_once_and_one_key_goes_from_pane_to_pane(fleet):
    names = ["failed", "a", "b", "c", "d"]
    sessions = dict(zip(names, fleet.start(*names, "calm"), strict=False))
    set_attention(sessions["failed"].id, "box", "it goes on waiting")
    for name in names[1:]:
        fleet.signal(name, "working", "blocked")
    async with dashboard(fleet.core) as you:
        await you.select("calm")
        for name in names[:3]:
            await you.press(".")
            assert you.selected == name
            fleet.signal(name, "working")
            await you.until(lambda: you.app.ui.session.state == "working")
        await you.press("enter", "f9", "x", "f9", "y")
        await you.until(lambda: [fleet.input(sessions[name]) for name in "cd"] == [b"x", b"y"])
        await you.press("f9")
        assert (you.selected, you.is_typing) == ("failed", True)
    assert fleet.input(sessions["b"]) == b""


def test_ctrl_z_as_the_terminal_changes_hands_does_not_stop_the_dashboard(fleet):
    fleet.start("one")
    turn_off_admin(fleet.world)
    terminal = Terminal(fleet.world, ["sh", "-mc", '"$0"; echo $? >ended', BIN / "thurbox"])
    terminal.wait_for("1 Sessions", "stand-in ready")
    (program,) = psutil.Process(int(terminal.value("pane_pid"))).children()
    os.kill(program.pid, signal.SIGTSTP)  # What that key is, whenever the terminal is not raw.
    terminal.press("?")
    terminal.wait_for("types into a pane")
    terminal.press("C-c")
    terminal.wait_until_gone("types into a pane")
    terminal.press("q")
    terminal.press("C-z")
    code = fleet.world.home / "ended"
    assert until(lambda: code.exists() and code.read_text()) == "0\n"
