"""What every CLI must get through."""

from pathlib import Path

import pytest

from tests.real.rig import LIGHT
from tests.support.waiting import eagerly, until
from thurbox.ops.state.readiness import DRAFT, ready_for_prompt
from thurbox.ops.state.turns import turns


def test_a_first_prompt_then_a_turn_then_restart_then_exit(rig):
    session = rig.wait(rig.start(prompt="-first 'prompt'", worktree_branch="work"), "done")
    assert [prompt.strip() for prompt in rig.prompts()] == ["-first 'prompt'"]
    assert rig.states(session) in (["working", "done"], ["idle", "working", "done"])

    reply = rig.world.cli("session", "send", session.id, "second prompt", "--wait")["reply"]
    session = rig.fresh(session)
    assert (session.state, turns(session.id)) == ("done", (2, 2, "done"))
    assert reply == rig.cli.reply_to("second prompt")
    conversation = session.agent_session_id
    assert conversation

    rig.restart(session)
    rig.wait_for_text(session, "second prompt")
    session = rig.turn(session, "third prompt")
    assert (session.state, session.agent_session_id) == ("done", conversation)
    assert turns(session.id) == (3, 3, "done")

    rig.type(session, rig.cli.exit_command)
    assert rig.wait(session, "exited").exit_code == 0


def test_a_restart_before_any_turn(rig):
    session = rig.ready()
    rig.restart(session)
    assert rig.turn(session, "hello").state == "done"


def test_a_permission_dialog_denied_then_approved(rig):
    session = rig.ready()
    marker = Path(session.cwd, "mock-ran")
    rig.type(session, rig.cli.tool)
    rig.until(session, lambda row: "touch mock-ran" in (row.question or ""))
    rig.answer(session, *rig.cli.deny)
    assert rig.wait(session, "idle", "done", "failed").state == "idle"
    assert not marker.exists()

    rig.type(session, rig.cli.tool)
    rig.until(session, lambda row: "touch mock-ran" in (row.question or ""))
    rig.answer(session, *rig.cli.approve)
    rig.wait(session, "done")
    assert marker.exists()


def test_escape_ends_a_turn_as_idle(rig):
    session = rig.ready()
    rig.type(session, rig.cli.slow)
    rig.until(session, lambda row: row.state == "working" and rig.prompts())
    for number, key in enumerate(rig.cli.interrupt):
        if number:  # Two that are read at once are one Alt+Escape.
            eagerly(lambda: "esc again" in rig.screen(session))
        rig.press(session, key)
    assert rig.wait(session, "idle", "done", "failed").state == "idle"
    assert turns(session.id) == (1, 1, "interrupted")


def test_an_api_error_is_a_failure_with_its_cause(rig):
    session = rig.turn(rig.ready(), rig.cli.fail)
    assert session.state == "failed"
    assert session.error
    assert "done" not in rig.states(session)
    assert rig.turn(session, "go on").state == "done"


def test_a_leading_command_character_stays_text(rig):
    session = rig.wait(rig.start(prompt="!touch ran-first"), "done")
    for text in ("!touch ran", "/exit", "ends in @READ", "ends in \\"):
        assert rig.turn(session, text).state == "done"
        assert text in rig.prompts()[-1].replace("\\@", "@")
    assert not list(Path(session.cwd).glob("ran*"))


@pytest.mark.parametrize("style", ["", LIGHT], ids=["unknown", "light"])
def test_its_input_box_is_read_on_the_other_backgrounds(rig, style):
    rig.tell_background(style)
    session = rig.wait_ready(rig.turn(rig.start(), "hello"))
    rig.paste(session, "1. half a sentence")
    until(lambda: ready_for_prompt(rig.core, session) == DRAFT, explain=lambda: rig.screen(session))
