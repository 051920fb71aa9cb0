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
MOVING = "moving in the list"


class InWorktrees(Thurbox):
    """Agents in worktrees of one repository, wherever `options` put them."""

    def __init__(self, world, **options):
        super().__init__(world, COUNT, program=LIGHT_AGENT)
        self._options = {"repo_path": world.local.repo(), "worktree": True, **options}
        turn_off_admin(world)
        world.core.host()  # Opens the store.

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


def costs(fleet, console):
    """What a dashboard at rest costs, by work and unit."""
    console.wait_for(banner(0), timeout=120)
    console.drain(25)  # The first counts, and the keeper's last connections.
    share, everything = fleet.cpu_share(console, 20), fleet.processes(console)
    dashboard = psutil.Process(console.process.pid)
    return {
        ("idle, of a core", "%"): share,
        ("memory of all processes, PSS", "MiB"): _mebibytes(everything, "pss"),
        ("memory of all processes, RSS", "MiB"): _mebibytes(everything, "rss"),
        ("kubectl processes", ""): sum(p.name() == "kubectl" for p in _living(everything)),
        ("the dashboard's open files", ""): dashboard.num_fds(),
        ("the dashboard's threads", ""): dashboard.num_threads(),
    }


def answer_ms(consoles, steps, pause):
    """The median for each console, over keys and their answers. They meet the same load."""
    times = [[] for _ in consoles]
    for keys, answer in steps:
        for console, taken in zip(consoles, times, strict=True):
            console.drain(pause / len(consoles))
            taken.append(console.answer_time(keys, answer))
    return [1000 * median(taken) for taken in times]


def speeds(*consoles):
    for console in consoles:
        console.type("\r")
        console.drain(0.5)
    echo = echo_ms(*consoles, keys=60)
    for console in consoles:
        console.type("\x1b[24~")  # F12
        console.drain(0.5)
    down = [("j", f"agent-{number:03}") for number in range(1, COUNT)]
    up = [("k", f"agent-{number:03}") for number in reversed(range(COUNT - 1))]
    panes = [("j", banner(number)) for number in range(1, 10)]
    return {
        ("key to echo", "ms"): echo,
        (MOVING, "ms"): answer_ms(consoles, (down + up) * 2, 0.1),
        ("another's pane on screen", "ms"): answer_ms(consoles, panes, 2),
    }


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
        far = InWorktrees(world, cluster="work")
        far_seconds = timed(far.create)
        with far.open() as far_console:
            far_costs = costs(far, far_console)
            with World() as other:
                near = InWorktrees(other)
                rows = {("create them all", "s"): (far_seconds, timed(near.create))}
                with near.open() as near_console:
                    for key, value in costs(near, near_console).items():
                        rows[key] = far_costs[key], value
                    rows |= speeds(far_console, near_console)
    for (work, unit), (value, local) in rows.items():
        required = 1.2 if work == MOVING else None
        yield Figure(f"30 pods: {work}", value, unit, required, None, local or None, "30 local")


if __name__ == "__main__":
    print_row(HEADINGS)
    with World() as first:
        for figure in pods(first):
            print_row(figure.cells())
