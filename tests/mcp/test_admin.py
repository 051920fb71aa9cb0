import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, StdioServerParameters

from tests.support import doubles
from tests.support.admin import set_admin
from tests.support.mcp_client import Tools, in_process
from tests.support.operator import dashboard
from thurbox.errors import ThurboxError
from thurbox.ops.checkouts.checkouts import checkouts_of
from thurbox.ops.refs import find_session, live_sessions, reloaded
from thurbox.ops.runtime.notify import notice_for
from thurbox.ops.sessions import creation, projects, running
from thurbox.ops.sessions import naming as sessions
from thurbox.ops.sessions.deletion import reap
from thurbox.ops.state.attention import Group, group_of
from thurbox.ops.state.refresh import signal
from thurbox.ops.tasks.admin_upkeep import apply_admin_setting
from thurbox.store.admin import ADMIN_PROJECT
from thurbox.store.events import Event
from thurbox.store.pending import pending_work
from thurbox.store.prompts import enqueue
from thurbox.store.sessions import Phase, Session
from thurbox.tmux.windows import close_windows


def started(core):
    apply_admin_setting(core)
    return Session.get(Session.project_id == ADMIN_PROJECT)


@pytest.fixture
def admin(fleet):
    doubles.install(fleet.world, "claude")
    return fleet.wait_ready(started(fleet.core))


async def test_its_folder_points_to_this_installation(fleet):
    fleet.command("cat", name="first")
    session = started(fleet.core)
    assert [project.name for project in projects.list_projects()] == ["Admin", "app"]
    assert session.cwd == str(fleet.world.data_dir / "admin")
    entry = json.loads(fleet.site.read(f"{session.cwd}/.mcp.json"))["mcpServers"]["thurbox"]
    async with Client(StdioServerParameters(**entry)) as client:
        listed = await Tools(client).list_sessions()
    assert [(s["name"], s["state"]) for s in listed] == [("Admin", "running"), ("first", "running")]


def test_with_no_agent_it_says_what_to_install_and_takes_one_later(fleet):
    fleet.world.configure("agents.toml", '[[agents]]\nname = "mine"\ncommand = "cat"')
    session = started(fleet.core)
    fleet.wait_for_text(session, "session: claude, codex")
    assert group_of(fleet.fresh(session)) == Group.UNUSED
    assert started(fleet.core).launch_id == session.launch_id

    doubles.install(fleet.world, "codex")
    assert (started(fleet.core).id, reloaded(session).agent) == (session.id, "codex")
    fleet.wait_ready(session)


def test_it_runs_the_default_agent_where_that_will_do(fleet):
    (fleet.world.config_dir / "agents.toml").write_text('default = "codex"\n')
    fleet.core.config.reload()
    for name in ("claude", "codex"):
        doubles.install(fleet.world, name)
    assert started(fleet.core).agent == "codex"


def test_when_its_agent_is_gone_it_gives_up_no_conversation_unasked(fleet, admin):
    program = fleet.world.bin / "claude"
    program.unlink()
    fleet.restart(admin)
    fleet.wait_for_text(admin, "Install one of these agents")
    doubles.install(fleet.world, "claude")
    fleet.restart(admin)
    conversation = fleet.turn(admin, "hello").agent_session_id

    program.unlink()
    fleet.restart(admin)
    assert fleet.wait(admin, "exited").agent_session_id == conversation
    doubles.install(fleet.world, "codex")
    fleet.restart(admin, fresh=True)
    assert fleet.wait_ready(admin).agent == "codex"


def test_two_dashboards_make_one(core):
    with ThreadPoolExecutor() as pool:
        list(pool.map(apply_admin_setting, [core] * 4))
    assert [session.name for session in live_sessions()] == ["Admin"]


def test_a_dashboard_that_died_while_making_it_leaves_no_second_one(core, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(creation, "launch", lambda *_: 1 / 0)
        patch.setattr(creation, "_abandon", lambda *_: None)
        apply_admin_setting(core)
    assert started(core).phase == Phase.LIVE
    assert Session.select().count() == 1


def test_a_users_own_admin_keeps_its_name(fleet):
    projects.create_project(fleet.core, "Admin", [fleet.repo])
    own = fleet.command("cat", name="Admin")
    assert started(fleet.core).name == "Admin-2"
    assert find_session("Admin").id == own.id
    assert projects.find_project("Admin").id == own.project_id


def test_it_is_no_part_of_a_repository_at_home(fleet):
    fleet.site.git(fleet.site.home, "init", "-q")
    session = started(fleet.core)
    assert (session.repo_path, checkouts_of(fleet.core, session)) == (session.cwd, [])
    assert fleet.command("cat", repo_path=fleet.site.home).project_id != ADMIN_PROJECT


async def test_it_cannot_be_changed_from_any_front_end(fleet, admin):
    async with in_process(fleet.core) as tools:
        said = [
            await tools.refusal("delete_session", session="Admin", force=True),
            await tools.refusal("delete_project", project="Admin"),
            await tools.refusal("update_project", project="Admin", repos=[fleet.repo]),
            await tools.refusal("create_session", repo_path=fleet.repo, project="Admin"),
            await tools.refusal("create_session", repo_path=admin.cwd),
            await tools.refusal("new_task", prompt="x", repo_path=fleet.repo, project="Admin"),
        ]
    fleet.turn(admin, "hello")
    said += [fleet.world.refusal("session", verb, "Admin") for verb in ("stop", "fork")]
    for change in (
        lambda: sessions.rename_session(fleet.core, admin, "boss"),
        lambda: projects.move_project(projects.find_project("Admin"), 1),
    ):
        with pytest.raises(ThurboxError) as refusal:
            change()
        said.append(str(refusal.value))
    assert all("Admin is built in" in words for words in said), said
    async with dashboard(fleet.core, admin=True) as you:
        await you.select("Admin")
        for key, words in (("ctrl+e", "edited"), ("ctrl+c", "deleted")):
            await you.press(key)
            await you.sees(f"cannot be {words}")
    assert [(s.name, s.launch_id) for s in live_sessions()] == [("Admin", admin.launch_id)]

    projects.move_project(projects.create_project(fleet.core, "other", []), -1)
    assert projects.list_projects()[0].id == ADMIN_PROJECT


def test_it_makes_no_claim_on_the_operator_until_it_is_used(fleet):
    session = started(fleet.core)
    signal(fleet.core, session, "blocked")

    def claims():
        event = Event.get(Event.kind == "agent.blocked")
        needs_you = group_of(reloaded(session)) == Group.NEEDS_YOU
        return {needs_you, pending_work().agents, notice_for(fleet.core, event) is not None}

    assert (session.state, claims()) == ("blocked", {False})
    enqueue(session.id, "Start three workers")
    assert claims() == {True}


def test_it_comes_back_in_its_conversation(fleet, admin):
    conversation = fleet.turn(admin, "hello").agent_session_id
    close_windows(fleet.site.tmux, [admin.id])
    assert fleet.wait_ready(started(fleet.core)).agent_session_id == conversation
    assert running.restart_all(fleet.core) == []

    set_admin(fleet.world, False)
    reap(fleet.core, started(fleet.core))
    assert (live_sessions(), projects.list_projects()) == ([], [])
    set_admin(fleet.world, True)
    back = fleet.wait_ready(started(fleet.core))
    assert (back.id, back.agent_session_id) == (admin.id, conversation)
    assert [project.name for project in projects.list_projects()] == ["Admin"]


def test_turned_off_it_makes_nothing(world, core):
    set_admin(world, False)
    apply_admin_setting(core)
    assert not (Session.select().exists() or (world.data_dir / "admin").exists())


async def test_what_a_tool_does_shows_in_an_open_dashboard(fleet):
    async with dashboard(fleet.core) as you, in_process(fleet.core) as tools:
        await tools.create_session(name="worker-one", repo_path=fleet.repo, command=["cat"])
        await you.sees("worker-one")
