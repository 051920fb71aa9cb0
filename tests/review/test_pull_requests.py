import pytest

from tests.review.desk import FILES
from tests.support import repos
from tests.support.fleet import no_keeper
from tests.support.gh import APP, FORK, SERVER, check_run, commit_status, remark, thread, url_of
from thurbox.errors import Ambiguous, ThurboxError, UsageError
from thurbox.ops.review import publishing, pull_requests
from thurbox.ops.review.approval import approve
from thurbox.ops.review.fixes import hand_over
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.reverting import discard
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo
from thurbox.ops.review.work import read_work
from thurbox.ops.sessions import deletion, trash
from thurbox.store.sessions import Attention
from thurbox.store.worktrees import worktrees_of


@pytest.fixture(autouse=True)
def _only_the_test_asks(core):
    """A keeper asks gh after each turn, and would save an older answer over the test's."""
    with no_keeper(core):
        yield


def on_github(desk, github, *options, fork=False):
    """Returns a colleague's clone."""
    desk.repo = github.clone(desk.site, *options, fork=fork, files=FILES)
    return f"{desk.site.home}/theirs"


def with_work(desk, name="work", **options):
    session = desk.session(name, **options)
    desk.sh(session, f"echo x >{name}.txt")
    return session


def heard(desk, session):
    pull_requests.refresh(desk.core, session)
    return worktrees_of(session)[0].pr


def reasons():
    return [row.reason for row in Attention.select()]


def destination(desk, session):
    return publishing.destination_of(read_work(desk.core, session)[0])


def default_of_gh(desk):
    return desk.sh(desk.repo, "gh repo view --json nameWithOwner --jq .nameWithOwner")


def propose(desk, session, repo):
    """Approve with --pr-repo."""
    return approve(desk.core, session, "pr", pr_repo=repo).repos[0]


def refused(desk, session, how, match, repo=None, error=ThurboxError):
    """The approval is refused, and nothing is committed."""
    before = desk.state(session)
    with pytest.raises(error, match=match):
        propose(desk, session, repo) if repo else approve(desk.core, session, how)
    assert desk.state(session) == before


def test_a_pull_request_is_opened_once_and_withdrawn_by_undo(any_desk, github):
    desk = any_desk
    on_github(desk, github)
    desk.sh(desk.repo, "git config push.default upstream")
    session = with_work(desk)
    before = desk.state(session), desk.sh(session, "git config --local -l")
    why = "理由" * 25_000  # Too long for an argument.
    first = approve(desk.core, session, "pr", f"--web $(x)\n\n{why}").repos[0]
    [pr] = github.prs
    assert (pr["title"], pr["body"], pr["baseRefName"]) == ("--web $(x)", why, "main")
    assert (first.pr, pr["headRefOid"]) == (worktrees_of(session)[0].pr["url"], first.commit)
    assert destination(desk, session).pr_words.endswith(f"which updates {first.pr}")
    desk.sh(session, "echo y >y")
    assert approve(desk.core, session, "pr").repos[0].pr == first.pr
    undo(desk.core, session)
    assert (github.branches()["work"], pr["state"]) == (first.commit, "OPEN")
    desk.sh(session, "rm y")
    undo(desk.core, session)
    assert (list(github.branches()), worktrees_of(session)[0].pr["state"]) == (["main"], "closed")
    assert (desk.state(session), desk.sh(session, "git config --local -l")) == before


def test_a_merged_pull_request_is_not_withdrawn(desk, github):
    on_github(desk, github)
    session = with_work(desk)
    commit = approve(desk.core, session, "pr").repos[0].commit
    github.close(github.prs[0], "MERGED")
    with pytest.raises(ThurboxError, match="already merged"):
        undo(desk.core, session)
    assert github.branches()["work"] == repos.head(desk.site, session.cwd) == commit


@pytest.mark.parametrize("option", ["--depth=1", "--single-branch"])
def test_a_clone_that_tracks_one_branch_proposes_and_follows(desk, github, option, monkeypatch):
    on_github(desk, github, option)
    session, other = with_work(desk), desk.session("other")
    assert approve(desk.core, session, "pr").repos[0].pr == github.prs[0]["url"]
    pull_requests.poll(desk.core)
    desk.sh(other, "git push -q origin HEAD")
    github.open("other")
    monkeypatch.setattr(pull_requests, "QUIET_SECONDS", 0)
    pull_requests.poll(desk.core)
    assert worktrees_of(other)[0].pr["number"] == 2


def test_a_fork_is_asked_once_where_to_propose(any_desk, github):
    desk = any_desk
    on_github(desk, github, fork=True)
    session = with_work(desk)
    shown = destination(desk, session)
    assert (shown.url, shown.repository, shown.choices) == (url_of(FORK), None, [APP, FORK])
    assert github.requests == []
    refused(desk, session, "pr", "app or me/app; choose once with `--pr-repo`", error=Ambiguous)
    assert (github.prs, list(github.branches(FORK))) == ([], ["main"])

    propose(desk, session, "Shop/App")
    assert desk.sh(desk.repo, "git config remote.upstream.gh-resolved") == "base"
    second = with_work(desk, "second")
    assert destination(desk, second).pr_words == (
        f"is pushed to origin ({url_of(FORK)}), and proposed for main of shop/app"
    )
    approve(desk.core, second, "pr")
    assert [(pr["base"], pr["head"]) for pr in github.prs] == [(APP, FORK)] * 2
    assert list(github.branches()) == ["main"]


def test_the_default_that_gh_has_set_holds_unless_another_is_named(desk, github):
    on_github(desk, github, fork=True)
    desk.sh(desk.repo, f"gh repo set-default {FORK}")
    first, second = with_work(desk), with_work(desk, "second")
    approve(desk.core, first, "pr")
    address = propose(desk, second, APP).pr
    assert [pr["base"] for pr in github.prs] == [FORK, APP]
    assert default_of_gh(desk) == FORK
    assert heard(desk, second)["url"] == address


def test_a_renamed_fork_proposes_to_a_parent_that_is_no_remote(desk, github):
    on_github(desk, github, fork=True)
    desk.sh(desk.repo, "git remote remove upstream")
    github.create("else/app", parent=APP)
    github.rename(FORK, "myself/app")
    session = with_work(desk)
    assert destination(desk, session).repository == FORK
    refused(desk, session, "pr", "takes OWNER/NAME", "app", UsageError)
    refused(desk, session, "pr", "has no repository shop/typo", "shop/typo")
    refused(desk, session, "pr", "neither a remote's repository nor the parent", "else/app")
    address = propose(desk, session, APP).pr
    assert [(pr["base"], pr["head"]) for pr in github.prs] == [(APP, FORK)]
    assert default_of_gh(desk) == APP
    assert heard(desk, session)["url"] == address


def test_only_the_pull_request_of_the_branch_itself_is_followed(desk, github):
    on_github(desk, github, fork=True)
    desk.sh(desk.repo, f"git remote add gone {url_of('gone/app')}")
    github.create("else/app", parent=APP)
    session = with_work(desk)
    tip = repos.head(desk.site, session.cwd)
    github.open("work", tip, head=FORK, state="MERGED", closedAt="2020-01-01T00:00:00Z")
    others = [github.open("work", tip, head=head) for head in (APP, "else/app", "deleted/app")]
    assert heard(desk, session) is None
    ours = github.open("work", tip, base=FORK)
    assert heard(desk, session)["url"] == ours["url"]
    # That it is open answers the question of where.
    assert approve(desk.core, session, "pr").repos[0].pr == ours["url"]

    # The two ways in which `gh pr checkout` sets up a branch from a fork.
    desk.sh(session, "git switch -qc theirs; git config branch.theirs.remote upstream")
    desk.sh(session, f"git config branch.theirs.merge refs/pull/{others[2]['number']}/head")
    assert heard(desk, session)["url"] == others[2]["url"]
    assert destination(desk, session).pr is None  # A push would not update it.
    desk.sh(session, f"git config branch.theirs.remote {url_of('else/app')}")
    desk.sh(session, "git config branch.theirs.merge refs/heads/work")
    assert heard(desk, session)["url"] == others[1]["url"]


def test_where_a_push_goes_is_told_as_git_and_gh_read_the_remotes(desk, github):
    on_github(desk, github)
    session = with_work(desk)
    desk.sh(session, "git remote add deploy git@elsewhere.localhost:shop/site.git")
    desk.sh(session, f"git remote add again git@{SERVER}-alias:Shop/App")
    desk.sh(session, f"git config url.https://me:s3@cret@{SERVER}/.insteadOf hub:")
    for url, shown in {
        f"git@{SERVER}-alias:shop/app": f"git@{SERVER}-alias:shop/app",
        f"ssh://git@{SERVER}:22/shop/app.git": f"ssh://{SERVER}:22/shop/app.git",
        f"https://www.{SERVER}/shop/app/": f"https://www.{SERVER}/shop/app/",
        "hub:shop/app.git": f"https://{SERVER}/shop/app.git",
    }.items():
        desk.site.git(session.cwd, "remote", "set-url", "origin", url)
        assert destination(desk, session)[:6] == ("origin", shown, "work", "main", APP, [])
    desk.sh(session, f"git config branch.work.pushRemote https://me:secret@{SERVER}/me/app")
    found = destination(desk, session)
    assert (found.push_words, found.choices) == (
        f"is pushed to https://{SERVER}/me/app",
        [APP, FORK],
    )
    desk.sh(session, "git config branch.work.pushRemote /srv/app.git")
    assert "not a GitHub repository" in destination(desk, session).obstacle
    assert github.requests == []


def test_a_server_that_gh_has_no_login_for_is_never_asked(desk, github):
    on_github(desk, github)
    session = with_work(desk)
    desk.sh(session, "git remote set-url origin git@elsewhere.localhost:shop/app.git")
    refused(desk, session, "pr", "gh has no login for elsewhere.localhost")
    assert (heard(desk, session), github.requests) == (None, [])


def test_what_would_stop_a_push_is_found_before_the_commit(any_desk):
    desk = any_desk
    session = with_work(desk)
    refused(desk, session, "push", "has no remote")
    desk.sh(desk.repo, f"git remote add origin https://{SERVER}/shop/app")
    refused(desk, session, "pr", "gh is not installed")
    desk.sh(desk.repo, "git remote set-url origin ~/remote.git")
    refused(desk, session, "pr", "remote.git, which is not a GitHub repository")
    refused(desk, session, "push", "does not appear to be a git repository")
    desk.site.sh("git clone -q --bare app remote.git")
    desk.site.commit(desk.repo, {"theirs": "t\n"})
    desk.sh(desk.repo, "git push -q origin main:work")
    refused(desk, session, "push", "origin/work has commits that work lacks")
    desk.sh(session, "git pull -q origin work")
    assert approve(desk.core, session, "push").repos[0].pushed == "origin"


def test_what_would_stop_a_pull_request_is_found_before_the_commit(desk, github):
    on_github(desk, github)
    session = with_work(desk)
    github.is_down = True
    refused(desk, session, "pr", "502")
    github.is_down = False
    github.repositories[APP]["isArchived"] = True
    refused(desk, session, "pr", "shop/app is archived")
    github.repositories[APP]["isArchived"] = False
    desk.sh(session, f"git remote set-url --push origin {github.create('me/copy')}")
    refused(desk, session, "pr", "me/copy, which is not a fork of shop/app", APP)
    desk.sh(session, f"git remote set-url --push origin {github.create('shop/fork', APP)}")
    refused(desk, session, "pr", "has the same owner", APP)
    github.hosts_file.write_text(github.hosts_file.read_text().replace("dummy", "expired"))
    refused(desk, session, "pr", "Bad credentials")
    assert github.prs == []


def test_a_base_that_is_not_pushed_is_refused_and_not_published(any_desk, github):
    desk = any_desk
    theirs = on_github(desk, github)
    desk.sh(desk.repo, "git switch -qc feature")
    desk.site.commit(desk.repo, {"private": "p\n"})
    session = with_work(desk, base="feature")
    refused(desk, session, "pr", "feature is not a branch of shop/app.*git push origin feature")
    desk.sh(desk.repo, "git push -q origin main:feature")
    refused(desk, session, "pr", "feature has a commit that shop/app lacks")
    assert "work" not in github.branches()
    # From another clone, where it also moves on.
    desk.sh(theirs, "git pull -q ../app feature")
    repos.push(desk.site, theirs, {"later": "l\n"}, "HEAD:feature")
    desk.site.commit(desk.repo, {"newer": "than the work\n"})
    approve(desk.core, session, "pr")
    assert github.prs[0]["baseRefName"] == "feature"


def test_the_pre_push_hook_runs_once_and_can_refuse(any_desk):
    desk = any_desk
    theirs = desk.with_remote()
    hook = f"{desk.repo}/.git/hooks/pre-push"
    desk.site.write(hook, "#!/bin/sh\necho $1 >>~/pushes; [ -e ~/ok ] || ! echo Not yet >&2\n")
    desk.site.run("chmod", "+x", hook)
    session = desk.plain()
    desk.sh(session, "echo x >x")
    before = desk.state(session)
    with pytest.raises(
        ThurboxError, match=r"the work is committed, but .*the pre-push hook refused: Not yet"
    ):
        approve(desk.core, session, "push")
    repos.push(desk.site, theirs, {"theirs": "t\n"})
    undo(desk.core, session)
    assert desk.state(session) == before
    desk.sh(session, "touch ~/ok; git pull -q")
    approve(desk.core, session, "push")
    assert desk.site.sh("cat pushes") == "origin\norigin\n"


def test_git_lfs_uploads_with_the_push(desk):
    desk.with_remote()
    desk.sh(desk.repo, "git lfs install")
    session = desk.session()
    desk.sh(session, "git lfs track '*.bin'; echo large >data.bin")
    approve(desk.core, session, "push")
    assert desk.site.sh("cat remote.git/lfs/objects/*/*/*") == "large\n"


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


def test_checks_add_up_as_in_gh(desk, github):
    on_github(desk, github)
    session = desk.session()
    pr = github.open("work", repos.head(desk.site, session.cwd))
    passed, failed = check_run("test", "SUCCESS", started="11:00"), check_run("test", "FAILURE")
    many = [check_run(str(n), "FAILURE" if n == 101 else "SUCCESS") for n in range(1, 121)]
    bad = ("CANCELLED", "TIMED_OUT", "ACTION_REQUIRED", "STARTUP_FAILURE")
    for checks, verdict, names in [
        ([], None, []),
        ([check_run(each, each) for each in ("SUCCESS", "SKIPPED", "NEUTRAL")], "passed", []),
        ([check_run(each, each) for each in bad], "failed", list(bad)),
        ([passed, check_run("old", "STALE")], "pending", []),
        ([passed, commit_status("ci", "EXPECTED")], "pending", []),
        ([passed, failed], "passed", []),
        ([check_run("test", None, started="11:00"), failed], "pending", []),
        ([passed, check_run("test", "FAILURE", event="push")], "failed", ["test"]),
        ([passed, check_run("test", "FAILURE", workflow="Nightly")], "failed", ["test"]),
        ([passed, commit_status("test", "ERROR")], "failed", ["test"]),
        (many, "failed", ["101"]),
    ]:
        pr["checks"] = checks
        found = heard(desk, session)
        assert (found["checks"], [check["name"] for check in found["failed"]]) == (verdict, names)
    github.is_down = True
    assert heard(desk, session) == found
    github.is_down = False
    del github.repositories[APP]  # As after a login to another account.
    assert heard(desk, session) == found


@pytest.fixture
def proposed(fleet, github):
    """A running agent's session, and its pull request."""
    fleet.site.sh(f"git remote add origin {github.create()}; git push -qu origin main", fleet.repo)
    session = fleet.ready(worktree_branch="work")
    return session, github.open("work", repos.head(fleet.site, session.cwd))


def test_failed_checks_and_objections_need_you_until_they_are_handed_over(fleet, github, proposed):
    session, pr = proposed
    with pytest.raises(ThurboxError, match="has no conflict"):
        hand_over(fleet.core, session)
    pr["checks"] = [check_run("test", "CANCELLED", 42), check_run("old", "FAILURE", 41)]
    pr["checks"] += [commit_status("ci", "ERROR"), check_run("slow", None)]
    # A reply in a thread is a review too, and withdraws nothing.
    pr["reviews"] = [remark("ana", "Split it", "CHANGES_REQUESTED"), remark("ana", "")]
    pr["reviewThreads"] = [thread("a.py", 3, remark("ana", "Off by one"))]
    lines = ["noise"] * 50_000 + ["\x1b[1;31mFAILED\x1b[0m a.py", "##[error]Exit code 1"]
    lines += ["Cleaning up"] * 1000
    github.logs[42] = "".join(f"2026-01-01T10:00:01.1234567Z {line}\r\n" for line in lines)
    assert heard(fleet, session)["review"] == "changes_requested"
    assert reasons() == ["#1: ci, test, old failed; changes requested"]
    hand_over(fleet.core, session)
    [text] = fleet.taken(session, 1)
    assert "noise\nFAILED a.py\n##[error]Exit code 1\n\nThe log of old could not be read" in text
    assert text.endswith("ana:\nSplit it\n\nana on a.py:3:\nOff by one")
    pr.update(commit="a" * 40, checks=[check_run("test", None)])
    assert (heard(fleet, session)["checks"], reasons()) == ("pending", [])
    pr["checks"] = [check_run("test", "FAILURE", 43)]
    assert heard(fleet, session) and reasons() == ["#1: test failed; changes requested"]


def test_the_agent_gets_what_bots_and_members_ask_and_nothing_of_strangers(fleet, proposed):
    session, pr = proposed
    outside = {"association": "NONE"}
    pr["reviews"] = [remark("x", "Unwanted script", "CHANGES_REQUESTED", **outside)]
    assert (heard(fleet, session)["review"], reasons()) == (None, [])

    bot = {**outside, "kind": "Bot"}
    pr["reviews"] += [
        remark("rabbit", "Mind \x1b[31mthe\x1b[0m gap", "CHANGES_REQUESTED", **bot),
        remark("hidden", "A private member's", authorCanPushToRepository=True, **outside),
        remark("ana", "Unwanted once", "DISMISSED"),
        remark("me", "Unwanted draft", "PENDING", viewerDidAuthor=True),
    ]
    pr["comments"] = [
        *(remark("ana", f"Chatter {number}") for number in range(120)),
        remark("x", "Unwanted comment", **outside),
        remark("ana", "Unwanted spam", isMinimized=True),
        remark("me", "My own", viewerDidAuthor=True, **outside),
    ]
    pr["reviewThreads"] = [
        thread("a.py", 1, remark("ana", "Unwanted, as it is done"), is_resolved=True),
        thread(
            "b.py", None, remark("rabbit", "l" * 5000, **bot), remark("x", "Unwanted", **outside)
        ),
    ]
    hand_over(fleet.core, session)
    [text] = fleet.taken(session, 1)
    for wanted in ("rabbit:\nMind the gap", "A private member's", "My own", "Chatter 119"):
        assert wanted in text
    assert f"rabbit on b.py:\n{'l' * 4000}\n(The rest is at http" in text
    assert "Unwanted" not in text and text.endswith("(63 more are left out.)")


def test_polling_asks_seldom_and_only_about_what_was_pushed(desk, github, monkeypatch):
    def asked():
        return [variables["branch"] for _, _, variables in github.requests]

    on_github(desk, github)
    pushed, _ = desk.session("pushed"), desk.session("local")
    desk.sh(pushed, "git push -q origin HEAD")
    for _ in range(3):
        pull_requests.poll(desk.core)
    assert sorted(asked()) == ["local", "pushed"]
    monkeypatch.setattr(pull_requests, "QUIET_SECONDS", 0)
    pull_requests.poll(desk.core)
    assert asked()[2:] == ["pushed"]


def test_only_what_has_landed_is_cleared_and_loses_its_branch(desk, github):
    theirs = on_github(desk, github)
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
    github.close(github.open("proposed", repos.head(desk.site, sessions["proposed"].cwd)), "MERGED")

    landed, notes = landed_sessions(desk.core)
    assert ({session.name for session in landed}, notes) == (set(names[:4]), [])
    for session in sessions.values():
        deletion.delete_session(desk.core, session, force=True)
    assert trash.purge(desk.core, list(sessions.values())).errors == []
    left = desk.sh(
        desk.repo, "git for-each-ref --format='%(refname:short)' refs/heads refs/thurbox"
    )
    assert left.split() == ["ahead", "main"]
