import itertools
import subprocess
import sys
from statistics import median

from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import LIGHT_AGENT, Bare, Thurbox, timed
from tests.support.world import World

PEEWEE = "import peewee"


def medians_ms(*works, runs=11):
    """Taking turns, so that all meet the same load. The first run warms the caches."""
    rounds = [[timed(work) for work in works] for _ in range(runs + 1)][1:]
    return [1000 * median(times) for times in zip(*rounds, strict=True)]


def import_peewee():
    subprocess.run([sys.executable, "-c", PEEWEE], check=True)


@benchmark
def create(_):
    def fifty(kind):
        with World() as world:
            fleet = kind(world, program=LIGHT_AGENT)
            world.cli("session", "list")  # The store is made once in its life.
            return timed(lambda: (fleet.create(), fleet.wait_until_running()))

    rounds = [(fifty(Thurbox), fifty(Bare)) for _ in range(5)]
    ours, bare = (1000 * median(times) for times in zip(*rounds, strict=True))
    yield Figure("Create 50 in one call", ours, "ms", 1.9, 1, bare)


@benchmark
def cli(world):
    Thurbox(world, program=LIGHT_AGENT).start()
    listing, creating, baseline = medians_ms(
        lambda: world.cli("session", "list"),
        lambda: world.cli("session", "create", "--", "cat"),
        import_peewee,
    )
    yield Figure("session list, 50 sessions", listing, "ms", 2, None, baseline, PEEWEE)
    yield Figure("session create, no worktree", creating, "ms", 4, None, baseline, PEEWEE)


@benchmark
def worktree(world):
    repo = world.local.repo(files={f"src/{n}.py": f"value = {n}\n" for n in range(100)})
    names = (f"branch-{number}" for number in itertools.count())
    create = ("session", "create", "--repo-path", repo)
    with_one, without, git = medians_ms(
        lambda: world.cli(*create, "--worktree-branch", next(names), "--", "cat"),
        lambda: world.cli(*create, "--", "cat"),
        lambda: world.local.git(repo, "worktree", "add", world.root / next(names)),
    )
    yield Figure("A worktree, beyond git worktree add", with_one - without - git, "ms", 300)
