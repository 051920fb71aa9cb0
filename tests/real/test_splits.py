"""The real Claude Code and Codex side by side, in the real dashboard, in a real terminal."""

import time
from pathlib import Path

from tests.pane.programs import size
from tests.real.conftest import CLIS, only
from tests.real.rig import Rig
from tests.support.admin import turn_off_admin
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.sessions.ordering import mark_used

LEAVE = "C-\\"
SCREEN, HALF = (160, 42), 80


def sides(terminal):
    """The text of the left half of the screen, and of the right."""
    rows = terminal.screen().splitlines()
    return "\n".join(row[:HALF] for row in rows), "\n".join(row[HALF:] for row in rows)


def wait_for_sides(terminal, left, right):
    until(
        lambda: all(map(str.__contains__, sides(terminal), (left, right))), explain=terminal.screen
    )


@only("claude")
def test_typing_into_one_while_the_other_prints(rig):
    world, site = rig.world, rig.site
    other = Rig(world, CLIS["codex"], repo=rig.repo)
    turn_off_admin(world)
    claude = rig.start(name="checkout", worktree_branch="checkout")
    codex = other.start(name="search", worktree_branch="search")
    rig.wait_ready(claude)
    other.wait_ready(codex)
    mark_used(claude.id)
    terminal = Terminal(world, [BIN / "thurbox"], SCREEN, {"COLORTERM": "truecolor"})
    terminal.wait_for("| split")
    terminal.type("|search\r")
    terminal.wait_for("Tab next pane")
    terminal.type("z")
    halves = [(HALF - 2, SCREEN[1] - 4)] * 2
    until(lambda: [size(site, session.id) for session in (claude, codex)] == halves)

    # Each streams until it is interrupted, so the other is surely typed into meanwhile.
    for printing, typed, side in ((other, rig, 1), (rig, other, 0)):
        busy, mine = (claude, codex)[side], (codex, claude)[side]
        terminal.type("\r" if side else "")
        printing.deliver(busy, "SLOW 600")
        until(lambda side=side: "tick" in sides(terminal)[side], explain=terminal.screen)
        terminal.press("F8")
        draft = f"héllo 修复 from {mine.name}"
        for count, letter in enumerate(draft, 1):
            terminal.type(letter)
            terminal.wait_for(draft[:count].strip())
        time.sleep(1)  # Codex takes an Enter that follows quick typing for part of a paste.
        terminal.type("\r")
        terminal.wait_for(f"echo: {draft}")
        assert draft in typed.prompts()
        assert draft not in printing.prompts()
        assert printing.fresh(busy).state == "working"
        printing.press(busy, *printing.cli.interrupt)
        printing.wait_ready(busy)
        typed.wait_ready(mine)

    # A dialog is still recognised, and answered, in a quarter of the screen.
    terminal.type("\x1b[<0;20;10M\x1b[<0;20;10m")  # A click on the left.
    terminal.press(LEAVE, "z", "_", "Enter")
    terminal.wait_for("Shell")
    terminal.type("git status\r")
    terminal.wait_for("On branch checkout")
    for driver, session in ((rig, claude), (other, codex)):
        driver.deliver(session, "RUN touch made-here", released=True)
        driver.wait(session, "blocked")
    terminal.wait_for("2 need you")
    for driver, session in ((rig, claude), (other, codex)):
        driver.answer(session, *driver.cli.approve)
        until(Path(session.cwd, "made-here").exists)
        driver.wait_ready(session)

    sizes = [size(site, session.id) for session in (claude, codex)]
    terminal.press(LEAVE, "a")
    until(lambda: size(site, claude.id) == (SCREEN[0], SCREEN[1] - 1))
    terminal.wait_for("F12: back")
    terminal.press(LEAVE)
    until(lambda: [size(site, session.id) for session in (claude, codex)] == sizes)
    terminal.wait_for("1 Sessions")
    terminal.press("q")
    terminal.wait_for_exit()
    terminal = Terminal(world, [BIN / "thurbox"], SCREEN)
    terminal.wait_for("On branch checkout", "checkout ◫", "search ◫", "─ ○ checkout", "search · ")
    assert [size(site, session.id) for session in (claude, codex)] == sizes
