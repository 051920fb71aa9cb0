"""One task for several agents: starting, comparing and picking. And choosing a model."""

import psutil
import pytest

from tests.review.desk import Desk
from tests.support.fleet import killed_at, no_keeper
from tests.support.site import hidden_site
from tests.support.waiting import until
from thurbox.agents import registry
from thurbox.agents.shapes import LaunchRequest
from thurbox.config.agents import AgentEntry
from thurbox.errors import Refused, ThurboxError
from thurbox.ops.actions import attempts, mail, tasks
from thurbox.ops.checkouts import worktrees
from thurbox.ops.prompts.delivery import advance
from thurbox.ops.refs import find_session, live_sessions
from thurbox.ops.runtime.recovery import abandoned_creations, finish
from thurbox.ops.sessions.deletion import delete_session, reap
from thurbox.ops.sessions.listing import session_objects
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.state.refresh import refresh
from thurbox.ops.tasks.comparing import diff_between
from thurbox.ops.tasks.lifecycle import advance_tasks, find_task
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task
from thurbox.store.worktrees import worktrees_of


@pytest.fixture(autouse=True)
def _only_the_test_ticks(world):
    world.add_standin("other", model_flag="--model=")
    with no_keeper(world.core):
        yield


def attempt(fleet, *agents, prompt="Round the total", **options):
    request = SessionRequest(prompt=prompt, repo_path=fleet.repo, host=fleet.site.name, **options)
    made = tasks.create_task(fleet.core, request, start=True, attempts=agents).result
    return find_task(made["id"]), [find_session(id) for id in made["attempts"]]


def test_one_prompt_goes_to_each_agent_and_model(world, fleet):
    agents = ("standin", "other:big:v2", "other:big:v2")
    options = [word for agent in agents for word in ("--attempt", agent)]
    task = world.cli("task", "new", "--repo", fleet.repo, "--prompt", "Round the total", *options)
    sessions = [find_session(id) for id in task["attempts"]]
    objects = session_objects(fleet.core, sessions)
    assert [(o["name"], o["model"], o["task_id"]) for o in objects] == [
        ("Round the total - standin", None, task["id"]),
        ("Round the total - other:big:v2", "big:v2", task["id"]),
        ("Round the total - other:big:v2-2", "big:v2", task["id"]),
    ]
    assert (task["session_id"], task["status"]) == (sessions[0].id, "in_progress")
    assert len({session.cwd for session in sessions}) == 3
    for session in sessions:
        assert fleet.taken(session, 1) == ["Round the total"]
    assert [p.cmdline().count("--model=big:v2") for p in _standins(world)].count(1) == 2


def _standins(world):
    for process in world.processes():
        try:
            if "-IS" in process.cmdline():
                yield process
        except psutil.Error:
            continue


def test_attempts_start_at_one_commit_though_the_base_moves_meanwhile(fleet, monkeypatch):
    plan, first = worktrees.plan, fleet.site.git(fleet.repo, "rev-parse", "HEAD")

    def plan_then_commit(*args, **options):
        planned = plan(*args, **options)
        fleet.site.commit(fleet.repo, {planned.row.branch: "x"})
        return planned

    monkeypatch.setattr(worktrees, "plan", plan_then_commit)
    _, sessions = attempt(fleet, "standin", "other", worktree_branch="try")
    assert [fleet.site.git(s.cwd, "rev-parse", "HEAD") for s in sessions] == [first, first]
    assert [worktrees_of(s)[0].branch for s in sessions] == ["try-1", "try-2"]


@pytest.mark.parametrize(
    ("agents", "options", "cause"),
    [
        (["standin", "nobody"], {}, "no agent named 'nobody'"),
        (["other", "standin:big"], {}, "standin has no option for a model"),
        (["other:"], {}, "is not AGENT or AGENT:MODEL"),
        (["other:--yolo"], {}, "not a model's name"),
        (["other:a b"], {}, "not a model's name"),
        (["other:a"], {"agent_arg": ["--model", "b"]}, "chooses a model too"),
        (["other"], {"agent": "standin"}, "leave out --agent"),
        (["other"], {"checkout": "self"}, "leave out --checkout"),
        (["other"] * 17, {}, "at most 16"),
        (["other", "other"], {"worktree_branch": "old"}, "branch old-2 exists"),
    ],
)
def test_a_bad_attempt_leaves_nothing(fleet, agents, options, cause):
    fleet.site.git(fleet.repo, "branch", "old-2")
    with pytest.raises(ThurboxError, match=cause):
        attempt(fleet, *agents, **options)
    assert not Task.select().exists() and not Session.select().exists()


@pytest.mark.parametrize("name", registry.built_in_names())
def test_a_sessions_model_replaces_that_of_agents_toml(name):
    agent = registry.resolve([AgentEntry(name=name, args=("--model", "old", "--x"))], name)
    request = LaunchRequest("s", "l", "/", "/", "/", "/", {}, args=agent.model_args("new"))
    assert agent.own_args(request) == ["--x", "--model=new"]
    assert agent.own_args(request._replace(args=[])) == ["--model", "old", "--x"]


def test_attempts_are_compared_and_diffed(anywhere):
    core, site = anywhere.core, anywhere.site
    site.commit(anywhere.repo, {".thurbox.toml": 'check = "grep -q right total"\n'})
    trust_project(core, anywhere.repo, site.name)
    task, (good, bad) = attempt(anywhere, "standin", "standin")
    for session in (good, bad):
        anywhere.wait(session, "done")
    site.commit(good.cwd, {"same": "x\n"})
    site.write(f"{good.cwd}/total", "right\n")
    site.write(f"{bad.cwd}/same", "x\n")
    site.write(f"{bad.cwd}/total", "wrong\nand long\n")

    def table(rows):
        return [(row["session_id"], row["check"], row["files"], row["added"]) for row in rows]

    rows = attempts.compare(core, task)
    assert table(rows) == [(good.id, "not run", 2, 2), (bad.id, "not run", 2, 3)]
    checked = attempts.check_and_compare(core, task)
    assert table(checked) == [(good.id, "passed", 2, 2), (bad.id, "failed", 2, 3)]
    found = attempts.diff(core, task, bad, good)
    assert [file["path"] for file in found["files"]] == ["total"]
    assert found["diff"].endswith("-wrong\n-and long\n+right\n")
    with pytest.raises(ThurboxError, match="is not an attempt at task"):
        attempts.diff(core, task, good, anywhere.command("cat"))


def test_attempts_on_hosts_that_share_no_disk_are_diffed(world, local):
    here, there = Desk(local), Desk(hidden_site(world))
    local.sh("git bundle create ../all.bundle main", here.repo)
    there.site.host.write(f"{there.site.home}/all.bundle", (world.home / "all.bundle").read_bytes())
    there.site.sh("git clone -q -b main all.bundle app && git -C app remote remove origin")
    there.repo = f"{there.site.home}/app"
    near, far = here.session(), there.session()
    here.sh(near, "echo near >b.txt")
    there.sh(far, "echo far >b.txt; git commit -qam far; echo only >new")
    for old, new, patch in ((near, far, "-near\n+far\n"), (far, near, "-far\n+near\n")):
        files = diff_between(world.core, old, new)
        assert [file.path for file in files] == ["b.txt", "new"]
        assert files[0].patch.endswith(patch) and "only" in files[1].patch


def test_attempts_that_were_killed_before_they_began_leave_nothing(world, fleet):
    options = ("--repo", fleet.repo, "--prompt", "x", "--attempt", "other", "--attempt", "other")
    killed_at(world, "thurbox.ops.sessions.launch:open_scripts", "task", "new", *options)
    assert Session.select().count() == 2
    for session in abandoned_creations(fleet.core):
        finish(fleet.core, session)
    assert abandoned_creations(fleet.core) == [] and not Task.select().exists()
    assert fleet.site.git(fleet.repo, "branch", "--format=%(refname:short)") == "main"


def test_a_task_runs_until_all_its_attempts_rest_and_no_result_speaks_for_it(fleet):
    gate, open_gate = fleet.gate()
    task, (quick, slow) = attempt(
        fleet, "standin", "standin", prompt=f"sh until [ -e {gate} -o -e go ]; do sleep 0.05; done"
    )
    for session in (quick, slow):
        fleet.wait(session, "working")
    fleet.site.write(f"{quick.cwd}/go", "")
    fleet.wait(quick, "done")
    mail.send_message(fleet.core, slow, "result", "Mine is best", sender=quick.id, wake=False)
    times = [row["worked_ms"] for row in attempts.compare(fleet.core, task)]
    until(lambda: attempts.compare(fleet.core, task)[1]["worked_ms"] > times[1])
    assert attempts.compare(fleet.core, task)[0]["worked_ms"] == times[0]

    def step():
        for session in (quick, slow):
            refresh(fleet.core, [session])
            advance(fleet.core, session.id)
        advance_tasks(fleet.core)
        return find_task(task.id).step

    assert (step(), find_task(task.id).status) == ("first_turn", "in_progress")
    open_gate()
    until(lambda: step() is None)
    assert find_task(task.id).error is None


def test_picking_one_deletes_the_others_and_is_undone(world, fleet):
    task, (early, first, kept, last) = attempt(fleet, *["other"] * 4)
    fleet.site.write(f"{last.cwd}/draft", "uncommitted")
    delete_session(fleet.core, early)
    Session.update(deleted_at=Session.deleted_at - 1).where(Session.id == early.id).execute()
    lone = fleet.start(agent="other")
    with pytest.raises(Refused, match="approval"):
        attempts.pick(fleet.core.acting_for({}, lone.id), task, kept)
    picked = world.cli("task", "pick", task.id, kept.name)
    assert (picked["session_id"], len(picked["attempts"])) == (kept.id, 4)
    assert [each["id"] for each in picked["deleted"]] == [first.id, last.id]
    assert live_sessions() == [kept, lone]
    with pytest.raises(ThurboxError, match="deleted"):
        attempts.pick(fleet.core, task, find_session(first.id, deleted=True))
    reap(fleet.core, Session.get_by_id(last.id))
    assert not fleet.site.exists(last.cwd)
    attempts.unpick(fleet.core, task)
    assert live_sessions() == [first, kept, last, lone]
    assert fleet.site.read(f"{last.cwd}/draft") == "uncommitted"
