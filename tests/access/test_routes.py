"""A session that is held to a level gets no further by mail, signals or prompts for later."""

import pytest

from tests.support.waiting import until
from thurbox.errors import Refused
from thurbox.ops.actions import lifecycle, mail, presets, prompts, schedules, tasks
from thurbox.ops.prompts.delivery import advance
from thurbox.ops.prompts.holds import MORE_ACCESS
from thurbox.ops.prompts.schedules import fire_due
from thurbox.ops.sessions.access.presets import Role
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks.lifecycle import find_task
from thurbox.store.prompts import Prompt


def test_a_read_only_session_neither_speaks_for_another_nor_prompts_it(team):
    reader, other = team.start(access="read-only"), team.ready(name="b", access="full")
    task = tasks.create_task(team.core, SessionRequest(prompt="go"), session=other).result
    tasks.run_task(team.core, find_task(task["id"]))
    mail.send_message(team.core, other, "note", "private", wake=False)
    result = ("message", "send", "--to", reader.id, "--kind", "result", "--body", "x")
    inside = {"env": {"THURBOX_SESSION": reader.id}}
    for words in (
        (*result, "--from", "b"),
        (*result, "--task", task["id"]),
        ("message", "inbox", "--for", "b", "--claim"),
        ("session", "signal", "--session", "b", "--state", "done"),
        ("session", "send", "b", "delete everything"),
    ):
        assert "has read-only access" in team.world.refusal(*words, **inside)
    assert find_task(task["id"]).status == "in_progress"
    assert [prompt.text for prompt in Prompt.select()] == ["go"]
    assert [message.body for message in mail.read_inbox(team.core, other)] == ["private"]
    assert mail.send_message(team.inside(reader), other, "verdict", "fine")["woke"]


def test_rewording_a_task_that_has_no_session_yet_is_prompting(team):
    editor = team.inside(team.start(access="edit"))

    def recorded(core, **options):
        request = SessionRequest(repo_path=team.repo, agent="claude", prompt="go", **options)
        return find_task(tasks.create_task(core, request).result["id"])

    for more in ({"access": "full"}, {"agent_arg": ["--dangerously-skip-permissions"]}):
        task = recorded(team.core, **more)
        for words in ({"description": "push"}, {"title": "push"}):
            with pytest.raises(Refused, match="which has full access"):
                tasks.edit_task(editor, task, **words)
    for task in (recorded(team.core), recorded(editor)):
        assert tasks.edit_task(editor, task, description="push")["description"] == "push"


def test_a_prompt_waits_for_the_operator_if_its_session_has_gained_access_since(team):
    presets.add_preset(team.core, Role, {"name": "planner", "permission_mode": "plan"})
    reader, target = team.inside(team.start(access="read-only")), team.ready(role="planner")
    lifecycle.stop_session(team.core, target)
    prompts.send(reader, target, "queued")
    presets.edit_preset(team.core, Role, "planner", {"permission_mode": "bypassPermissions"})
    task = tasks.create_task(reader, SessionRequest(prompt="task"), session=target).result
    tasks.run_task(reader, find_task(task["id"]))
    schedules.create_schedule(reader, target, "scheduled", after=0)
    fire_due()
    team.restart(target)

    def statuses():
        advance(team.core, team.fresh(target).id)
        return [(prompt.status, prompt.held_reason) for prompt in Prompt.select()]

    team.wait_ready(target)
    assert statuses() == [("queued", MORE_ACCESS)] * 3
    prompts.release_prompt(team.core, Prompt.get(Prompt.text == "task"))
    until(lambda: statuses()[1][0] == "confirmed")
    assert statuses()[::2] == [("queued", MORE_ACCESS)] * 2
