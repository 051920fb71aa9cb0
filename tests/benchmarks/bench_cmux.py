"""thurbox, bare tmux and cmux, side by side with 50 agents each."""

import sys
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.bench_dashboard import echo_ms, first_pane_ms, pss_mib, settle
from tests.benchmarks.cmux import VERSION, Cmux
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import Bare, Fleet, Thurbox, set_printing

CMUX = f"cmux {VERSION}"


@benchmark
def cmux(world):
    if sys.platform != "linux":
        print("The cmux row needs Linux, for a network namespace.")
        return
    fleets = [kind(world).start() for kind in (Thurbox, Cmux, Bare)]
    ours, theirs = first_pane_ms(fleets[0].open, fleets[1].open)
    yield Figure("Open, with 50 sessions", ours, "ms", 0.5, 0.25, theirs, CMUX)
    with fleets[0].open() as ours, fleets[1].open() as theirs, fleets[2].open() as bare:
        consoles = ours, theirs, bare

        def cpu_shares(seconds):
            with ThreadPoolExecutor() as pool:
                return list(pool.map(Fleet.cpu_share, fleets, consoles, [seconds] * 3))

        for console in consoles:
            settle(console)
        idle = cpu_shares(20)
        yield Figure("50 idle, of a core", idle[0], "%", 1, 0.3)
        yield Figure("50 idle, of a core", idle[0], "%", None, None, idle[1], CMUX)
        memory = [pss_mib(fleet.processes(c)) for fleet, c in zip(fleets, consoles, strict=True)]
        yield Figure("Memory with tmux, PSS", memory[0], "MiB", 60, 40)
        yield Figure("Memory with tmux, PSS", memory[0], "MiB", None, None, memory[1], CMUX)
        ours.type("\r")
        ours.drain(0.5)
        echoes = echo_ms(*consoles)
        yield Figure("Key to echo", echoes[0], "ms", 1.15, 0.5, echoes[1], CMUX)
        yield Figure("Key to echo", echoes[0], "ms", 4, None, echoes[2])
        set_printing(world)
        busy = cpu_shares(10)
        yield Figure("50 printing 10 lines/s, CPU", busy[0], "%", 2.5, 1.5, busy[2])
        yield Figure("50 printing 10 lines/s, CPU", busy[0], "%", None, None, busy[1], CMUX)
