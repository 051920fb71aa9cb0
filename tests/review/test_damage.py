"""What people do to repositories and worktrees behind thurbox's back."""

import re

import pytest

from tests.support.repos import plan
from thurbox.errors import ThurboxError
from thurbox.ops.checkouts import worktrees
from thurbox.ops.checkouts.following import follow_local_worktrees
from thurbox.ops.project_files import last_trusted
from thurbox.ops.refs import reloaded
from thurbox.ops.review.approval import approve
from thurbox.ops.review.reverting import discard
from thurbox.ops.review.survey import list_reviews
from thurbox.ops.review.sync import sync
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.sessions import Project
from thurbox.store.worktrees import worktrees_of

WORK = "echo c >c; git add c; git commit -qm c; echo x >>a.txt; echo new >new"
ENTRY = '"$(git rev-parse --git-dir)"'
ANEW = "`session delete --force` and `session restore`"


@pytest.mark.parametrize(
    ("harm", "words", "remedy"),
    [
        ("mv ~/app ~/moved", "app is gone; put it back", "cd ~/moved; {}"),
        ("git worktree move . ~/mine", "was moved to", "cd ~/app; {}"),
        ("git update-ref -d refs/heads/work", "the branch work is gone", "cd $W; {}"),
        (f"echo junk >{ENTRY}/index", "cannot read", f"cd $W; rm {ENTRY}/index; {{}}"),
        ("mv $W ~/mine", "is gone; put it back", "mv ~/mine $W"),
        ("rm .git", ANEW, None),
        (f"rm -r {ENTRY}", ANEW, None),
    ],
)
def test_damage_is_explained_and_the_advice_works(desk, harm, words, remedy):
    session, core = desk.session(), desk.core
    bystander = desk.plain(cwd=desk.site.repo("other"))
    desk.sh(bystander, "echo x >x")
    desk.sh(session, f"{WORK}; W=$PWD; {harm}")
    entries = {entry.session_name: entry for entry in list_reviews(core)}
    problem = entries["work"].error
    assert words in problem and "\n" not in problem and entries["plain"].files == 1
    for action in (approve, discard, sync):
        with pytest.raises(ThurboxError, match=re.escape(problem)):
            action(core, session)
    if remedy:
        command = "".join(re.findall(r"`(git [^`]+)`", problem))
        desk.site.sh(f"W={session.cwd}; {remedy.format(command)}")
    else:
        worktrees.put_in_trash(core, row := worktrees_of(session)[0])
        worktrees.take_from_trash(core, row)
    [landing] = approve(core, session, "merge").repos
    assert desk.sh(landing.repo_path, "cat c new; tail -n 1 a.txt") == "c\nnew\nx"


def test_a_repaired_repository_takes_its_project_trust_and_trash_along(desk):
    desk.site.commit(desk.repo, {".thurbox.toml": 'check = "true"\n'})
    trust_project(desk.core, desk.repo)
    live, trashed = desk.session("live"), desk.session("trashed")
    Project.update(repos=[desk.repo]).execute()
    desk.sh(trashed, WORK)
    before, moved = desk.state(trashed), f"{desk.site.home}/moved"
    worktrees.put_in_trash(desk.core, worktrees_of(trashed)[0])
    desk.site.sh("mv app moved; git -C moved worktree repair")
    follow_local_worktrees(desk.core, worktrees_of(live))
    assert (reloaded(live).repo_path, Project.get().repos) == (moved, [moved])
    assert last_trusted("local", moved).check == "true"
    assert worktrees.take_from_trash(desk.core, worktrees_of(trashed)[0]) == []
    assert desk.state(trashed) == before


@pytest.mark.parametrize("lock", ["index", "refs/heads/main", "worktrees/*/index"])
def test_a_stale_lock_is_named_and_nothing_changes(desk, lock):
    session = desk.session()
    desk.sh(session, WORK)
    path = desk.sh(desk.repo, f"echo $PWD/.git/{lock}") + ".lock"
    desk.site.write(path, "")
    before = desk.state(session, desk.repo)
    with pytest.raises(ThurboxError, match=f"another git holds {path}; try again, or remove"):
        approve(desk.core, session, "merge")
    assert desk.state(session, desk.repo) == before
    desk.site.run("rm", path)
    assert approve(desk.core, session, "merge").repos[0].merged


def test_a_renamed_or_switched_branch_is_followed_without_a_turn(desk):
    session = desk.session()

    def after(command):
        desk.sh(session, f"git {command}")
        follow_local_worktrees(desk.core, worktrees_of(session))
        return [(row.branch, row.made_branch) for row in worktrees_of(session)]

    assert after("branch -m better") == [("better", True)]
    assert after("checkout -q --detach") == [("better", True)]
    assert after("checkout -qb theirs") == [("theirs", False)]
    assert after("checkout -q better") == [("better", True)]


def test_a_new_clone_in_a_moved_repositorys_place_keeps_its_own_sessions(desk):
    old = desk.session("old")
    desk.site.sh("mv app moved; git clone -q moved app")
    new = desk.session("new")
    desk.site.sh("git -C moved worktree repair")
    desk.sh(old, WORK)
    assert approve(desk.core, old, "merge").repos[0].repo_path == f"{desk.site.home}/moved"
    assert worktrees_of(new)[0].repo_path == desk.repo


def test_a_fork_outlives_its_base_but_not_its_folder(desk):
    session = desk.session()
    desk.sh(
        desk.repo,
        "git checkout -q --orphan trunk; git rm -qf a.txt; git commit -qm 1; git branch -D main",
    )
    with pytest.raises(ThurboxError, match="the base main is gone; make it again"):
        sync(desk.core, session)
    row, notes = plan(desk.site, desk.repo, "fork", "main", start_at=session.cwd)
    assert row.base_branch == "trunk" and "main is gone" in notes[0]
    desk.site.run("rm", "-r", session.cwd)
    with pytest.raises(ThurboxError, match="is gone; put it back"):
        plan(desk.site, desk.repo, "fork", "trunk", start_at=session.cwd)
