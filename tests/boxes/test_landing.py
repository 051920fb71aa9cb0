"""Work that was done in a box lands in the repository on this machine."""

import pytest

from tests.support import repos
from tests.support.boxes import BoxSite, boxes
from thurbox.ops.review.approval import approve
from thurbox.ops.review.conflicts import Conflicted
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo
from thurbox.ops.sessions.boxes.box_requests import wait_until_boxed
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.trash import purge


@pytest.fixture
def options(world, request):
    with boxes(world, request.config.getoption("box")) as asking_for_a_box:
        yield asking_for_a_box


@pytest.mark.timeout(900)
def test_it_is_proposed_merged_and_undone_from_here(options, fleet, core, world, github):
    here = fleet.site
    here.sh(f"git remote add origin {github.create()}; git push -q origin main", fleet.repo)
    started = fleet.shell(worktree_branch="work", **options)
    session = wait_until_boxed(core, started)
    box = BoxSite(world, session.host)
    box.sh("echo ours >README.md", session.cwd)

    def state():
        return repos.state_of(box, session.cwd), repos.state_of(here, fleet.repo)

    here.commit(fleet.repo, {"README.md": "theirs\n"})
    before = state()
    with pytest.raises(Conflicted):
        approve(core, session, "merge")
    assert state() == before

    here.commit(fleet.repo, {"README.md": "hello\n", "other": "o\n"})
    assert sync(core, session).commits == 2
    before = state()
    commit = approve(core, session, "pr").repos[0].commit
    assert [(pr["headRefName"], pr["headRefOid"]) for pr in github.prs] == [("work", commit)]
    undo(core, session)
    for how in ("merge", "squash"):
        assert state() == before
        approve(core, session, how)
        assert here.sh("cat README.md; git status -s", fleet.repo) == "ours\n"
        assert [landed.id for landed in landed_sessions(core)[0]] == [session.id]
        if how == "merge":
            undo(core, session)
    delete_session(core, session, force=True)
    purge(core, [session])
    assert here.git(fleet.repo, "for-each-ref", "refs/heads/work", "refs/thurbox/sessions") == ""
