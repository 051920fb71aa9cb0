"""The trash that the last release wrote opens whole, and leaves the user's repository."""

import itertools
from functools import partial

import pytest

from tests.git.killing import is_killed
from tests.support.released import Released
from tests.support.repos import state_of
from tests.support.site import hidden_site
from tests.support.waiting import until
from thurbox.ops.checkouts.worktrees import take_from_trash
from thurbox.ops.runtime.host_upgrades import upgrade_host
from thurbox.ops.sessions.trash import purge
from thurbox.store.database import now
from thurbox.store.host_upgrades import HostUpgrade, hosts_due
from thurbox.store.pending import pending_work
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

pytestmark = pytest.mark.thorough

REBASING = """echo ours >README.md; git commit -qam ours; echo stashed-edit >>notes
git rebase --autostash other || echo staged >new; git add new"""
EDITING = """echo 1 >done; git add done; git commit -qm done; git worktree add -q --detach inner
echo staged >new; git add new; echo more >>new; echo 1 >untracked"""
DETACHED = "git checkout -q --detach; git commit -q --allow-empty -m loose"
TIDY = "git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now"


def trashed_by_the_release(site, **scripts):
    """A repository, and for each script the folder of a session and what it held when deleted."""
    released, held = Released(site.world), {}
    repo = site.repo(files={"README.md": "hello\n", "notes": ""})
    site.sh("git checkout -qb other; echo theirs >README.md; git commit -qam theirs", repo)
    site.git(repo, "checkout", "-q", "main")
    for name, script in scripts.items():
        where = ("--host", site.name, "--repo-path", repo, "--worktree-branch", name)
        session = released.cli("session", "create", "--name", name, "--agent", "shell", *where)
        site.sh(script, session["cwd"])
        held[name] = session["cwd"], state_of(site, session["cwd"])
        released.cli("session", "delete", "--force", name)
    released.stop()
    assert site.git(repo, "worktree", "list").count(" locked") >= len(scripts)
    return repo, held


def is_clear(site, repo):
    is_unlisted = "\n" not in site.git(repo, "worktree", "list")
    return is_unlisted and "stashed-edit" not in site.git(repo, "log", "--all", "-m", "-p")


def finish_rebase(site, folder):
    script = "git add .; GIT_EDITOR=true git rebase --continue >&2; git branch --show-current"
    return site.sh(f"{script}; cat notes", folder).split()


def test_any_command_starts_the_upgrade_and_everything_comes_back(world, site):
    repo, held = trashed_by_the_release(site, rebasing=REBASING, editing=EDITING)
    assert "stashed-edit" in site.git(repo, "log", "--all", "-m", "-p")
    world.cli("session", "list")
    assert world.core
    until(lambda: not HostUpgrade.select().exists())
    assert is_clear(site, repo) and not pending_work().upgrades
    site.sh(f"git branch -qD rebasing editing; {TIDY}", repo)
    for name, (folder, before) in held.items():
        assert take_from_trash(world.core, Worktree.get(branch=name)) == []
        assert state_of(site, folder) == before
    assert finish_rebase(site, held["rebasing"][0]) == ["rebasing", "stashed-edit"]
    assert "locked" not in site.git(repo, "worktree", "list")
    assert site.git(repo, "for-each-ref", "refs/thurbox/trash") == ""


def test_restore_and_purge_need_not_wait_for_the_upgrade(world, local):
    repo, held = trashed_by_the_release(local, rebasing=REBASING, loose=DETACHED)
    assert take_from_trash(world.core, Worktree.get(branch="rebasing")) == []
    assert finish_rebase(local, held["rebasing"][0]) == ["rebasing", "stashed-edit"]
    purge(world.core, [Session.get(name="loose")])
    assert local.git(repo, "log", "-1", "--format=%s", "loose-detached") == "loose"
    assert local.git(repo, "for-each-ref", "refs/thurbox/trash") == ""


def test_a_silent_host_is_upgraded_when_it_next_answers(world):
    site = hidden_site(world)
    repo, _ = trashed_by_the_release(site, editing=EDITING)
    hosts = world.config_dir / "hosts.toml"
    working = hosts.read_text()
    hosts.write_text('[[hosts]]\nname = "box"\nexec = ["false"]\n')
    for host in ("local", "box"):
        upgrade_host(world.core, host)
    assert [row.host for row in HostUpgrade.select()] == ["box"]
    assert not pending_work().upgrades
    hosts.write_text(working)
    assert world.core.config.reload() == []
    until(lambda: Session.update(state_since=now()).execute() and hosts_due() == ["box"])
    upgrade_host(world.core, "box")
    assert is_clear(site, repo) and not HostUpgrade.select().exists()


def test_an_upgrade_that_is_killed_at_any_step_loses_nothing(world, local):
    repo, held = trashed_by_the_release(local, rebasing=REBASING)
    core, (folder, before) = world.core, held["rebasing"]
    places = f"{repo} {world.data_dir}/trash"
    local.sh(f"tar -cPf released.tar {places}")

    for allowed in itertools.count():
        local.sh(f"rm -rf {places} {folder}; tar -xPf released.tar")
        if not is_killed(local.host, partial(upgrade_host, core, "local"), allowed):
            break
        upgrade_host(core, "local")
        assert is_clear(local, repo)
        local.sh("git worktree prune; git prune", repo)
        assert take_from_trash(core, Worktree.get()) == []
        assert state_of(local, folder) == before
        assert finish_rebase(local, folder) == ["rebasing", "stashed-edit"]
        HostUpgrade.create(host="local")
    assert allowed > 10
