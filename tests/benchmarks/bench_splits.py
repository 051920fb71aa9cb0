"""Four panes of a split, beside twelve tiles and beside one pane alone."""

from tests.benchmarks.bench_dashboard import echo_ms, settle
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import Thurbox, set_printing
from tests.support.admin import turn_off_admin

SPLIT_THE_FIRST_FOUR = " j j j |"


def live_panes(fleet):
    linked = fleet.tmux("list-windows", "-a", "-f", "#{window_linked}", "-F", "#{window_id}")
    return len(set(linked.split()))


@benchmark
def split(world):
    """Twelve agents print, in both."""
    turn_off_admin(world)
    fleet = Thurbox(world, 12, "printing").start()
    shares = {4: 0, 12: 0}
    with fleet.open() as console:
        console.wait_for("at work")
        console.type(SPLIT_THE_FIRST_FOUR)
        for key, panes in (("2", 12), ("1", 4)) * 2:
            console.type(key)
            shares[panes] += fleet.cpu_share(console, 7) / 2
            assert (live := live_panes(fleet)) == panes, f"{live} of {panes} panes were live"
    yield Figure(
        "Four printing panes in a split, CPU", shares[4], "%", 1, None, shares[12], "12 tiles"
    )


@benchmark
def split_echo(world):
    """One dashboard types beside three agents that print, and another into a pane alone."""
    fleet = Thurbox(world).start()
    with fleet.open() as alone, fleet.open() as beside:
        settle(beside)
        settle(alone)
        beside.type(f"{SPLIT_THE_FIRST_FOUR}\r")
        alone.type("G\r")
        set_printing(world, (1, 2, 3))
        beside.wait_for("at work")
        alone.drain(1)
        assert live_panes(fleet) == 5
        value, baseline = echo_ms(beside, alone)
    yield Figure(
        "Key to echo, beside three printing panes", value, "ms", 1.5, None, baseline, "alone"
    )
