"""What deleting, restoring and purging a session leaves in the user's repository."""

import pytest

from tests.support.fleet import no_keeper
from tests.support.repos import add, head
from tests.support.waiting import until
from thurbox.ops.checkouts import worktrees
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.listing import current_object
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.trash import purge
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.sessions import Session

COMMIT = "git commit -q --allow-empty -m work"


def deleted(site, row, script="true"):
    site.sh(script, row.worktree_path)
    session = Session.get_by_id(row.session_id)
    assert delete_session(site.world.core, session, force=True).worktree_errors == []
    return session


def refs(site, repo):
    return site.git(repo, "for-each-ref", "--format=%(refname:short)").split()


def test_commits_on_a_detached_head_get_a_branch(site, core):
    repo = site.repo()
    row = add(site, repo)
    site.sh(f"git checkout -q --detach; {COMMIT}", row.worktree_path)
    commit, session = head(site, row.worktree_path), deleted(site, row)
    site.sh("git reflog expire --expire=now --all; git gc -q --prune=now", repo)
    [note] = purge(core, [session]).notes
    assert note.endswith("on the new branch work-detached")
    assert refs(site, repo) == ["main", "work-detached"]
    assert site.git(repo, "rev-parse", "work-detached") == commit


def test_deleted_sessions_are_not_listed_and_empty_branches_go(site, core):
    repo = site.repo()
    site.git(repo, "branch", "users")
    scripts = {
        "idle": "echo uncommitted >new",
        "looked": "git checkout -q --detach",
        "synced": "git merge -q main",
        "left": f"git checkout -qb agents; {COMMIT}",
        "worked": f"echo 1 >a; git add a; {COMMIT}",
        "users": "true",
    }
    rows = {branch: add(site, repo, branch) for branch in scripts}
    site.commit(repo, {"later": "1"})
    sessions = [deleted(site, rows[branch], script) for branch, script in scripts.items()]
    assert len(site.git(repo, "worktree", "list").split("\n")) == 1
    assert purge(core, sessions)[2:] == ([], [])
    assert refs(site, repo) == ["agents", "main", "users", "worked"]
    assert site.host.list_dir(f"{repo}/.git/worktrees") == []
    assert site.host.list_dir(f"{site.host.data_dir}/trash") == []


@pytest.mark.parametrize("need", ["base", "checkout", "only holder"])
def test_an_empty_branch_that_is_needed_stays(local, core, need):
    repo = local.repo()
    loose = local.git(repo, "commit-tree", "-m", "loose", "-p", "HEAD", "HEAD^{tree}")
    session = deleted(local, add(local, repo, base=loose if need == "only holder" else None))
    if need == "base":
        add(local, repo, "next", base="work")
    elif need == "checkout":
        local.git(repo, "checkout", "-q", "work")
    purge(core, [session])
    assert "work" in refs(local, repo)


def test_a_rebuilt_folder_gets_all_that_a_new_one_does(anywhere):
    site, core, repo = anywhere.site, anywhere.core, anywhere.repo
    files = {".thurbox.toml": "setup = 'echo setup >>ran'", ".worktreeinclude": ".env"}
    site.commit(repo, {**files, ".gitignore": ".env\nran\n"})
    site.write(f"{repo}/.git/hooks/post-checkout", "#!/bin/sh\necho hook >>ran\n")
    site.sh("chmod +x .git/hooks/post-checkout; echo key >.env", repo)
    trust_project(core, repo, site.name)
    session = anywhere.command("sh", "-c", "echo agent >>ran; exec cat", worktree=True)

    def once_started(count):
        def lines():
            return site.sh("cat .env ran", session.cwd, check=False).split()

        until(lambda: lines().count("agent") == count)
        return lines()

    assert once_started(1) == ["key", "hook", "setup", "agent"]
    site.run("rm", "-rf", session.cwd)
    delete_session(core, session, force=True)
    restore_session(core, session)
    assert once_started(1) == ["key", "hook", "setup", "agent"]
    delete_session(core, session, force=True)
    restore_session(core, session)
    assert once_started(2) == ["key", "hook", "setup", "agent", "agent"]


def test_a_restore_is_finished_once_the_moved_repository_is_repaired(local, core):
    row = add(local, local.repo())
    with no_keeper(core):
        session = deleted(local, row, "echo 1 >staged; git add staged")
        local.sh("mv app moved")
        assert "git worktree repair" in restore_session(core, session)[0]
        local.git(f"{local.home}/moved", "worktree", "repair", row.worktree_path)
        current_object(core, Session.get_by_id(session.id))
    assert local.git(row.worktree_path, "status", "-sb") == "## work\nA  staged"
    assert worktrees.trash_size(core, row) == 0
