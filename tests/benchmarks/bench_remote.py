"""Hosts behind a real sshd, with 50 ms added to each round trip."""

import json
import os
from contextlib import ExitStack
from statistics import median

from tests.benchmarks.bench_dashboard import echo_ms, settle, switch_ms
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import LIGHT_AGENT, Thurbox, banner, timed
from tests.support.sshd import ssh_site
from tests.support.waiting import until
from tests.support.world import World

ROUND_TRIP_MS = 50


class Spread(Thurbox):
    """The same agents, dealt out to hosts in turn."""

    def __init__(self, world, stack, hosts, count):
        super().__init__(world, count, program=LIGHT_AGENT)
        self.sites = [stack.enter_context(ssh_site(world, f"far{n}")) for n in range(hosts)]
        world.core.host()  # Opens the store.

    def create(self):
        lines = (
            {"name": f"agent-{n:03}", "host": self._site(n).name, "command": command}
            for n, command in enumerate(self.commands)
        )
        batch = "\n".join(map(json.dumps, lines))
        self.sessions = self.world.cli("session", "create", "--batch", "-", stdin=batch)
        for site in self.sites:
            site.link.round_trip = ROUND_TRIP_MS / 1000

    def wait_until_running(self):
        """Each is waited for when it is shown."""

    def _site(self, number):
        return self.sites[number * len(self.sites) // len(self.commands)]


@benchmark
def remote_echo(world):
    with ExitStack() as stack, Spread(world, stack, 1, 1).start().open() as console:
        settle(console, typing=True)
        (far,) = echo_ms(console, keys=60)
    with World() as world, Thurbox(world, 1, program=LIGHT_AGENT).start().open() as console:
        settle(console, typing=True)
        (near,) = echo_ms(console, keys=60)
    work = "Remote key to echo, more than local"
    yield Figure(work, far - near, "ms", 1.2, 1, ROUND_TRIP_MS, "the round trip")


@benchmark
def remote_fleet(world):
    def measure(fleet):
        openings = []
        for _ in range(7):
            with fleet.open() as console:
                openings.append(1000 * (console.wait_for("agent-000") - console.started))
                console.wait_for(banner(0))
        with fleet.open() as console:
            console.wait_for(banner(0))
            share = fleet.cpu_share(console, 10)
            # The list answers at once; the pane of a remote session needs its round trip.
            moves = []
            for number in range(1, 15):
                moves.append(1000 * console.answer_time("j", f"agent-{number:03}"))
                console.drain(0.2)
            console.type("k" * 14)
            console.drain(1)
            return median(moves), switch_ms(console), median(openings), share, _list_ms(fleet.world)

    with ExitStack() as stack:
        fleet = Spread(world, stack, 10, 200)
        for site in fleet.sites:  # Real hosts would not work on this machine's cores.
            os.setpriority(os.PRIO_PROCESS, site.sshd.pid, 19)
        far = measure(fleet.start())
        fleet.sites[-1].link.freeze()
        until(lambda: world.cli("session", "list")[-1]["state"] == "unreachable")
        with_one_down = _list_ms(world)
    with World() as world:
        near = measure(Thurbox(world, 200, program=LIGHT_AGENT).start())
    local = "200 local"
    yield Figure("10 hosts x 20: moving in the list", far[0], "ms", 1.2, 1, near[0], local)
    work = "10 hosts x 20: switching, less a round trip"
    yield Figure(work, far[1] - ROUND_TRIP_MS, "ms", None, 1, near[1], local)
    yield Figure("10 hosts x 20: list on screen", far[2], "ms", 1.2, 1, near[2], local)
    yield Figure("10 hosts x 20: idle, of a core", far[3], "%", None, 1, near[3], local)
    yield Figure("10 hosts x 20: session list", far[4], "ms", 1.2, 1, near[4], local)
    yield Figure("The same, one link silent", with_one_down, "ms", 1.2, 1, near[4], local)


def _list_ms(world):
    return 1000 * median(timed(lambda: world.cli("session", "list")) for _ in range(7))
