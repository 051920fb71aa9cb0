"""Falling asleep and waking, killed at any step. `make test-faults` tries every step."""

import itertools
import subprocess
import sys

import psutil
import pytest

from tests.agents.conftest import drive
from tests.agents.test_sleep import pid_of, rested
from tests.core.test_faults import DOOMED, EXAMPLES
from tests.support.fleet import processes, running_tick_loop
from tests.support.waiting import until
from thurbox.ops.actions.sleep import sleep_session
from thurbox.ops.prompts import sending
from thurbox.ops.prompts.queue import find_prompt
from thurbox.ops.state.turns import turns
from thurbox.store.locks import KEEPER_LOCK

pytestmark = pytest.mark.thorough


@pytest.mark.parametrize(("verb", "sure_step"), [("sleep", 12), ("wake", 12)])
def test_a_kill_loses_neither_the_conversation_nor_the_environment(local, verb, sure_step):
    claude = drive(local, "claude")
    core, plain = claude.core, claude.core.environment
    core.environment = {**plain, "TOKEN": "kept"}
    session = rested(claude)
    core.environment = plain
    for death in itertools.count(1) if EXAMPLES else [sure_step]:
        with core.lock(KEEPER_LOCK).held():
            if verb == "wake":
                sleep_session(core, session)
            command = [sys.executable, "-P", DOOMED, str(death), "session", verb, session.id]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode in ((0, -9) if EXAMPLES else (-9,)), done.stderr
            answers_once(claude, session)
        if done.returncode == 0:
            break


def answers_once(claude, session):
    before = turns(session.id).ended
    prompt = sending.send(claude.core, session, "again", only_store=True).prompt
    with running_tick_loop(claude.core):
        claude.until(session, lambda _: not find_prompt(prompt.id).open)
    row = claude.wait_ready(session)
    assert (find_prompt(prompt.id).status, turns(row.id).ended) == ("confirmed", before + 1)
    assert row.agent_session_id == session.agent_session_id
    assert psutil.Process(pid_of(claude, session)).environ()["TOKEN"] == "kept"
    until(lambda: len(processes(claude.world, session.agent_session_id)) == 1)
