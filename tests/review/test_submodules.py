"""A submodule is a repository of its own, but the commit that it is at is part of the work."""

import pytest

from tests.support import repos
from thurbox.errors import ThurboxError
from thurbox.ops.review.approval import approve
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.reading import LEFT_OUT
from thurbox.ops.review.reverting import discard
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo

BUMP = "cd lib; echo 2 >lib.txt; git commit -qam 2; cd ..; git commit -qam bump"


def with_library(desk):
    desk.site.repo("lib", files={"lib.txt": "1\n"})
    desk.sh(desk.repo, "git submodule -q add ../lib lib; git commit -qm lib")
    return desk.session()


@pytest.mark.parametrize("site", ["exec"], indirect=True)
def test_a_sync_moves_and_adds_submodules_so_that_approval_does_not_take_them_back(any_desk):
    desk, session = any_desk, with_library(any_desk)
    desk.sh(desk.repo, f"{BUMP}; git submodule -q add ../lib more; git commit -qm more")
    desk.sh(session, "echo x >x; echo mine >lib/lib.txt")
    before = desk.state(session)
    with pytest.raises(ThurboxError, match=r"submodule lib .*lib\.txt"):
        sync(desk.core, session)
    assert desk.state(session) == before
    desk.sh(session, "git -C lib restore lib.txt")
    sync(desk.core, session)
    assert desk.sh(session, "git status -s; cat lib/lib.txt more/lib.txt") == "?? x\n2\n1"
    assert list(desk.changed(session)) == ["x"]
    undo(desk.core, session)
    assert desk.sh(session, "git status -s -uno; cat lib/lib.txt") == "1"


def test_a_submodules_new_commit_is_discarded_and_lands_with_the_rest(desk):
    session = with_library(desk)
    desk.sh(session, BUMP)
    discard(desk.core, session)
    assert desk.changed(session) == {}
    undo(desk.core, session)
    approve(desk.core, session, "merge")
    assert desk.sh(desk.repo, "git status -s; cat lib/lib.txt") == "2"
    undo(desk.core, session)
    assert desk.sh(desk.repo, "git status -s; cat lib/lib.txt") == "1"


def test_a_discard_fills_a_submodule_that_was_removed(desk):
    session = with_library(desk)
    desk.sh(session, "git rm -q lib; git commit -qm less")
    discard(desk.core, session)
    assert desk.sh(session, "git status -s; cat lib/lib.txt") == "1"


def test_a_submodules_own_submodule_follows_too(desk):
    desk.repo = repos.with_submodule(desk.site)
    session = desk.session()
    bump = "echo 2 >deep.txt; for up in .. .. .; do git commit -qam 2; cd $up; done"
    desk.sh(f"{desk.repo}/lib/deep", bump)
    sync(desk.core, session)
    assert desk.sh(session, "git status -s; cat lib/deep/deep.txt") == "2"
    undo(desk.core, session)
    assert desk.sh(session, "git status -s; cat lib/deep/deep.txt") == "deep"


def test_uncommitted_work_in_a_submodule_is_named_and_has_not_landed(desk):
    session = with_library(desk)
    desk.sh(session, "echo new >lib/new")
    assert desk.changed(session)["lib"].hidden == LEFT_OUT
    with pytest.raises(ThurboxError, match=r"no changes to approve; left out: .*: lib"):
        approve(desk.core, session)
    desk.sh(session, "echo x >x")
    assert approve(desk.core, session, "merge").notes == [f"{LEFT_OUT}: lib"]
    assert landed_sessions(desk.core)[0] == []
    desk.sh(session, "echo 'gitdir: /gone' >lib/.git; echo y >y")
    assert list(desk.changed(session)) == ["y"]
