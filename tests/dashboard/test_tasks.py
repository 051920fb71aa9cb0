"""Attempts, tasks that wait for others, and work from GitHub's backlog."""

from tests.support.gh import APP, FORK
from tests.support.operator import dashboard
from tests.support.spending import Spending, answer
from thurbox.ops.actions import attempts, backlog, tasks
from thurbox.ops.refs import live_sessions
from thurbox.ops.review.survey import list_reviews
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.tasks.lifecycle import find_task, list_tasks
from thurbox.store.review import Finding
from thurbox.tui.views.inbox import view


def at_rest(fleet):
    sessions = live_sessions()
    for session in sessions:
        fleet.wait_for_prompt(session)
        fleet.signal(session.name, "working", "done")
    return sessions


async def test_attempts_are_grouped_compared_diffed_and_picked(fleet):
    local = fleet.world.local
    fleet.world.add_standin("other", model_flag="--model=", signals=True)
    local.commit(fleet.repo, {".thurbox.toml": 'check = "grep -q right total"\n'})
    trust_project(fleet.core, fleet.repo)
    async with dashboard(fleet.core, toasts=False) as you:
        await you.press("4", "n", *"~/app", "enter", *"Round it", *["tab"] * 4)
        await you.press(*"o:big", "enter", *"o:big", "enter", "enter")
        await you.sees("3 attempts", "Enter compare")
        first, second, third = at_rest(fleet)
        for session, text in ((first, "wrong"), (second, "right"), (third, "right\nand more")):
            local.write(f"{session.cwd}/total", f"{text}\n")
        await you.press("1")
        await you.sees("◇ Round it", "├ ● other:big", "└ ● other:big-2")
        await you.select(second.name)
        await you.press("=")
        await you.until(lambda: you.screen.count("not run") == 3)
        # None has full access, and the project has no auto_check.
        assert not Finding.select().where(Finding.kind == "check").exists()
        await you.press("!")
        await you.until(lambda: (you.screen.count("✓ passed"), "✗ failed" in you.screen) == (2, 1))
        await you.press("=")
        await you.sees("standin → other:big", "wrong", "right")
        await you.press("escape", "j", "space", "k", "=")
        await you.sees("other:big-2 → other:big", "and more")
        await you.press("escape", "y")
        await you.until(lambda: you.listed == [second.name])
        await you.press("u")
        await you.until(lambda: len(you.listed) == 3)
    assert find_task(1).session_id == second.id


async def test_attempts_show_what_they_cost_and_are_no_rivals(fleet):
    claude = Spending(fleet.world.local, "claude", fleet.repo)
    request = SessionRequest(prompt="Try", repo_path=fleet.repo)
    tasks.create_task(fleet.core, request, start=True, attempts=["claude"] * 2)
    cheap, dear = (claude.wait(session, "done") for session in live_sessions())
    claude.add(cheap, answer(fresh=100_000))
    for session in (cheap, dear):
        claude.site.write(f"{session.cwd}/total", f"{session.name}\n")
    async with dashboard(fleet.core, toasts=False) as you:
        await you.select(cheap.name)
        claude.usage()
        await you.press("=")
        await you.sees("$0.30", "+1")
        claude.add(dear, answer(output=100_000))
        claude.usage()
        await you.sees("$0.30", "$1.50")
    assert [row["cost_usd"] for row in attempts.compare(fleet.core, find_task(1))] == [0.3, 1.5]
    other = fleet.start("other", worktree_branch="other")
    claude.site.write(f"{other.cwd}/total", "other\n")
    rivals = {entry.session_name: entry.conflicts_with for entry in list_reviews(fleet.core)}
    assert rivals == {cheap.name: ["other"], dear.name: ["other"], "other": [cheap.name, dear.name]}


async def test_the_table_runs_the_check_by_itself_where_the_project_allows_that(fleet):
    fleet.world.local.commit(fleet.repo, {".thurbox.toml": 'check = "true"\nauto_check = true\n'})
    trust_project(fleet.core, fleet.repo)
    request = SessionRequest(prompt="Try", repo_path=fleet.repo)
    tasks.create_task(fleet.core, request, start=True, attempts=["standin"] * 2)
    at_rest(fleet)
    async with dashboard(fleet.core, toasts=False) as you:
        await you.press("4")
        await you.sees("Enter compare")
        await you.press("enter")
        await you.until(lambda: you.screen.count("✓ passed") == 2)


async def test_a_task_that_waits_in_vain_needs_you(fleet, monkeypatch):
    monkeypatch.setattr(view, "READ_AFTER_SECONDS", 0)
    tasks.create_task(fleet.core, SessionRequest(prompt="The API", repo_path=fleet.repo))
    async with dashboard(fleet.core, toasts=False) as you:
        await you.press("4", "n", *"~/app", "enter", *"The page", *["tab"] * 5)
        await you.press(*"API", "enter", "enter")
        await you.sees("after #1", "It starts when the work of #1 lands.")
        tasks.remove_task(fleet.core, find_task(1))
        await you.sees("◆ 1 needs you", "Needs you", "Enter run")
        fleet.start("asker", state="blocked")
        await you.press("1")
        await you.sees("Task 2 needs you: it waits for task 1, which was removed.", "◆ 2 need you")
        await you.select("asker")
        await you.press(".")
        await you.sees("Task 2 cannot start: it waits for task 1", "Start it without waiting")
        await you.press(".")
        assert you.selected == "asker"
        await you.press(".")
        for key, opens in (("e", "Status"), ("d", "Remove task 2?"), ("y", "not have the work")):
            await you.until(lambda: not you.dialog and you.app.ui.view.panel.drawn_at)
            await you.press(key)
            await you.sees(opens)
            await you.press("y" if key == "y" else "escape")
        await you.sees("◆ 1 needs you")
        await you.stops_seeing("Task 2 cannot start")
    assert find_task(2).status == "in_progress"


def on_github(fleet, github):
    fleet.world.local.sh(f"rm -rf {fleet.repo}")
    fleet.repo = github.clone(fleet.world.local)
    fleet.start("first", agent="shell", state=None)


async def test_several_issues_are_picked_and_a_strangers_is_read_first(fleet, github):
    on_github(fleet, github)
    github.report("Till is slow", "It is [bold]slow[/].", "ann", "MEMBER", labels=["bug"])
    github.report("Add tea")
    github.report("Total is wrong", "Look\u202e <!-- hidden -->", labels=["bug"])
    async with dashboard(fleet.core, toasts=False) as you:
        await you.press("#")
        await you.sees("3 open", "#103 by passer-by, who is not a member")
        await you.press(*"bug", "tab")
        await you.sees("It is [bold]slow[/].")
        await you.press("tab", "enter")
        await you.sees("Give this to an agent?", "> Look\\u202e <!-- hidden -->")
        assert list_tasks() == []
        await you.press("y", *"Be brief.", "enter")
        await you.sees("Added 2 tasks.")
        await you.press("#")
        await you.sees("bug · task 1", "bug · task 2")
    made = list_tasks()
    assert [(t["title"], t["status"]) for t in made] == [
        ("Total is wrong", "in_progress"),
        ("Till is slow", "in_progress"),
    ]
    assert all(task["description"].startswith("Be brief.\n\nResolve http") for task in made)


async def test_an_issue_that_a_script_recorded_is_shown_before_it_runs(fleet, github):
    on_github(fleet, github)
    request = SessionRequest(repo_path=fleet.repo)
    issue = backlog.get_issue(fleet.core, github.report("Add tea", "Green.")["url"], request)
    tasks.create_task(fleet.core, request, start=True, issue=issue)
    async with dashboard(fleet.core, toasts=False) as you:
        await you.press("4")
        await you.sees("Enter run")
        await you.press("enter")
        await you.sees("Give this to an agent?", "> Green.")
        assert find_task(1).status == "todo"
        await you.press("y")
        await you.until(lambda: find_task(1).status == "in_progress")


async def test_a_forks_pull_request_starts_only_after_a_yes(fleet, github):
    on_github(fleet, github)
    github.create(FORK, parent=APP)
    local, theirs = fleet.world.local, fleet.world.home / "theirs"
    local.commit(theirs, {"new": "x"})
    local.sh(
        f"git push -q {github.path(FORK)} main; git push -q origin HEAD:refs/pull/1/head", theirs
    )
    github.open("main", head=FORK, title="Add a file")
    async with dashboard(fleet.core, toasts=False) as you:
        await you.command("from a GitHub pull")
        await you.sees("#1 Add a file", "me · fork")
        await you.press("enter", "enter")
        await you.sees("comes from a fork", "can run commands as you")
        assert len(live_sessions()) == 1
        await you.press("y", "enter")
        await you.until(lambda: you.selected == "#1 Add a file")
    assert local.exists(f"{live_sessions()[1].cwd}/new")
