import pytest

from thurbox.errors import ThurboxError
from thurbox.ops.sessions import trash
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.restore import restore_session
from thurbox.store.sessions import Session
from thurbox.store.worktrees import worktrees_of


def test_the_agent_starts_among_links_to_every_member(anywhere):
    site = anywhere.site
    twin, odd = site.repo("other/app"), site.repo("lib@2")
    site.git(twin, "branch", "release@1")
    site.write(f"{site.home}/notes/kept", "mine")
    members = {"add_repo": [f"{twin}@release@1", odd], "add_dir": [f"{site.home}/notes"]}
    session = anywhere.command("sh", "-c", "echo *; cat", worktree_branch="work", **members)
    anywhere.wait_for_text(session, "app app-2 lib@2 notes")
    rows = worktrees_of(session)
    assert [(row.repo_path, row.base_branch) for row in rows] == [
        *((anywhere.repo, "main"), (twin, "release@1"), (odd, "main"))
    ]
    assert site.sh("cd app-2; pwd -P", session.workspace).strip() == rows[1].worktree_path
    assert session.cwd == rows[0].worktree_path

    site.sh("rm app-2; echo plan >PLAN.md", session.workspace)
    delete_session(anywhere.core, session, force=True)
    restore_session(anywhere.core, session)
    anywhere.wait_for_text(session, "PLAN.md app app-2 lib@2 notes")

    delete_session(anywhere.core, session, force=True)
    trash.purge(anywhere.core, [session])
    assert not site.exists(session.workspace)
    assert site.read(f"{site.home}/notes/kept") == "mine"


def test_if_one_worktree_fails_none_remain(anywhere, monkeypatch):
    from thurbox.ops.checkouts import worktrees

    second, make = anywhere.site.repo("lib"), worktrees.make

    def failing(core, row):
        notes = make(core, row)
        if row.repo_path == second:
            raise ThurboxError("no space")
        return notes

    monkeypatch.setattr("thurbox.ops.sessions.creation.make", failing)
    with pytest.raises(ThurboxError, match="no space"):
        anywhere.command("cat", worktree_branch="work", add_repo=[second])
    assert not Session.select().exists()
    for repo in (anywhere.repo, second):
        assert anywhere.site.git(repo, "branch") == "* main"
        assert anywhere.site.git(repo, "worktree", "list").count("\n") == 0
