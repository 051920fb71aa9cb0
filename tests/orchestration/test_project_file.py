import socket

import pytest

from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.review.check import run_check
from thurbox.ops.sessions import ports, trash
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.state.attention import Group, group_of
from thurbox.ops.tasks.lifecycle import create_task
from thurbox.store.sessions import Session

LOG = 'echo $THURBOX_EVENT >>"$HOME/log"'


def write(fleet, text, trust=True):
    fleet.site.write(f"{fleet.repo}/.thurbox.toml", text)
    if trust:
        trust_project(fleet.core, fleet.repo, fleet.site.name)


def hook(on, run):
    return f"[[hooks]]\non = '{on}'\nrun = '''{run}'''\n"


def log(fleet):
    return fleet.site.run("cat", f"{fleet.site.home}/log", check=False).split()


def test_nothing_runs_until_it_is_trusted_and_then_nothing_is_skipped(anywhere):
    content = f"setup = 'echo setup-$MODE >>~/log'\n[env]\nMODE = 'dev'\n{hook('before:*', LOG)}"
    write(anywhere, content, trust=False)
    session = anywhere.start(worktree_branch="work", prompt="hello")
    assert group_of(anywhere.wait(session, "blocked")) == Group.NEEDS_YOU
    anywhere.wait_for_text(session, "project trust")
    assert log(anywhere) == []
    trust_project(anywhere.core, anywhere.repo, anywhere.site.name)
    assert anywhere.taken(session, 1) == ["hello"]
    anywhere.restart(session)
    anywhere.wait_ready(session)
    assert log(anywhere) == ["before:worktree.create", "before:session.create", "setup-dev"]


def test_an_edit_asks_again_but_a_comment_does_not(world, fleet):
    write(fleet, "setup = 'true'")
    write(fleet, '# why\r\nports = 2\r\nsetup   = "true"', trust=False)
    first = fleet.command("cat")
    assert not first.awaits_trust
    write(fleet, "setup = 'true'\n[env]\nLD_PRELOAD = 'mine.so'", trust=False)
    assert fleet.command("cat").awaits_trust
    inside = {"THURBOX_SESSION": first.id}
    assert "operator" in world.refusal("project", "trust", fleet.repo, env=inside)


def test_an_edit_cannot_lift_a_gate_or_add_a_teardown(fleet):
    write(fleet, hook("before:session.delete", "echo unpushed work; ! [ -e ~/keep ]"))
    session = fleet.command("cat", worktree_branch="work")
    write(fleet, "teardown = 'echo edited >>~/log'", trust=False)
    fleet.site.sh("touch keep")
    with pytest.raises(ThurboxError, match="unpushed work"):
        delete_session(fleet.core, session, force=True)
    fleet.site.sh("rm keep")
    delete_session(fleet.core, session, force=True)
    assert log(fleet) == []


def test_a_task_passes_the_gates_in_order_and_then_is_announced(fleet, tick_loop):
    write(fleet, hook("before:*", LOG) + hook("task.created", LOG))
    request = SessionRequest(repo_path=fleet.repo, command=["cat"])
    create_task(fleet.core, request, "Tidy", start=True)
    until(lambda: "task.created" in log(fleet))
    gates = [f"before:{what}.create" for what in ("task", "worktree", "session")]
    assert log(fleet) == [*gates, "task.created"]


def test_a_gate_refuses_with_its_output_and_nothing_is_made(world, anywhere):
    write(anywhere, hook("before:worktree.create", 'echo "no $THURBOX_EVENT_BRANCH" >&2; exit 1'))
    with pytest.raises(ThurboxError, match=r"refused .*: no work$"):
        anywhere.start(worktree_branch="work")
    assert not Session.select().exists()
    assert anywhere.site.git(anywhere.repo, "branch") == "* main"


def test_the_users_own_event_hooks_run_with_no_dashboard(world, fleet):
    world.configure("settings.toml", hook("agent.done", 'echo "$THURBOX_EVENT_NAME" >>~/log'))
    world.cli("session", "create", "--name", "$(id)", "--agent", "standin", "--prompt", "hello")
    assert until(lambda: log(fleet)) == ["$(id)"]


def test_a_failed_setup_needs_you_and_a_retry_still_has_the_prompt(anywhere, tick_loop):
    write(anywhere, "setup = 'echo installing; [ -e ~/online ]'")
    session = anywhere.start(worktree_branch="work", prompt="hello")
    failed = anywhere.until(session, lambda row: row.exit_code == 1)
    assert (group_of(failed), "setup failed" in failed.error) == (Group.NEEDS_YOU, True)
    assert "installing" in anywhere.screen(session)
    anywhere.site.sh("touch online")
    anywhere.restart(session)
    assert anywhere.taken(session, 1) == ["hello"]


def test_teardown_runs_at_reaping_and_setup_again_only_once_dependencies_are_gone(fleet):
    fleet.site.commit(fleet.repo, {".gitignore": "node_modules\n"})
    write(
        fleet,
        "setup = 'mkdir -p node_modules/x; touch node_modules/x/y; echo up >>~/log'\n"
        "teardown = 'echo down-$THURBOX_BRANCH >>~/log'",
    )
    session = fleet.wait(fleet.command("cat", worktree_branch="work"), "running")
    for days in (0, 2):
        delete_session(fleet.core, session, force=True)
        Session.update(trashed_at=Session.trashed_at - days * trash.DAY).execute()
        trash.expire(fleet.core)
        restore_session(fleet.core, session)
        fleet.wait(session, "running")
    assert log(fleet) == ["up", "down-work", "down-work", "up"]


def test_each_worktree_has_ports_that_nobody_else_has(fleet, monkeypatch):
    write(fleet, "ports = 3\nbase = 'develop'", trust=False)
    fleet.site.git(fleet.repo, "branch", "develop")
    with socket.create_server(("127.0.0.1", 0)) as server:
        busy = server.getsockname()[1]
        monkeypatch.setattr(ports, "PORTS", range(busy - 1, busy + 100))
        first = fleet.command("sh", "-c", "echo $PORT $THURBOX_PORT_2; cat", worktree_branch="a")
        second = fleet.command("cat", worktree_branch="b")
    assert len({busy, *first.ports, *second.ports}) == 7
    assert first.base_branch == "develop"
    fleet.wait_for_text(first, f"{first.ports[0]} {first.ports[0] + 2}")


def test_a_projects_variables_do_not_reach_a_worker_in_another_repository(fleet):
    write(fleet, "[env]\nDATABASE_URL = 'secret'")
    create = f"thurbox-cli session create --name worker --repo-path {fleet.site.repo('other')}"
    fleet.command("sh", "-c", f"{create} -- sh -c 'echo \"<$DATABASE_URL>\"; cat'; cat")
    worker = until(lambda: Session.get_or_none(name="worker", phase="live"))
    fleet.wait_for_text(worker, "<>")


def test_a_project_can_define_an_agent(fleet):
    write(fleet, "[[agents]]\nname = 'ours'\ncommand = 'echo'\nargs = ['from', 'the project']")
    session = fleet.start(agent="ours")
    fleet.wait_for_text(session, "from the project")
    fleet.wait(session, "exited")


def test_each_repositorys_commands_get_its_own_variables(fleet):
    library = fleet.site.repo("lib")
    for repo, name in ((fleet.repo, "app"), (library, "lib")):
        commands = "".join(f'{key} = "echo {key} $N >>~/ran"\n' for key in ("check", "teardown"))
        fleet.site.commit(repo, {".thurbox.toml": f'{commands}[env]\nN = "{name}"\n'})
        trust_project(fleet.core, repo)
    session = fleet.ready(add_repo=[library])
    run_check(fleet.core, session)
    delete_session(fleet.core, session, force=True)
    assert fleet.site.sh("cat ran") == "check app\ncheck lib\nteardown app\nteardown lib\n"


@pytest.mark.parametrize("waits", [False, True])
def test_each_repository_hears_once_of_its_own_worktree_and_gets_its_ports(fleet, tick_loop, waits):
    library, log_of = fleet.site.repo("lib"), 'echo "{}:$THURBOX_EVENT" >>~/log'.format
    here = 'echo "lib:$(basename "$THURBOX_EVENT_REPO_PATH")" >>~/log'
    write(fleet, hook("*.created", log_of("app")) + hook("before:session.*", log_of("app")))
    hooks = hook("*.created", log_of("lib")) + hook("worktree.*", here)
    fleet.site.write(f"{library}/.thurbox.toml", f"ports = 3\n{hooks}")
    fleet.world.configure("settings.toml", hook("session.*ed", log_of("user")))
    if not waits:
        trust_project(fleet.core, library)
    session = fleet.command("cat", add_repo=[library])
    until(lambda: "user:session.created" in log(fleet))
    if waits:
        assert log(fleet) == ["user:session.created"]
        trust_project(fleet.core, library)
        until(lambda: "user:session.trusted" in log(fleet))
    fleet.restart(fleet.wait(session, "running"))
    delete_session(fleet.core, session, force=True)
    until(lambda: "user:session.reaped" in log(fleet))
    assert [line for line in log(fleet) if not line.startswith("user:")] == [
        *("app:before:session.create", "app:worktree.created", "lib:worktree.created", "lib:lib"),
        *("app:session.created", "lib:session.created", "app:before:session.delete", "lib:lib"),
    ]
    assert log(fleet).count("user:session.created") == 1
    restore_session(fleet.core, session)
    assert len(session.ports) == len(fleet.fresh(session).ports) == 3


def test_hooks_that_waited_for_trust_run_though_there_is_no_gate_or_setup(fleet, tick_loop):
    write(fleet, hook("*.created", LOG), trust=False)
    fleet.wait(fleet.command("cat", worktree=True), "blocked")
    trust_project(fleet.core, fleet.repo)
    until(lambda: log(fleet) == ["worktree.created", "session.created"])
