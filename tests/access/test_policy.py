"""Every action as every kind of caller, and every verb and tool against the one table.

The expectations are written out here, apart from the table, so that a wrong row fails.
"""

import inspect
import sys
import uuid
from contextlib import suppress
from functools import cache, partial
from unittest import mock

import click
import pytest

from tests.support import access_reference, cli_reference
from tests.support.mcp_client import in_process
from thurbox.cli import framework
from thurbox.cli.main import cli
from thurbox.errors import Refused, Requested, ThurboxError
from thurbox.ops import policy
from thurbox.ops.actions import checking, mail, prompts, review, schedules, services, tasks
from thurbox.ops.actions.framework import all_actions
from thurbox.ops.review.from_pull_request import require_consent
from thurbox.ops.sessions.request import SessionRequest
from thurbox.store.access import Request
from thurbox.store.admin import OWN_SERVER
from thurbox.store.database import db
from thurbox.store.prompts import Prompt
from thurbox.store.review import Comment, Step
from thurbox.store.sessions import Phase, Project, Session
from thurbox.store.tasks import Schedule, Task

YES, ASKS, NO = "yes", "asks", "no"

# How each kind of session is made, and its rank as the target of a prompt.
KINDS = {
    "read-only": ({"access": "read-only"}, 0),
    "ask": ({"access": "ask"}, 1),
    "edit": ({"access": "edit"}, 2),
    "edit by a flag": ({"agent_args": ["--permission-mode", "acceptEdits"]}, 2),
    "no level": ({}, 2),
    "shell": ({"agent": "shell"}, 4),
    "full": ({"access": "full"}, 3),
    "full by a flag": ({"agent_args": ["--dangerously-skip-permissions"]}, 3),
    "Admin": ({"mcp_servers": [OWN_SERVER]}, 3),
}
HELD = ("read-only", "ask", "edit", "edit by a flag")
FULL = ("full", "full by a flag", "Admin")


def anyone(caller, target, is_own):
    return YES


def only_the_operator(caller, target, is_own):
    return NO


def only_with_full_access(caller, target, is_own):
    return YES if caller in FULL else NO


def not_if_held(caller, target, is_own):
    return NO if caller in HELD else YES


def not_if_read_only(caller, target, is_own):
    return NO if caller == "read-only" else YES


def read_only_for_its_own(caller, target, is_own):
    return NO if caller == "read-only" and not is_own else YES


def held_as_itself(caller, target, is_own):
    return NO if caller in HELD and not is_own else YES


def prompting(caller, target, is_own):
    return NO if caller in HELD and KINDS[target][1] > KINDS[caller][1] else YES


def changing_a_prompt(*case):
    return NO if NO in (prompting(*case), read_only_for_its_own(*case)) else YES


def always_asks(caller, target, is_own):
    return YES if caller in FULL else ASKS


def asks_unless_read_only(caller, target, is_own):
    return NO if caller == "read-only" else always_asks(caller, target, is_own)


def asks_for_a_stranger(caller, target, is_own):
    return YES if is_own else asks_unless_read_only(caller, target, is_own)


def changing_files(caller, target, is_own):
    return NO if caller == "read-only" else asks_for_a_stranger(caller, target, is_own)


def checking_unasked(caller, target, is_own):
    return YES if target in FULL else not_if_held(caller, target, is_own)


def starting_a_service(*case):
    return NO if NO in (checking_unasked(*case), read_only_for_its_own(*case)) else YES


def undo_an_approval(core, session):
    Step.create(session_id=session.id, kind="merge", host="local", state="done")
    with mock.patch.object(review.undo, "undo"):
        review.undo_step(core, session)


VERBS = {
    anyone: """session create, session fork, session import, session import (list), session list,
        session get, session capture, session explain, session wait, session link (list), watch,
        usage, quota,
        search, digest, session wait (for several), session send (to several),
        session restart --all, session delete --merged, prompt list, schedule list, schedule get,
        message send, message reply, task create, task run, task list, task show, project list,
        project get, project create, request list, request show, role list, role get, vm list,
        containerfile list, containerfile get, vm get, vm-image list, agent list, host list,
        host check, lead-skill show, editor get, config validate, config show, doctor, version,
        session sleep, session wake,
        session continue --all, session checkpoints, review list, review show,
        question list, review comments, review check, review read, service list,
        review queue, review log, review approve (several), service logs, task create (its issue),
        task compare, task diff, task diff (its files), task compare --check""",
    held_as_itself: "session signal, message inbox",
    prompting: """session send, session continue, session loop, schedule create,
        review comment, review send-back, review fix""",
    changing_a_prompt: "prompt edit, prompt release",
    not_if_held: "session exec, session attach, doctor --deep",
    read_only_for_its_own: """session restore, prompt cancel, schedule cancel, task edit,
        task remove, review uncomment,
        service start, task pick, task unpick""",
    not_if_read_only: """message prune, project update, project restore, integrations install,
        integrations uninstall, lead-skill install, session fetch""",
    asks_for_a_stranger: "session stop, session restart, session delete, session rename, "
    "session link, service stop",
    changing_files: """session sync, session revert, session base, review discard, review drop,
        review undo""",
    asks_unless_read_only: "project delete",
    always_asks: "session keys, question answer, review approve, review push, review undo --revert",
    only_with_full_access: """session snooze, review cancel,
        role add, role edit, role remove, role set, containerfile set,
        containerfile delete, vm-image download, vm-image delete, editor set""",
    only_the_operator: """session purge, project trust, request approve, request deny, host login,
        host accept,
        dashboard move, dashboard reorder, dashboard shell, dashboard editor, dashboard edit file,
        dashboard theme, dashboard open project, dashboard comment, dashboard edit comment,
        dashboard editor at line, dashboard mark read, dashboard issues, dashboard pull requests""",
}
EXPECTED = {verb.strip(): rule for rule, verbs in VERBS.items() for verb in verbs.split(",")}

# The rows that an action checks only for some arguments, and a real call that gives those.
CASES = {
    "session send --raw": (not_if_held, lambda c, s: prompts.send(c, s, "", raw=True)),
    "session loop --check": (not_if_held, lambda c, s: checking.loop(c, s, check=" ")),
    "session loop (without auto_check)": (not_if_held, lambda c, s: checking.loop(c, s)),
    "review check (without auto_check)": (checking_unasked, review.run_check),
    "service start (without auto_check)": (starting_a_service, services.start_service),
    "review undo (of an approval)": (only_with_full_access, undo_an_approval),
    "prompt edit (a raw one)": (
        not_if_held,
        lambda c, s: prompts.edit_prompt(c, row_for(Prompt, s, is_raw=True), "new"),
    ),
    "schedule create --raw": (
        not_if_held,
        lambda c, s: schedules.create_schedule(c, s, "!ls", after=60_000, raw=True),
    ),
    "message send --from": (
        held_as_itself,
        lambda c, s: mail.send_message(c, s, "result", "", sender=s.id, wake=False),
    ),
    "message send --task": (
        held_as_itself,
        lambda c, s: mail.send_message(c, s, "result", "", task_id=row_for(Task, s).id, wake=False),
    ),
    "task create --session": (
        prompting,
        lambda c, s: tasks.create_task(c, SessionRequest(), session=s),
    ),
    "task run (for a session)": (
        prompting,
        lambda c, s: tasks.run_task(c, row_for(Task, s, status="done")),
    ),
    "task run --now": (
        changing_a_prompt,
        lambda c, s: tasks.run_task(c, row_for(Task, s, status="done"), now=True),
    ),
    "session create --pr (from a fork)": (
        only_the_operator,
        lambda c, s: require_consent(c, SessionRequest(container="box"), mock.Mock()),
    ),
    "task edit (its words)": (
        changing_a_prompt,
        lambda c, s: tasks.edit_task(c, row_for(Task, s), description="new"),
    ),
}


def session_of(kind, **more):
    Project.get_or_create(id="p", name="p", host="local")
    place = {"project_id": "p", "host": "local", "repo_path": "/nowhere"}
    fields = {"agent": "claude", "phase": Phase.LIVE, "state": "stopped", **place}
    identity = {"id": (id := str(uuid.uuid4())), "name": f"{kind} {id[:4]}", "cwd": f"/{id}"}
    return Session.create(**fields | identity | KINDS[kind][0] | more)


def row_for(model, session, **more):
    """A row that stands for this session as a target."""
    if model is Project:
        return Project.get_by_id(session.project_id)
    fields = {
        Prompt: {"text": "hi"},
        Schedule: {"command_text": "hi", "scheduled_at": 2**42},
        Comment: {
            "path": "a",
            "side": "new",
            "first_line": 0,
            "last_line": 0,
            "quote": "",
            "text": "hi",
        },
        Task: {"title": "hi", "request": {}},
    }
    return model.create(session_id=session.id, **fields[model] | more)


def meetings(core):
    """Each kind of caller with itself, with sessions that it started or leads, and with others."""
    strangers = [(kind, session_of(kind), False) for kind in KINDS]
    for kind in KINDS:
        caller = session_of(kind)
        own = [
            (kind, caller, True),
            ("read-only", session_of("read-only", creator_id=caller.id), True),
            ("full", session_of("full", parent_id=caller.id), True),
        ]
        for target_kind, target, is_own in (*own, *strangers):
            yield core.acting_for({}, caller.id), target, (kind, target_kind, is_own)


def outcome(call):
    try:
        call()
    except Refused:
        return NO
    except Requested:
        Request.delete().execute()
        return ASKS
    return YES


def arguments(parameters, core, session):
    def value(parameter):
        if parameter.annotation in (Prompt, Schedule, Comment, Task, Project):
            return row_for(parameter.annotation, session)
        return {"core": core, "session": session}.get(parameter.name, "x")

    return [value(each) for each in parameters if each.default is each.empty]


def test_every_action_has_a_row_and_every_row_an_expectation():
    assert all_actions().keys() == EXPECTED.keys()
    assert policy.TABLE.keys() == EXPECTED.keys() | CASES.keys()
    assert set(policy.RELAYED) <= EXPECTED.keys()


def test_every_action_as_every_kind_of_caller(core, monkeypatch):
    def ask(*_):
        raise Requested("", {})

    wrong = []
    with db.atomic():
        everyone = list(meetings(core))
        # No action runs, so no caller changes, and looking one up is most of the work.
        monkeypatch.setattr(policy, "caller_of", cache(policy.caller_of))
        for verb, action in all_actions().items():
            signature, done = inspect.signature(action.unchecked), []

            def record(*_, done=done):
                done.append(True)

            record.__signature__ = signature
            monkeypatch.setattr(action, "unchecked", record)
            if EXPECTED[verb] is always_asks:  # These first look at a real pane, or real files.
                monkeypatch.setattr(action, "ask", ask)
            for inside, target, case in [(core, everyone[0][1], None), *everyone]:
                done.clear()
                given = arguments(signature.parameters.values(), inside, target)
                got = outcome(partial(action, *given))
                expected = EXPECTED[verb](*case) if case else YES
                if (got, bool(done)) != (expected, expected == YES):
                    wrong.append((verb, case, got))
    assert wrong == []


def test_every_case_of_an_action_as_every_kind_of_caller(core):
    def past_the_policy(call, *given):
        """Some are given what fails next, so that nothing is started."""
        try:
            call(*given)
        except (Refused, Requested):
            raise
        except ThurboxError:
            pass

    with db.atomic():
        wrong = [
            (row, case)
            for inside, target, case in meetings(core)
            for row, (expected, call) in CASES.items()
            if outcome(partial(past_the_policy, call, inside, target)) != expected(*case)
        ]
    assert wrong == []


@pytest.fixture
def no_rows(core, monkeypatch):
    """An empty table, and one of everything that a verb might look up before it calls."""
    session = session_of("full", name="x")
    session_of("full", name="gone", phase=Phase.TRASHED, deleted_at=1)
    Project.update(name="x").execute()
    for model in (Prompt, Schedule, Comment, Task):
        row_for(model, session)
    monkeypatch.setattr(policy, "TABLE", {})


def test_every_verb_of_the_cli_goes_through_the_table(core, no_rows, world, monkeypatch):
    monkeypatch.setattr(framework, "_core", core)
    monkeypatch.setattr(framework.signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True, raising=False)
    (file := world.home / "file").write_text("[]")
    special = {
        "session restart": ["x"],
        "session continue": ["x"],
        "session delete": ["x"],
        "session restore": ["gone"],
        "session purge": ["gone"],
        "session signal": ["--session", "x", "--state", "done"],
        "message inbox": ["--for", "x"],
        **{f"{noun} set": [str(file)] for noun in ("role", "mcp-server", "skill")},
    }

    def words(parameter):
        if isinstance(parameter.type, click.Choice):
            value = parameter.type.choices[0]
        else:
            value = {"integer": "1", "filename": str(file)}.get(parameter.type.name, "x")
        return [value] if isinstance(parameter, click.Argument) else [parameter.opts[0], value]

    unchecked = []
    for command, context in cli_reference.verbs(cli, click.Context(cli)):
        verb = context.command_path.strip()
        required = [word for each in command.params if each.required for word in words(each)]
        with suppress(Refused):
            cli.main([*verb.split(), *special.get(verb, required)], standalone_mode=False)
            unchecked.append(verb)
    assert unchecked == ["completion"]  # It prints click's own script.


async def test_every_tool_goes_through_the_table(core, no_rows):
    special = {
        "create_session": {"repo_path": "/"},
        "new_task": {"repo_path": "/"},
        "read_inbox": {"for": "x"},
        "restore_session": {"session": "gone"},
    }

    def value(schema):
        return schema.get("enum", [{"integer": 1, "array": []}.get(schema.get("type"), "x")])[0]

    async with in_process(core) as tools:
        for tool in (await tools.client.list_tools()).tools:
            schema = tool.input_schema
            given = {key: value(schema["properties"][key]) for key in schema.get("required", ())}
            said = await tools.refusal(tool.name, **special.get(tool.name, given))
            assert "has no row" in said, tool.name


def test_the_table_in_the_docs_is_current():
    assert access_reference.PAGE.read_text() == access_reference.page()
