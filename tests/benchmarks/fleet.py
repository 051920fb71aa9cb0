"""The same agents under thurbox and under bare tmux."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks.console import SIZE, Console
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.sessions.ordering import mark_used

AGENT = [sys.executable, "-IS", str(Path(__file__).with_name("agent.py"))]
# For hundreds of sessions, which would not fit in memory as Python programs.
LIGHT_AGENT = ["sh", "-c", 'stty raw -echo; printf "%s\\r\\n" "$0"; exec cat']
SETTLE_SECONDS = 3


def banner(number):
    return f"screen-{number:03}"


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def set_printing(world, numbers=None):
    """Have the agents print, or those with these numbers."""
    banners = numbers and [banner(number) for number in numbers]
    for process in world.processes():
        with suppress(psutil.NoSuchProcess):
            words = process.cmdline()
            if words[: len(AGENT)] == AGENT and (not banners or words[len(AGENT)] in banners):
                process.send_signal(signal.SIGUSR1)


class Fleet:
    def __init__(self, world, count=50, *flags, program=AGENT):
        self.world = world
        self.commands = [[*program, banner(number), *flags] for number in range(count)]

    def tmux(self, *words):
        return subprocess.check_output(self.tmux_argv(*words), env=self.world.env, text=True)

    def wait_until_running(self):
        """Until every agent has drawn its first line."""
        cursors = ("list-panes", "-a", "-f", "#{!=:#{cursor_y},0}", "-F", "#{pane_id}")
        until(lambda: len(set(self.tmux(*cursors).split())) >= len(self.commands), timeout=120)

    def processes(self, console):
        """tmux and the program on the console, but not the agents."""
        program = psutil.Process(console.process.pid)
        server = psutil.Process(int(self.tmux("display-message", "-p", "#{pid}")))
        keepers = [p for p in server.children() if "keeper" in " ".join(p.cmdline())]
        trees = ([root, *root.children(recursive=True)] for root in (*keepers, program))
        return [server, *(process for tree in trees for process in tree)]

    def cpu_share(self, console, seconds=10):
        """Percent of one core."""
        console.drain(SETTLE_SECONDS)
        processes = self.processes(console)
        before = _cpu_seconds(processes)
        console.drain(seconds)
        return 100 * (_cpu_seconds(processes) - before) / seconds


def _cpu_seconds(processes):
    """The time of one that ends passes to its parent, so the total only grows by what is new."""
    used = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            used += sum(process.cpu_times()[:4])
    return used


class Thurbox(Fleet):
    def tmux_argv(self, *words):
        return self.world.core.tmux().argv(*words)

    def create(self):
        lines = (
            {"name": f"agent-{number:03}", "repo_path": str(self.world.home), "command": command}
            for number, command in enumerate(self.commands)
        )
        batch = "\n".join(map(json.dumps, lines))
        self.sessions = self.world.cli("session", "create", "--batch", "-", stdin=batch)

    def start(self):
        self.create()
        self.wait_until_running()
        mark_used(self.sessions[0]["id"])  # The dashboard opens on it.
        return self

    def open(self):
        return Console(self.world, [BIN / "thurbox"])

    def attach(self):
        return Console(self.world, [BIN / "thurbox-cli", "session", "attach", "agent-000"])


class Bare(Fleet):
    def tmux_argv(self, *words):
        return ["tmux", "-u", "-L", "bare", "-f", "/dev/null", *words]

    def create(self):
        """One call for each window, as a script would."""
        first, *others = self.commands
        shape = ("-x", str(SIZE[0]), "-y", str(SIZE[1]))
        history = ("start-server", ";", "set", "-g", "history-limit", "10000", ";")
        self.tmux(*history, "new-session", "-d", *shape, *first)
        for command in others:
            self.tmux("new-window", "-d", *command)

    def start(self):
        self.create()
        self.wait_until_running()
        return self

    def open(self):
        return Console(self.world, self.tmux_argv("attach"))
