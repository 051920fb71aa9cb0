import sys
import time
from statistics import median

import psutil

from tests.benchmarks.console import Console
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import LIGHT_AGENT, SETTLE_SECONDS, Bare, Thurbox, banner
from tests.support.admin import turn_off_admin
from tests.support.world import World
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.naming import rename_session
from thurbox.store.feed import QUIET_AFTER_SECONDS

FRAME_MS = round(1000 / 60, 1)
BURST = "\x02"  # It is bare tmux's prefix key, which that passes on when it comes twice.
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("screen-000")
Empty().run()
"""


def settle(console, *, typing=False):
    console.wait_for(banner(0))
    console.drain(SETTLE_SECONDS / 2)
    if typing:
        console.type("\r")
        console.drain(0.5)


def echo_ms(*consoles, keys=150):
    """The median for each console. They take turns, so that all meet the same load."""
    times = [[] for _ in consoles]
    for number in range(keys):
        # Each is new to the screen, so only its echo can contain it.
        key = chr(0x100 + number)
        for console, taken in zip(consoles, times, strict=True):
            taken.append(console.answer_time(key, key))
            console.drain(0.02)
    return [1000 * median(taken) for taken in times]


def burst_ms(keys_by_console):
    times = [[] for _ in keys_by_console]
    for number in range(15):
        for (console, keys), taken in zip(keys_by_console.items(), times, strict=True):
            taken.append(console.answer_time(keys, f"burst-{number}-over"))
            console.drain(0.3)
    return [1000 * median(taken) for taken in times]


def pss_mib(processes):
    usages = (process.memory_full_info() for process in processes)
    # macOS has no proportional figure.
    return sum(getattr(usage, "pss", usage.uss) for usage in usages) / 2**20


def memory_mib(console):
    return pss_mib([psutil.Process(console.process.pid)])


def first_pane_ms(*openers):
    """The median for each way to open a console, until it shows the first agent."""
    times = [[] for _ in openers]
    for _ in range(8):
        for opener, taken in zip(openers, times, strict=True):
            with opener() as console:
                taken.append(1000 * (console.wait_for(banner(0)) - console.started))
    return [median(taken[1:]) for taken in times]  # The first run of each compiles its modules.


def switch_ms(console):
    times = []
    for number in range(1, 40):
        times.append(console.answer_time("j", banner(number)))
        console.drain(0.1)
    return 1000 * median(times)


@benchmark
def echo(world):
    with Thurbox(world).start().open() as ours, Bare(world).start().open() as bare:
        settle(ours, typing=True)
        settle(bare)
        value, baseline = echo_ms(ours, bare)
    yield Figure("Key to echo, embedded", value, "ms", 4, 2, baseline)


@benchmark
def attached(world):
    with Thurbox(world).start().attach() as ours, Bare(world).start().open() as bare:
        settle(ours)
        settle(bare)
        value, baseline = echo_ms(ours, bare)
    yield Figure("Key to echo, attached", value, "ms", 1.2, 1, baseline)


@benchmark
def idle(world):
    fleet = Thurbox(world).start()
    with fleet.open() as console:
        console.wait_for(banner(0))
        share = fleet.cpu_share(console, 30)  # The system counts in hundredths of a second.
        yield Figure("50 idle, dashboard open, of a core", share, "%", 1, 0.3)
        yield Figure("Dashboard memory at 50", memory_mib(console), "MiB", 60, 40)


@benchmark
def printing(world):
    shares = []
    for kind in (Thurbox, Bare):
        fleet = kind(world, 50, "printing").start()
        with fleet.open() as console:
            console.wait_for("at work")
            shares.append(fleet.cpu_share(console))
        fleet.tmux("kill-server")
    yield Figure("50 printing 10 lines/s, CPU", shares[0], "%", 2.5, 1.5, shares[1])


@benchmark
def burst(world):
    with Thurbox(world).start().open() as ours, Bare(world).start().open() as bare:
        settle(ours, typing=True)
        settle(bare)
        value, baseline = burst_ms({ours: BURST, bare: BURST * 2})
    yield Figure("Burst, last line seen", value, "ms", 1.2, 0.7, baseline)


@benchmark
def first_pane(world):
    fleet, bare = Thurbox(world).start(), Bare(world).start()
    ours, empty, tmux = first_pane_ms(
        fleet.open, lambda: Console(world, [sys.executable, "-c", EMPTY_APP]), bare.open
    )
    work = "First live pane, 50 sessions"
    yield Figure(work, ours, "ms", 1.5, None, empty, "empty Textual app")
    yield Figure(work, ours, "ms", None, 15, tmux)


def change_ms(world, pauses):
    """One rename after each pause. They vary, to be out of step with the dashboard's poll."""
    fleet, times = Thurbox(world).start(), []
    with fleet.open() as console:
        settle(console)
        for number, pause in enumerate(pauses):
            console.drain(pause)
            name = f"{number:02}-renamed"
            rename_session(world.core, find_session(fleet.sessions[3]["id"]), name)
            start = time.perf_counter()
            times.append(console.wait_for(name) - start)
    return 1000 * median(times)


@benchmark
def change(world):
    pauses = (0.1 + number / 1000 for number in range(30))
    yield Figure("Another process's change on screen", change_ms(world, pauses), "ms", 60)


@benchmark
def quiet_change(world):
    pauses = (QUIET_AFTER_SECONDS + 0.5 + number / 130 for number in range(9))
    yield Figure("A change on screen, after a quiet spell", change_ms(world, pauses), "ms", 60)


@benchmark
def switch(world):
    with Thurbox(world).start().open() as console:
        settle(console)
        yield Figure("Switching sessions", switch_ms(console), "ms", FRAME_MS)


@benchmark
def tiles(world):
    turn_off_admin(world)
    fleet = Thurbox(world, 12, "printing").start()
    with fleet.open() as console:
        console.wait_for("at work")
        console.type("2")
        share = fleet.cpu_share(console)
        shown = fleet.tmux("list-windows", "-a", "-f", "#{window_linked}").count("_view")
    assert shown == 12, f"{shown} tiles were live"
    yield Figure("Twelve live tiles, of a core", share, "%", 20)


@benchmark
def scale(world):
    def measure(world, count):
        fleet = Thurbox(world, count, program=LIGHT_AGENT).start()
        bare = Bare(world, count, program=LIGHT_AGENT).start()
        with fleet.open() as console, bare.open() as bare_console:
            first = 1000 * (console.wait_for(banner(0)) - console.started)
            share = fleet.cpu_share(console, 5)
            switching = switch_ms(console)
            console.type("\r")
            settle(bare_console)
            return *echo_ms(console, bare_console), switching, first, share

    few = measure(world, 50)
    with World() as world:
        many = measure(world, 500)
    # "No slower" is taken to allow a fifth for noise; linear is ten times.
    as_tmux = round(max(many[1] / few[1], 1.2), 1)  # Echo may grow as bare tmux's does.
    rows = (("Key to echo", "ms", as_tmux), ("Bare tmux's own echo", "ms", None))
    rows += (("Switching", "ms", 1.2), ("First live pane", "ms", 10), ("Idle", "%", 10))
    for (work, unit, required), value, baseline in zip(rows, many, few, strict=True):
        yield Figure(f"{work} at 500 sessions", value, unit, required, None, baseline, "at 50")
