"""Landing twenty branches through the merge queue."""

import json
import subprocess
import time
from pathlib import Path

from tests.benchmarks.bench_review import repository, sources
from tests.benchmarks.figures import Figure, benchmark
from tests.support.admin import turn_off_admin
from tests.support.world import BIN
from thurbox.ops.sessions.trust import trust_project

BRANCHES = 20
CHECK = "check = 'echo >>~/runs; ! ls bad*'"


def land(world, repo, names):
    """Gives how often the check ran, and how long it all took."""
    runs = Path(world.local.home, "runs")
    runs.write_text("")
    for name in names:
        where = ["--repo-path", repo, "--worktree-branch", name]
        made = world.cli("session", "create", "--name", name, *where, "--", "cat")
        Path(made["cwd"], name).write_text("x")
    began = time.perf_counter()
    argv = [BIN / "thurbox-cli", "review", "approve", *names, "--merge"]
    done = subprocess.run(argv, capture_output=True)
    seconds = time.perf_counter() - began
    turned_back = [each["session_name"] for each in json.loads(done.stdout) if not each["approved"]]
    assert turned_back == [name for name in names if name.startswith("bad")]
    return runs.read_text().count("\n"), seconds


@benchmark
def queue(world):
    turn_off_admin(world)
    repo = repository(world, [*sources("old"), (".thurbox.toml", CHECK)])
    trust_project(world.core, repo, "local")
    runs, seconds = land(world, repo, [f"good{n}" for n in range(BRANCHES)])
    yield Figure("Land 20 branches: runs of the check", runs, "runs", 3)
    yield Figure("Land 20 branches: time, with an instant check", seconds, "s", 10)
    counts = []
    for place in (0, 9, BRANCHES - 1):
        names = [f"{'bad' if n == place else 'good'}{place}-{n}" for n in range(BRANCHES)]
        counts.append(land(world, repo, names)[0])
    yield Figure("Land 20 branches, one bad: most runs of the check", max(counts), "runs", 9)
