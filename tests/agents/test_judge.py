"""Orders of hooks and sights that are hard to bring about with a running program."""

import pytest

from thurbox.agents.base import Agent
from thurbox.agents.hook import Edge
from thurbox.agents.shapes import Observation, View
from thurbox.ops.state import judge as judging
from thurbox.ops.state.journal import Entry
from thurbox.store.agent_status import AgentStatus
from thurbox.store.sessions import Session


class Hooked(Agent):
    adapter = "hooked"
    hooks = hooks_inherited = True


@pytest.fixture
def play(monkeypatch):
    """Plays steps: an edge with its conversation, `sees STATE`, or milliseconds that pass."""
    clock = [1]
    monkeypatch.setattr(judging, "now", lambda: clock[0])
    session, view = Session(agent_session_id="own"), View(None, None, 0, "", None)
    judge = judging.Judge(Hooked("hooked"), session, AgentStatus(), view)

    def play(*steps):
        for step in steps:
            verb, _, rest = str(step).partition(" ")
            if isinstance(step, int):
                clock[0] += step
            elif verb == "sees":
                session.state = judge.apply_observation(Observation(rest or None), quiet=False)
            else:
                judge.apply_hook(Entry("s", "l", "hooked", Edge(verb), rest or "own"))
        return session.state, judge.status.started, judge.status.ended

    play.judge = judge
    return play


def test_a_display_that_lags_behind_a_prompt_does_not_end_its_turn(play):
    assert play("start", "prompt", "sees idle", 600, "sees idle") == ("working", 1, 0)
    assert play("sees working", 600, "sees idle") == ("working", 1, 0)
    assert play("done", "sees idle") == ("done", 1, 1)


def test_a_reported_end_waits_while_the_agent_goes_on(play):
    assert play("prompt", "done", "sees working", 5000, "sees working") == ("working", 1, 0)
    assert play("done", "sees idle") == ("done", 1, 1)


def test_an_instant_at_rest_between_two_prompts_ends_neither(play):
    assert play("prompt", "prompt", "done", "sees idle", 50, "sees working") == ("working", 2, 0)
    assert play("done", "sees idle", 800, "sees idle") == ("done", 2, 2)


def test_a_failure_is_not_undone_by_a_done_that_follows_it(play):
    assert play("prompt", "failed", "done", "sees idle", "done", "sees idle") == ("failed", 1, 1)


def test_a_nested_agent_neither_ends_the_turn_nor_takes_the_binding(play):
    nested = ("start other", "prompt other", "done other")
    assert play("prompt", *nested, "sees") == ("working", 1, 0)
    assert play("done", "sees", *nested, "sees") == ("done", 1, 1)
    assert play.judge.session.agent_session_id == "own"


def test_compaction_does_not_end_a_turn(play):
    assert play("prompt", "start", "sees") == ("working", 1, 0)


def test_a_turn_seen_before_its_hook_counts_once(play):
    assert play("sees working", "start", "prompt", "done", "sees idle") == ("done", 1, 1)


def test_silence_becomes_unknown_until_something_speaks(play):
    assert play("sees", 59_000, "sees")[0] == "starting"
    assert play(2000, "sees")[0] == "unknown"
    assert play("sees idle")[0] == "idle"
