"""`question list` and `question answer`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.waiting import until
from thurbox.errors import NotFound, Requested, ThurboxError, UsageError
from thurbox.ops.actions.questions import answer_questions, list_questions
from thurbox.ops.actions.requests import approve_request, list_requests
from thurbox.ops.prompts import answers
from thurbox.ops.prompts.answers import Stale
from thurbox.ops.prompts.delivery import advance
from thurbox.store.database import db


@pytest.fixture(autouse=True)
def doubles_hear_at_once(monkeypatch):
    monkeypatch.setattr(answers, "DEAF_MS", 0)


def question_of(cli, session):
    def found():
        return next((q for q in list_questions(cli.core) if q["session_id"] == session.id), None)

    return until(found, explain=lambda: cli.screen(session))


def ask(cli, session, command):
    cli.type(session, f"RUN {command}")
    return question_of(cli, session)


@pytest.mark.parametrize("anywhere", ["claude-remote", "codex"], indirect=True)
def test_a_command_is_listed_whole_and_allowed_or_denied_with_a_reason(anywhere):
    cli, command = anywhere, "touch ran # " + "\n# secret" * 60
    session = cli.wait(cli.start(prompt=f"RUN {command}"), "blocked")
    first = question_of(cli, session)
    assert (first["kind"], first["tool"], first["text"]) == ("permission", "Bash", command)
    answer_questions(cli.core, [first["id"]], "deny", "SAY because")
    # The turn may not have ended yet, and nothing ticks here that would try again.
    cli.until(session, lambda row: advance(cli.core, row.id) or "> SAY because" in cli.screen(row))
    assert not cli.site.exists(f"{session.cwd}/ran")

    second = ask(cli, session, command)
    with pytest.raises(Stale):
        answer_questions(cli.core, [first["id"]], "allow")
    answer_questions(cli.core, [second["id"]], "allow")
    cli.wait(session, "done")
    assert cli.site.exists(f"{session.cwd}/ran")
    assert list_questions(cli.core) == []
    data = cli.site.host.data_dir
    assert b"secret" not in cli.site.host.read(f"{data}/journal")
    assert not cli.site.exists(f"{data}/sessions/{session.id}/tool-calls")


def test_a_dialog_that_changed_unseen_gets_no_key(claude, monkeypatch):
    session = claude.start(prompt="RUN touch first")
    first = question_of(claude, session)
    monkeypatch.setattr(answers, "refresh_host", lambda *_, **__: None)
    claude.press(session, "Escape")
    claude.paste(session, "RUN touch second")
    claude.press(session, "Enter")
    until(lambda: claude.screen(session).count("esc to cancel") == 2)
    with pytest.raises(Stale):
        answer_questions(claude.core, [first["id"]], "allow")
    assert question_of(claude, session)["text"] == "touch second"
    claude.press(session, "Escape")
    claude.wait(session, "idle")
    assert claude.site.git(claude.repo, "status", "--porcelain") == ""


def test_of_two_answers_at_once_only_one_is_pressed(fleet):
    session = fleet.start(prompt="ask")
    question = question_of(fleet, session)

    def attempt(answer):
        with db.connection_context():
            try:
                return answer_questions(fleet.core, [question["id"]], answer)
            except Stale:
                return []

    with ThreadPoolExecutor() as pool:
        assert sorted(map(len, pool.map(attempt, ["allow", "allow"]))) == [0, 1]
    fleet.wait(session, "done")
    assert fleet.input(session) == "1"


def test_identical_requests_of_one_project_share_a_group(claude):
    def asks(branch, command, **options):
        session = claude.ready(worktree_branch=branch, **options)
        return ask(claude, session, command.format(session.cwd))

    same = [asks(branch, "touch {}/ran") for branch in ("a", "b")]
    others = [
        asks("c", "touch {}/../ran"),
        asks("d", "touch {}/ran", repo_path=claude.site.repo("x")),
    ]
    assert same[0]["group"] == same[1]["group"]
    assert len({question["group"] for question in same + others}) == 3
    ids = [question["id"] for question in same]
    with pytest.raises(UsageError, match="a number answers one"):
        answer_questions(claude.core, ids, "1")
    with pytest.raises(ThurboxError, match="answered 2 of 3: no question 99"):
        answer_questions(claude.core, [99, *ids], "allow")
    for question in same:
        until(Path(question["text"].split()[1]).exists)


def test_hidden_characters_are_spelt_out_and_a_cropped_command_cannot_be_allowed(claude):
    session = claude.ready()
    claude.type(session, "RUN echo a\x07b\u202ec")
    question = question_of(claude, session)
    assert question["text"] == "echo a\\x07b\\u202ec"
    answer_questions(claude.core, [question["id"]], "deny")

    # Without the hook's record, the top of a long command is lost.
    claude.site.write(f"{claude.site.host.data_dir}/sessions/{session.id}/hook.sh", "")
    question = ask(claude, claude.wait(session, "idle"), "touch ran" + "\n#" * 60)
    assert not question["whole"]
    for answer in ("allow", "1", "2"):
        with pytest.raises(ThurboxError, match="cannot be shown whole"):
            answer_questions(claude.core, [question["id"]], answer)
    answer_questions(claude.core, [question["id"]], "deny")


def test_the_command_line_and_an_agent_without_full_access(claude):
    session, lead = claude.start(prompt="RUN touch ran"), claude.ready(access="edit")
    question = question_of(claude, session)
    assert claude.world.cli("question", "list") == [question]
    for wrong, error in (("yes", UsageError), ("4", ThurboxError)):
        with pytest.raises(error, match=wrong):
            answer_questions(claude.core, [question["id"]], wrong)
    with pytest.raises(NotFound):
        answer_questions(claude.core, [question["id"] + 1], "allow")

    def request():
        with pytest.raises(Requested):
            answer_questions(claude.core.acting_for({}, lead.id), [question["id"]], "allow")
        return list_requests(claude.core)[-1]

    first = request()
    assert first["details"]["question"] == "touch ran\n→ Yes"
    assert claude.world.cli("question", "answer", question["id"], "deny")["option"] == "No"
    with pytest.raises(ThurboxError, match=r"has gone or changed|expired already"):
        approve_request(claude.core, first["id"])
    question = ask(claude, session, "touch ran")
    approve_request(claude.core, request()["id"])
    until(Path(session.cwd, "ran").exists)
