import subprocess
import time
from statistics import median

from tests.benchmarks.bench_review import repository, write
from tests.benchmarks.console import Console
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import SETTLE_SECONDS, timed
from tests.review.desk import Desk
from tests.support.admin import turn_off_admin
from tests.support.fleet import Fleet
from tests.support.waiting import eagerly
from tests.support.world import BIN
from thurbox.ops.checkouts import worktrees
from thurbox.ops.checkouts.changes import ChangeCounter
from thurbox.ops.review.approval import approve
from thurbox.ops.review.reverting import discard
from thurbox.ops.review.survey import list_reviews
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo
from thurbox.store.worktrees import worktrees_of

EDIT = "echo $$ >>part0/file0.py; echo $$ >new$$"


def git(script, folder):
    command = ["sh", "-ec", script]
    return timed(lambda: subprocess.run(command, cwd=folder, capture_output=True, check=True))


def tree(files):
    return ((f"part{n // 50}/file{n}.py", f"{n}\n") for n in range(files))


@benchmark
def landing(world):
    """Without Python's start, which the `verbs` row has."""
    desk, core = Desk(world.local), world.core
    desk.repo = repository(world, tree(10_000))
    session, bare = desk.session(), f"{world.home}/bare"
    git(f"git worktree add -q {bare}", desk.repo)
    time.sleep(1)  # git reads again each file that is as new as its index.

    def figure(work, ours, script, name):
        theirs = git(script, bare)
        return Figure(
            f"{work}, 10,000 files", 1000 * timed(ours), "ms", None, None, 1000 * theirs, name
        )

    for folder in (session.cwd, bare):
        git(f"git status; {EDIT}", folder)
    write(desk.repo, [("base.txt", "new\n")])
    git("git add base.txt; git commit -qm base", desk.repo)
    stash = "git stash -u"
    yield figure("Sync", lambda: sync(core, session), "git merge --autostash main", "git merge")
    yield figure("Discard", lambda: discard(core, session), stash, stash)
    yield figure("Undo that", lambda: undo(core, session), "git stash pop", "git stash pop")
    git("git restore part0/file0.py; echo >>part0/file1.py", bare)
    land = f"git add -A; git commit -m work; git -C {desk.repo} merge bare"
    yield figure("Approve and merge", lambda: approve(core, session, "merge"), land, "git")
    [row] = worktrees_of(session)
    for work, step in (
        ("To the trash", worktrees.put_in_trash),
        ("Back", worktrees.take_from_trash),
    ):
        seconds = timed(lambda step=step: step(core, row))
        yield Figure(f"{work}, 10,000 files", 1000 * seconds, "ms", None)


@benchmark
def worktree_fleet(world):
    """Every session conflicts with every other."""
    desk, sessions, costs = Desk(world.local), [], {}
    desk.repo = repository(world, tree(10))
    for size in (20, 200):
        while len(sessions) < size:
            sessions.append(desk.session(f"s{len(sessions)}"))
            git(EDIT, sessions[-1].cwd)
        counter = ChangeCounter(world.core, lambda: None)
        counter.start()
        counting = timed(lambda c=counter, n=size: eagerly(lambda: len(c.counts) == n, 120))
        counter.stop()
        costs[size] = counting, timed(lambda: list_reviews(world.core))
        assert all(entry.conflicts_with for entry in list_reviews(world.core))
    script = "git status; git diff --numstat --merge-base main"
    bare = sum(git(script, session.cwd) for session in sessions[:20])
    for work, few, many in zip(("Sidebar counts", "Review list"), *costs.values(), strict=True):
        yield Figure(f"{work}, 20 worktrees", few, "s", None, None, bare, "git status, diff")
        yield Figure(f"{work}, 200 worktrees", many, "s", 12, None, few, "20 worktrees")


@benchmark
def turn_counts(world):
    """From the moment that twenty turns may end, until the sidebar has each one's new count."""
    turn_off_admin(world)
    fleet = Fleet(world.local)
    write(fleet.repo, tree(10_000))
    git("git add -A; git -c gc.auto=0 commit -qm files; git repack -qad", fleet.repo)
    sessions = [fleet.ready(name=f"s{n}", worktree_branch=f"s{n}") for n in range(20)]
    ours, theirs = [], []
    with Console(world, [BIN / "thurbox"], size=(160, 60)) as console:
        for turn in range(1, 6):
            gate, open_gate = fleet.gate(f"gate{turn}")
            for session in sessions:
                git("git status", session.cwd)  # As an agent would, which refreshes the index.
                fleet.send(session, f"hold {gate}")
            for session in sessions:
                fleet.wait(session, "working")
            console.drain(SETTLE_SECONDS)
            theirs.append(sum(git("git status", session.cwd) for session in sessions))
            lines = [100 * turn + number for number in range(len(sessions))]
            for session, count in zip(sessions, lines, strict=True):
                write(session.cwd, [("part0/file0.py", f"{session.name}\n" * count)])
            started = time.perf_counter()
            open_gate()
            ours.append(console.wait_for_all([f"+{count}" for count in lines], 120) - started)
            console.drain(SETTLE_SECONDS)
    work = "Counts on screen after 20 turns end"
    yield Figure(work, median(ours), "s", 4, 2, median(theirs), "git status in each")
