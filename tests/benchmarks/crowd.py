"""An installation in heavy use, at three sizes and on a large repository, and their table."""

import json
import shutil
import sysconfig
import time

from tests.benchmarks.figures import Figure
from tests.benchmarks.fleet import LIGHT_AGENT, Thurbox
from tests.support import doubles
from tests.support.fleet import HOOK_SCRIPT
from tests.support.world import World
from thurbox.agents.hook import journal_path
from thurbox.store.database import db, now
from thurbox.store.events import Event
from thurbox.store.mail import Message
from thurbox.store.pending import EVENT_CURSOR
from thurbox.store.prompts import Prompt
from thurbox.store.tasks import Schedule, Task
from thurbox.store.values import set_value

SIZES = (5, 50, 500)
clock = time.perf_counter

_NOISE_MS = 10
_PROSE = "Fix the rounding in billing, and add a test for it. " * 4
_PROJECT_FILE = """\
check = "true"
[[services]]
name = "web"
run = "cat"
url = ""
"""


def make_repository(world, is_large=False):
    """The large one holds real code: all the libraries that are installed, some 6,000 files."""
    repo = world.local.repo(files={".thurbox.toml": _PROJECT_FILE, "app.py": "value = 1\n"})
    if is_large:
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(sysconfig.get_path("purelib"), f"{repo}/vendor", ignore=caches)
        world.local.commit(repo, {})
    return repo


def crowd(world, count, is_large=False):
    """Each session has 2 tasks, 2 schedules, 10 prompts, 10 messages and 30 events.

    Every tenth has a worktree of the repository that is returned.
    """
    repo = make_repository(world, is_large)
    doubles.install(world, "claude")
    world.configure("agents.toml", 'default = "standin"')
    resuming = {"resume_args": ["--resume", "{id}"], "fork_args": ["--resume", "{id}"]}
    starting = ["--session-id", "{id}"]
    hook = ("--hook", str(HOOK_SCRIPT), journal_path(world.local.host))
    world.add_standin("standin", *hook, signals=True, new_session_args=starting, **resuming)
    world.cli("project", "trust", repo)
    fleet = Thurbox(world, count, program=LIGHT_AGENT)
    lines = (
        {"name": f"agent-{n:03}", "repo_path": repo, "worktree": n % 10 == 0, "command": command}
        for n, command in enumerate(fleet.commands)
    )
    made = world.cli("session", "create", "--batch", "-", stdin="\n".join(map(json.dumps, lines)))
    fleet.wait_until_running()
    with db.atomic():
        for session in made:
            _add_history(session["id"])
        set_value(EVENT_CURSOR, Event.select(Event.id).order_by(Event.id.desc()).scalar())
    return repo


def _add_history(session_id):
    mine, tomorrow = {"session_id": session_id}, now() + 86_400_000
    for model, count, row in (
        (Task, 2, {**mine, "title": "Fix the rounding", "description": _PROSE, "status": "done"}),
        (Schedule, 2, {**mine, "command_text": _PROSE, "scheduled_at": tomorrow}),
        (Prompt, 10, {**mine, "text": _PROSE, "status": "confirmed", "open": False}),
        (Message, 10, {"to_session_id": session_id, "kind": "note", "body": _PROSE}),
        (Event, 30, {**mine, "kind": "prompt.sent", "data": {"prompt_id": 1}}),
    ):
        model.insert_many([row] * count).execute()


def sweep(front_end, measure):
    """`measure(world, repo)` gives milliseconds by name. Prints them, and yields the worst."""
    columns = []
    for shape in (*zip(SIZES), (50, True)):
        with World() as world:
            columns.append(measure(world, crowd(world, *shape)))
    rows = {name: [column[name] for column in columns] for name in columns[0]}
    _print_table(front_end, rows)
    _, fifty, most, large = columns
    for label, column in (("of 500", most), ("if large", large)):
        slowest = max(column, key=column.get)
        yield Figure(f"{front_end}, slowest {label}: {slowest}"[:43], column[slowest], "ms", None)
    name = max(rows, key=lambda name: most[name] / (fifty[name] + _NOISE_MS))
    smaller, larger = fifty[name], most[name]
    work = f"{front_end}, most growth: {name}"[:43]
    yield Figure(work, larger, "ms", SIZES[-1] / SIZES[-2], None, smaller, "with 50 sessions")


def _print_table(front_end, rows):
    def cell(name, values):
        return f"{name[:30]:30}" + "".join(f"{value:>6}" for value in values)

    cells = [cell(name, map(round, times)) for name, times in rows.items()]
    half = (len(cells) + 1) // 2
    heading = cell(f"{front_end}, ms by sessions", [*SIZES, "large"])
    print()
    for left, right in zip([heading, *cells[:half]], [heading, *cells[half:], ""], strict=False):
        print(f"{left}    {right}".rstrip())
    print(flush=True)
