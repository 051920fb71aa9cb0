"""Each view and dialog, from its key to its text on the terminal, at three sizes of fleet."""

import time
from collections import defaultdict
from statistics import median

from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import LIGHT_AGENT, Thurbox, banner
from tests.support.admin import turn_off_admin
from tests.support.world import World
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.naming import rename_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks.lifecycle import create_task
from thurbox.store.database import now
from thurbox.store.sessions import Phase, Session

SIZES = (5, 50, 500)
ROUNDS = 3
INSTANT_MS, FIRST_TIME_MS = 100, 250
CLOSE = "\x03"
# The work (None if it only leads somewhere), its keys, and a text that only its result has.
TOUR = (
    ("Agents view", "2", banner(1)),
    ("Next tile", "l", "agent-001"),
    (None, "h", "agent-000"),
    ("Into a tile", "\r", "back to the list"),
    (None, "\x1c", "quit"),
    ("Review view", "3", "Checkpoints"),
    ("Tasks view", "4", "chore-000"),
    ("Inbox view", "5", "Nothing waits for you"),
    ("Usage view", "6", "Nothing yet"),
    ("Sessions view", "1", banner(0)),
    ("Next session", "j", banner(1)),
    (None, "k", banner(0)),
    ("Into a pane", "\r", "back to the list"),
    (None, "\x1c", "quit"),
    ("Palette", "\x10", "Show the Agents view"),
    ("A key in the palette", "\u0100", "Nothing matches"),
    (None, CLOSE, "quit"),
    ("Filter", "/", "keep"),
    ("A key in the filter", "\u0100", "No match"),
    (None, CLOSE, banner(0)),
    ("New-session dialog", "n", "Repository"),
    (None, CLOSE, "quit"),
    ("Help", "?", "types into a pane"),
    (None, CLOSE, "quit"),
    ("Search", "\\", "The trash is searched too"),
    (None, CLOSE, "quit"),
    ("Digest", "E", "While you were away"),
    (None, CLOSE, "quit"),
    ("Merge queue", "Q", "Nothing waits to land"),
    (None, CLOSE, "quit"),
    ("Trash", "\x15", "gone-"),
    (None, CLOSE, "quit"),
)


def furnish(world, count):
    """As many tasks and deleted sessions as there are live ones."""
    turn_off_admin(world)
    fleet, repo = Thurbox(world, count, program=LIGHT_AGENT).start(), world.local.repo("app")
    request = SessionRequest(repo_path=repo, prompt="chore-000", agent="shell")
    task, _ = create_task(world.core, request)
    session = Session.get_by_id(fleet.sessions[0]["id"])
    deleted = {"phase": Phase.TRASHED, "deleted_at": now(), "trashed_at": now(), "trash_bytes": 0}
    for n in range(1, count + 1):
        type(task).create(**task.__data__ | {"id": task.id + n, "title": f"chore-{n:03}"})
        Session.create(**session.__data__ | deleted | {"id": f"{n:036}", "name": f"gone-{n:03}"})
    return fleet


def tour(world, count):
    """Milliseconds for each work, round by round."""
    fleet, times = furnish(world, count), defaultdict(list)
    with fleet.open() as console:
        console.wait_for(banner(0))
        console.drain(1.5)
        for number in range(ROUNDS + 1):
            for work, keys, text in TOUR:
                times[work].append(1000 * console.answer_time(keys, text))
                console.drain(0.12)
            name = f"renamed-{number}"
            rename_session(world.core, find_session(fleet.sessions[3]["id"]), name)
            start = time.perf_counter()
            times["A change from outside"].append(1000 * (console.wait_for(name) - start))
            console.drain(0.12)
    del times[None]
    return times


@benchmark
def views(_):
    tours = {}
    for count in SIZES:
        with World() as world:
            tours[count] = tour(world, count)
    for work in tours[50]:
        for count, times in tours.items():
            yield Figure(f"{work}, {count} sessions", median(times[work][1:]), "ms", INSTANT_MS)
    # The first use of each also imports its code.
    work, (first, *_) = max(tours[50].items(), key=lambda pair: pair[1][0])
    yield Figure(f"The slowest first use: {work}", first, "ms", FIRST_TIME_MS)
