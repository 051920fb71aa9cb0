"""thurbox, bare tmux and ccmanager, open side by side with 50 agents each."""

from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.benchmarks.bench_dashboard import BURST, burst_ms, echo_ms, memory_mib, settle, switch_ms
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import Bare, Fleet, Thurbox, set_printing
from tests.benchmarks.peer import VERSION, Ccmanager

NAMES = ("bare tmux", f"ccmanager {VERSION}")


def against(work, unit, ours, *others):
    for name, theirs in zip(NAMES[-len(others) :], others, strict=True):
        yield Figure(work, ours, unit, None, None, theirs, name)


@benchmark
def peer(world):
    fleets = [kind(world).start() for kind in (Thurbox, Bare, Ccmanager)]
    with fleets[2].open() as theirs, fleets[0].open() as ours, fleets[1].open() as bare:
        consoles = ours, bare, theirs

        def cpu_shares():
            with ThreadPoolExecutor() as pool:
                return list(pool.map(Fleet.cpu_share, fleets, consoles))

        settle(ours)
        settle(bare)
        theirs.drain(1)
        yield from against("50 idle, of a core", "%", *cpu_shares()[::2])
        yield from against("Memory at 50", "MiB", memory_mib(ours), memory_mib(theirs))
        switches = [fleets[2].switch_time(theirs, number % 10) for number in range(1, 11)]
        yield from against("Switching sessions", "ms", switch_ms(ours), 1000 * median(switches))
        ours.type("\r")
        ours.drain(0.5)
        yield from against("Key to echo", "ms", *echo_ms(*consoles))
        bursts = burst_ms({ours: BURST, bare: BURST * 2, theirs: BURST})
        yield from against("Burst, last line seen", "ms", *bursts)
        set_printing(world)
        yield from against("50 printing 10 lines/s, CPU", "%", *cpu_shares())
