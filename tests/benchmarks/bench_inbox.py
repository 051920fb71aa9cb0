"""How many keys it takes to answer twenty dialogs, counted at a real terminal."""

import re
import time
from pathlib import Path

from tests.benchmarks.figures import Figure, benchmark
from tests.support import doubles
from tests.support.admin import turn_off_admin
from tests.support.driver import Driver
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.actions.questions import list_questions
from thurbox.tui.views.inbox.view import READ_AFTER_SECONDS

AGENTS = 20
READING_SECONDS = 2 * READ_AFTER_SECONDS


@benchmark
def inbox(world):
    turn_off_admin(world)
    doubles.install(world, "claude")
    claude = Driver(world.local, "claude", world.local.repo("app"))
    sessions = [claude.ready(worktree_branch=f"work-{number}") for number in range(AGENTS)]
    terminal = Terminal(world, [BIN / "thurbox"])
    terminal.wait_for("1 Sessions")
    different = _keys_to_answer(claude, terminal, {s: f"ran-{n}" for n, s in enumerate(sessions)})
    yield Figure(f"Keys to answer {AGENTS} dialogs", different, "keys", 21, 21)
    same = _keys_to_answer(claude, terminal, dict.fromkeys(sessions, "ran"))
    yield Figure("The same, if the dialogs are identical", same, "keys", 3, 2)


def _keys_to_answer(claude, terminal, files):
    """From the Sessions view, until each agent has made its file."""
    terminal.press("1")
    for session, name in files.items():
        claude.type(session, f"RUN touch {name}")
    until(lambda: len(list_questions(claude.core)) == AGENTS, timeout=60)
    terminal.wait_for(f"{AGENTS} need")
    terminal.press("5")
    keys, screen = 1, terminal.wait_for("y allow", "1 of ")
    while "Nothing waits for you" not in screen:
        time.sleep(READING_SECONDS)  # From when the card shows, however long that took.
        terminal.press("y")
        keys += 1
        assert keys < 5 * AGENTS, terminal.screen()
        screen = _screen_after_answer(terminal, re.findall(r"1 of \d+ ", screen)[0])
    until(lambda: all(Path(s.cwd, name).exists() for s, name in files.items()), timeout=60)
    return keys


def _screen_after_answer(terminal, place):
    """Once the card at this place has gone, or the key was refused."""

    def answered():
        screen = terminal.screen()
        is_drawn = re.search(r"1 of \d+ |Nothing waits for you", screen)
        return is_drawn and (place not in screen or "too soon" in screen) and screen

    return until(answered, explain=terminal.screen)
