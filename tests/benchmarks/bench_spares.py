"""How long a new session waits for its worktree."""

import os

from tests.benchmarks.bench_git import git, tree
from tests.benchmarks.bench_review import repository
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import timed
from tests.support.waiting import eagerly, until
from thurbox.store.spares import Spare

FILES = 100_000
INSTALL = "sleep 20; mkdir -p deps; echo installed >deps/made"


@benchmark
def ready_worktree(world):
    """From the start of `session create` until its program runs and finds the install."""
    repo = repository(world, [*tree(FILES), (".gitignore", "deps/\n.thurbox.toml\n")])
    by_hand = git(f"git worktree add -q ../bare; cd ../bare; {INSTALL}", repo)
    world.local.write(f"{repo}/.thurbox.toml", f"prepare = '{INSTALL}'\nspare_worktrees = 1")
    assert world.core
    world.cli("project", "trust", repo)
    until(lambda: Spare.select().where(Spare.is_ready).exists(), timeout=900)
    started = world.home / "started"

    def create():
        program = ("sh", "-c", f"cp deps/made {started}; cat")
        world.cli("session", "create", "--repo-path", repo, "--worktree", "--", *program)
        eagerly(lambda: os.path.exists(started), 120)

    work = f"Until a new agent starts, {FILES:,} files"
    yield Figure(work, timed(create), "s", 0.1, 0.03, by_hand, "worktree add, install")
