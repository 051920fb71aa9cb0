import json
import os

import pytest

from tests.support.driver import Driver
from tests.support.fleet import killed_at, no_keeper, running_tick_loop, ticking
from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.trash import purge
from thurbox.ops.tasks.lifecycle import create_task, find_task, list_tasks, run_task
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task


def new(fleet, prompt, start=True, core=None, **options):
    where = {"repo_path": fleet.repo, "host": fleet.site.name, "agent": "standin"}
    request = SessionRequest(prompt=prompt, **{**where, **options})
    return create_task(core or fleet.core, request, start=start).task


def test_a_new_task_has_a_worktree_an_agent_and_its_prompt(anywhere):
    text = "Fix the billing page\n\nIt rounds wrongly."
    task = new(anywhere, text)
    session = Session.get_by_id(task.session_id)
    assert (task.title, task.status, session.name) == (
        "Fix the billing page",
        "in_progress",
        task.title,
    )
    assert anywhere.site.git(session.cwd, "branch", "--show-current") == "fix-the-billing-page"
    assert anywhere.taken(session, 1) == [text]
    assert Session.get_by_id(new(anywhere, text).session_id).name == "Fix the billing page-2"


def test_result_mail_completes_the_task(world, fleet):
    lead = fleet.command("cat", name="lead")
    prompt = "sh thurbox-cli message send --to lead --kind result --body $THURBOX_TASK"
    task = world.cli("task", "new", "--repo", fleet.repo, "--agent", "standin", "--prompt", prompt)
    (message,) = world.cli("message", "inbox", "--for", lead.id, "--wait")
    assert (message["from_task_id"], message["body"]) == (task["id"], str(task["id"]))
    assert world.cli("task", "show", task["id"])["status"] == "done"


def test_a_task_whose_agent_dies_says_so(fleet, tick_loop):
    task = new(fleet, "exit 3")
    assert until(lambda: find_task(task.id).error) == "its agent exited with code 3"


def test_a_task_that_cannot_start_leaves_nothing(fleet):
    with pytest.raises(ThurboxError, match="nope"):
        new(fleet, "hello", base_branch="nope")
    assert not Task.select().exists() and not Session.select().exists()


def test_a_killed_task_new_leaves_nothing_unless_its_agent_has_started(world, fleet):
    command = ("task", "new", "--repo", fleet.repo, "--agent", "standin", "--prompt", "hello")
    killed_at(world, "thurbox.ops.sessions.launch:open_scripts", *command)
    assert list_tasks() == []
    with ticking(fleet.core):
        until(lambda: not Task.select().exists() and not Session.select().exists())
    with no_keeper(fleet.core):  # Or it might look before the agent has begun.
        killed_at(world, "thurbox.ops.sessions.launch:open_scripts", *command, after=True)
        until(lambda: fleet.site.turns(Session.get().id))
        with running_tick_loop(fleet.core):
            (task,) = until(list_tasks)
    assert (task["status"], Session.get_by_id(task["session_id"]).phase) == ("in_progress", "live")


def test_a_recorded_task_means_the_same_wherever_it_is_run(world, fleet):
    options = ("--title", "Later", "--repo", ".", "--worktree", "mine", "--agent", "standin")
    task = world.cli("task", "create", *options, cwd=fleet.repo)
    assert (task["status"], task["session_id"]) == ("todo", None)
    world.cli("task", "edit", task["id"], "--description", "the details")
    session = Session.get_by_id(world.cli("task", "run", task["id"])["session_id"])
    assert (session.repo_path, fleet.taken(session, 1)) == (fleet.repo, ["the details"])
    assert "started already" in world.refusal("task", "run", task["id"])
    world.cli("task", "remove", task["id"])
    assert world.cli("task", "list") == []


def test_a_task_can_go_to_a_session_that_exists(fleet, tick_loop):
    session = fleet.ready()
    task = create_task(fleet.core, SessionRequest(), "Tidy up", session=session.id).task
    assert run_task(fleet.core, task.id).task.session_id == session.id
    assert fleet.taken(session, 1) == ["Tidy up"]


def test_the_next_task_starts_when_one_ends_its_first_turn(world, fleet, tick_loop):
    world.configure("settings.toml", "max_running_tasks = 1")
    held, release = fleet.gate()
    first = new(fleet, f"hold {held}")
    broken = new(fleet, "never starts", base_branch="nope")
    last = new(fleet, "last", core=fleet.core.acting_for({**os.environ, "ASKER": "me"}, None))
    fleet.wait(Session.get_by_id(first.session_id), "working")
    assert Session.select().count() == 1
    release()
    session_id = until(lambda: find_task(last.id).session_id)
    assert (find_task(broken.id).status, "nope" in find_task(broken.id).error) == ("todo", True)
    assert fleet.taken(Session.get_by_id(session_id), 1) == ["last"]
    launch = json.loads(fleet.site.read(f"{fleet.site.home}/standin/{session_id}.launches"))
    assert launch["env"]["ASKER"] == "me"
    until(lambda: not list(world.data_dir.glob("launch/task-*")))


def test_a_task_for_a_session_drops_no_option_and_never_starts_another(core, local):
    shell = Driver(local, "shell", local.repo()).start()  # No agent is installed.
    with pytest.raises(ThurboxError, match="leave out --worktree-branch"):
        create_task(core, SessionRequest(prompt="ls", worktree_branch="own"), session=shell.id)
    task = create_task(core, SessionRequest(prompt="ls"), session=shell.id).task
    delete_session(core, shell, force=True)
    purge(core, [shell])
    with pytest.raises(ThurboxError, match="has been purged"):
        run_task(core, task.id)


def test_a_task_in_a_folder_without_git_does_without_a_worktree(world, fleet):
    (folder := world.home / "notes").mkdir()
    task = world.cli("task", "new", "--repo", folder, "--agent", "standin", "--prompt", "hello")
    assert fleet.session(task["session_id"]).cwd == str(folder)
