"""Windows of any size, a terminal that goes away, a bare locale, and text that is not plain."""

import asyncio
import os

import psutil
import pytest
from rich.cells import cell_len

from tests.benchmarks.console import Console
from tests.dashboard.test_in_a_terminal import LEAVE, quit_
from tests.support.admin import turn_off_admin
from tests.support.operator import dashboard
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.prompts import sending
from thurbox.ops.prompts.mail import send_message
from thurbox.ops.prompts.schedules import create_schedule
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks.lifecycle import create_task
from thurbox.store.mail import Message
from thurbox.store.prompts import Prompt, enqueue
from thurbox.store.sessions import Project, Session
from thurbox.store.tasks import Schedule, Task

# The keys that lead to each view and each kind of dialog, and a text that it shows.
PLACES = [
    (["2"], "ready"),
    (["3"], "Checkpoints"),
    (["4"], "Schedules"),
    (["e"], "Status"),
    (["escape", "1", "i"], "Details"),
    (["n"], "Repository"),
    (["escape", "p"], "Ctrl+J"),
    (["escape", "ctrl+p"], "Commands"),
    (["escape", "?"], "Keys"),
    (["escape", "/"], "Filter"),
    (["escape", "m"], "Enter read"),
    (["enter"], "Esc close"),
    (["escape", "escape", "P"], "Prompts for"),
    (["escape", "w"], "Decided by"),
    (["escape", "ctrl+u"], "Enter restore"),
    (["X"], "for good"),
]
SIZES = [(1, 2), (20, 5), (80, 24)]
MARKUP = "[b]$x[@click=app.quit]\\["
ESCAPES = "\x1b]2;taken\x07\x1b[2J\x9b1m\u202e\x00"


@pytest.fixture
def furnished(fleet):
    core = fleet.core
    session, gone = fleet.start(MARKUP, "gone")
    delete_session(core, gone)
    send_message(core, session, "note", "words", wake=False)
    # One that was sent would be reported as unconfirmed partway through a slow test.
    sending.cancel_prompt(core, enqueue(session.id, "words").id)
    create_task(core, SessionRequest(repo_path=fleet.repo, prompt="words"))
    create_schedule(core, session, "words", cron="0 9 1 1 *")
    return session


@pytest.mark.thorough
async def test_every_view_and_dialog_fits_any_window(fleet, furnished):
    async with dashboard(fleet.core, SIZES[-1]) as you:
        you.app.toast("news")
        for keys, text in PLACES:
            await you.press(*keys)
            for size in SIZES:
                await you.resize(*size)
                assert [cell_len(line) for line in you.lines] == [size[0]] * size[1], text
            await you.sees(text)


async def test_markup_and_escapes_stay_text_everywhere(fleet, furnished):
    # Past the checks on input, as an agent's title, git or an older version could put them.
    text = f"{MARKUP}[/]{ESCAPES}"
    Session.update(name=Session.name.concat(ESCAPES), title=text, error=text).execute()
    Project.update(name=text).execute()
    Task.update(title=text, description=text, error=text).execute()
    Schedule.update(command_text=text).execute()
    Message.update(kind=text, body=text).execute()
    Prompt.update(text=text).execute()
    async with dashboard(fleet.core, (130, 30)) as you:
        for keys, words in [([], "1 Sessions"), *PLACES]:
            await you.press(*keys)
            if keys == ["3"]:  # With nothing to review, only a toast can show the text here.
                you.app.toast(text, text)
            await you.sees(words, "[b]$x")
            assert [line for line in you.lines if not line.isprintable()] == []
            assert {cell_len(line) for line in you.lines} == {130}


def test_it_starts_and_works_in_a_tiny_terminal_with_no_locale(fleet):
    session = fleet.start("修复 é")
    terminal = Terminal(fleet.world, [BIN / "thurbox"], (20, 5), {"LANG": "C", "LC_ALL": "C"})
    terminal.wait_for("○ 修复 é")
    terminal.type("e-ü\r")
    terminal.wait_for("○ 修复 é-ü")
    terminal.type("\rñ\r")
    until(lambda: fleet.turns(session) == ["ñ"])
    terminal.press(LEAVE)
    terminal.resize(250, 70)
    terminal.wait_for("1 Sessions", "Details", "reply: ñ")
    quit_(terminal)


@pytest.mark.parametrize(
    ("keys", "text", "before"),
    [("\r", "back to the list", ""), ("n", "Repository", "trap '' HUP;"), ("a", "F12: back", "")],
    ids=["typing", "in a dialog, with SIGHUP ignored", "attached"],
)
def test_closing_the_terminal_ends_the_dashboard_and_no_agent(fleet, keys, text, before):
    world = fleet.world
    turn_off_admin(world)
    session = fleet.start("one")
    console = Console(world, ["sh", "-c", f'{before} exec "$0"', BIN / "thurbox"])
    console.wait_for("stand-in ready")
    console.answer_time(keys, text)
    children = psutil.Process(console.process.pid).children(recursive=True)
    os.close(console._master)
    until(lambda: console.process.poll() is not None)
    until(lambda: not set(children) & set(world.processes()))
    assert fleet.core.tmux().run("list-clients") == ""
    sending.send(fleet.core, session, "still there")
    until(lambda: fleet.turns(session) == ["still there"])
    assert fleet.launches(session) == 1


async def test_news_that_comes_while_the_dashboard_closes_is_dropped(fleet):
    async with dashboard(fleet.core) as you:
        app, close_all = you.app, you.app._close_all

        async def take_down_then_hear_news():
            await app._prune(app.main)  # Textual stops calling back only once all have gone.
            fleet.start("late", state=None)
            app.watchers._load()
            delivered = asyncio.Event()
            app.call_later(delivered.set)
            await delivered.wait()
            await close_all()

        app._close_all = take_down_then_hear_news
    assert [session.name for session in app.watchers._latest.sessions.values()] == ["late"]
    assert you.listed == []
