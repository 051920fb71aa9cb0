"""Adding a CLI by the recipe in docs/contributing.md, to a copy of the source."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import thurbox
from tests.core.test_docs import ROOT, blocks
from tests.support.waiting import until
from tests.support.world import STANDIN
from thurbox.agents.registry import built_in_names

(RECIPE,) = blocks(ROOT / "docs/contributing.md", "python")


@pytest.fixture
def add_cli(world):
    """Writes a package into a copy of thurbox, which the world's programs then run."""
    copy = world.root / "source/thurbox"
    shutil.copytree(Path(thurbox.__file__).parent, copy)
    world.env["PYTHONPATH"] = str(copy.parent)
    program = world.bin / "my-agent"
    standin = shlex.join([sys.executable, "-IS", str(STANDIN)])
    program.write_text(f'#!/bin/sh\nexec {standin} "$@"\n')
    program.chmod(0o755)
    return lambda name, code: world.local.write(copy / f"agents/{name}/__init__.py", code)


def test_the_manuals_example_starts_reports_resumes_and_is_held_to_a_level(world, add_cli):
    add_cli("mine", RECIPE)
    create = ("session", "create", "--repo-path", world.local.repo(), "--agent", "mine")
    made = world.cli(*create, "--access", "read-only")["id"]

    def reaches(state):
        until(lambda: world.cli("session", "get", made)["state"] == state)

    reaches("idle")
    world.cli("session", "send", made, "ask")
    reaches("blocked")
    conversation = world.cli("session", "get", made)["agent_session_id"]
    world.cli("session", "restart", made)
    reaches("idle")
    launches = (world.home / f"standin/{made}.launches").read_text().splitlines()
    assert [json.loads(launch)["argv"] for launch in launches] == [
        ["--no-writes", "--session-id", conversation],
        ["--no-writes", "--resume", conversation],
    ]
    assert "it has only read-only, full" in world.refusal(*create, "--access", "edit")
    both = ("--access=read-only", "--agent-arg=--yes")
    assert "more than read-only" in world.refusal(*create, *both, code=2)


def test_a_cli_that_says_nothing_runs_and_refuses_a_level(world, add_cli):
    add_cli("bare", "from thurbox.agents.base import Agent\nclass ADAPTER(Agent): pass")
    (world.bin / "bare").symlink_to("my-agent")
    create = ("session", "create", "--repo-path", world.local.repo(), "--agent", "bare")
    refusal = world.refusal(*create, "--access", "read-only")
    assert "bare cannot enforce read-only access, as it has no access levels" in refusal
    made = world.cli(*create)["id"]
    until(lambda: "stand-in ready" in world.run("session", "capture", made).stdout)


def test_listing_sessions_loads_no_clis_package(world):
    probe = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from thurbox.cli.main import cli; cli(['session', 'list'])"
    )
    ran = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True)
    loaded = ran.stderr.split()
    assert "thurbox.agents.registry" in loaded
    assert [name for name in built_in_names() if f"thurbox.agents.{name}" in loaded] == []
