import os
import sys
from contextlib import suppress

import psutil
import pytest

from tests.support.fleet import killed_at, processes, ticking
from tests.support.site import hidden_site
from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.refs import live_sessions
from thurbox.ops.sessions import project_deletion, projects, trash
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.restore import restore_session
from thurbox.store.sessions import Project, Session
from thurbox.tmux.windows import list_windows


def phase(session):
    return Session.select(Session.phase).where(Session.id == session.id).scalar()


def programs(world, text=""):
    """The names of its processes, any of which may end while they are read."""
    names = []
    for process in processes(world, text):
        with suppress(psutil.Error):
            names.append(process.name())
    return names


def age(session, days):
    trashed_at = Session.trashed_at - int(days * trash.DAY)
    Session.update(trashed_at=trashed_at).where(Session.id == session.id).execute()


def test_undoing_a_soft_delete_never_disturbs_the_program(anywhere):
    session = anywhere.command("cat", worktree_branch="work")
    before = list_windows(anywhere.site.tmux)[session.id].pid
    delete_session(anywhere.core, session)
    assert live_sessions() == []
    restore_session(anywhere.core, session)
    assert list_windows(anywhere.site.tmux)[session.id].pid == before


def test_the_tick_reaps_only_once_the_delay_is_over(world, fleet):
    world.configure("settings.toml", "reap_after_secs = 3600")
    recent, old = fleet.command("cat"), fleet.command("cat", worktree_branch="work")
    for session in (recent, old):
        delete_session(fleet.core, session)
    Session.update(deleted_at=Session.deleted_at - 3600_001).where(Session.id == old.id).execute()
    with ticking(fleet.core):
        until(lambda: phase(old) == "trashed")
    assert (phase(recent), os.path.exists(old.cwd)) == ("deleted", False)


def test_with_no_dashboard_a_keeper_reaps_and_then_leaves(world, fleet):
    world.configure("settings.toml", "reap_after_secs = 0")
    session = fleet.command("cat")
    world.cli("session", "delete", session.id)
    until(lambda: phase(session) == "trashed")
    until(lambda: all(name.startswith("tmux") for name in programs(world)))


def test_reaping_ends_detached_processes_but_not_another_sessions(anywhere):
    daemon = "import os, sys; os.fork() and os._exit(0); os.setsid(); os.execlp('env', *sys.argv)"
    detach = f'{sys.executable} -c "{daemon}"'
    script = f"""{detach} sleep 7002
        (trap '' TERM HUP; exec sleep 7003) &
        exec cat"""
    if sys.platform == "linux":
        script = f'{detach} env -i TMUX_TMPDIR="$TMUX_TMPDIR" sleep 7004\n{script}'
    doomed, _ = anywhere.command("sh", "-c", script), anywhere.command("sleep", "8001")
    expected = 3 if sys.platform == "linux" else 2
    until(lambda: programs(anywhere.world, "sleep 700").count("sleep") == expected)
    until(lambda: processes(anywhere.world, "sleep 8001"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("thurbox.hosts.processes.GRACE_SECONDS", 0.5)
        assert delete_session(anywhere.core, doomed, force=True).killed_window
    assert not processes(anywhere.world, "sleep 700")
    assert processes(anywhere.world, "sleep 8001")


def test_a_worker_outlives_the_lead_that_created_it(fleet):
    lead = fleet.ready()
    fleet.send(lead, "sh thurbox-cli session create --name worker -- sleep 7005")
    until(lambda: len(live_sessions()) == 2 and processes(fleet.world, "sleep 7005"))
    delete_session(fleet.core, lead, force=True)
    (worker,) = live_sessions()
    assert fleet.fresh(worker).state == "running"


def test_no_session_loses_its_folder_because_another_was_deleted(fleet, tick_loop):
    owner = fleet.command("cat", worktree_branch="work")
    other = fleet.command("cat", add_dir=[owner.cwd])
    outcome = delete_session(fleet.core, owner, force=True)
    assert (outcome.removed_worktrees, len(outcome.worktree_errors)) == ([], 1)
    with pytest.raises(ThurboxError, match="still works in its worktree"):
        trash.purge(fleet.core, [owner])
    fleet.site.write(f"{owner.cwd}/late", "work")
    delete_session(fleet.core, other, force=True)
    until(lambda: Session.get_by_id(owner.id).trashed_at)
    assert not os.path.exists(owner.cwd)
    restore_session(fleet.core, owner)
    assert fleet.site.read(f"{owner.cwd}/late") == "work"


def test_the_trash_keeps_work_for_trash_days_and_then_frees_everything(world, fleet):
    session = fleet.command("cat", worktree_branch="work")
    fleet.site.commit(session.cwd, {"done": "1"})
    fleet.site.write(f"{session.cwd}/notes", "x" * 100_000)
    delete_session(fleet.core, session, force=True)
    assert trash.trash_report(fleet.core).total_bytes >= 100_000
    age(session, 13.9)
    trash.expire(fleet.core)
    assert phase(session) == "trashed"
    age(session, 0.2)
    trash.expire(fleet.core)
    assert phase(session) is None
    assert not [path for path in world.data_dir.rglob("*") if session.id in str(path)]
    assert fleet.site.git(fleet.repo, "branch", "--list", "work") == "  work"


def test_a_restored_session_gives_way_to_one_that_took_its_name(fleet):
    first = fleet.command("cat", name="api")
    delete_session(fleet.core, first, force=True)
    fleet.command("cat", name="api")
    assert restore_session(fleet.core, first) == ["its name was taken; it is now 'api-2'"]


def test_deleting_a_project_is_undone_with_just_its_sessions(fleet):
    earlier, member = fleet.command("cat"), fleet.command("cat", worktree_branch="work")
    delete_session(fleet.core, earlier, force=True)
    project_deletion.delete_project(fleet.core, projects.find_project("app"))
    delete_session(fleet.core, member, force=True)
    assert projects.list_projects() == []
    project_deletion.restore_project(fleet.core, projects.find_project("app", deleted=True))
    assert [session.id for session in live_sessions()] == [member.id]


def test_a_session_of_a_retired_host_can_be_deleted_and_purged(world):
    box = hidden_site(world)
    world.cli("session", "create", "--name", "old", "--host", box.name, "--", "cat")
    (world.config_dir / "hosts.toml").unlink()
    assert "no host named" in world.cli("session", "delete", "old", "--force")["worktree_errors"][0]
    assert f"{box.home} stays there" in world.run("session", "purge", "old", "--yes").stderr
    assert world.cli("session", "list", "--deleted") == []


def test_purge_asks_first_and_is_never_for_agents(world, fleet):
    live, dead = fleet.command("cat"), fleet.command("cat", worktree_branch="work")
    delete_session(fleet.core, dead, force=True)
    assert "--yes" in world.refusal("session", "purge", "--all")
    assert "not deleted" in world.refusal("session", "purge", live.id, "--yes")
    inside = {"THURBOX_SESSION": live.id}
    assert "operator" in world.refusal("session", "purge", "--all", "--yes", env=inside)
    assert world.cli("session", "purge", "--older-than", "1d", "--yes")["purged"] == []
    planned = world.cli("session", "purge", "--all", "--dry-run")["freed_bytes"]
    assert world.cli("session", "purge", "--all", "--yes")["freed_bytes"] == planned > 0
    assert (phase(live), phase(dead)) == ("live", None)


@pytest.mark.parametrize(
    "step",
    [
        "thurbox.ops.sessions.creation:_record",
        "thurbox.ops.sessions.creation:_make_worktrees",
        "thurbox.ops.sessions.launch:write_script",
        "thurbox.ops.sessions.launch:_record",
    ],
)
@pytest.mark.thorough
def test_a_create_that_is_killed_is_undone_by_the_next_tick(world, fleet, step):
    options = ("--repo-path", fleet.repo, "--worktree-branch", "work", "--", "cat")
    killed_at(world, step, "session", "create", *options, after=True)
    with ticking(fleet.core):
        until(lambda: not Session.select().exists())
    assert not Project.select().exists()
    assert list_windows(fleet.site.tmux) == {}
    assert fleet.site.git(fleet.repo, "branch", "--list", "work") == ""
    assert not [*world.data_dir.glob("worktrees/*"), *world.data_dir.glob("launch/*")]


@pytest.mark.parametrize(
    ("verb", "step", "ends_as"),
    [
        ("delete", "thurbox.ops.sessions.deletion:end_windows", "trashed"),
        ("delete", "thurbox.ops.sessions.deletion:_trash_worktrees", "trashed"),
        ("restore", "thurbox.ops.sessions.restore:_bring_files_back", "live"),
    ],
)
@pytest.mark.thorough
def test_a_killed_reap_or_restore_is_finished_by_the_next_tick(world, fleet, verb, step, ends_as):
    session = fleet.command("cat", worktree_branch="work")
    fleet.site.write(f"{session.cwd}/notes", "mine")
    if verb == "restore":
        delete_session(fleet.core, session, force=True)
    force = ["--force"] if verb == "delete" else []
    killed_at(world, step, "session", verb, session.id, *force, after=True)
    with ticking(fleet.core):
        until(lambda: phase(session) == ends_as)
    if ends_as == "trashed":
        restore_session(fleet.core, session)
    assert fleet.site.read(f"{session.cwd}/notes") == "mine"
    fleet.wait(session, "running")
