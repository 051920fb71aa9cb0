import os
import subprocess
from pathlib import Path
from statistics import median

from tests.benchmarks.console import Console
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import SETTLE_SECONDS, timed
from tests.support.admin import turn_off_admin
from tests.support.creating import create_session
from tests.support.world import BIN
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.sessions.request import SessionRequest


def write(folder, files):
    for name, text in files:
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def repository(world, files):
    repo = world.local.repo()
    write(repo, files)
    world.local.sh("git add -A; git -c gc.auto=0 commit -qm files; git repack -qad", repo)
    return repo


def sources(word):
    """500 files. Between two words, each differs by 50 removed and 50 added lines."""
    for file in range(500):
        lines = (f'    {word}_{file:03}_{n:02} = call("text", {n})  # why\n' for n in range(50))
        yield f"part{file // 25:02}/file{file:03}.py", f"def work():\n{''.join(lines)}"


@benchmark
def diff(world):
    turn_off_admin(world)
    request = SessionRequest(repo_path=repository(world, sources("old")), command=["cat"])
    request.worktree_branch = "work"
    session = create_session(world.core, request).session
    write(session.cwd, sources("new"))
    checkpoints.record(world.core, session, "prompt", "")  # As the end of its turn would.
    opening, steps = [], []
    for _ in range(6):
        with Console(world, [BIN / "thurbox"]) as console:
            console.wait_for("+25k")
            console.drain(SETTLE_SECONDS / 2)
            opening.append(console.answer_time("3", "_000_20"))
            console.drain(0.5)
            # A file at a time, each of them new to the parser and to the lexer.
            for file in range(1, 60):
                steps.append(console.answer_time("J", f"_{file:03}_20"))
                console.drain(0.03)
            steps.append(console.answer_time("\rG", "_499_49"))
    # The first run compiles its modules.
    yield Figure("Open a diff of 500 files, 50,000 lines", median(opening[1:]), "s", 0.5)
    yield Figure("Scroll it by a screen, median", 1000 * median(steps), "ms", 50)
    yield Figure("Scroll it by a screen, slowest", 1000 * max(steps[60:]), "ms", 100)


@benchmark
def checkpoint(world):
    names = [f"part{n // 2500}/sub{n // 50}/file{n}.py" for n in range(50_000)]
    repo = repository(world, ((name, f"{name}\n") for name in names))
    session = create_session(world.core, SessionRequest(repo_path=repo, command=["cat"])).session
    os.sync()
    ours, theirs = [], []
    for turn in range(15):
        edited = [*names[turn::2500], *(f"new{turn}/{n}.py" for n in range(5))]
        write(repo, ((name, f"turn {turn} of {name}\n") for name in edited))
        os.remove(f"{repo}/{names[100 + turn]}")
        status = ["git", "-C", repo, "status"]
        # The first may also rewrite the index.
        for _ in range(2):
            seconds = timed(lambda argv=status: subprocess.run(argv, capture_output=True))
        theirs.append(seconds)
        ours.append(timed(lambda: checkpoints.record(world.core, session, "prompt", "")))
    assert len(checkpoints.latest(session.id).folders[repo]["changed"]) == 26
    work, value, baseline = "Checkpoint of 50,000 files", median(ours), median(theirs)
    yield Figure(work, 1000 * value, "ms", 3, None, 1000 * baseline, "git status")
