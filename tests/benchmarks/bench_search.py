"""`search` in a gigabyte of Claude Code transcripts, beside grep."""

import json
import random
import subprocess
import time
import uuid
from itertools import accumulate
from pathlib import Path
from statistics import median

from tests.benchmarks.figures import Figure, benchmark
from thurbox.store.search_index import index_path
from thurbox.store.sessions import Phase, Project, Session

SESSIONS, TOTAL_BYTES, RUNS = 100, 10**9, 7
RARE = "zanzibar-7731"
QUERIES = {"a rare word": RARE, "a common word": "the", "two rare letters": "海象"}


@benchmark
def search(world):
    folder = _write_conversations(world)
    first = _timed(lambda: world.cli("search", RARE))
    assert len(world.cli("search", RARE)) == len(world.cli("search", "海象")) == 1
    empty = {"THURBOX_DATA_DIR": str(world.root / "empty")}  # for the CLI's own start
    assert world.cli("search", RARE, env=empty) == []
    for name, text in QUERIES.items():
        # -c makes grep read on to each file's end without printing a gigabyte.
        grep = ["grep", "-rFc", "--", text, folder]
        ours, start, theirs = [], [], []
        for _ in range(RUNS):
            ours.append(_timed(lambda text=text: world.cli("search", text)))
            start.append(_timed(lambda text=text: world.cli("search", text, env=empty)))
            theirs.append(_timed(lambda grep=grep: subprocess.run(grep, capture_output=True)))
        beyond = max(median(ours) - median(start), 0)
        yield Figure(f"Search 1 GB for {name}", beyond, "ms", 0.25, 0.1, median(theirs), "grep -rF")
    yield Figure("Index 1 GB, the first time", first / 1000, "s", None)
    yield Figure(
        "The index of 1 GB", index_path(world.core.paths).stat().st_size / 2**20, "MiB", None
    )


def _timed(work):
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def _write_conversations(world):
    """A tenth of the bytes are prompts and replies. The rest is what tools read and printed."""
    assert world.core.paths.database.exists()
    chance = random.Random(1)
    words = Path(random.__file__).with_name("_pydecimal.py").read_text().split()
    words += Path(random.__file__).with_name("pydoc_data").joinpath("topics.py").read_text().split()
    starts = list(accumulate(len(word) + 1 for word in words))
    prose, folder = " ".join(words), world.home / ".claude/projects"

    def text(length):
        start = chance.choice(starts[: len(starts) * 9 // 10])
        return prose[start : start + length]

    Project.create(id="app", name="app", host="local")
    for number in range(SESSIONS):
        conversation = str(uuid.uuid4())
        Session.create(
            id=str(uuid.uuid4()),
            name=f"s{number}",
            project_id="app",
            host="local",
            repo_path="/app",
            cwd="/app",
            agent="claude",
            phase=Phase.LIVE,
            state="stopped",
            agent_session_id=conversation,
        )
        (folder / "-app").mkdir(parents=True, exist_ok=True)
        with (folder / f"-app/{conversation}.jsonl").open("w") as file:
            lines = [_record("user", f"{RARE} 海象", 0)] * (number == 0)
            size = 0
            while size < TOTAL_BYTES / SESSIONS:
                result = [{"type": "tool_result", "content": text(4300)}]
                turn = [_record("user", text(300), size), _record("assistant", text(1700), size)]
                turn += [_record("user", result, size)] * 4
                size += sum(map(len, turn))
                lines += turn
            file.writelines(lines)
    return folder


def _record(kind, content, second):
    moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_800_000_000 + second))
    record = {"type": kind, "timestamp": moment, "message": {"content": content}}
    return json.dumps(record, ensure_ascii=False) + "\n"
