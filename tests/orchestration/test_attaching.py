"""An attach holds prompts only if it may have left a draft."""

import pytest

from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.prompts import holds
from thurbox.ops.sessions.attach_typing import KeyWatcher
from thurbox.store.prompts import Typing


def attached(fleet, session):
    script = f"{BIN}/thurbox-cli session attach {session.id}; echo came back; exec cat"
    terminal = Terminal(fleet.world, ["sh", "-c", script], (100, 30))
    terminal.wait_for("F12: back", "stand-in ready")
    return terminal


@pytest.mark.parametrize("typed", ["", "!"])
def test_looking_is_not_typing(fleet, typed):
    session = fleet.ready()
    terminal = attached(fleet, session)
    if typed:
        terminal.type(typed)
        until(lambda: f"> {typed}" in fleet.screen(session))
    leave(terminal)
    assert Typing.select().exists() == bool(typed)


def leave(terminal):
    terminal.type("\x1c")
    terminal.wait_for("came back")


@pytest.mark.parametrize("draft", ["", "half"])
def test_a_prompt_typed_in_an_attach_holds_nothing_but_a_draft_after_it_does(fleet, draft):
    session = fleet.ready()
    terminal = attached(fleet, session)
    terminal.type("hello\r")
    fleet.wait(session, "done")
    if draft:
        terminal.type(draft)
        fleet.wait_for_text(session, f"> {draft}")
    leave(terminal)
    prompt = fleet.send(session, "next")
    if draft:
        fleet.prompt(prompt, held_reason=holds.TYPED)
    else:
        assert fleet.taken(session, 2) == ["hello", "next"]


def test_watching_a_turn_and_answering_its_dialog_holds_nothing(fleet):
    session = fleet.ready()
    fleet.send(session, "ask")
    terminal = attached(fleet, fleet.wait(session, "blocked"))
    terminal.type("1")
    fleet.wait(session, "done")
    leave(terminal)
    fleet.send(session, "next")
    assert fleet.taken(session, 2) == ["ask", "next"]


def test_keys_typed_during_a_turn_are_noticed_without_the_cursor(fleet):
    session, (gate, _) = fleet.ready(), fleet.gate()
    fleet.send(session, f"hold {gate}")
    terminal = attached(fleet, fleet.wait(session, "working"))
    watcher = KeyWatcher(fleet.core, session)
    watcher.start()
    try:
        until(lambda: terminal.type("x") or watcher.typed_in_turn == 1)
    finally:
        watcher.stop()
