import time
from statistics import median

from tests.benchmarks.bench_dashboard import settle
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import Thurbox
from thurbox.ops.refs import find_session
from thurbox.ops.sessions import rename_session
from thurbox.store.feed import QUIET_AFTER_SECONDS


@benchmark
def quiet_change(world):
    fleet, times = Thurbox(world).start(), []
    with fleet.open() as console:
        settle(console)
        for number in range(9):
            console.drain(QUIET_AFTER_SECONDS + 0.5 + number / 130)  # Out of step with any poll.
            name = f"{number:02}-renamed"
            rename_session(world.core, find_session(fleet.sessions[3]["id"]), name)
            start = time.perf_counter()
            times.append(console.wait_for(name) - start)
    yield Figure("A change on screen, after a quiet spell", 1000 * median(times), "ms", 60)
