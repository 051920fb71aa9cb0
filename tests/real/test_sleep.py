"""The real CLIs sleep and wake, and stay awake where they would lose something."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from tests.agents.test_sleep import refusal, rested
from tests.real.conftest import only
from tests.real.test_restart_as_left import choose, footer, shift_tab_to
from tests.support.admin import turn_off_admin
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.actions import prompts
from thurbox.ops.actions.sleep import wake_session
from thurbox.ops.sessions.sleep import try_to_sleep
from thurbox.ops.state.turns import turns

BACKGROUND_SUBAGENTS = "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS"


def put_to_sleep(rig, session):
    """Wait out what a CLI runs for a moment after a turn, such as its hooks."""
    reasons = []
    until(
        lambda: reasons.append(try_to_sleep(rig.core, session)) or reasons[-1] is None,
        explain=lambda: f"{reasons[-1]}\n{rig.screen(session)}",
    )


def test_it_wakes_in_its_conversation_and_a_prompt_that_races_arrives_once(rig):
    session = rested(rig)
    states = rig.states(session)
    put_to_sleep(rig, session)
    first_reply = rig.cli.reply_to("hello")
    rig.wait_for_text(session, first_reply)
    result, notes = prompts.send(rig.core, rig.fresh(session), "again", wait=True)
    assert (result["reply"], notes) == (rig.cli.reply_to("again"), [])
    assert first_reply in rig.last_request()
    assert rig.states(session) == [*states, "working", "done"]

    # One is stored while the sleep is being weighed, and one as the agent is ended.
    for number, is_time in enumerate((lambda: True, lambda: _has_stage(rig, session))):
        with ThreadPoolExecutor() as pool:
            sleeping = pool.submit(put_to_sleep, rig, session)
            until(is_time)
            prompts.send(rig.core, rig.fresh(session), f"race {number}", wait=True)
            sleeping.result()
        wake_session(rig.core, rig.fresh(session))
    assert [prompt.strip() for prompt in rig.prompts()] == ["hello", "again", "race 0", "race 1"]
    assert turns(session.id).ended == 4


def _has_stage(rig, session):
    return "+asleep" in rig.site.tmux.run("list-windows", "-t", f"={session.id}", "-F", "#W")


@only("claude")
def test_claude_code_keeps_its_mode_and_model_or_stays_awake(rig):
    session = rested(rig, access="ask", agent_arg=["--model=haiku"])
    rig.type(session, "/model sonnet ")
    choose(rig, session, "Switch model?", "Enter")
    rig.wait_for_text(session, "Set model to")
    shift_tab_to(rig, rig.wait_ready(session), "accept edits")
    assert "another mode" in refusal(rig, session)
    shift_tab_to(rig, session, "plan mode")
    for _ in range(2):
        put_to_sleep(rig, session)
        wake_session(rig.core, rig.fresh(session))
        rig.until(session, lambda row: "plan mode" in footer(rig, row))
    rig.turn(session, "again")
    assert "sonnet" in json.loads(rig.last_request())["model"]


@only("claude")
def test_claude_code_stays_awake_for_a_timer_a_stash_and_a_job(rig):
    session = rested(rig, agent_arg=["--allowedTools", "Bash"])
    job = {"cron": "7 3 1 1 *", "prompt": "tick"}
    rig.wait_ready(rig.turn(session, f"CALL CronCreate {json.dumps(job)}"))
    assert "timer" in refusal(rig, session)
    job_id = re.search(r"job ([0-9a-f]{8})", rig.last_request())[1]
    rig.turn(session, f"CALL CronDelete {json.dumps({'id': job_id})}")
    put_to_sleep(rig, session)
    wake_session(rig.core, rig.fresh(session))

    rig.paste(session, "half a thought")
    rig.wait_for_text(session, "half a thought")
    assert "draft" in refusal(rig, session)
    rig.press(session, "C-s")
    assert "stashed" in refusal(rig, rig.wait_ready(session))
    rig.press(session, "C-s", "C-u")

    rig.wait_ready(rig.turn(session, "JOB sleep 600"))
    assert "background work" in refusal(rig, session)


@only("codex")
def test_codex_keeps_plan_mode_and_stays_awake_for_more_access_and_a_job(rig):
    session = rested(rig, access="ask")
    rig.press(session, "BTab")
    rig.until(session, lambda row: "Plan mode" in footer(rig, row))
    put_to_sleep(rig, session)
    wake_session(rig.core, rig.fresh(session))
    rig.until(session, lambda row: "Plan mode" in footer(rig, row))
    rig.type(session, "/permissions ")
    choose(rig, session, "Update Model Permissions", "1")
    rig.wait_for_text(session, "Permission selection requested")
    assert "other permissions" in refusal(rig, rig.wait_ready(session))

    busy = rested(rig, access="full")
    call = {"cmd": "sleep 600", "yield_time_ms": 300}
    rig.wait_ready(rig.turn(busy, f"CALL exec_command {json.dumps(call)}"))
    assert "background work" in refusal(rig, busy)


def sleeps_and_answers(rig, session):
    """Returns the model's request for the prompt that woke it."""
    put_to_sleep(rig, session)
    prompts.send(rig.core, rig.fresh(session), "again", wait=True)
    rig.wait_ready(session)
    return json.loads(rig.last_request())


def stays_awake(rig, session, why):
    until(lambda: why in refusal(rig, session), explain=lambda: refusal(rig, session))


def shows(rig, session, text):
    rig.until(session, lambda row: text in "".join(rig.screen(row).split("\n")[-7:]))


@only("gemini")
def test_gemini_cli_keeps_its_mode_and_model_or_stays_awake(rig):
    session = rested(rig, access="ask", agent_arg=["--model=gemini-2.5-flash"])
    rig.type(session, "/model set gemini-2.5-pro ")
    shows(rig, session, "gemini-2.5-pro")
    rig.press(session, "BTab")
    shows(rig, session, "auto-accept edits")
    stays_awake(rig, session, "another mode")
    rig.press(session, "BTab")
    shows(rig, session, "to manual")
    assert "Plan Mode" in json.dumps(sleeps_and_answers(rig, session)["systemInstruction"])
    shows(rig, session, "gemini-2.5-pro")
    rig.paste(session, "half a thought")
    shows(rig, session, "half a thought")
    stays_awake(rig, session, "draft")

    job = {"command": "sleep 600", "is_background": True}
    busy = rig.turn(rig.ready(access="full"), f"MOCK_CALL run_shell_command {json.dumps(job)}")
    stays_awake(rig, busy, "background work")


@only("opencode")
def test_opencode_keeps_its_agent_and_model_or_stays_awake(rig):
    session = rested(rig, agent_arg=["--model=mock/mock"])
    rig.type(session, "/models")
    rig.wait_for_text(session, "Select model")
    rig.paste(session, "other")
    rig.until(session, lambda row: rig.screen(row).count("other") == 2)
    rig.answer(session, "Enter")
    shows(rig, session, "Build · other")
    stays_awake(rig, session, "model of its last prompt")
    rig.wait_ready(rig.turn(session, "with the other"))
    assert sleeps_and_answers(rig, session)["model"] == "other"
    rig.press(session, "Tab")
    shows(rig, session, "Plan · ")
    rig.wait_ready(rig.turn(session, "plan it"))
    rig.press(session, "Tab")
    shows(rig, session, "Build · other")
    rig.wait_ready(rig.turn(session, "build it"))
    rig.press(session, "Tab")
    shows(rig, session, "Plan · other")
    assert "Plan Mode" in json.dumps(sleeps_and_answers(rig, session)["messages"][-1])


@only("opencode")
def test_opencode_stays_awake_for_a_subagent_and_for_more_access(rig):
    rig.core.environment = {**rig.core.environment, BACKGROUND_SUBAGENTS: "true"}
    session = rested(rig, access="ask")
    sleeps_and_answers(rig, session)
    shows(rig, session, "Thurbox · ")
    rig.press(session, "Tab")
    shows(rig, session, "Build · ")
    stays_awake(rig, session, "other permissions")

    job = {"description": "Look", "prompt": "MOCK_SLOW", "subagent_type": "general"}
    rig.turn(session, f"MOCK_CALL task {json.dumps(job | {'background': True})}")
    stays_awake(rig, session, "background work")


@only("copilot")
def test_copilot_cli_keeps_its_mode_and_model_or_stays_awake(rig):
    session = rested(rig, access="full", agent_arg=["--model=mock", "--mode=interactive"])
    rig.type(session, "/model other ")
    rig.wait_for_text(session, "Model changed")
    rig.type(session, "/allow-all off ")
    shows(rig, session, "Manual Approval")
    rig.press(session, "BTab")
    shows(rig, session, "Plan")
    assert sleeps_and_answers(rig, session)["model"] == "other"
    shows(rig, session, "Plan · Manual Approval")
    rig.paste(session, "half a thought")
    shows(rig, session, "half a thought")
    rig.press(session, "C-s")
    shows(rig, session, "stashed")
    stays_awake(rig, session, "stashed")


@only("copilot")
def test_copilot_cli_stays_awake_for_a_timer_and_a_subagent(rig):
    session = rested(rig, access="ask", agent_arg=["--experimental"])
    rig.type(session, "/allow-all ")
    shows(rig, session, "Allow All")
    sleeps_and_answers(rig, session)
    shows(rig, session, "Allow All")  # It restores that itself.
    rig.type(session, "/every 10m tick ")
    shows(rig, session, "1 scheduled")
    stays_awake(rig, session, "timer")

    job = {"description": "Look", "prompt": "MOCK_SLOW", "name": "helper"}
    job |= {"agent_type": "general-purpose", "mode": "background"}
    rig.type(session, f"MOCK_CALL task {json.dumps(job)} ")
    shows(rig, session, "Waiting for background")
    assert re.search("is working|background work", refusal(rig, session))


@only("claude", "codex")
def test_in_the_dashboard_it_sleeps_and_no_key_after_enter_is_lost(rig):
    session = rested(rig, name="fix-login")
    turn_off_admin(rig.world)
    terminal = Terminal(rig.world, [BIN / "thurbox"])
    terminal.wait_for("echo: hello", "MiB")
    terminal.press("C-p")
    terminal.type("sleep")
    terminal.wait_for("Free a resting")
    terminal.press("Enter")
    terminal.wait_for("☾ fix-login", "Enter wakes it", "echo: hello")
    terminal.type("\rtyped at once")
    terminal.wait_for("typed at once")
    assert "draft" in refusal(rig, session)

    terminal.press("C-u")
    launch_id = rig.wait_ready(session).launch_id
    until(lambda: try_to_sleep(rig.core, session) == "it is on screen")
    until(lambda: try_to_sleep(rig.core, session, even_on_screen=True) is None)
    rig.until(session, lambda row: row.launch_id != launch_id and not row.sleep)
