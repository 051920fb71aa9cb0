"""The measurements behind the benchmarks `resting` and `wake`. Only they run this file."""

import json
import os
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from tests.agents.test_sleep import limit, rested
from tests.real.conftest import only
from tests.real.test_sleep import put_to_sleep
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.hosts.memory import memory_of_trees
from thurbox.ops.actions import prompts
from thurbox.ops.keeper_launch import is_free
from thurbox.ops.refs import find_session
from thurbox.ops.runtime.bedtime import Bedtime
from thurbox.ops.sessions.running import stop_session
from thurbox.ops.state.turns import turns
from thurbox.store.locks import KEEPER_LOCK

AGENTS, AT_A_TIME, AWAKE, RUNS = 50, 5, 12, 7
RESULT = os.environ.get("FIGURES", "")  # Read now, since a world clears the environment.


def report(*figures):
    Path(RESULT).write_text(json.dumps(figures))


@only("claude")
def test_memory(rig):
    def mebibytes():
        until(lambda: is_free(rig.core, KEEPER_LOCK))
        server = int(rig.site.tmux.run("display-message", "-p", "#{pid}"))
        return memory_of_trees(rig.site.host, [server])[server] / 2**20

    limit(rig, 0, 0)
    sessions = []
    while len(sessions) < AGENTS:
        wave = [rig.start(prompt="hello") for _ in range(AT_A_TIME)]
        sessions += [rig.wait_ready(rig.wait(session, "done")) for session in wave]
    awake = mebibytes()
    limit(rig, AWAKE, 0)
    Bedtime(rig.core).look()
    assert sum(not rig.fresh(session).sleep for session in sessions) == AWAKE
    report(mebibytes(), awake)


@only("claude")
def test_wake(rig):
    def until_the_model_is_asked(work):
        until(lambda: is_free(rig.core, KEEPER_LOCK))
        size, start = rig.log.stat().st_size, time.perf_counter()
        with ThreadPoolExecutor() as pool:
            done = pool.submit(work)
            while rig.log.stat().st_size == size:
                assert time.perf_counter() - start < 60
                time.sleep(0.002)
            elapsed = time.perf_counter() - start
            done.result()
        return 1000 * elapsed

    def woken_by(work):
        put_to_sleep(rig, session)
        ended = turns(session.id).ended
        elapsed = until_the_model_is_asked(work)
        rig.until(session, lambda row: turns(row.id).ended > ended)
        return elapsed

    def run(*argv):
        return partial(subprocess.run, argv, stdout=subprocess.DEVNULL, check=True)

    session, twin = rested(rig), rested(rig)
    stop_session(rig.core, twin)
    variables = [f"{name}={value}" for name, value in rig.world.env.items()]
    resume = shlex.join(["env", *variables, "claude", "--resume", twin.agent_session_id, "go on"])
    bare = rig.site.tmux.argv("new-session", "-d", "-s", "_bare", "-c", twin.cwd, resume)
    loaded, by_cli, own = [], [], []
    for _ in range(RUNS):
        loaded.append(woken_by(lambda: prompts.send(rig.core, find_session(session.id), "go on")))
        by_cli.append(woken_by(run(BIN / "thurbox-cli", "session", "send", session.id, "go on")))
        own.append(until_the_model_is_asked(run(*bare)))
        rig.site.tmux.run("kill-session", "-t", "=_bare")
    assert [prompt.strip() for prompt in rig.prompts()[2:]] == ["go on"] * 3 * RUNS
    report(*map(median, (loaded, by_cli, own)))
