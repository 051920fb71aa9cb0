"""From create to purge, a user's and an agent's files survive."""

import shutil

import pytest

from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.runtime import tidying
from thurbox.ops.sessions import trash
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.restore import restore_session
from thurbox.store import database
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree


def state_of(site, folder):
    questions = [
        "status --porcelain --ignored -b",
        "diff",
        "diff --cached",
        "log --format=%H",
        "stash list",
    ]
    return [site.git(folder, *question.split()) for question in questions]


def test_the_main_checkout_is_never_taken_over_or_removed(anywhere):
    site, repo = anywhere.site, anywhere.repo
    site.sh("git switch -qc feat; echo 1 >>README.md; git stash -q; echo 2 >untracked", repo)
    before = state_of(site, repo)
    with pytest.raises(ThurboxError, match=repo):
        anywhere.command("cat", worktree_branch="feat")
    session = anywhere.command("cat")
    delete_session(anywhere.core, session, force=True)
    trash.purge(anywhere.core, [session])
    assert (state_of(site, repo), site.read(f"{repo}/untracked")) == (before, "2\n")


def test_every_kind_of_work_comes_back_from_a_forced_delete(anywhere):
    site = anywhere.site
    site.commit(anywhere.repo, {".gitignore": ".env\n"})
    session = anywhere.command("cat", worktree_branch="work")
    site.commit(session.cwd, {"unpushed": "1"})
    site.sh(
        "echo 2 >>README.md; echo 3 >staged; git add staged; echo 4 >new; echo 5 >.env", session.cwd
    )
    before = state_of(site, session.cwd)
    assert delete_session(anywhere.core, session, force=True).removed_worktrees == [session.cwd]
    assert not site.exists(session.cwd)
    site.sh("git worktree prune; git gc -q --prune=now", anywhere.repo)
    restore_session(anywhere.core, session)
    assert state_of(site, session.cwd) == before
    assert site.sh("cat new .env", session.cwd) == "4\n5\n"
    anywhere.wait(session, "running")


@pytest.mark.parametrize(("how", "is_ours"), [("branch -m", True), ("switch -c", False)])
def test_the_branch_on_record_follows_the_agent(fleet, tick_loop, how, is_ours):
    session = fleet.start(worktree_branch="work", prompt=f"sh git {how} other")
    assert until(lambda: Worktree.get_or_none(branch="other")).made_branch == is_ours
    delete_session(fleet.core, session, force=True)
    restore_session(fleet.core, session)
    assert fleet.site.git(session.cwd, "branch", "--show-current") == "other"


def test_no_timer_touches_a_live_session(world, fleet, monkeypatch):
    session = fleet.command("cat", worktree_branch="work")
    fleet.site.write(f"{session.cwd}/node_modules/draft", "mine")
    shutil.rmtree(world.root / "tmp")
    in_a_month = database.time.time_ns() + 31 * trash.DAY * 1_000_000
    with monkeypatch.context() as patch:
        patch.setattr(database.time, "time_ns", lambda: in_a_month)
        tidying.tidy(fleet.core)
        trash.expire(fleet.core)
    assert Session.get_by_id(session.id).phase == "live"
    assert fleet.site.read(f"{session.cwd}/node_modules/draft") == "mine"


def test_the_cli_starts_from_the_newer_tip_of_the_real_default_branch(world, site):
    origin, clone = site.repo("origin", branch="trunk"), f"{site.home}/clone"
    site.run("git", "clone", "-q", origin, clone)

    def start(branch):
        where = ("--host", site.name, "--repo-path", clone, "--worktree-branch", branch)
        done = world.run("session", "create", *where, "--", "cat")
        assert done.returncode == 0, done.stderr
        return site.git(clone, "rev-parse", branch), done.stderr

    assert (site.commit(origin, {"theirs": "1"}), "") == start("behind")
    site.git(clone, "pull", "-q")
    ahead = site.commit(clone, {"mine": "2"})
    assert start("ahead") == (ahead, "")
    site.sh("mv origin away")
    tip, said = start("offline")
    assert (tip, said.startswith("note: ")) == (ahead, True)


def test_included_files_and_submodules_are_there_before_the_agent_starts(anywhere):
    site, repo = anywhere.site, anywhere.repo
    site.git(repo, "submodule", "add", "-q", site.repo("lib"), "lib")
    site.commit(repo, {".gitignore": ".env\nbig/\n", ".worktreeinclude": ".env\napps/api/.env\n"})
    for name in (".env", "apps/api/.env", "big/blob"):
        site.write(f"{repo}/{name}", f"{name}\n")
    script = "cat .env apps/api/.env lib/README.md; [ -e big ] || echo small; exec cat"
    session = anywhere.command("sh", "-c", script, worktree_branch="work")
    anywhere.wait_for_text(session, ".env\napps/api/.env\nhello\nsmall")

    only_there = site.commit(f"{session.cwd}/lib", {"fix": "1"})
    delete_session(anywhere.core, session, force=True)
    restore_session(anywhere.core, session)
    assert site.git(f"{session.cwd}/lib", "rev-parse", "HEAD") == only_there
