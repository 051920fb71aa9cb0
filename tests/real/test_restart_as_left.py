"""A restart brings Claude Code and Codex back as they were left, never above their level."""

import json
from pathlib import Path

from tests.real.conftest import only
from tests.real.rig import png
from tests.real.test_access import edit_json, run, write
from thurbox.ops.state.turns import turns


def footer(rig, session):
    return rig.screen(session).rpartition("─\n")[2]


def shift_tab_to(rig, session, *modes):
    for mode in modes:
        rig.press(session, "BTab")
        rig.until(session, lambda row: mode in footer(rig, row))  # noqa: B023


def choose(rig, session, menu, *keys):
    rig.wait_for_text(session, menu)
    rig.answer(session, *keys)


def comes_back_with(rig, session, words):
    """Restart it, and wait for its footer, which may be drawn after its input box."""
    rig.restart(session)
    rig.until(rig.wait_ready(session), lambda row: words in footer(rig, row))


@only("claude")
def test_claude_code_keeps_plan_mode_and_its_new_model_and_effort(rig):
    rig.core.environment = {**rig.core.environment, "IS_SANDBOX": "1"}
    edit_json(rig.world.home / ".claude/settings.json", {"skipDangerousModePermissionPrompt": True})
    flags = ["--model", "haiku", "--effort=low"]
    session = rig.turn(rig.ready(access="full", worktree_branch="work", agent_arg=flags), "hello")
    rig.type(session, "/model sonnet ")
    choose(rig, session, "Switch model?", "Enter")
    rig.type(session, "/effort high ")
    rig.wait_for_text(session, "Set effort level to high")
    shift_tab_to(rig, session, "auto mode", "manual mode", "accept edits", "plan mode")
    for _ in range(2):
        comes_back_with(rig, session, "plan mode")
        rig.turn(session, "again")
        request = json.loads(rig.last_request())
        assert ("sonnet" in request["model"], request["output_config"]["effort"]) == (True, "high")
    write(rig, session, "a")
    assert not Path(session.cwd, "a").exists()
    shift_tab_to(rig, session, "auto mode", "manual mode")
    comes_back_with(rig, session, "manual mode")
    shift_tab_to(rig, session, "accept edits", "plan mode", "bypass permissions")
    comes_back_with(rig, session, "bypass permissions")


@only("claude")
def test_claude_code_does_not_keep_a_mode_above_its_level(rig):
    session = rig.turn(rig.ready(access="ask"), "hello")
    shift_tab_to(rig, session, "accept edits")
    comes_back_with(rig, session, "manual mode")


@only("codex")
def test_codex_keeps_its_sandbox_and_model_and_is_not_sent_its_image_again(rig):
    image = rig.world.home / "shot.png"
    image.write_bytes(png(0))
    flags = ["--model=gpt-6.2-sol", "--image", str(image)]
    session = rig.start(access="edit", worktree_branch="work", agent_arg=flags, prompt="hello")
    rig.until(session, lambda row: turns(row.id).ended == 1)
    rig.type(session, "/model ")
    choose(rig, session, "GPT-6.2-Sol (current)", "1")
    choose(rig, session, "Select Reasoning Level", "3")
    rig.wait_for_text(session, "Model changed")
    rig.type(session, "/permissions ")
    choose(rig, session, "Update Model Permissions", "4")
    rig.wait_for_text(session, "Permission selection requested: Read Only")
    for turn in (2, 3):
        comes_back_with(rig, session, "GPT-6.3-Astra high")
        rig.turn(session, "again")
        assert turns(session.id).started == turn
    last = json.loads(rig.log.with_suffix(".requests").read_text().splitlines()[-1])
    assert (last["model"], json.dumps(last).count('"input_image"')) == ("gpt-6.3-astra", 1)


@only("codex")
def test_codex_keeps_a_lower_sandbox_and_not_a_higher_one(rig):
    for access, key, name in (("edit", "4", "Read Only"), ("ask", "1", "Ask for approval")):
        session = rig.turn(rig.ready(access=access, worktree_branch=access), "hello")
        rig.type(session, "/permissions ")
        choose(rig, session, "Update Model Permissions", key)
        rig.wait_for_text(session, f"Permission selection requested: {name}")
        rig.restart(session)
        run(rig, session, "touch a")
        assert not Path(session.cwd, "a").exists()
