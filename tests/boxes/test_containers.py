"""What is particular to a container, and what all boxes share but is too slow to try on a VM."""

import json

import pytest

from tests.remote import stories
from tests.review.test_backlog import from_pr, push_to_fork, shop  # noqa: F401
from tests.support.admin import turn_off_admin
from tests.support.boxes import BASE_IMAGE, BoxSite, boxes, engine
from tests.support.gh import APP, FORK
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN, STANDIN
from thurbox.errors import SessionEnded
from thurbox.ops.actions.review import get_review
from thurbox.ops.review.sync import sync
from thurbox.ops.sessions.boxes.box_requests import wait_until_boxed
from thurbox.ops.sessions.boxes.box_work import fetch_work
from thurbox.ops.sessions.boxes.templates import set_template
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.trash import purge
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.boxes import Box
from thurbox.tmux.windows import capture, target

TRUSTED = {"hasTrustDialogAccepted": True}


@pytest.fixture(autouse=True)
def containers(world, request):
    with boxes(world, request.config.getoption("box")):
        yield


def container_of(session):
    return f"thurbox-{Box.get(Box.session_id == session.id).id}"


def boxed(fleet, container="plain", **options):
    started = fleet.start(**{"agent": "shell", "container": container, **options})
    session = wait_until_boxed(fleet.core, started)
    return session, BoxSite(fleet.world, session.host)


def test_an_image_is_built_in_the_pane_and_only_when_its_template_changes(fleet, core, world):
    def image_of(session):
        return engine(world, "inspect", "--format", "{{.Image}}", container_of(session))

    containerfile = f"FROM {BASE_IMAGE}\nCOPY step /step\nRUN sh /step\n"
    set_template(core, "mine", containerfile, [("step", b"echo no such package; exit 1")])
    session = fleet.shell(container="mine")
    with pytest.raises(SessionEnded, match="the image did not build"):
        wait_until_boxed(core, session)
    assert "no such package" in fleet.screen(session)

    set_template(core, "mine", containerfile, [("step", b"date +%N >/built")])
    fleet.restart(session)
    assert wait_until_boxed(core, session).host.startswith("container@")
    assert image_of(boxed(fleet, "mine")[0]) == image_of(session)
    set_template(core, "mine", containerfile, [("step", b"date +%N >/rebuilt")])
    assert image_of(boxed(fleet, "mine")[0]) != image_of(session)


def test_nothing_of_this_machine_goes_in_but_the_base(fleet, local, world):
    local.git(fleet.repo, "branch", "secret-plans")
    local.write(f"{fleet.repo}/.env", "TOKEN=1")
    session, box = boxed(fleet, worktree_branch="topic")
    assert engine(world, "inspect", "--format", "{{.Mounts}}", container_of(session)) == "[]\n"
    assert not box.exists(fleet.repo)
    assert not box.exists(f"{session.cwd}/.env")
    assert box.git(session.cwd, "branch", "--format=%(refname:short)").split() == ["main", "topic"]


@pytest.mark.parametrize("chosen", [False, True])
def test_the_login_goes_in_only_if_the_user_chose_that(fleet, local, world, core, chosen):
    arguments = '["-c", "echo key=$ANTHROPIC_API_KEY.; cat ~/.claude/.credentials.json; cat"]'
    entry = f'name = "wrapper"\nadapter = "claude"\ncommand = "sh"\nargs = {arguments}'
    world.configure("agents.toml", f"[[agents]]\n{entry}")
    local.write(f"{local.home}/.claude/.credentials.json", "dummy-file\n")
    core.environment = {**core.environment, "ANTHROPIC_API_KEY": "dummy-key"}
    session, box = boxed(fleet, agent="wrapper", share_login=chosen)
    expected = "key=dummy-key.\ndummy-file" if chosen else "key=.\ncat: "
    until(lambda: expected in capture(box.tmux, session.id, 50))


def test_work_comes_back_without_running_the_box_s_hooks_or_replacing_the_user_s(
    fleet, local, core
):
    session, box = boxed(fleet, worktree_branch="topic")
    first = box.commit(session.cwd, {"a": "1"})
    trap = f"touch {local.home}/ran"
    box.git(session.cwd, "config", "core.fsmonitor", trap)
    box.git(session.cwd, "config", "uploadpack.packObjectsHook", trap)
    assert fetch_work(core, session) == [
        {"repo_path": fleet.repo, "branch": "topic", "commit": first}
    ]
    assert not local.exists(f"{local.home}/ran")

    box.git(session.cwd, "commit", "--amend", "-qm", "Reworded")
    assert fetch_work(core, session)[0]["branch"] == "topic"
    local.git(fleet.repo, "switch", "-q", "topic")
    own = local.commit(fleet.repo, {"mine": "1"})
    local.git(fleet.repo, "switch", "-q", "main")
    box.commit(session.cwd, {"a": "2"})
    assert fetch_work(core, session)[0]["branch"] == f"topic-{session.id[:8]}"
    assert local.git(fleet.repo, "rev-parse", "topic") == own


def test_a_sync_brings_the_user_s_new_commits_in(fleet, local, core):
    session, box = boxed(fleet)
    local.commit(fleet.repo, {"news": "1"})
    assert sync(core, session).commits == 1
    assert box.read(f"{session.cwd}/news") == "1"


def test_a_project_s_setup_runs_in_the_box_once_it_is_trusted(fleet, local, core):
    local.commit(fleet.repo, {".thurbox.toml": 'setup = "id -un >~/set-up"'})
    other = local.repo("lib")
    session = fleet.shell(container="plain", add_repo=[other])
    assert wait_until_boxed(core, session).awaits_trust
    trust_project(core, fleet.repo)
    session = wait_until_boxed(core, session)
    box = BoxSite(fleet.world, session.host)
    until(lambda: box.run("cat", f"{box.home}/set-up", check=False) == "agent\n")
    assert box.sh("ls */README.md", session.workspace).count("README.md") == 2


def test_after_a_reboot_it_is_stopped_and_a_restart_brings_it_back(fleet, world):
    session, box = boxed(fleet)
    box.write(f"{session.cwd}/draft", "kept")
    engine(world, "stop", container_of(session))
    fleet.wait(session, "stopped")
    fleet.restart(session)
    fleet.wait(session, "running")
    assert box.read(f"{session.cwd}/draft") == "kept"


def test_a_session_whose_container_was_removed_can_still_be_purged(fleet, core, world):
    session, _ = boxed(fleet)
    engine(world, "rm", "--force", container_of(session))
    assert "was not fetched" in delete_session(core, session, force=True).worktree_errors[0]
    purge(core, [session])
    assert not Box.select().exists()


def test_a_session_that_is_deleted_during_its_build_can_be_restored(fleet, core, world):
    set_template(core, "slow", f"FROM {BASE_IMAGE}\nRUN echo building; sleep 600\n")
    session = fleet.shell(container="slow")
    fleet.wait_for_text(session, "\nbuilding")
    assert "is not ready" in world.refusal("session", "exec", session.id, "--", "true")
    assert delete_session(core, session, force=True).worktree_errors == []
    set_template(core, "slow", f"FROM {BASE_IMAGE}\n")
    restore_session(core, session)
    assert wait_until_boxed(core, session).host.startswith("container@")


def test_the_dashboard_s_pane_shows_the_build_and_then_the_box(fleet, core, world):
    turn_off_admin(world)
    set_template(core, "held", f"FROM {BASE_IMAGE}\nRUN echo step-$((40 + 2)); sleep 5\n")
    terminal = Terminal(world, [BIN / "thurbox"])
    session = fleet.shell(container="held")
    terminal.wait_for("step-42")
    session = wait_until_boxed(core, session)
    terminal.wait_until_gone("step-42")
    BoxSite(world, session.host).tmux.run("send-keys", "-t", target(session.id), "pwd", "Enter")
    terminal.wait_for("/root/work/app")


def test_a_fork_shares_the_box_and_keeps_it_running(fleet, core, world):
    ids = {"new_session_args": ["{id}"], "fork_args": ["{id}", "{new_id}"]}
    world.add_standin("forker", command="sh", args=["-c", "cat"], **ids)
    session, box = boxed(fleet, agent="forker")
    container = container_of(session)
    box.write(f"{session.cwd}/draft", "shared")
    fork = world.cli("session", "fork", session.id, "--worktree")
    assert (fork["host"], fork["project"]) == (session.host, "app")
    delete_session(core, session, force=True)
    purge(core, [session])
    assert box.read(f"{fork['cwd']}/draft") == "shared"
    commit = box.commit(fork["cwd"], {"a": "1"})
    assert world.cli("session", "fetch", fork["id"])[0]["commit"] == commit
    world.cli("session", "delete", fork["id"])
    purge(core, [fleet.session(fork["id"])])
    assert container not in engine(world, "ps", "--all", "--format", "{{.Names}}")


def test_a_task_gets_its_prompt_in_its_box(fleet, local, core, world):
    local.commit(fleet.repo, {"standin.py": STANDIN.read_text()})
    world.add_standin("boxed", command="python3", args=["standin.py", "--signals"], signals=True)
    work = "sh thurbox-cli message send --to $THURBOX_SESSION --kind result --body ok --no-wake"
    options = ("--repo", fleet.repo, "--agent", "boxed", "--container", "plain")
    task = world.cli("task", "new", "--title", "Boxed", "--description", work, *options)
    until(lambda: world.cli("task", "show", task["id"])["status"] == "done", timeout=90)
    assert fleet.session(task["session_id"]).host.startswith("container@")


def test_the_pane_gets_its_size_back_when_an_attached_terminal_is_closed(fleet):
    stories.the_pane_gets_its_size_back(boxed(fleet)[1])


def test_a_fork_s_pull_request_runs_in_the_box_and_nowhere_else(shop, github, world):  # noqa: F811
    github.create(FORK, parent=APP)
    here = shop.site
    commit = push_to_fork(shop, github, f"touch {here.home}/ran; ls -A >~/found\n")
    github.open("main", head=FORK)
    world.configure(
        "agents.toml", '[[agents]]\nname = "mine"\nadapter = "claude"\ncommand = "true"'
    )
    here.write(f"{here.home}/.claude.json", json.dumps({"projects": {shop.repo: TRUSTED}}))

    session = wait_until_boxed(shop.core, from_pr(shop, 1, container="plain", agent="mine"))
    box = BoxSite(world, session.host)
    assert box.git(session.cwd, "rev-parse", "HEAD") == commit
    found = until(lambda: box.read_if_there(f"{box.home}/found")).split()
    assert "install" in found and ".env" not in found
    assert not here.exists(f"{here.home}/ran")
    assert [file["path"] for file in get_review(shop.core, session)["files"]] == ["install"]
    # The agent's trust in the repository goes to its own commits, and not to a stranger's.
    assert "projects" not in json.loads(box.read(f"{box.home}/.claude.json"))
    own, other = boxed(shop, agent="mine")
    assert json.loads(other.read(f"{other.home}/.claude.json"))["projects"][own.cwd] == TRUSTED

    fixed = box.commit(session.cwd, {"install": "true\n"})
    assert delete_session(shop.core, session, force=True).worktree_errors == []
    assert here.git(shop.repo, "rev-parse", "pr-1") == fixed
    assert here.git(shop.repo, "status", "-sb").splitlines() == ["## main...origin/main"]
