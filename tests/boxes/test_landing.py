"""Work that was done in a box lands in the repository on this machine."""

import pytest

from tests.support import repos
from tests.support.boxes import BoxSite, boxes
from thurbox.errors import ThurboxError
from thurbox.ops.actions.lifecycle import stop_session
from thurbox.ops.actions.review import list_reviews
from thurbox.ops.review.approval import approve
from thurbox.ops.review.conflicts import Conflicted
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo
from thurbox.ops.sessions.boxes.box_requests import wait_until_boxed
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.trash import purge
from thurbox.ops.sessions.trust import trust_project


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
    here.git(fleet.repo, "push", "-q", "origin", "main")  # Or a pull request would publish it.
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


@pytest.mark.timeout(900)
def test_the_check_runs_in_the_box_on_the_merged_files(options, fleet, core, world):
    here = fleet.site
    check = "ls >~/checked; test -e build/tool && ! grep broken app"
    project = f"setup = 'mkdir -p build; touch build/tool'\ncheck = '{check}'\n"
    here.commit(fleet.repo, {".thurbox.toml": project, ".gitignore": "build\n"})
    trust_project(core, fleet.repo, here.name)
    session = wait_until_boxed(core, fleet.shell(worktree_branch="work", **options))
    box = BoxSite(world, session.host)
    base = here.commit(fleet.repo, {"theirs": "t\n"})

    box.sh("echo broken >app", session.cwd)
    with pytest.raises(ThurboxError, match=r"nothing landed.*broken"):
        approve(core, session, "merge")
    assert repos.head(here, fleet.repo) == base
    assert box.git(session.cwd, "status", "-s") == "?? app"

    box.sh("echo mended >app; rm ~/checked", session.cwd)
    approve(core, session, "merge")
    assert here.sh("cat app; git status -s", fleet.repo) == "mended\n"
    assert set(box.read(f"{box.home}/checked").split()) == {"README.md", "app", "build", "theirs"}
    assert here.sh("find . -name checked -o -name tool") == ""


@pytest.mark.timeout(900)
def test_boxes_warn_of_conflicts_with_each_other_and_with_a_worktree(options, fleet, core, world):
    here = fleet.site
    here.commit(fleet.repo, {"list": "".join(f"{number}\n" for number in range(1, 21))})
    near = fleet.shell(name="near", worktree_branch="near")
    here.sh("sed -i 2s/.*/near/ list", near.cwd)
    for name, edit in (("one", "2s/.*/one/;19s/.*/one/"), ("two", "4s/.*/two/;19s/.*/two/")):
        boxed = wait_until_boxed(core, fleet.shell(name=name, worktree_branch=name, **options))
        BoxSite(world, boxed.host).sh(f"sed -i '{edit}' list", boxed.cwd)
    objects = here.git(fleet.repo, "count-objects", "-v")

    def rivals():
        return {row["name"]: row["conflicts_with"] for row in list_reviews(core, everything=True)}

    assert rivals() == {"near": ["one"], "one": ["near", "two"], "two": ["one"]}
    assert here.git(fleet.repo, "count-objects", "-v") == objects
    # A box that is off is still compared with what changes later.
    stop_session(core, boxed)
    here.sh("git checkout -q list; sed -i 4s/.*/near/ list", near.cwd)
    assert rivals()["near"] == ["two"]
