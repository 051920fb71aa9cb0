"""The measurements behind the benchmarks `resting` and `wake`. Only they run this file."""

import json
import os
import shlex
import subprocess
import time
from pathlib import Path
from statistics import median

from tests.agents.test_sleep import limit, rested
from tests.real.conftest import only
from tests.real.test_sleep import put_to_sleep
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.hosts.memory import memory_of_trees
from thurbox.ops.keeper_launch import is_free
from thurbox.ops.runtime.bedtime import Bedtime
from thurbox.ops.sessions.running import stop_session
from thurbox.ops.state.turns import turns
from thurbox.store.locks import KEEPER_LOCK

AGENTS, AWAKE, RUNS = 50, 12, 7
RESULT = os.environ.get("FIGURES", "")  # Read now, since a world clears the environment.


def report(ours, baseline):
    Path(RESULT).write_text(json.dumps([ours, baseline]))


@only("claude")
def test_memory(rig):
    def mebibytes():
        until(lambda: is_free(rig.core, KEEPER_LOCK))
        server = int(rig.site.tmux.run("display-message", "-p", "#{pid}"))
        return memory_of_trees(rig.site.host, [server])[server] / 2**20

    limit(rig, 0, 0)
    sessions = [rested(rig) for _ in range(AGENTS)]
    awake = mebibytes()
    limit(rig, AWAKE, 0)
    Bedtime(rig.core).look()
    assert sum(not rig.fresh(session).sleep for session in sessions) == AWAKE
    report(mebibytes(), awake)


@only("claude")
def test_wake(rig):
    def until_the_model_is_asked(command):
        asked, start = len(rig.prompts()), time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while len(rig.prompts()) == asked:
            assert time.perf_counter() - start < 60
            time.sleep(0.002)
        elapsed = time.perf_counter() - start
        assert process.wait() == 0
        return 1000 * elapsed

    session, twin = rested(rig), rested(rig)
    stop_session(rig.core, twin)
    variables = [f"{name}={value}" for name, value in rig.world.env.items()]
    resume = ["env", *variables, "claude", "--resume", twin.agent_session_id, "go on"]
    bare = rig.site.tmux.argv(
        "new-session", "-d", "-s", "_bare", "-c", twin.cwd, shlex.join(resume)
    )
    ours, own = [], []
    for run in range(RUNS):
        put_to_sleep(rig, session)
        until(lambda: is_free(rig.core, KEEPER_LOCK))
        send = [BIN / "thurbox-cli", "session", "send", session.id, "go on"]
        ours.append(until_the_model_is_asked(send))
        rig.until(session, lambda row: turns(row.id).ended == run + 2)  # noqa: B023
        until(lambda: is_free(rig.core, KEEPER_LOCK))
        own.append(until_the_model_is_asked(bare))
        rig.site.tmux.run("kill-session", "-t", "=_bare")
    report(median(ours), median(own))
