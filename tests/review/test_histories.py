"""Agents switch branches, rebase and merge by themselves, and users rewrite and clone anew."""

import re

import pytest

from tests.support import repos
from thurbox.errors import ThurboxError
from thurbox.ops.checkouts import worktrees
from thurbox.ops.review.approval import approve
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.reading import Review
from thurbox.ops.review.reverting import discard, revert
from thurbox.ops.review.sync import sync
from thurbox.store.worktrees import worktrees_of

COMMIT = "echo x >x; git add x; git commit -qm x"


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("work", f"git switch -q mine; {COMMIT}; git switch -q work; git rebase -q main mine"),
        ("work", f"git switch -q mine; {COMMIT}; git switch -q work; git switch -q mine"),
        ("mine", f"{COMMIT}; git rebase -q main"),
    ],
)
def test_discard_spares_a_users_branch_that_the_agent_switched_to_or_rebased(desk, name, script):
    desk.sh(desk.repo, "git switch -qc mine")
    mine = desk.site.commit(desk.repo, {"mine": "m\n"})
    desk.sh(desk.repo, "git switch -q main; git commit -q --allow-empty -m later")
    session = desk.session(name)
    desk.sh(session, script)
    discard(desk.core, session)
    assert desk.sh(session, "git rev-parse mine; git status -s") == mine


def test_discard_on_the_base_spares_what_others_landed_there(desk):
    session, other = desk.session(), desk.session("other")
    desk.sh(desk.repo, "git switch -q --detach")
    desk.sh(session, f"{COMMIT}; git switch -qc renamed")
    assert discard(desk.core, session).files == ["x"]
    desk.sh(session, "git switch -q main")
    desk.sh(other, "echo o >o")
    landed = approve(desk.core, other, "merge").repos[0].merged
    desk.sh(session, COMMIT)
    discard(desk.core, session)
    assert repos.head(desk.site, session.cwd) == landed


@pytest.mark.parametrize("how", ["merge -q --no-edit", "rebase -q"])
def test_a_revert_keeps_what_the_agent_brought_in_from_the_base(desk, how):
    session = desk.session()
    desk.turn(session, COMMIT)
    desk.site.commit(desk.repo, {"theirs": "t\n"})
    start = desk.turn(session, f"git {how} main; echo y >y")
    assert revert(desk.core, session, start).files == ["y"]


def test_a_revert_of_a_resolved_conflict_says_how_and_one_of_landed_work_goes_ahead(desk):
    session = desk.session()
    first = desk.turn(session, "echo ours >b.txt; git commit -qam ours")
    desk.site.commit(desk.repo, {"b.txt": "theirs\n"})
    before = desk.state(session)
    start = desk.turn(session, "! git merge main")
    with pytest.raises(ThurboxError, match="a merge is under way"):
        revert(desk.core, session, start)
    desk.turn(session, "git checkout --theirs b.txt; git commit -qam merged")
    with pytest.raises(ThurboxError, match=r"conflicts .* in b\.txt") as refusal:
        revert(desk.core, session, start)
    desk.sh(session, re.findall(r"`(git .*?)`", str(refusal.value))[0])
    revert(desk.core, session, start)
    assert desk.state(session) == before
    desk.sh(desk.repo, "git reset -q --hard work")
    assert revert(desk.core, session, first).files == ["b.txt"]


def test_in_the_main_checkout_discard_spares_what_a_turn_pulled(desk):
    repos.push(desk.site, desk.with_remote(), {"theirs": "t\n"})
    session = desk.plain()
    desk.turn(session, f"git pull -q --ff-only; {COMMIT}; echo y >y")
    outcome = discard(desk.core, session)
    assert (outcome.files, outcome.kept) == (["x", "y"], ["theirs"])


def test_commits_are_still_work_when_a_shallow_fetch_cuts_the_base_off(desk):
    theirs, desk.repo = repos.clone(desk.site, "--depth=1")
    session = desk.session()
    desk.sh(session, COMMIT)
    repos.push(desk.site, theirs, {"theirs": "t\n"})
    desk.sh(desk.repo, "git fetch -q --depth=1; git reset -q --hard origin/main")
    assert list(desk.changed(session)) == ["x"]
    approve(desk.core, session, "squash")
    assert desk.sh(desk.repo, "cat theirs x") == "t\nx"


def test_a_session_has_not_landed_because_its_head_is_detached_at_the_base(desk):
    session = desk.session()
    desk.site.commit(desk.repo, {"theirs": "t\n"})
    desk.sh(session, f"{COMMIT}; git switch -q --detach main")
    assert landed_sessions(desk.core)[0] == []
    desk.sh(desk.repo, "git merge -q --no-edit work")
    assert landed_sessions(desk.core)[0] == [session]


def test_a_squash_has_landed_after_a_sync_but_not_after_a_change_of_white_space(desk):
    session = desk.session()
    desk.sh(session, "echo pass >b.txt")
    approve(desk.core, session, "squash")
    desk.sh(session, "echo '    pass' >b.txt; git commit -qam indent")
    assert landed_sessions(desk.core)[0] == []
    desk.sh(session, "git reset -q --hard HEAD~; git commit -q --amend -m reworded")
    sync(desk.core, session)
    assert landed_sessions(desk.core)[0] == [session]


def test_review_goes_on_in_a_repository_that_was_cloned_anew(desk):
    desk.with_remote()
    desk.site.commit(desk.repo, {"unpushed": "u\n"})
    session = desk.session()
    old = desk.turn(session, "echo x >x")
    Review(desk.core, session).mark_seen()
    desk.site.sh("rm -rf app; git clone -q remote.git app")
    worktrees.put_in_trash(desk.core, row := worktrees_of(session)[0])
    worktrees.take_from_trash(desk.core, row)
    desk.sh(session, "echo w >w")
    for scope in ("branch", "turn", "unseen"):
        assert "x" in desk.changed(session, scope)
    with pytest.raises(ThurboxError, match="no longer has the files of checkpoint"):
        revert(desk.core, session, old)
    start = desk.turn(session, "echo y >y")
    assert revert(desk.core, session, start).files == ["y"]
    assert discard(desk.core, session).files == ["unpushed", "w", "x"]
