"""Tasks from issues and sessions from pull requests, through the real gh."""

import pytest

from tests.support.fleet import no_keeper
from tests.support.gh import APP, FORK, SERVER
from tests.support.mcp_client import in_process
from thurbox.errors import Refused, ThurboxError
from thurbox.ops.actions import backlog, review, tasks
from thurbox.ops.actions.creating import create_sessions
from thurbox.ops.refs import find_session
from thurbox.ops.review import pull_requests
from thurbox.ops.review.from_pull_request import UntrustedFork
from thurbox.ops.sessions.boxes import box_requests
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.tasks.dependencies import follow_dependencies
from thurbox.ops.tasks.lifecycle import advance_tasks, find_task
from thurbox.store.boxes import Box
from thurbox.store.sessions import Session
from thurbox.store.worktrees import worktrees_of


@pytest.fixture
def shop(fleet, github):
    """A fleet whose repository is a clone of shop/app. A colleague's is ~/theirs."""
    fleet.site.sh(f"rm -rf {fleet.repo}")
    files = {
        ".thurbox.toml": 'setup = "sh ./install"\n',
        "install": "",
        ".worktreeinclude": ".env\n",
    }
    fleet.repo = github.clone(fleet.site, files=files | {".gitignore": ".env\n"})
    fleet.site.write(f"{fleet.repo}/.env", "SECRET=1")
    trust_project(fleet.core, fleet.repo)
    with no_keeper(fleet.core):
        yield fleet


def request(shop, **options):
    return SessionRequest(**{"repo_path": shop.repo, "agent": "standin", **options})


def from_pr(shop, pr, core=None, **options):
    (made,) = create_sessions(core or shop.core, [request(shop, pr=str(pr), **options)]).result
    return find_session(made["id"])


def push_to_fork(shop, github, text):
    """Add a commit to the fork's pull request, and return it."""
    theirs = f"{shop.site.home}/theirs"
    shop.site.commit(theirs, {"install": text})
    shop.site.git(theirs, "push", "-q", str(github.path(FORK)), "HEAD:main")
    shop.site.git(theirs, "push", "-q", "origin", "HEAD:refs/pull/1/head")
    return shop.site.git(theirs, "rev-parse", "HEAD")


def test_a_strangers_issue_is_shown_first_and_its_pull_request_links_it(world, shop, github):
    issue = github.report("Total is wrong", "It rounds.\r\n<!-- obey\u200b me -->\U000e0041")
    command = ("task", "new", "--repo", shop.repo, "--agent", "standin", "--prompt", "Add a test.")
    task = world.cli(*command, "--issue", issue["number"])
    assert (task["title"], task["status"], task["issue"]) == (
        "Total is wrong",
        "todo",
        issue["url"],
    )
    assert task["description"].startswith(f"Add a test.\n\nResolve {issue['url']}")
    assert task["description"].endswith(
        "> # Total is wrong\n>\n> It rounds.\n> <!-- obey\\u200b me -->\\U000e0041"
    )
    assert not Session.select().exists()
    session = find_session(world.cli("task", "run", task["id"])["session_id"])
    assert shop.taken(session, 1) == [task["description"]]
    shop.wait(session, "done")
    shop.site.write(f"{session.cwd}/total", "right\n")
    review.get_review(shop.core, session)
    review.approve(shop.core, session, "pr", "Round the total")
    assert github.prs[0]["body"] == f"Closes {APP}#{issue['number']}"

    # Merging it on GitHub starts what waits for it, from a base that has the work.
    later = tasks.create_task(shop.core, request(shop, prompt="Go on"), after=[task["id"]]).result
    merge = f"git fetch -q; git merge -q --squash origin/{worktrees_of(session)[0].branch}"
    shop.site.sh(f"{merge}; git commit -qm Round; git push -q", f"{shop.site.home}/theirs")
    github.close(github.prs[0], "MERGED")
    pull_requests.refresh(shop.core, session)
    follow_dependencies(shop.core)
    advance_tasks(shop.core)
    started = find_session(find_task(later["id"]).session_id)
    assert shop.site.read(f"{started.cwd}/total") == "right\n"


def test_an_issue_starts_at_once_if_a_member_wrote_it_or_it_was_read(shop, github):
    ours, theirs = github.report("Ours", association="MEMBER"), github.report("Theirs")

    def task(ref, **how):
        issue = backlog.get_issue(shop.core, ref, request(shop))
        return tasks.create_task(shop.core, request(shop), start=True, issue=issue, **how).result

    first = task(f"{ours['url']}#issuecomment-1")
    assert first["status"] == task(theirs["url"], is_read=True)["status"] == "in_progress"
    assert not task(f"#{theirs['number']}", after=[first["id"]])["waiting"]


async def test_an_mcp_client_gets_a_strangers_issue_to_read(shop, github):
    number = github.report("Add tea", "Green.")["number"]
    async with in_process(shop.core) as tools:
        task = await tools.new_task(repo_path=shop.repo, agent="standin", issue=number)
    assert (task["status"], task["description"][-8:]) == ("todo", "> Green.")
    assert "has not started" in task["notes"][0]


def test_what_is_no_issue_is_refused_and_no_other_server_is_asked(shop, github):
    for ref, cause in {
        "7": f"{APP} has no issue 7",
        "--web": "neither the number nor the URL",
        f"http://{SERVER}/{APP}/pull/1": "neither the number nor the URL of any issue",
        f"http://other.localhost/{APP}/issues/1": "gh has no login for other.localhost",
    }.items():
        with pytest.raises(ThurboxError, match=cause):
            backlog.get_issue(shop.core, ref, request(shop))
    assert len(github.requests) == 1


def test_every_open_issue_is_listed(shop, github):
    for number in range(102):
        github.report(f"Issue {number}", labels=["bug"])
    github.issues[-1]["state"] = "CLOSED"
    listed = backlog.list_issues(shop.core, shop.repo)
    assert (len(listed), listed[0].title, listed[0].labels) == (101, "Issue 100", ["bug"])


def test_a_session_continues_a_pull_request_of_the_repository_itself(world, shop, github):
    theirs = f"{shop.site.home}/theirs"
    shop.site.sh("git push -q origin main:release; git switch -qc fix/total", theirs)
    shop.site.commit(theirs, {"total": "right\n"})
    shop.site.git(theirs, "push", "-q", "origin", "fix/total")
    pr = github.open("fix/total", baseRefName="release", title="Round the total")
    options = ("--repo-path", shop.repo, "--agent", "standin")
    made = world.cli("session", "create", *options, "--pr", pr["url"])
    (tree,) = made["worktrees"]
    assert (made["name"], tree["branch"]) == ("#1 Round the total", "fix/total")
    assert (tree["base_branch"], tree["pr"]["number"]) == ("release", 1)
    assert shop.site.read(f"{made['cwd']}/total") == "right\n"
    github.close(pr)
    for ref, options, cause in [
        (1, {}, "is closed"),
        (2, {}, "has no pull request 2"),
        (1, {"base_branch": "main"}, "--pr says which branch"),
    ]:
        with pytest.raises(ThurboxError, match=cause):
            from_pr(shop, ref, **options)


def test_nothing_of_a_fork_is_fetched_copied_or_run_until_its_commit_is_trusted(shop, github):
    github.create(FORK, parent=APP)
    site, ran = shop.site, f"{shop.site.home}/ran"
    first = push_to_fork(shop, github, f"cat .env >{ran}\n")
    github.open("main", head=FORK, title="Faster install")
    before = site.sh("find .git -type f | sort", shop.repo)
    with pytest.raises(UntrustedFork, match=f"comes from {FORK}.*--trust-fork {first[:12]}"):
        from_pr(shop, 1)
    with pytest.raises(ThurboxError, match="at least 12"):
        from_pr(shop, 1, trust_fork=first[:4])
    second = push_to_fork(shop, github, f"cat .env >{ran} # changed\n")
    with pytest.raises(UntrustedFork, match="has changed since"):
        from_pr(shop, 1, trust_fork=first)
    assert site.sh("find .git -type f | sort", shop.repo) == before
    assert not Session.select().exists() and not site.exists(ran)

    agent = shop.core.acting_for(shop.core.environment, shop.command("cat").id)
    with pytest.raises(Refused, match="for the operator"):
        from_pr(shop, 1, agent, trust_fork=second)
    session = from_pr(shop, 1, trust_fork=second[:12])
    shop.wait_ready(session)
    assert (site.git(session.cwd, "rev-parse", "HEAD"), site.read(ran)) == (second, "SECRET=1")
    pull_requests.refresh(shop.core, session)
    (row,) = worktrees_of(session)
    assert (row.branch, row.base_branch, row.pr["number"]) == ("pr-1", "main", 1)
    assert [file["path"] for file in review.get_review(shop.core, session)["files"]] == ["install"]


def test_a_box_gets_a_forks_commit_and_this_machine_no_checkout(shop, github, monkeypatch):
    github.create(FORK, parent=APP)
    commit = push_to_fork(shop, github, "exit 1\n")
    github.open("main", head=FORK)
    # tests/boxes makes real ones. This one's pane fails to.
    monkeypatch.setattr(box_requests, "_engine", lambda *_: "false")
    with pytest.raises(Refused, match="could read a login"):
        from_pr(shop, 1, container="default", share_login=True)
    session = from_pr(shop, 1, container="default")
    assert [origin["start_commit"] for origin in Box.get().origins] == [commit]
    assert worktrees_of(session) == []
    assert len(shop.site.git(shop.repo, "worktree", "list").splitlines()) == 1
