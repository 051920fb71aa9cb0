"""The verbs that take several sessions at once."""

import json

import pytest

from tests.support.fleet import no_keeper, ticking
from thurbox.errors import SessionEnded, TimedOut
from thurbox.ops.actions import prompts, waiting
from thurbox.ops.refs import live_sessions
from thurbox.ops.sessions.running import stop_session
from thurbox.store.prompts import Prompt


def test_waiting_for_any_and_for_all(fleet):
    slow, quick = fleet.ready(name="slow"), fleet.ready(name="quick")
    gate, open_gate = fleet.gate()
    fleet.send(slow, f"hold {gate}")
    fleet.wait(slow, "working")

    assert [s["name"] for s in fleet.world.cli("session", "wait", "slow", "quick", "--any")] == [
        "quick"
    ]
    with pytest.raises(TimedOut, match=r"after 0 s; slow is working$"):
        waiting.wait_for_several(fleet.core, [slow, quick], ["done", "idle"], 0)
    open_gate()
    found = fleet.world.cli("session", "wait", "slow", "quick", "slow")
    assert [(s["name"], s["state"]) for s in found] == [("slow", "done"), ("quick", "idle")]

    stop_session(fleet.core, quick)
    (first,) = waiting.wait_for_several(fleet.core, [quick, slow], ["done"], None, any_one=True)
    assert first["name"] == "slow"
    with pytest.raises(SessionEnded, match="quick was stopped"):
        waiting.wait_for_several(fleet.core, [slow, quick], ["done"], None)


def test_stopping_restarting_and_deleting_several(fleet):
    world, folder = fleet.world, fleet.world.home / "gone"
    folder.mkdir()
    fleet.shell(name="a", repo_path=str(folder))
    fleet.shell(name="b")

    assert "no session matches 'typo'" in world.refusal("session", "delete", "a", "typo")
    assert len(live_sessions()) == 2
    stopped = world.cli("session", "stop", "a", "b")
    assert [(row["session_name"], row["stopped"]) for row in stopped] == [("a", True), ("b", True)]

    folder.rmdir()
    result = world.run("session", "restart", "a", "b")
    failed, restarted = json.loads(result.stdout)
    assert (result.returncode, failed["restarted"], restarted["restarted"]) == (1, False, True)
    assert str(folder) in failed["error"]

    assert [row["deleted"] for row in world.cli("session", "delete", "a", "b")] == [True, True]
    assert live_sessions() == []


def test_a_prompt_to_several_is_stored_for_all_before_any_is_delivered(fleet):
    with no_keeper(fleet.core):
        sessions = [fleet.ready(), fleet.ready()]
        stop_session(fleet.core, ended := fleet.shell(name="ended"))
        results = prompts.send_to_several(fleet.core, [ended, *sessions], "hello")
        assert [r["error"] for r in results] == [
            "ended is not running; restart it first",
            None,
            None,
        ]
        assert [prompt.status for prompt in Prompt.select()] == ["queued", "queued"]
    with ticking(fleet.core):
        assert [fleet.taken(session, 1) for session in sessions] == [["hello"], ["hello"]]
