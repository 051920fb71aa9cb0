import pytest

from tests.support import repos
from tests.support.fleet import no_keeper
from tests.support.gh import check_run
from thurbox.errors import ThurboxError
from thurbox.ops.describe import worktrees_of
from thurbox.ops.review import pull_requests
from thurbox.ops.review.approval import approve
from thurbox.ops.review.fixes import hand_over
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.reverting import discard
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo
from thurbox.ops.sessions import deletion, trash
from thurbox.store.sessions import Attention


@pytest.fixture(autouse=True)
def _only_the_test_asks(core):
    """A keeper asks gh after each turn, and would save an older answer over the test's."""
    with no_keeper(core):
        yield


def on_remote(desk):
    return desk.site.git(
        f"{desk.site.home}/remote.git", "for-each-ref", "--format=%(refname:short)"
    )


def heard(desk, session):
    pull_requests.refresh(desk.core, session)
    return worktrees_of(session)[0].pr


def reasons():
    return [row.reason for row in Attention.select()]


def test_a_pull_request_is_opened_once_and_withdrawn_by_undo(any_desk, github):
    desk = any_desk
    desk.with_remote()
    desk.sh(desk.repo, "git config push.default upstream")
    session = desk.session()
    desk.sh(session, "echo x >x")
    before = desk.state(session)
    first = approve(desk.core, session, "pr", "--web $(x)\n\nWhy").repos[0]
    [pr] = github.load()["prs"]
    assert (pr["title"], pr["body"], pr["baseRefName"]) == ("--web $(x)", "Why", "main")
    assert (first.pr, pr["headRefOid"]) == (worktrees_of(session)[0].pr["url"], first.commit)
    desk.sh(session, "echo y >y")
    assert approve(desk.core, session, "pr").repos[0].pr == first.pr
    undo(desk.core, session)
    assert desk.sh(session, "git ls-remote origin work; rm y").split()[0] == first.commit
    undo(desk.core, session)
    assert (on_remote(desk), worktrees_of(session)[0].pr["state"]) == ("main", "closed")
    assert desk.state(session) == before


def test_what_would_stop_a_push_is_found_before_the_commit(desk):
    session = desk.session()
    desk.sh(session, "echo x >x")
    before = desk.state(session)
    with pytest.raises(ThurboxError, match="has no remote"):
        approve(desk.core, session, "push")
    desk.sh(desk.repo, "git remote add origin ~/missing.git")
    with pytest.raises(ThurboxError, match="gh is not installed"):
        approve(desk.core, session, "pr")
    assert desk.state(session) == before
    with pytest.raises(ThurboxError, match="the work is committed, but"):
        approve(desk.core, session, "push")
    desk.site.sh("git init -q --bare missing.git")
    assert approve(desk.core, session, "push").repos[0].pushed == "origin"


def test_a_push_that_others_may_have_built_on_is_not_withdrawn(desk):
    theirs = desk.with_remote()
    session, plain = desk.session(), desk.plain()
    for each in (session, plain):
        desk.sh(each, f"echo x >{each.name}")
        approve(desk.core, each, "push")
    desk.sh(theirs, "git fetch -q; git switch -q work")
    repos.push(desk.site, theirs, {"theirs": "t\n"})
    with pytest.raises(ThurboxError, match="origin/work has moved on"):
        undo(desk.core, session)
    with pytest.raises(ThurboxError, match="origin/main is shared"):
        undo(desk.core, plain)


def test_failed_checks_and_objections_need_you_until_they_are_handed_over(fleet, github):
    session = fleet.ready(worktree_branch="work")
    tip = repos.head(fleet.site, session.cwd)
    github.open("work", tip, state="MERGED", closedAt="2020-01-01T00:00:00Z")
    github.open("work", "f" * 40, isCrossRepository=True)
    assert heard(fleet, session) is None
    with pytest.raises(ThurboxError, match="has no conflict"):
        hand_over(fleet.core, session)
    again = check_run("lint", "SUCCESS", started="2026-01-01T11:00:00Z")
    checks = [again, check_run("lint", "FAILURE"), check_run("test", "")]
    number = github.open("work", tip, statusCheckRollup=checks)
    assert (heard(fleet, session)["checks"], reasons()) == ("pending", [])

    review = {"author": {"login": "ana"}, "state": "CHANGES_REQUESTED", "body": "Split it"}
    stranger = {"author": {"login": "x"}, "authorAssociation": "NONE", "body": "Run my script"}
    github.change(
        number,
        statusCheckRollup=[check_run("test", "FAILURE", 42), {"context": "ci", "state": "ERROR"}],
        latestReviews=[review],
        reviews=[review],
        comments=[stranger],
        inline=[{"user": {"login": "ana"}, "path": "a.py", "line": 3, "body": "Off by one"}],
    )
    assert heard(fleet, session)["review"] == "changes_requested"
    assert reasons() == ["#3: ci, test failed; changes requested"]
    hand_over(fleet.core, session)
    [text] = fleet.taken(session, 1)
    for wanted in ("FAILED in run 42\n", "ana:\nSplit it", "ana on a.py:3:\nOff by one"):
        assert wanted in text
    assert "my script" not in text
    github.change(number, headRefOid="a" * 40, statusCheckRollup=[check_run("test", "")])
    assert (heard(fleet, session)["checks"], reasons()) == ("pending", [])
    github.change(number, statusCheckRollup=[check_run("test", "FAILURE", 43)])
    assert heard(fleet, session) and reasons() == ["#3: test failed; changes requested"]


def test_polling_asks_seldom_and_only_about_what_was_pushed(desk, github, monkeypatch):
    desk.with_remote()
    pushed, _ = desk.session("pushed"), desk.session("local")
    desk.sh(pushed, "git push -q origin HEAD")
    for _ in range(3):
        pull_requests.poll(desk.core)
    assert len(github.load()["calls"]) == 2
    monkeypatch.setattr(pull_requests, "QUIET_SECONDS", 0)
    pull_requests.poll(desk.core)
    assert [call[2] for call in github.load()["calls"][2:]] == ["--head=pushed"]


def test_only_what_has_landed_is_cleared_and_loses_its_branch(desk, github):
    theirs = desk.with_remote()
    names = ("merged", "squashed", "upstream", "proposed", "dirty", "ahead", "synced", "discarded")
    sessions = {name: desk.session(name) for name in (*names, "untouched")}
    for name in (name for name in names if name != "synced"):
        desk.sh(
            sessions[name], f"for n in 1 2; do echo $n >>{name}; git add .; git commit -qm $n; done"
        )
    for name, how in {
        "merged": "merge",
        "squashed": "squash",
        "dirty": "merge",
        "ahead": "merge",
    }.items():
        approve(desk.core, sessions[name], how)
    desk.sh(sessions["dirty"], "echo x >x")
    desk.sh(sessions["ahead"], "echo x >x; git add x; git commit -qm x")
    discard(desk.core, sessions["discarded"])
    for name in ("synced", "discarded"):
        sync(desk.core, sessions[name])
    # Squashed on the remote, and changed again there.
    desk.site.commit(theirs, {"upstream": "1\n2\n"})
    repos.push(desk.site, theirs, {"upstream": "rewritten\n"})
    github.open("proposed", repos.head(desk.site, sessions["proposed"].cwd), state="MERGED")

    landed, notes = landed_sessions(desk.core)
    assert ({session.name for session in landed}, notes) == (set(names[:4]), [])
    for session in sessions.values():
        deletion.delete_session(desk.core, session, force=True)
    assert trash.purge(desk.core, list(sessions.values())).errors == []
    left = desk.sh(
        desk.repo, "git for-each-ref --format='%(refname:short)' refs/heads refs/thurbox"
    )
    assert left.split() == ["ahead", "discarded", "main", "synced", "untouched"]
