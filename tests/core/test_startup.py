"""What the programs import, which is most of the time that a short call takes."""

import subprocess
import sys

from tests.support.world import BIN

HEAVY = {
    *("git", "libtmux", "apprise", "cronsim", "zoneinfo", "playhouse", "psutil", "tomlkit"),
    *("watchfiles", "mcp", "pydantic"),
}
DASHBOARD = {"textual", "rich"}


def imported(*argv):
    command = [sys.executable, "-X", "importtime", *map(str, argv)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "peewee" in modules
    return modules


def test_the_frequent_calls_load_no_heavy_library(world, fleet):
    fleet.fresh(fleet.command("cat"))
    for call in (
        ("create", "--name", "it", "--repo-path", world.local.repo("other"), "--", "cat"),
        ("send", "it", "hello"),
        ("signal", "--session", "it", "--state", "working"),
        ("list",),
    ):
        modules = imported(BIN / "thurbox-cli", "session", *call)
        assert not modules & (HEAVY | DASHBOARD), call


def test_a_listing_loads_no_layer_that_it_does_not_use(fleet):
    fleet.fresh(fleet.command("cat"))
    modules = imported(BIN / "thurbox-cli", "session", "list")
    unused = (
        "runtime",
        "tasks.lifecycle",
        "review",
        "prompts",
        "sessions.launch",
        "checkouts.checkpoints",
    )
    assert not modules & {f"thurbox.ops.{name}" for name in unused}


def test_the_first_frame_waits_for_no_heavy_library_and_no_deferred_work(world):
    modules = imported("-c", "import thurbox.tui.main, thurbox.tui.app")
    assert not modules & (HEAVY | {"thurbox.ops.runtime.tick"})
