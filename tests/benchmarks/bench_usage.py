"""`usage` over a gigabyte of Claude Code's transcripts, beside ccusage."""

import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median

from tests.benchmarks.figures import Figure, benchmark
from tests.support.spending import Spending, answer, tokens
from tests.support.world import BIN
from thurbox.store.database import now

_CCUSAGE = "ccusage@20.0.24"
_FOLDER = Path(__file__).parents[2] / ".real-agents/ccusage"
_NPM_ENVIRONMENT = dict(os.environ)  # The user's own, which says where packages come from.
_SESSIONS, _BYTES = 50, 10**9
_RUNS = 5


def _exchange(number, moment):
    """A tool's result and an answer, which is written once for each of its two blocks."""
    result = {"type": "user", "message": {"content": "a line of some file\n" * 400}}
    said = answer(5, 300, 60_000, 2000, at=moment) | {"requestId": f"req_{moment}_{number}"}
    said["message"]["content"] = [{"type": "text", "text": "some words " * 60}]
    lines = (json.dumps(line, separators=(",", ":")) + "\n" for line in (result, said, said))
    return "".join(lines)


def _seconds(world, *argv):
    begun = time.perf_counter()
    subprocess.run(argv, env=world.env, check=True, capture_output=True)
    return time.perf_counter() - begun


@benchmark
def usage(world):
    install = ["npm", "install", "--prefix", _FOLDER, "--no-audit", "--no-fund", "--silent"]
    mark = _FOLDER / "installed"  # as tests/real/run.sh leaves it
    if not (mark.exists() and mark.read_text().strip() == _CCUSAGE):
        subprocess.run([*install, _CCUSAGE], check=True, env=_NPM_ENVIRONMENT)
    claude, each = Spending(world.local, "claude"), _BYTES // _SESSIONS // len(_exchange(0, now()))
    for number in range(_SESSIONS):
        with open(claude.transcript(claude.begun(f"s{number}")), "w") as file:
            last = now() - number * 12 * 3_600_000
            file.writelines(_exchange(number, last - 20_000 * (each - n)) for n in range(each))
    ours = (BIN / "thurbox-cli", "usage")
    theirs = (_FOLDER / "node_modules/.bin/ccusage", "session", "--json", "--offline")

    yield Figure("`usage` over 1 GB, the first time", _seconds(world, *ours), "s", None)
    totals = json.loads(subprocess.check_output(theirs, env=world.env))["totals"]
    assert sum(sum(tokens(row)) for row in world.cli("usage")) == totals["totalTokens"]
    start = (BIN / "thurbox-cli", "version")
    runs = [[_seconds(world, *argv) for argv in (ours, start, theirs)] for _ in range(_RUNS)]
    whole, started, baseline = (1000 * median(column) for column in zip(*runs, strict=True))
    work = "`usage` over 1 GB, beyond the CLI's start"
    yield Figure(work, whole - started, "ms", 0.2, 0.1, baseline, "ccusage --offline")
