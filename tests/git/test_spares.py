"""Worktrees that are checked out and prepared before a session asks for one."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.git.killing import is_killed
from tests.support import repos
from tests.support.fleet import Fleet, no_keeper, running_tick_loop
from tests.support.waiting import until
from thurbox.config.project import ProjectFile
from thurbox.errors import ThurboxError
from thurbox.ops.sessions import spare_upkeep
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.database import now
from thurbox.store.pending import pending_work
from thurbox.store.sessions import Project, Session
from thurbox.store.spares import Spare, SparePool

# As an environment does, it holds its own absolute path.
PREPARE = "mkdir -p deps && { pwd -P; cat lock .env; } >deps/made && pwd -P >>~/runs"
FILES = {".gitignore": "deps/\n.env\n.thurbox.toml\n", ".worktreeinclude": ".env\n", "lock": "1\n"}


@pytest.fixture(autouse=True)
def by_hand(world, monkeypatch):
    """No keeper fills the pool, and the test's small disk counts as roomy."""
    monkeypatch.setattr(spare_upkeep, "LOW_DISK_BYTES", 1)
    with no_keeper(world.core):
        yield


def project(fleet, extra="spare_worktrees = 1", prepare=PREPARE):
    if not fleet.site.exists(f"{fleet.repo}/lock"):
        fleet.site.commit(fleet.repo, {**FILES, ".env": "a\n"})
    fleet.site.write(f"{fleet.repo}/.thurbox.toml", f"prepare = '{prepare}'\n{extra}")
    trust_project(fleet.core, fleet.repo, fleet.site.name)


def tend(fleet):
    spare_upkeep.tend(fleet.core, SparePool.get().id)
    return [spare.path for spare in Spare.select().where(Spare.is_ready).order_by(Spare.id)]


def runs(fleet):
    return fleet.site.read_if_there(f"{fleet.site.home}/runs").split()


def start(fleet, **options):
    """A session, and the install that its program found."""
    session = fleet.command("sh", "-c", "cp deps/made deps/x; mv deps/x deps/seen; cat", **options)
    seen = until(lambda: fleet.site.read_if_there(f"{session.cwd}/deps/seen"))
    return session, seen.split()


def test_a_session_takes_a_spare_where_it_is_and_only_setup_runs(anywhere):
    project(anywhere, "spare_worktrees = 1\nsetup = 'echo $THURBOX_BRANCH >deps/branch'")
    (spare,) = tend(anywhere)
    session, seen = start(anywhere, worktree_branch="work")
    assert (session.cwd, seen, runs(anywhere)) == (spare, [spare, "1", "a"], [spare])
    assert anywhere.site.read(f"{spare}/deps/branch") == "work\n"
    assert anywhere.site.git(spare, "status", "-sb") == "## work"
    assert pending_work().spares
    assert tend(anywhere) not in ([], [spare])
    assert not pending_work().spares


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("echo 2 >lock; git commit -qam lock", ["2", "a"]),
        ("echo bb >.env", ["1", "bb"]),
        ("rm -r ~/.local/share/thurbox/worktrees/*/deps", ["1", "a"]),
        ("rm -r ~/.local/share/thurbox/worktrees/*", ["1", "a"]),
    ],
)
def test_a_session_never_starts_on_a_stale_install(fleet, change, expected):
    project(fleet)
    tend(fleet)
    fleet.site.sh(change, fleet.repo)
    session, seen = start(fleet, worktree=True)
    assert seen == [session.cwd, *expected]
    assert repos.head(fleet.site, session.cwd) == repos.head(fleet.site, fleet.repo)


def test_prepare_runs_again_after_the_trash_has_dropped_the_install(fleet):
    project(fleet)
    (spare,) = tend(fleet)
    session, _ = start(fleet, worktree=True)
    delete_session(fleet.core, session, force=True)
    Session.update(caches_dropped=True).execute()
    restore_session(fleet.core, session)
    until(lambda: runs(fleet) == [spare, spare])


def test_spares_follow_the_remote_and_a_session_gets_what_was_just_pushed(fleet):
    fleet.site.sh("rm -rf app")
    theirs, _ = repos.clone(fleet.site, files=FILES)
    fleet.site.write(f"{fleet.repo}/.env", "a\n")
    project(fleet)
    (spare,) = tend(fleet)
    repos.push(fleet.site, theirs, {"lock": "2\n"})
    SparePool.update(fetched_at=0).execute()
    assert tend(fleet) == tend(fleet) == [spare]
    assert (fleet.site.read(f"{spare}/deps/made").split()[1], len(runs(fleet))) == ("2", 2)
    repos.push(fleet.site, theirs, {"lock": "3\n"})
    assert start(fleet, worktree=True)[1] == [spare, "3", "a"]


def test_two_creates_never_get_the_same_spare_and_the_rest_prepare_first(fleet):
    project(fleet, "")
    ready = tend(fleet)
    with ThreadPoolExecutor(3) as pool:
        started = list(pool.map(lambda name: start(fleet, worktree_branch=name), "abc"))
    folders = {session.cwd for session, _ in started}
    assert len(ready) == 2 and len(folders) == 3 and folders > set(ready)
    assert sorted(runs(fleet)) == sorted(folders)


def test_a_tick_fills_the_pool_at_low_priority_and_nothing_runs_untrusted(fleet):
    project(fleet, prepare="ps -o nice= -p $$ >>~/runs")
    with running_tick_loop(fleet.core):
        until(lambda: not pending_work().spares)
    lowered = [str(min(os.nice(0) + 10, 19))]
    assert runs(fleet) == lowered
    fleet.site.write(f"{fleet.repo}/.thurbox.toml", "prepare = 'echo untrusted >>~/runs'")
    tend(fleet)
    assert fleet.command("cat", worktree=True).awaits_trust
    assert runs(fleet) == lowered


def test_a_script_that_an_agent_changed_is_not_run_ahead_of_time(fleet):
    fleet.site.commit(fleet.repo, {"install": "true\n"})
    fleet.ready()
    fleet.site.commit(fleet.repo, {"install": "echo ran >>~/runs\n"})
    project(fleet, prepare="sh install")
    assert (tend(fleet), runs(fleet)) == ([], [])


def test_a_failure_is_reported_once_and_tried_again_after_a_change(fleet):
    project(fleet, prepare="echo run >>~/runs; echo no network; grep 2 lock")
    with pytest.raises(ThurboxError, match="prepare failed: no network"):
        tend(fleet)
    assert (tend(fleet), runs(fleet), pending_work().spares) == ([], ["run"], False)
    fleet.site.commit(fleet.repo, {"lock": "2\n"})
    assert len(tend(fleet)) == 1


@pytest.mark.parametrize("reason", ["unused", "deleted", "disk", "unwanted"])
def test_spares_go(fleet, monkeypatch, reason):
    project(fleet)
    (spare,) = tend(fleet)
    if reason == "unused":
        SparePool.update(used_at=now() - spare_upkeep.UNUSED_AFTER - 1).execute()
    elif reason == "deleted":
        Project.create(id="p", name="p", host="local", repos=[fleet.repo], deleted_at=now())
    elif reason == "disk":
        monkeypatch.setattr(spare_upkeep, "LOW_DISK_BYTES", 2**62)
    else:
        project(fleet, "spare_worktrees = 0")
    assert tend(fleet) == [] and not fleet.site.exists(spare)
    assert len(fleet.site.git(fleet.repo, "worktree", "list").splitlines()) == 1


def test_a_spare_that_someone_works_in_is_left_to_them(fleet):
    project(fleet, prepare=f"{PREPARE}; echo prepared >README.md; touch made")
    (spare,) = tend(fleet)
    fleet.site.commit(fleet.repo, {"lock": "2\n"})
    assert tend(fleet) == [spare]  # What `prepare` has changed is nobody's work.
    for number, (first, name) in enumerate(
        [("git switch -qc mine", "notes"), (":", "notes"), (":", "README.md")]
    ):
        fleet.site.sh(f"{first}; echo mine >{name}", spare)
        fleet.site.commit(fleet.repo, {"lock": f"new {number}\n"})
        if name == "README.md":
            assert start(fleet, worktree=True)[0].cwd != spare
        (following,) = tend(fleet)
        assert (following != spare, fleet.site.read(f"{spare}/{name}")) == (True, "mine\n")
        spare = following


def test_upkeep_that_is_cut_short_leaves_no_spare_half_made(local):
    fleet = Fleet(local)
    project(fleet)
    for allowed in range(4, 200, 5):
        if not is_killed(local.host, lambda: tend(fleet), allowed):
            break
    (spare,) = tend(fleet)
    assert local.read(f"{spare}/deps/made").split() == [spare, "1", "a"]
    assert len(local.git(fleet.repo, "worktree", "list").splitlines()) == 2


def test_files_that_were_trusted_before_stay_trusted():
    assert ProjectFile(setup="x", ports=3).would_run() == {"setup": "x"}
    assert ProjectFile(spare_worktrees=0).would_run() == {"spare_worktrees": 0}
