"""The Inbox view of a real dashboard, worked as its reader would."""

import time

from tests.support.admin import turn_off_admin
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.tui.views.inbox.view import READ_AFTER_SECONDS


def open_inbox(world, size=(120, 50)):
    turn_off_admin(world)
    terminal = Terminal(world, [BIN / "thurbox"], size)
    terminal.wait_for("1 Sessions")
    terminal.press("5")
    terminal.wait_for("Nothing waits for you")
    return terminal


def card_on(terminal):
    """The lines of the card alone, without the list beside it and the agent's screen below."""
    lines = terminal.screen().split("\n")
    top = next(number for number, line in enumerate(lines) if "╭" in line)
    left, card = lines[top].rindex("╭"), []
    for line in lines[top + 1 :]:
        if line[left:].startswith("╰"):
            break
        card.append(line[left + 2 :].removesuffix("│").rstrip())
    return card


def read_card(terminal, *texts):
    """Wait for a card with these texts, and return its lines."""

    def shown():
        card = card_on(terminal)
        return all(any(text in line for line in card) for text in texts) and card

    card = until(shown, timeout=40, explain=lambda: f"{texts} in:\n{terminal.screen()}")
    time.sleep(2 * READ_AFTER_SECONDS)  # A key that comes sooner is refused.
    return card


def read_to_the_end(terminal, *texts):
    """Turn the pages of a long card, and return the lines of them all."""
    lines = page = read_card(terminal, *texts)
    while "more line" in page[-1]:
        terminal.press("Space")
        until(lambda last=page[-1]: card_on(terminal)[-1] != last, explain=terminal.screen)
        page = read_card(terminal)
        lines = [*lines, *page]
    return lines


def choose(terminal, label):
    """Press the key that the card offers for an option."""
    lines = read_card(terminal, f"  {label}")
    terminal.press(next(line.split()[0] for line in lines if line[4:].startswith(label)))
