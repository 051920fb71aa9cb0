"""Only what was chosen is committed, and an undo gives back exactly what was there."""

import pytest

from thurbox.errors import NotFound, ThurboxError
from thurbox.ops.checkouts import checkpoints, worktrees
from thurbox.ops.review.approval import approve
from thurbox.ops.review.report import report
from thurbox.ops.review.reverting import discard, drop
from thurbox.ops.review.survey import list_reviews
from thurbox.ops.review.undo import undo
from thurbox.ops.review.work import BOTH, COPIED, NOT_ITS_OWN
from thurbox.store.agent_status import update_status
from thurbox.store.worktrees import worktrees_of

LARGE = "dd if=/dev/zero bs=1048576 count=12 2>/dev/null"


def apart(desk, session):
    return {each["path"]: each["reason"] for each in report(desk.core, session, "branch")["apart"]}


def pushed(desk):
    """Every path in the history of the remote."""
    log = "git log --all --format= --name-only"
    return set(desk.sh(f"{desk.site.home}/remote.git", log).split()) - {
        *["a.txt", "b.txt", ".gitignore"]
    }


def with_a_copied_secret(desk):
    desk.with_remote()
    desk.sh(desk.repo, "echo '.env*' >.worktreeinclude; echo SECRET >.env.local")
    return desk.session()


@pytest.mark.parametrize("staging", ["true", "git add .env.local b.txt"])
def test_undoing_a_merge_gives_back_the_users_own_files_with_the_same_bytes(any_desk, staging):
    desk, session = any_desk, any_desk.session()
    same = "echo mine >.env.local; chmod 600 .env.local; echo edit >>b.txt"
    desk.sh(desk.repo, f"{same}; {staging}; mkdir empty")
    desk.sh(session, f"{same}; mkdir empty; echo x >empty/x")
    look = "ls -l .env.local | cut -c1-10; ls -d */"
    before = desk.state(desk.repo), desk.sh(desk.repo, look)
    approve(desk.core, session, "merge")
    assert desk.sh(desk.repo, "git status -s") == ""
    undo(desk.core, session)
    assert (desk.state(desk.repo), desk.sh(desk.repo, look)) == before


def test_a_copied_file_is_pushed_only_when_it_is_picked(any_desk):
    desk, session = any_desk, with_a_copied_secret(any_desk)
    assert list_reviews(desk.core) == []
    desk.sh(session, "echo x >x; git add -A")
    assert apart(desk, session) == {".env.local": COPIED}
    assert "SECRET" not in str(report(desk.core, session, "branch"))
    assert ".env.local" in approve(desk.core, session, "push").notes[0]
    assert (pushed(desk), desk.sh(session, "git status -s")) == ({"x"}, "A  .env.local")
    with pytest.raises(NotFound, match=r"no changed file '\.env\.loca'"):
        approve(
            desk.core,
            session,
            "push",
            seen=report(desk.core, session, "branch")["fingerprint"],
            include=[".env.loca"],
        )
    approve(desk.core, session, "push", include=["./.env.local"])
    assert (pushed(desk), apart(desk, session)) == ({"x", ".env.local"}, {})


@pytest.mark.parametrize("later", ["true", "git rm -q --cached .env.local; git commit -qm oops"])
def test_a_copied_file_that_the_agent_committed_is_refused_until_it_is_dropped(desk, later):
    session = with_a_copied_secret(desk)
    desk.sh(
        session,
        f"touch v; git add v; git commit -qm v; touch w; git add -A; git commit -qm all; {later}",
    )
    before = desk.state(session)
    with pytest.raises(ThurboxError, match=r"\.env\.local is copied in .* agent has committed it"):
        approve(desk.core, session, "push")
    drop(desk.core, session, [".env.local"])
    undo(desk.core, session)
    assert desk.state(session) == before
    drop(desk.core, session, [".env.local"])
    approve(desk.core, session, "push", "rest")
    assert pushed(desk) == {"v", "w"}
    assert desk.sh(session, "cat .env.local; git log --format=%s") == "SECRET\nrest\nv\nStart"


def test_a_discard_leaves_the_copied_files(desk):
    session = with_a_copied_secret(desk)
    desk.sh(session, "echo x >x; git add -A; git commit -qm all")
    assert discard(desk.core, session).files == ["x"]
    assert desk.sh(session, "git status -s; cat .env.local") == "?? .env.local\nSECRET"


def test_in_the_main_checkout_only_the_sessions_files_are_pushed(any_desk):
    desk = any_desk
    desk.with_remote()
    desk.sh(desk.repo, "echo half >>a.txt; echo p >private.txt; echo s >staged; git add staged")
    session = desk.plain()
    desk.turn(session, "echo agent >new.txt; echo agent >>private.txt")
    desk.sh(desk.repo, "echo later >later")
    theirs = dict.fromkeys(["a.txt", "later", "staged"], NOT_ITS_OWN)
    assert apart(desk, session) == {**theirs, "private.txt": BOTH}
    before = desk.state(desk.repo)
    approve(desk.core, session)
    undo(desk.core, session)
    assert desk.state(desk.repo) == before
    approve(desk.core, session, "push")
    assert desk.sh(f"{desk.site.home}/remote.git", "git show --format= --name-only") == "new.txt"
    assert desk.sh(desk.repo, "git status -s") == " M a.txt\nA  staged\n?? later\n?? private.txt"


def test_a_file_is_the_sessions_again_once_the_user_has_committed_their_part(desk):
    desk.sh(desk.repo, "echo half >>a.txt")
    session = desk.plain()
    desk.sh(desk.repo, "git commit -qam mine")
    desk.turn(session, "echo agent >>a.txt")
    assert apart(desk, session) == {}


def test_the_users_file_that_the_agent_committed_is_refused_until_it_is_picked(desk):
    desk.sh(desk.repo, "echo p >private.txt")
    session = desk.plain()
    desk.turn(session, "echo x >x; git add -A; git commit -qm all")
    with pytest.raises(ThurboxError, match=r"private\.txt is yours.* agent has committed it"):
        approve(desk.core, session)
    assert approve(desk.core, session, include=["private.txt"]).approved


def test_turns_that_overlap_or_have_no_start_claim_nothing(desk):
    one, two, typed = desk.plain("one"), desk.plain("two"), desk.plain("typed")
    checkpoints.record(desk.core, two, "prompt", "")
    update_status(two.id, started=1)
    desk.turn(one, "echo 1 >either")
    update_status(two.id, ended=1)
    checkpoints.catch_up(desk.core, two)
    update_status(typed.id, started=1, ended=1)
    assert [apart(desk, each) for each in (one, two, typed)] == [{"either": BOTH}] * 3
    assert [entry.files for entry in list_reviews(desk.core)] == [0, 0, 0]


def test_a_fork_of_the_main_checkout_keeps_the_users_changes_apart(desk):
    desk.sh(desk.repo, "echo half >>a.txt; echo p >private.txt")
    desk.turn(desk.plain(), "echo agent >new.txt")
    fork = desk.session("fork")
    worktrees.carry_work(desk.core, "local", desk.repo, worktrees_of(fork)[0])
    assert (list(desk.changed(fork)), list(apart(desk, fork))) == (
        ["new.txt"],
        ["a.txt", "private.txt"],
    )


@pytest.mark.parametrize(
    ("site", "kind"),
    [("local", "session"), ("local", "plain"), ("exec", "session")],
    indirect=["site"],
)
@pytest.mark.thorough
def test_a_large_file_is_listed_approved_discarded_and_undone(any_desk, kind):
    desk = any_desk
    desk.sh(desk.repo, f"{LARGE} >big; git add big; git commit -qm big")
    session = getattr(desk, kind)()
    desk.sh(session, "touch -t 200001010000 big")
    assert list_reviews(desk.core) == []
    desk.turn(session, "echo more >>big")
    assert [(entry.status, entry.files) for entry in list_reviews(desk.core)] == [("ready", 1)]
    assert desk.changed(session)["big"].status == "modified"
    before = desk.state(session, desk.repo)
    assert discard(desk.core, session).files == ["big"]
    assert desk.sh(session, "git status -s") == ""
    undo(desk.core, session)
    assert desk.state(session, desk.repo) == before
    approve(desk.core, session, "merge")
    assert desk.sh(desk.repo, "git status -s; git cat-file blob main:big | tail -c 5") == "more"
    undo(desk.core, session)
    assert desk.state(session, desk.repo) == before


def test_dropping_takes_files_out_of_the_work_whether_committed_or_not(any_desk):
    desk, session = any_desk, any_desk.session()
    desk.sh(session, """echo 1 >>a.txt; git mv b.txt moved; git commit -qam 1; mkdir d
        touch d/1 d/2
        git add d/1; echo stays >stays""")  # fmt: skip
    before = desk.state(session)
    with pytest.raises(NotFound, match="no changed file 'nope'"):
        drop(desk.core, session, ["a.txt", "nope"])
    assert drop(desk.core, session, ["a.txt", "d/", "moved"]).files == [
        "a.txt",
        "b.txt",
        "d/1",
        "d/2",
        "moved",
    ]
    assert list(desk.changed(session)) == ["stays"]
    undo(desk.core, session)
    assert desk.state(session) == before


def test_one_discard_is_enough_for_work_that_changed_the_attributes(desk):
    session = desk.session()
    desk.sh(session, r"echo '* text=auto' >.gitattributes; printf 'b\r\n' >b.txt")
    before = desk.state(session)
    discard(desk.core, session)
    assert desk.sh(session, "git status -s") == ""
    undo(desk.core, session)
    assert desk.state(session) == before
