"""What an agent may only ask for."""

from functools import partial

import pytest

from tests.support.waiting import until
from thurbox.errors import Refused, Requested, ThurboxError
from thurbox.ops.actions import history, lifecycle, mail, projects, prompts, review, tasks, trash
from thurbox.ops.actions.creating import create_sessions
from thurbox.ops.actions.requests import approve_request, deny_request, list_requests
from thurbox.ops.actions.terminal import press_keys
from thurbox.ops.refs import find_session, live_sessions
from thurbox.ops.sessions.listing import session_objects
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks.lifecycle import find_task
from thurbox.store.sessions import Project


def asked(action):
    with pytest.raises(Requested) as caught:
        action()
    return caught.value.result["request_id"]


def answers(team, session):
    return [message.body for message in mail.read_inbox(team.core, session)]


@pytest.fixture
def lead(team):
    team.share("ask")
    lead = team.ready(name="lead")
    team.wait_ready(team.child(lead, name="coder", worktree_branch="work"))
    return lead


def test_the_card_names_the_checkout_and_the_level_and_only_the_operator_answers(team, lead):
    world, inside = team.world, {"env": {"THURBOX_SESSION": lead.id, "SECRET": "hunter2"}}
    words = ("session", "create", "--name", "rev", "--checkout", "coder", "--access", "read-only")
    first, again = (world.cli(*words, **inside) for _ in range(2))
    (card,) = world.cli("request", "list")
    assert first["request_id"] == again["request_id"] == card["id"]
    assert (card["details"]["checkout_of"], card["details"]["access"]) == ("coder", "read-only")
    assert "coder" in session_objects(team.core, [lead])[0]["attention"]
    assert len(live_sessions()) == 2
    assert team.site.sh("grep -l hunter2 state.db* || true", world.data_dir) == ""
    for verb in ("approve", "deny"):
        assert "for the operator" in world.refusal("request", verb, card["id"], **inside)

    made = world.cli("request", "approve", card["id"])["result"]
    guest = find_session("rev")
    assert (made["id"], guest.cwd) == (guest.id, find_session("coder").cwd)
    assert (guest.access, guest.creator_id) == ("read-only", lead.id)
    assert team.environment(guest)["SECRET"] == "hunter2"
    assert session_objects(team.core, [lead])[0]["attention"] is None
    assert guest.id in answers(team, lead)[0]
    assert "approved already" in world.refusal("request", "approve", card["id"])


def test_a_late_approval_lands_where_it_was_asked_and_looks_again_first(team, lead):
    coder = find_session("coder")
    request = asked(lambda: team.child(lead, name="rev", checkout="coder"))
    lifecycle.rename_session(team.core, coder, "former")
    team.child(lead, name="coder", worktree_branch="impostor")
    team.share("off")
    with pytest.raises(ThurboxError, match='"off"'):
        approve_request(team.core, request)
    team.share("ask")
    finish = team.busy(coder)
    with pytest.raises(ThurboxError, match="former is working"):
        approve_request(team.core, request)
    finish()
    assert [row["id"] for row in list_requests(team.core)] == [request]
    approve_request(team.core, request)
    assert find_session("rev").cwd == coder.cwd


def test_a_request_for_a_checkout_that_has_gone_makes_nothing(team, lead):
    request = asked(lambda: team.child(lead, checkout="coder"))
    trash.delete_session(team.core, find_session("coder"), force=True)
    with pytest.raises(ThurboxError, match="'coder' is deleted"):
        approve_request(team.core, request)
    assert (len(live_sessions()), list_requests(team.core)) == (1, [])
    assert answers(team, lead)[-1].endswith("is expired. session 'coder' is deleted")


def test_a_batch_a_task_and_a_move_wait_for_the_operator_too(team, lead):
    inside, coder = team.inside(lead), find_session("coder")
    child = team.wait_ready(team.child(lead))
    batch = [
        SessionRequest(repo_path=team.repo, name="head"),
        SessionRequest(checkout="coder", name="batched", parent="head"),
    ]
    task = SessionRequest(checkout="coder", name="tasked", prompt="review")
    requests = [
        asked(lambda: create_sessions(inside, batch)),
        asked(lambda: tasks.create_task(inside, task, start=True)),
        asked(lambda: prompts.send(inside, child, "look", checkout="coder")),
    ]
    assert asked(lambda: tasks.run_task(inside, find_task(1))) == requests[1]
    assert (len(live_sessions()), team.fresh(child).cwd) == (3, team.repo)
    for request in requests:
        approve_request(team.core, request)
    assert {find_session(ref).cwd for ref in ("batched", "tasked", child.id)} == {coder.cwd}
    assert find_session("batched").parent_id == find_session("head").id


def test_keys_are_a_request_without_full_access_and_never_answer_another_dialog(team):
    lead, worker = team.ready(access="edit"), team.ready()

    def dialog(name):
        team.type(worker, f"RUN touch {name}")
        return team.until(worker, lambda row: name in (row.question or ""))

    stale = asked(lambda: press_keys(team.inside(lead), dialog("first"), ["Enter"]))
    assert "touch first" in list_requests(team.core)[0]["details"]["question"]
    press_keys(team.core, worker, ["Escape"])
    fresh = asked(lambda: press_keys(team.inside(lead), dialog("second"), ["Enter"]))
    with pytest.raises(ThurboxError, match=r"has moved on|expired already"):
        approve_request(team.core, stale)
    assert team.fresh(worker).state == "blocked"
    approve_request(team.core, fresh)
    press_keys(team.inside(team.start(access="full")), dialog("third"), ["Enter"])
    team.wait(worker, "done")
    assert team.site.git(team.repo, "status", "--porcelain") == "?? second\n?? third"
    assert [row["status"] for row in list_requests(team.core, everything=True)] == [
        "expired",
        "approved",
    ]


def test_an_agents_approval_is_a_request_for_the_files_as_they_were(team, lead):
    coder = find_session("coder")
    team.site.write(f"{coder.cwd}/a", "one")
    stale = asked(lambda: review.approve(team.inside(lead), coder, "merge"))
    team.site.write(f"{coder.cwd}/a", "two")
    fresh = team.world.cli(
        "review", "approve", "coder", "--merge", env={"THURBOX_SESSION": lead.id}
    )
    with pytest.raises(ThurboxError, match="have changed since"):
        approve_request(team.core, stale)
    assert not team.site.exists(f"{team.repo}/a")
    approve_request(team.core, fresh["request_id"])
    assert team.site.read(f"{team.repo}/a") == "two"


def test_an_approval_that_failed_leaves_a_task_unapproved(team, lead):
    inside, task = team.inside(lead), SessionRequest(checkout="coder", prompt="review")
    request = asked(lambda: tasks.create_task(inside, task, start=True))
    finish = team.busy(find_session("coder"))
    with pytest.raises(ThurboxError, match="coder is working"):
        approve_request(team.core, request)
    deny_request(team.core, request, "not now")
    assert answers(team, lead)[-1].endswith("is denied. not now")
    finish()
    assert asked(lambda: tasks.run_task(inside, find_task(1))) != request


def test_what_disrupts_a_stranger_is_done_only_once_the_operator_agrees(team):
    agent, other = team.start(), team.ready(name="other")
    inside, project = team.inside(agent), Project.get_by_id(other.project_id)

    def row():
        return find_session(other.id, deleted=True)

    for call, is_done in (
        (lambda: lifecycle.rename_session(inside, row(), "new"), lambda: row().name == "new"),
        (lambda: lifecycle.stop_session(inside, row()), lambda: row().launch_id is None),
        (lambda: lifecycle.restart_session(inside, row(), fresh=True), lambda: row().launch_id),
        (lambda: trash.delete_session(inside, row(), True), lambda: row().phase == "trashed"),
        (lambda: projects.delete_project(inside, project), lambda: not live_sessions()),
    ):
        request = asked(call)
        assert not is_done()
        assert approve_request(team.core, request)["result"]
        assert is_done()


def test_a_verb_for_many_sessions_asks_for_each_stranger(team):
    agent, reader, other = team.start(), team.start(access="read-only"), team.start(name="other")
    child = team.child(agent, name="child")
    for session in (other, child):
        lifecycle.stop_session(team.core, session)
    assert not any(row["restarted"] for row in lifecycle.restart_all(team.inside(reader)))
    rows = lifecycle.restart_all(team.inside(agent))
    outcomes = {row["session_name"]: row["restarted"] for row in rows}
    assert outcomes == {"other": False, "child": True}
    assert [row["summary"] for row in list_requests(team.core)] == [
        "run `session restart` on other"
    ]
    with pytest.raises(Refused):
        lifecycle.stop_session(team.inside(reader), child)


def test_a_request_that_can_no_longer_succeed_expires_by_itself(team, lead):
    inside, other = team.inside(lead), team.ready()
    asked(lambda: lifecycle.stop_session(inside, other))
    team.world.cli("session", "delete", other.id)
    until(lambda: session_objects(team.core, [lead])[0]["attention"] is None)
    until(lambda: any("is expired" in answer for answer in answers(team, lead)))

    coder, task = find_session("coder"), SessionRequest(checkout="coder", prompt="review")
    asked(lambda: tasks.create_task(inside, task, start=True))
    asked(lambda: press_keys(inside, coder, ["Enter"]))
    team.site.write(f"{coder.cwd}/a", "one")
    asked(lambda: review.approve(inside, coder))
    assert len(list_requests(team.core)) == 3
    tasks.remove_task(team.core, find_task(1))
    lifecycle.stop_session(team.core, coder)
    team.site.write(f"{coder.cwd}/a", "two")
    assert list_requests(team.core) == []


def test_a_request_whose_arguments_are_wrong_expires_when_it_is_tried(team):
    agent, other = team.start(), team.ready(worktree=True)
    request = asked(lambda: history.revert(team.inside(agent), other, 999))
    with pytest.raises(ThurboxError, match="checkpoint 999"):
        approve_request(team.core, request)
    assert list_requests(team.core) == []


def test_a_strangers_work_is_discarded_only_with_the_operators_consent(team):
    agent, other = team.start(), team.ready(worktree=True)
    team.site.write(work := f"{other.cwd}/a", "work")
    for step, is_there in ((review.discard, False), (review.undo_step, True)):
        request = asked(partial(step, team.inside(agent), other))
        assert team.site.exists(work) != is_there
        approve_request(team.core, request)
        assert team.site.exists(work) == is_there
    review.approve(team.core, other)
    with pytest.raises(Refused, match="needs full access"):
        review.undo_step(team.inside(agent), other)
