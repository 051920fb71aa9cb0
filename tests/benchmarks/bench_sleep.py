"""Sleep, with the real Claude Code. tests/real/measure_sleep.py measures, with the network cut."""

import json
import subprocess
from pathlib import Path

from tests.benchmarks.figures import Figure, benchmark

_RUN = Path(__file__).parents[1] / "real/run.sh"


def measured(world, test):
    """thurbox's figures, and the one to compare them with."""
    result = world.root / "figures.json"
    command = [_RUN, f"tests/real/measure_sleep.py::{test}", "-q", "--timeout=0"]
    env = {**world.outside, "FIGURES": str(result)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(result.read_text())


@benchmark
def resting(world):
    ours, awake = measured(world, "test_memory")
    yield Figure("50 Claude Codes at rest, PSS", ours, "MiB", 0.35, 0.3, awake, "all awake")


@benchmark
def wake(world):
    """Until the model is asked. A dashboard or an MCP server has thurbox's code loaded already."""
    loaded, by_cli, own = measured(world, "test_wake")
    for how, ours in (("with code loaded", loaded), ("by thurbox-cli", by_cli)):
        yield Figure(f"A prompt to a sleeper, {how}", ours, "ms", 1.5, 1.1, own, "its own resume")
