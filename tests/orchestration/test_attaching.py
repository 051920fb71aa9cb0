"""An attach holds prompts only if it may have left a draft."""

import pytest

from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.store.prompts import Typing


@pytest.mark.parametrize("typed", ["", "!"])
def test_looking_is_not_typing(fleet, typed):
    session = fleet.ready()
    script = f"{BIN}/thurbox-cli session attach {session.id}; echo came back; exec cat"
    terminal = Terminal(fleet.world, ["sh", "-c", script], (100, 30))
    terminal.wait_for("F12: back", "stand-in ready")
    if typed:
        terminal.type(typed)
        until(lambda: f"> {typed}" in fleet.screen(session))
    terminal.type("\x1c")
    terminal.wait_for("came back")
    assert Typing.select().exists() == bool(typed)
