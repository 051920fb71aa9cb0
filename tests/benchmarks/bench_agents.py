import json
import subprocess
import time
from statistics import median

import psutil

from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import SETTLE_SECONDS, Thurbox, banner, timed
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.agents.hook import Edge, hook_command
from thurbox.ops.refs import find_session
from thurbox.ops.state.refresh import signal
from thurbox.store.prompts import Prompt
from thurbox.tmux.windows import list_windows

RUNS = 15


def reporting_agent(world, *flags, **keys):
    """A stand-in that reports its state, among fifty other sessions."""
    fleet = Thurbox(world).start()
    world.add_standin("standin", *flags, **keys)
    return fleet, world.cli("session", "create", "--agent", "standin")["id"]


@benchmark
def hook(world):
    fleet, session_id = reporting_agent(world, adapter="claude")
    until((world.home / f"standin/{session_id}.launches").exists)
    env = psutil.Process(list_windows(world.core.tmux())[session_id].pid).environ()
    payload = json.dumps({"session_id": "0" * 36, "prompt": "Fix the build. " * 100}).encode()

    def fire(edge):
        command = hook_command("claude", edge, "session_id")
        return timed(lambda: subprocess.run(command, shell=True, env=env, input=payload))

    costs, delays = [], []
    fire(Edge.START)
    world.cli("session", "rename", session_id, "reporter")
    with fleet.open() as console:
        console.wait_for(banner(0))
        console.type("/reporter\r")
        console.drain(SETTLE_SECONDS)
        for number in range(RUNS):
            for edge, glyph in ((Edge.PROMPT, "◐"), (Edge.FAILED, "✗")):
                start = time.perf_counter()
                costs.append(fire(edge))
                delays.append(console.wait_for(glyph) - start)
                console.drain(0.15 + number / 500)  # Out of step with the dashboard's poll.
    yield Figure("A hook", 1000 * median(costs), "ms", 10)
    yield Figure("From a hook to the screen", 1000 * median(delays), "ms", 100)


def send_ms(world, session_id):
    """From when a prompt is stored until the agent has both it and its Enter."""
    turns, delays = world.home / f"standin/{session_id}.turns", []
    for number in range(RUNS):
        world.cli("session", "wait", session_id)
        text = f"prompt {number} of {session_id}"
        sender = world.start(
            [BIN / "thurbox-cli", "session", "send", session_id, text], stdout=subprocess.DEVNULL
        )
        while not (turns.exists() and text in turns.read_text()):
            assert not sender.poll(), "send failed"
            time.sleep(0.001)
        delays.append(1000 * time.time() - Prompt.get(text=text).created_at)
        sender.wait()
    return median(delays)


@benchmark
def send(world):
    _, session_id = reporting_agent(world, "--signals", signals=True, enter_pause=0)
    yield Figure("send, from stored to arrived", send_ms(world, session_id), "ms", 100)
    world.add_standin("unknown", "--signals", "--slow-paste", signals=True)
    session_id = world.cli("session", "create", "--agent", "unknown")["id"]
    yield Figure(
        "send, with the default pause before Enter", send_ms(world, session_id), "ms", None
    )


@benchmark
def wait(world):
    _, session_id = reporting_agent(world, "--signals", signals=True)
    world.cli("session", "wait", session_id)
    delays = []
    for number in range(RUNS):
        signal(world.core, find_session(session_id), "working")
        waiter = world.start(
            [BIN / "thurbox-cli", "session", "wait", session_id], stdout=subprocess.DEVNULL
        )
        time.sleep(0.5 + number / 500)  # For it to start, and out of step with its poll.
        assert waiter.poll() is None
        signal(world.core, find_session(session_id), "done")
        delays.append(timed(waiter.wait))
    yield Figure("wait, from the change to its exit", 1000 * median(delays), "ms", 100)
