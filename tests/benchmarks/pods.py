"""30 small pods on a real cluster, beside 30 local sessions.

It needs that cluster and root, so it is `make bench-pods`, and no row of `make bench`.
"""

import json
from contextlib import suppress
from statistics import median

import psutil

from tests.benchmarks.bench_dashboard import echo_ms
from tests.benchmarks.figures import HEADINGS, Figure, print_row
from tests.benchmarks.fleet import LIGHT_AGENT, Thurbox, banner, timed
from tests.support.admin import turn_off_admin
from tests.support.cluster import Cluster
from tests.support.fleet import processes
from tests.support.world import World
from thurbox.ops.sessions.ordering import mark_used

COUNT = 30


class InWorktrees(Thurbox):
    """Agents in worktrees of one repository, wherever `options` put them."""

    def __init__(self, world, **options):
        super().__init__(world, COUNT, program=LIGHT_AGENT)
        self._options = {"repo_path": world.local.repo(), "worktree": True, **options}
        turn_off_admin(world)

    def create(self):
        lines = (
            {"name": f"agent-{number:03}", "command": command, **self._options}
            for number, command in enumerate(self.commands)
        )
        batch = "\n".join(map(json.dumps, lines))
        self.sessions = self.world.cli("session", "create", "--batch", "-", stdin=batch)
        mark_used(self.sessions[0]["id"])

    def processes(self, console):
        """With the keeper, which no tmux of this machine may have started."""
        keepers = processes(self.world, "thurbox.ops.runtime.keeper")
        trees = (process for root in keepers for process in (root, *root.children(recursive=True)))
        return list({*super().processes(console), *trees})


def measure(fleet):
    """The figures, by their work and unit."""
    found = {("create them all", "s"): timed(fleet.create)}
    with fleet.open() as console:
        console.wait_for(banner(0), timeout=120)
        console.drain(25)  # The first counts, and the keeper's last connections.
        found["idle, of a core", "%"] = fleet.cpu_share(console, 20)
        everything = fleet.processes(console)
        found["memory of all processes, PSS", "MiB"] = _mebibytes(everything, "pss")
        found["memory of all processes, RSS", "MiB"] = _mebibytes(everything, "rss")
        found["kubectl processes", ""] = sum(p.name() == "kubectl" for p in _living(everything))
        dashboard = psutil.Process(console.process.pid)
        found["the dashboard's open files", ""] = dashboard.num_fds()
        found["the dashboard's threads", ""] = dashboard.num_threads()
        found["moving in the list", "ms"] = _move_ms(console)
        found["a pane on screen", "ms"] = _pane_ms(console)
    mark_used(fleet.sessions[0]["id"])
    with fleet.open() as console:
        console.wait_for(banner(0), timeout=120)
        console.drain(15)
        console.type("\r")
        console.drain(0.5)
        (found["key to echo", "ms"],) = echo_ms(console, keys=60)
    return found


def _move_ms(console):
    """Until the pane's title names the next session. Keys come as a held or a tapped one would."""
    times = []
    for keys, numbers in (("j", range(1, COUNT)), ("k", reversed(range(COUNT - 1)))):
        for number in numbers:
            times.append(console.answer_time(keys, f"agent-{number:03}"))
            console.drain(0.1)
    return 1000 * median(times)


def _pane_ms(console):
    times = []
    for number in range(1, 10):
        console.drain(2)
        times.append(console.answer_time("j", banner(number)))
    return 1000 * median(times)


def _living(some):
    return [process for process in some if process.is_running()]


def _mebibytes(some, kind):
    total = 0
    for process in some:
        with suppress(psutil.NoSuchProcess):
            total += getattr(process.memory_full_info(), kind)
    return total / 2**20


def pods(world):
    with Cluster(world, volumes=COUNT) as cluster:
        cluster.configure(memory="64Mi")
        far = measure(InWorktrees(world, cluster="work"))
        cluster.kubectl("delete", "pods", "--all")
    with World() as world:
        near = measure(InWorktrees(world))
    for (work, unit), value in far.items():
        required = 1.2 if work == "moving in the list" else None
        baseline = near[work, unit] or None
        yield Figure(f"{COUNT} pods: {work}", value, unit, required, None, baseline, "30 local")


if __name__ == "__main__":
    print_row(HEADINGS)
    with World() as first:
        for figure in pods(first):
            print_row(figure.cells())
