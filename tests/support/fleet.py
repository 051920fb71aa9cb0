"""Sessions for tests that call ops in their own process."""

import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.driver import Driver
from tests.support.waiting import until
from thurbox.agents import hook
from thurbox.agents.hook import journal_path
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.prompts import sending
from thurbox.ops.runtime.loop import TickLoop
from thurbox.store.locks import KEEPER_LOCK
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session

HOOK_SCRIPT = Path(hook.__file__).with_name("hook.sh")


class Fleet(Driver):
    """Its default agent is the stand-in."""

    def __init__(self, site):
        super().__init__(site, "standin", site.repo())
        self.add_agent("standin")

    def add_agent(self, name, *flags, **keys):
        """Define a stand-in that reports through the real hook script."""
        reporting = ["--hook", str(HOOK_SCRIPT), journal_path(self.site.host)]
        self.world.add_standin(name, *reporting, *flags, signals=True, **keys)

    def start(self, **options):
        session = super().start(**options)
        if session.agent == self.agent:
            ensure_keeper(self.core)  # As every front end does.
        return session

    def command(self, *argv, **options):
        return self.start(agent=None, command=list(argv), **options)

    def shell(self, **options):
        return self.start(agent="shell", **options)

    def session(self, session_id):
        return Session.get_by_id(session_id)

    def send(self, session, text, **options):
        return sending.send(self.core, session, text, **options).prompt

    def taken(self, session, count):
        """Wait until the stand-in has taken this many prompts, and return them."""
        self.until(session, lambda _: len(self.site.turns(session.id)) >= count)
        return self.site.turns(session.id)

    def prompt(self, prompt, **fields):
        """Wait until the stored prompt has these values."""

        def row():
            return Prompt.get_by_id(prompt.id)

        until(
            lambda: all(getattr(row(), key) == value for key, value in fields.items()),
            explain=lambda: row().__data__,
        )
        return row()

    def input(self, session):
        """Every byte that has reached the stand-in."""
        return self.site.read_if_there(f"{self.site.home}/standin/{session.id}.input")

    def gate(self, name="gate"):
        """A path for the stand-in's `hold`, and a function that opens it."""
        path = f"{self.site.home}/{name}"
        return path, lambda: self.site.write(path, "")


@contextmanager
def ticking(core, **callbacks):
    """Tick in this process, where a test's patches apply, and let no keeper start."""
    with no_keeper(core), running_tick_loop(core, **callbacks) as tick_loop:
        yield tick_loop


def no_keeper(core):
    """Keeps a keeper from starting. Enter it before a stand-in starts."""
    return core.lock(KEEPER_LOCK).held()


@contextmanager
def running_tick_loop(core, dashboard=False, **callbacks):
    tick_loop = TickLoop(core, dashboard=dashboard, **callbacks)
    tick_loop.start()
    try:
        yield tick_loop
    finally:
        tick_loop.stop()  # It waits only a second for its threads, which may yet add a job.
        until(lambda: not any(thread.is_alive() for thread in tick_loop._threads))
        until(lambda: not tick_loop.background.busy)


def processes(world, text, name=""):
    """The world's own live processes whose command line holds the text."""
    found = []
    for process in world.processes():
        try:
            is_it = text in " ".join(process.cmdline()) and process.name().startswith(name)
            if is_it and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
        except psutil.Error:
            continue
    return found


def keepers(world):
    """Without the shell that would start one again."""
    return processes(world, "-Pm thurbox.ops.runtime.keeper", "python")


def killed_at(world, step, *args, after=False):
    """Run thurbox-cli, which dies as by `kill -9` on reaching `module:function`, or just after."""
    script = f"""
import importlib, os, sys
module, _, path = {step!r}.partition(":")
*owners, name = path.split(".")
owner = importlib.import_module(module)
for part in owners:
    owner = getattr(owner, part)
real = getattr(owner, name)
def dying(*args, **options):
    if {after}:
        real(*args, **options)
    os.kill(os.getpid(), 9)
setattr(owner, name, dying)
from thurbox.cli.main import main
main()
"""
    process = world.start([sys.executable, "-c", script, *args])
    assert process.wait() == -9, f"{step} was never reached"
