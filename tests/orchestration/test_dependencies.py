"""Tasks that start when the work of others has landed."""

import pytest

from tests.support import repos
from tests.support.fleet import no_keeper, ticking
from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.actions import attempts, review, tasks
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.trash import purge
from thurbox.ops.tasks.dependencies import follow_dependencies
from thurbox.ops.tasks.lifecycle import advance_tasks, environment_file, find_task
from thurbox.store.pending import pending_work


@pytest.fixture
def plan(fleet):
    with no_keeper(fleet.core):
        yield Plan(fleet)


class Plan:
    def __init__(self, fleet):
        self.fleet, self.core, self.site = fleet, fleet.core, fleet.site

    def task(self, title, *after, start=True, attempts=(), **options):
        agent = None if attempts else "standin"
        request = SessionRequest(prompt=title, repo_path=self.fleet.repo, agent=agent, **options)
        more = {"after": [task.id for task in after], "attempts": attempts}
        return find_task(tasks.create_task(self.core, request, start=start, **more).result["id"])

    def worked_on(self, title, **options):
        """A task whose agent has left a file of that name, and its session."""
        task = self.task(title, **options)
        session = find_session(task.session_id)
        self.fleet.wait(session, "done")
        self.site.write(f"{session.cwd}/{title}", "x\n")
        return task, session

    def land(self, session, how="squash"):
        review.get_review(self.core, session)
        review.approve(self.core, session, how)

    def look(self, task):
        """What a tick makes of the task."""
        follow_dependencies(self.core)
        advance_tasks(self.core)
        return tasks.get_task(self.core, task)

    def files(self, task):
        return self.site.sh("ls", find_session(find_task(task.id).session_id).cwd).split()


def test_a_task_starts_from_the_base_that_all_it_waits_for_have_landed_on(plan):
    plan.site.git(plan.fleet.repo, "branch", "release")
    (api, one), (docs, other) = (plan.worked_on(t, base_branch="release") for t in ("api", "docs"))
    last = plan.task("last", api, docs, start=False)
    plan.land(other, "commit")
    plan.land(one)
    waiting = plan.look(last)
    assert (waiting["status"], waiting["waiting"], waiting["error"]) == ("todo", True, None)
    assert waiting["after"] == [api.id, docs.id]
    # What has landed stays landed, whatever becomes of its task and its session.
    tasks.remove_task(plan.core, api)
    delete_session(plan.core, one, force=True)
    purge(plan.core, [find_session(one.id, deleted=True)])
    assert plan.look(last)["error"] is None
    plan.site.git(plan.fleet.repo, "switch", "-q", "release")
    plan.site.git(plan.fleet.repo, "merge", "-q", "--no-edit", "docs")  # by the user's own git
    assert plan.look(last)["status"] == "in_progress"
    assert {"api", "docs"} <= set(plan.files(last))
    assert plan.task("at once", docs).status == "in_progress"


def test_it_gets_the_landed_work_though_the_remote_has_moved_on(plan):
    plan.site.sh(f"rm -rf {plan.fleet.repo}")
    theirs, plan.fleet.repo = repos.clone(plan.site)
    api, session = plan.worked_on("api")
    last = plan.task("last", api)
    plan.land(session)
    plan.site.commit(theirs, {"theirs": "x"})
    plan.site.git(theirs, "push", "-q", "origin", "HEAD")
    plan.look(last)
    assert "api" in plan.files(last)


def test_any_attempt_that_lands_will_do(plan):
    api = plan.task("api", attempts=["standin", "standin"])
    last = plan.task("last", api)
    second = find_session(tasks.get_task(plan.core, api)["attempts"][1])
    plan.fleet.wait(second, "done")
    plan.site.write(f"{second.cwd}/api", "x")
    attempts.pick(plan.core, api, second)
    assert plan.look(last)["error"] is None
    plan.land(second)
    plan.look(last)
    assert "api" in plan.files(last)


def test_a_dependency_that_will_not_land_is_said_and_can_be_put_right(plan):
    api, session = plan.worked_on("api")
    last = plan.task("last", api)
    review.discard(plan.core, session)
    assert plan.look(last)["error"] == f"it waits for task {api.id}, whose work was discarded"
    review.undo_step(plan.core, session)
    assert plan.look(last)["error"] is None
    delete_session(plan.core, session)
    assert plan.look(last)["error"].endswith("whose session was deleted")
    restore_session(plan.core, find_session(session.id, deleted=True))
    tasks.remove_task(plan.core, api)
    assert plan.look(last)["error"].endswith("which was removed")
    assert tasks.run_task(plan.core, last).result["status"] == "todo"
    started = tasks.run_task(plan.core, last, now=True).result
    assert (started["status"], started["after"], started["error"]) == ("in_progress", [], None)


def test_a_cycle_is_refused_and_changes_nothing(world, plan):
    first = plan.task("first", start=False)
    second = plan.task("second", first)
    third = plan.task("third", second)
    refusal = world.refusal("task", "edit", first.id, "--after", third.id, "--title", "x", code=2)
    assert f"{first.id} after {third.id} after {second.id} after {first.id}" in refusal
    for after, cause in (([first.id], "cycle"), ([99], "no task 99")):
        with pytest.raises(ThurboxError, match=cause):
            tasks.edit_task(plan.core, first, after=after)
    assert (plan.look(first)["title"], plan.look(first)["after"]) == ("first", [])
    assert tasks.edit_task(plan.core, third, after=[first.id])["waiting"]
    for task in (second, third):
        assert not tasks.edit_task(plan.core, task, after=[])["waiting"]
    assert not pending_work().dependents
    assert not plan.site.exists(environment_file(plan.core, third.id))  # It may hold secrets.


def test_a_tick_tells_the_operator_and_starts_the_task(fleet):
    plan, notices = Plan(fleet), []
    with ticking(fleet.core, on_notice=notices.append):
        api, session = plan.worked_on("api")
        last = plan.task("last", api)
        review.discard(plan.core, session)
        (notice,) = until(lambda: [each for each in notices if each.occasion == "needs-you"])
        assert (notice.title, "discarded" in notice.body) == (f"Task {last.id} needs you", True)
        review.undo_step(plan.core, session)
        plan.land(session, "merge")
        until(lambda: find_task(last.id).status == "in_progress")
    assert "api" in plan.files(last)
