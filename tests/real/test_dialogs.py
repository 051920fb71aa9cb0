"""Each real CLI's dialogs, read whole and answered from the Inbox."""

import json
import re
from pathlib import Path

import pytest

from tests.real.conftest import only
from tests.real.inbox import card_on, choose, open_inbox, read_card, read_to_the_end
from tests.real.rig import ScriptedCli
from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.prompts.answers import Stale, answer_questions, current_questions, question_object
from thurbox.ops.state.turns import turns

WRAPS = "touch first; echo 'one  two' \\\n  > second # " + "word " * 40 + "日本語."
SCROLLS = "\n".join(f"touch l{number}" for number in range(55))
COLOURS = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]
QUESTION = {"question": "Which colour?", "header": "Colour", "options": COLOURS}


def call(rig, tool, **arguments):
    return (
        f"{'' if isinstance(rig.cli, ScriptedCli) else 'MOCK_'}CALL {tool} {json.dumps(arguments)}"
    )


def run(rig, command):
    """The prompt that makes the model ask to run a command."""
    if rig.cli.name == "codex":
        return call(rig, "exec_command", cmd=command, sandbox_permissions="require_escalated")
    tool = {"claude": "Bash", "gemini": "run_shell_command"}.get(rig.cli.name, "bash")
    return call(rig, tool, command=command, description="Run it")


def edit(rig, path, old, new):
    """The prompt that makes the model ask to replace a line of a file."""
    match rig.cli.name:
        case "codex":
            patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
            return f"TRY apply_patch <<'END'\n{patch}\nEND"
        case "claude":
            return call(rig, "Edit", file_path=path, old_string=old, new_string=new)
        case "gemini":
            change = {"old_string": old, "new_string": new, "instruction": "Change it"}
            return call(rig, "replace", file_path=path, **change)
        case "copilot":
            return call(rig, "edit", path=path, old_str=old, new_str=new)
    return call(rig, "edit", filePath=path, oldString=old, newString=new)


def asking_agent(rig, **options):
    """One that asks before each command and edit."""
    return rig.ready(access="ask" if rig.cli.name in ("codex", "opencode") else None, **options)


def open_question(rig, session, other_than=None):
    def found():
        rows = map(question_object, current_questions(rig.core))
        return next((r for r in rows if r["session_id"] == session.id and r != other_than), None)

    return until(found, timeout=40, explain=lambda: rig.screen(session))


def ask(rig, session, prompt):
    rig.deliver(session, prompt, released=True)
    return open_question(rig, session)


def at_rest(rig, session):
    return rig.until(session, lambda row: turns(row.id).ended == turns(row.id).started)


@pytest.fixture
def inbox(rig):
    return open_inbox(rig.world)


def test_a_command_is_shown_whole_and_allowed_once_or_denied(rig, inbox):
    session, repo = asking_agent(rig, name="named"), Path(rig.repo)
    denied = ask(rig, session, run(rig, WRAPS))
    assert (denied["kind"], denied["text"], denied["whole"]) == ("permission", WRAPS, True), denied
    card = read_card(inbox, "$ touch first; echo 'one  two' \\", "日本語.")
    assert "".join(WRAPS.split()) in "".join("".join(card).replace("↪", "").split())
    inbox.type("NNot in this folder.\r")
    until(lambda: rig.prompts()[-1].strip() == "Not in this folder.", explain=inbox.screen)
    at_rest(rig, session)
    assert not (repo / "first").exists()

    # No rule was saved and no mode switched, or it would not ask a second time.
    for _ in range(2):
        question = ask(rig, session, run(rig, SCROLLS))
        assert (question["text"], question["whole"]) == (SCROLLS, True), question
        with pytest.raises(Stale):
            answer_questions(rig.core, [denied["id"]], "allow")
        read_card(inbox, "$ touch l0")
        inbox.press("y")
        inbox.wait_for("Read to its end first")
        assert set(SCROLLS.split("\n")) <= {line[2:] for line in read_to_the_end(inbox)}
        assert not (repo / "l0").exists()
        inbox.press("y")
        at_rest(rig, session)
        assert (repo / "l54").exists()
        (repo / "l0").unlink()
        inbox.wait_for("Nothing waits for you")  # The next card looks the same.
    assert "touch" not in Path(rig.site.host.data_dir, "journal").read_text()


def test_an_edit_is_shown_as_a_diff_and_allowed_once_or_denied(rig, inbox):
    file = Path(rig.repo, "greek.txt")
    file.write_text("alpha\nbeta\ngamma\n")
    session = asking_agent(rig)
    if rig.cli.name == "claude":
        rig.turn(session, call(rig, "Read", file_path=str(file)))
    for old, key in (("alpha", "y"), ("beta", "n"), ("gamma", "y")):
        question = ask(rig, session, edit(rig, str(file), old, old.upper()))
        assert (question["summary"], question["whole"]) == ("Edit greek.txt", True)
        read_card(inbox, "greek.txt", f"  -{old}", f"  +{old.upper()}")
        inbox.press(key)
        at_rest(rig, session)
    assert file.read_text() == "ALPHA\nbeta\nGAMMA\n"


def test_an_answer_to_a_dialog_that_was_answered_in_its_pane_presses_nothing(rig, inbox):
    session = asking_agent(rig)
    first = ask(rig, session, run(rig, "touch same"))
    read_card(inbox, "$ touch same")
    rig.answer(session, *rig.cli.deny)
    at_rest(rig, session)
    second = ask(rig, session, run(rig, "touch same"))
    with pytest.raises(Stale):
        answer_questions(rig.core, [first["id"]], "allow")
    inbox.wait_for("This has gone or changed", "1 of 2")
    inbox.press("y")
    inbox.wait_for("nothing was pressed", "1 of 1")
    read_card(inbox, "$ touch same")
    assert open_question(rig, session) == second
    inbox.press("n")
    at_rest(rig, session)
    assert not Path(rig.repo, "same").exists()


def test_hidden_characters_in_a_command_are_spelt_out(rig, inbox):
    question = ask(rig, asking_agent(rig), run(rig, "touch a\u202eb\u200bc"))
    assert (question["text"], question["whole"]) == ("touch a\\u202eb\\u200bc", True), question
    read_card(inbox, "$ touch a\\u202eb\\u200bc")


@only("claude", "gemini", "copilot", "opencode")
def test_a_question_is_answered_by_its_option(rig, inbox):
    session = rig.ready()
    prompt = call(rig, "AskUserQuestion", questions=[{**QUESTION, "multiSelect": False}])
    question = ask(rig, session, prompt if rig.cli.name == "claude" else "MOCK_ASK")
    assert (question["kind"], question["summary"]) == ("question", "Which colour?"), question
    assert question["options"][:2] == ["Red", "Blue"]
    with pytest.raises(ThurboxError, match="takes no `allow`"):
        answer_questions(rig.core, [question["id"]], "allow")
    read_card(inbox, "Which colour?")
    choose(inbox, "Blue")
    at_rest(rig, session)
    request = json.loads(rig.last_request())
    results = json.dumps((request.get("messages") or request["contents"])[-2:])
    assert results.rindex("Blue") > results.rfind("Cold")


@only("claude")
def test_claude_codes_several_questions_come_one_after_another(rig, inbox):
    session = rig.ready()
    shades = {**QUESTION, "question": "Which shade?", "header": "Shade", "multiSelect": False}
    questions = [{**QUESTION, "multiSelect": True}, shades]
    ask(rig, session, call(rig, "AskUserQuestion", questions=questions))
    choose(inbox, "[ ] Blue")
    read_card(inbox, "[✔] Blue")
    for label in ("Next", "Red", "Submit answers"):
        choose(inbox, label)
    rig.wait_for_text(session, "Which colour? → Blue")
    rig.wait_for_text(session, "Which shade? → Red")


@only("claude")
def test_allowing_claude_codes_plan_does_not_switch_on_auto_mode(rig, inbox):
    session = rig.turn(rig.ready(), call(rig, "EnterPlanMode"))
    rig.turn(session, call(rig, "ExitPlanMode", plan="It answers with the plan's file."))
    file = Path(re.findall(r"/[\w/.]+/plans/[\w-]+\.md", rig.last_request())[-1])
    plan = "# Paint it\n\n" + "\n".join(f"- **step** {number}" for number in range(70))
    rig.site.write(str(file), plan)
    ask(rig, session, call(rig, "ExitPlanMode"))
    read_card(inbox, "# Paint it")
    inbox.press("n")
    at_rest(rig, session)
    rig.wait_for_text(session, "plan mode on")

    question = ask(rig, session, call(rig, "ExitPlanMode"))
    assert (question["text"], question["summary"]) == (plan, "Plan: Paint it"), question
    assert "auto mode" in question["options"][0]
    assert set(plan.split("\n")) <= set(read_to_the_end(inbox, "# Paint it"))
    assert " y  Yes, manually approve edits" in card_on(inbox)
    inbox.press("y")
    rig.wait_for_text(session, "manual mode on")


@only("codex")
def test_codexs_question_without_a_dialog_needs_you_and_is_answered_by_a_prompt(rig, inbox):
    session = rig.ready(agent_arg=["--model=gpt-6.3-astra"])
    questions = [{"title": "Which colour?", "options": ["Red", "Blue"]}]
    question = ask(rig, session, call(rig, "request_user_input_async", questions=questions))
    assert (question["text"], question["options"]) == ("Which colour?", ["Red", "Blue"])
    assert rig.world.cli("session", "get", session.id)["attention"] == "asks: Which colour?"
    inbox.wait_for("◆ 1")
    choose(inbox, "Blue")
    until(lambda: rig.prompts()[-1] == "Blue")
    at_rest(rig, session)
    assert not current_questions(rig.core)

    rig.press(session, "BTab")
    rig.wait_for_text(session, "Plan mode")
    question = ask(
        rig, session, call(rig, "request_user_input", questions=[{"id": "c", **QUESTION}])
    )
    assert (question["kind"], question["summary"]) == ("question", "Which colour?"), question
    choose(inbox, "Blue")
    rig.wait_for_text(session, "answer: Blue")


@only("claude", "codex", "gemini", "copilot")
def test_a_folder_is_trusted(rig, inbox):
    session = rig.start(repo_path=rig.site.repo("unknown"))
    assert open_question(rig, session)["kind"] == "trust"
    inbox.wait_for("· trust", "y allow")
    read_card(inbox)
    inbox.press("y")
    rig.wait_ready(session)
