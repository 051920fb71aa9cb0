"""What OpenCode, Gemini CLI and Copilot CLI must get through, beyond what every CLI must."""

import json
import time
from pathlib import Path

from tests.real.conftest import only
from tests.support.admin import turn_off_admin
from tests.support.terminal import Terminal
from tests.support.world import BIN
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.state.observe import capture_screens
from thurbox.ops.state.readiness import DRAFT, ready_for_prompt
from thurbox.ops.state.turns import turns

these = only("opencode", "gemini", "copilot")
NEW_CONVERSATION = {"opencode": "/new", "gemini": "/clear ", "copilot": "/new "}


def send(rig, session, text, *flags):
    return rig.world.cli("session", "send", session.id, "-", *flags, stdin=text)


def visible(rig, session):
    return capture_screens(rig.site.tmux, [session.id])[session.id].text


def history(rig):
    """What the model was told of earlier prompts, in its last turn."""
    records = map(json.loads, rig.log.read_text().splitlines())
    return " ".join([record for record in records if record["turn"]][-1]["history"])


def command(rig, session, text):
    """Typed, since OpenCode runs its own commands only from their menu."""
    rig.wait_ready(session)
    rig.paste(session, text)
    rig.until(session, lambda row: ready_for_prompt(rig.core, row) == DRAFT)
    time.sleep(0.5)
    rig.press(session, "Enter")


@these
def test_a_hundred_lines_are_one_turn_and_a_dialog_holds_a_prompt(rig):
    session = rig.ready()
    text = "\n".join(f"line {n}: 'a' \"b\" $c @zq é;" for n in range(100))
    answer = send(rig, session, text, "--wait")
    assert (answer["state"], answer["reply"]) == ("done", "Mock reply.")
    assert [prompt.strip() for prompt in rig.prompts()] == [text]
    assert rig.until(session, lambda row: row.tokens).tokens == 2

    assert send(rig, session, rig.cli.tool, "--wait")["state"] == "blocked"
    assert send(rig, session, "held")["queued"]
    time.sleep(2)  # Long enough for the keeper to have tried.
    assert rig.fresh(session).state == "blocked"
    assert not Path(session.cwd, "mock-ran").exists()
    rig.answer(session, *rig.cli.approve)
    rig.until(session, lambda row: turns(row.id).ended == 3)
    assert [prompt.strip() for prompt in rig.prompts()[1:]] == [rig.cli.tool, "held"]


@these
def test_a_draft_a_menu_and_a_question_each_hold_prompts(rig):
    session = rig.turn(rig.ready(), "exit")
    rig.press(session, "h", "i")
    rig.until(session, lambda row: ready_for_prompt(rig.core, row) == DRAFT)
    rig.press(session, "BSpace", "BSpace")

    command(rig, session, "/models" if rig.cli.name == "opencode" else "/model ")
    rig.wait(session, "blocked")
    rig.press(session, "Escape")

    rig.type(session, "MOCK_ASK")
    rig.until(session, lambda row: "Which colour?" in (row.question or ""))
    assert turns(session.id) == (2, 1, "done")


@these
def test_a_subagent_does_not_end_the_turn(rig):
    before = rig.turn(rig.ready(), "hello")
    bound, began = before.agent_session_id, time.monotonic()
    session = rig.turn(before, "MOCK_HELPER")
    assert time.monotonic() - began > 3
    assert any("Look around." in prompt for prompt in rig.prompts())
    assert (session.agent_session_id, turns(session.id)) == (bound, (2, 2, "done"))


@these
def test_mail_needs_no_approval_and_other_commands_do(rig):
    lead, session = rig.start(agent="shell", name="lead"), rig.ready()
    mail = "thurbox-cli message send --to lead --kind result --body 'all; done'"
    assert rig.turn(session, f"MOCK_RUN {mail}").state == "done"
    assert "blocked" not in rig.states(session)
    (message,) = rig.world.cli("message", "inbox", "--for", lead.id)
    assert (message["body"], message["from_session_id"]) == ("all; done", session.id)

    rig.type(session, f"MOCK_RUN {mail} && touch mock-ran")
    assert rig.wait(session, "blocked").question
    assert not Path(session.cwd, "mock-ran").exists()


@these
def test_a_fork_has_the_history_and_works_in_its_own_worktree(rig):
    source = rig.turn(rig.ready(), "the word is plum")
    fork = rig.ready(fork_of=source.id, worktree_branch="fork")
    rig.type(fork, rig.cli.tool)
    rig.wait(fork, "blocked")
    rig.answer(fork, *rig.cli.approve)
    fork = rig.wait(fork, "done")
    assert "the word is plum" in history(rig)
    assert [Path(each.cwd, "mock-ran").exists() for each in (source, fork)] == [False, True]
    for each in (source, fork):
        listed = agent_of(rig.core, each).conversations(place_of(rig.core, each))
        assert [c.id for c in listed if c.cwd == each.cwd] == [each.agent_session_id]


@these
def test_the_binding_follows_a_new_conversation(rig):
    first = rig.turn(rig.ready(), "the word is plum")
    bound = first.agent_session_id
    command(rig, first, NEW_CONVERSATION[rig.cli.name])
    rig.until(first, lambda row: "Mock reply." not in visible(rig, row))
    second = rig.turn(first, "the word is pear")
    assert second.agent_session_id != bound
    rig.restart(second)
    rig.turn(second, "which word?")
    assert ("pear" in history(rig), "plum" in history(rig)) == (True, False)


@these
def test_a_lost_conversation_shows_the_error_and_keeps_its_id(rig):
    session = rig.turn(rig.ready(), "the word is plum")
    bound = session.agent_session_id
    rig.world.cli("session", "stop", session.id)
    folders = {
        "opencode": ".local/share/opencode",
        "gemini": ".gemini/tmp",
        "copilot": ".copilot/session-state",
    }
    store = rig.world.home / folders[rig.cli.name]
    away = store.rename(rig.world.root / "away")
    rig.restart(session)
    lost = rig.wait(session, "exited", "idle")
    assert (lost.state, lost.agent_session_id) == ("exited", bound)
    assert "Error" in rig.screen(session)

    rig.site.run("rm", "-rf", store)
    away.rename(store)
    rig.restart(session)
    rig.turn(session, "which word?")
    assert "plum" in history(rig)


@only("opencode", "copilot")
def test_a_name_reaches_the_cli(rig):
    session = rig.turn(rig.ready(name="given"), "hello")
    rig.until(session, lambda row: row.title == "given")
    rig.world.cli("session", "rename", session.id, "it's: #2")
    rig.until(session, lambda row: row.title == "it's: #2")
    assert len(rig.prompts()) == 1


@only("gemini", "copilot")
def test_an_untrusted_repository_asks_and_the_prompt_waits(rig):
    options = {"repo_path": rig.site.repo("other"), "worktree_branch": "work"}
    session = rig.start(**options)
    send(rig, session, "only once")
    rig.until(session, lambda row: "Do you trust" in (row.question or ""))
    assert not rig.prompts()
    rig.answer(session, "Enter")
    rig.wait(session, "done")
    assert [prompt.strip() for prompt in rig.prompts()] == ["only once"]


@only("gemini")
def test_gemini_attaches_only_a_file_that_is_named(rig):
    session = rig.ready()
    send(rig, session, "use @read, a@zq.c", "--wait")
    assert rig.prompts() == ["use \\@read, a@zq.c"]
    send(rig, session, "see @README.md", "--wait")
    assert rig.prompts()[-1].strip() == "--- End of content ---"


@only("gemini")
def test_gemini_without_extensions(rig):
    session = rig.ready(agent_arg=["--extensions=none"])
    answer = send(rig, session, "MOCK_PAUSE", "--wait")
    assert (answer["state"], answer["reply"]) == ("done", "Mock reply.")
    answer = send(rig, session, "MOCK_PAUSE MOCK_FAIL", "--wait")
    assert (answer["state"], "mock failure" in answer["error"]) == ("failed", True)


@only("opencode")
def test_opencode_without_plugins(rig):
    session = rig.ready(agent_arg=["--pure"])
    rig.type(session, rig.cli.tool)
    rig.until(session, lambda row: "touch mock-ran" in (row.question or ""))


@these
def test_capture_and_scrollback_reach_what_has_left_the_screen(rig):
    turn_off_admin(rig.world)
    session = rig.ready()
    send(rig, session, "the first words", "--wait")
    for _ in range(2):
        send(rig, session, "\n".join(f"line {number}" for number in range(60)), "--wait")
    assert "the first words" not in visible(rig, session)
    assert (
        "the first words"
        in rig.world.cli("session", "capture", session.id, "--lines", 900)["output"]
    )
    terminal = Terminal(rig.world, [BIN / "thurbox"])
    assert "> the first words" not in terminal.wait_for(rig.cli.reply_to(""))
    terminal.press("C-f")
    terminal.type("the first words\r")
    terminal.wait_for("> the first words", " of ")
