"""`python -m tests.benchmarks.soak [MINUTES]`: fails if anything grows under a steady load."""

import argparse
import os
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise

import psutil

from tests.benchmarks.soak_load import Load
from tests.support.fleet import keepers
from tests.support.terminal import Terminal
from tests.support.world import BIN, World
from thurbox.ops.checkouts.storage import store_of
from thurbox.ops.checkouts.thinning import MOST_KEPT
from thurbox.ops.state.journal import ROTATE_BYTES
from thurbox.store.database import db
from thurbox.store.review import Checkpoint
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

SAMPLE_SECONDS = 5
FILL_AFTER_SECONDS = 45
WARM_UP_SECONDS = 360
# A reading may rise by this share, plus what it gives as its own wobble.
TOLERANCE = 0.03
MIB, KIB = 2**20, 2**10


def readings(world, load, dashboard):
    """Yields the name, the value, and how far it wobbles with what happens to be under way."""
    tmux = world.core.tmux()
    server = psutil.Process(int(tmux.run("display-message", "-p", "#{pid}")))
    programs = {"Dashboard": dashboard, "tmux": server}
    programs |= dict(zip(["Keeper"], keepers(world), strict=False))
    for name, process in programs.items():
        with suppress(psutil.NoSuchProcess):
            yield f"{name} memory, MiB", process.memory_info().rss / MIB, 0.5
            # SQLite keeps a closed connection's for the next. An open one also has the log's.
            parked = sum(file.path.endswith("state.db") for file in process.open_files())
            yield f"{name} descriptors", process.num_fds() - parked, 4
            yield f"{name} threads", process.num_threads(), 2
    states = []
    for process in world.processes():
        with suppress(psutil.NoSuchProcess):
            states.append(process.status())
    yield "Processes", len(states), 3
    yield "Zombies", states.count(psutil.STATUS_ZOMBIE), 1
    options = ("show-options", "-s", ";", "show-options", "-g", ";", "show-hooks", "-g")
    yield "tmux sessions", tmux.run("list-sessions").count("\n"), 1
    yield "tmux buffers", tmux.run("list-buffers").count("\n"), 1
    yield "tmux options and hooks", tmux.run(*options).count("\n"), 0

    sizes = dict(files_in(world.data_dir))

    def kib(*beginnings):
        return sum(size for name, size in sizes.items() if name.startswith(beginnings)) / KIB

    rows = (db.execute_sql(f'SELECT count(*) FROM "{t}"').fetchone()[0] for t in db.get_tables())
    yield "Store, rows", sum(rows), 0
    yield "Store, KiB", kib("state.db") - kib("state.db-"), 0
    yield "Store's log, KiB", kib("state.db-"), 0
    yield "Journals, KiB", kib("journal"), ROTATE_BYTES / KIB  # They fill and rotate.
    yield "Error log, KiB", kib("thurbox-py.log"), 1
    yield "Rest of the data folder, KiB", kib("") - kib("state.db", "journal", "thurbox-py"), 0
    # How many wait in the trash, and so how many files there are, depends on the machine's pace.
    sessions = Session.select().count()
    yield "Sessions, with the trash", sessions, 8
    yield "Data folder, files for each session", len(sizes) / sessions, 0.5
    # Old ones are dropped a tenth at a time.
    checkpoints = Counter(Checkpoint.select(Checkpoint.session_id).scalars())
    yield "Checkpoints of one session, at most", max(checkpoints.values()), MOST_KEPT // 10
    # Read before the records, so that a session made in between does not count as gone.
    stores = list((world.data_dir / "checkpoints").iterdir())
    refs = world.local.git(load.repo, "for-each-ref", "--format=%(refname)", "refs/thurbox").split()
    folders = [load.repo, *Worktree.select(Worktree.worktree_path).scalars()]
    in_use = {store_of(world.core.host(), folder).path for folder in folders}
    yield "Checkpoint stores of checkouts that are gone", len({*map(str, stores)} - in_use), 1
    owners = [ref.split("/")[3] for ref in refs]  # A session's id, or its worktree's name.
    known = {*Session.select(Session.id).scalars(), *map(os.path.basename, folders)}
    yield "Refs of sessions that are gone", sum(owner not in known for owner in owners), 1


def files_in(root):
    for folder, _, names in os.walk(root):
        for path in (os.path.join(folder, name) for name in names):
            with suppress(FileNotFoundError):
                yield os.path.relpath(path, root), os.lstat(path).st_size


def soak(world, seconds):
    """Returns the samples, each with its time, and a count of what was done."""
    load = Load(world)
    terminal = Terminal(world, [BIN / "thurbox"], size=(160, 45))
    terminal.wait_for("at work")
    dashboard = psutil.Process(int(terminal.value("pane_pid")))
    samples, start = [], time.monotonic()

    def sample():
        assert terminal.value("pane_dead") == "0", terminal.screen()
        found = {name: rest for name, *rest in readings(world, load, dashboard)}
        samples.append((time.monotonic() - start, found))

    pauses = {**load.chores(terminal), sample: SAMPLE_SECONDS, load.fill_history: seconds}
    due = {**dict.fromkeys(pauses, 0), load.fill_history: FILL_AFTER_SECONDS}
    while (elapsed := time.monotonic() - start) < seconds:
        chore = min(due, key=due.get)
        time.sleep(max(due[chore] - elapsed, 0))
        chore()
        due[chore] = max(due[chore] + pauses[chore], elapsed)
    turns = db.execute_sql("SELECT max(ended) FROM agent_status").fetchone()[0]
    assert turns > load.done["prompts"] / 10, f"the agents got few turns:\n{terminal.screen()}"
    for work in ("prompts to a sleeper", "search hits", "rows of usage", "landings"):
        assert load.done[work], f"there were no {work}: {load.done}"
    return samples, load.done


def report(samples, seconds):
    """Prints each quarter after the warm-up, and returns what grew from the first to the last.

    Each figure is a lower quartile: a leak lifts the floor, and work under way only adds peaks.
    """
    begin = min(WARM_UP_SECONDS, seconds / 2)
    windows = list(pairwise(begin + (seconds - begin) * quarter / 4 for quarter in range(5)))
    grown = []
    print(f"{'Minutes':38}" + "".join(f"{f'{a / 60:.1f}-{b / 60:.1f}':>12}" for a, b in windows))
    for name in dict.fromkeys(name for _, found in samples for name in found):
        quarters = [
            [found[name] for at, found in samples if a <= at <= b and name in found] or [(0, 0)]
            for a, b in windows
        ]
        floors = [sorted(quarter)[len(quarter) // 4][0] for quarter in quarters]
        if floors[-1] > floors[0] * (1 + TOLERANCE) + max(wobble for _, wobble in quarters[0]):
            grown.append(name)
        figures = "".join(f"{floor:12.1f}" for floor in floors)
        print(f"{name:38}{figures}{'  GROWS' * (name in grown)}")
    return grown


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.soak")
    why = "the load takes six to become steady, so a run of under twelve may show growth"
    parser.add_argument("minutes", nargs="?", type=float, default=30, help=why)
    seconds = parser.parse_args().minutes * 60
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))  # So that the world ends too.
    with World() as world:
        samples, done = soak(world, seconds)
        print(", ".join(f"{count} {what}" for what, count in done.items()), end="\n\n")
        grown = report(samples, seconds)
        if (log := world.core.paths.log).exists():
            print(f"\nThe end of the error log:\n{log.read_text()[-3000:]}")
    sys.exit(f"\ngrowing: {'; '.join(grown)}" if grown else 0)


if __name__ == "__main__":
    main()
