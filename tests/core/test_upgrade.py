"""A copy of thurbox whose files go while it runs. `make test-install` has the real installers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import thurbox
from tests.support import doubles
from tests.support.terminal import Terminal
from tests.support.waiting import TIMEOUT, until

CLI = "from thurbox.cli.entry import main; main()"


@pytest.fixture
def installed(world):
    """The package's folder, in which `cli` finds it before any other."""
    return Path(shutil.copytree(Path(thurbox.__file__).parent, world.root / "site/thurbox"))


def cli(world, installed, *words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return world.start([sys.executable, "-c", CLI, *words], cwd=installed.parent, **pipes)


def test_a_missing_module_is_not_called_an_upgrade(world, installed):
    (installed / "ops/core.py").unlink()
    call = cli(world, installed, "session", "list")
    _, said = call.communicate(timeout=TIMEOUT)
    assert call.returncode == 1
    assert said.startswith("error: thurbox cannot load its code (") and "thurbox.ops.core" in said
    assert "upgrad" not in said


def test_a_call_that_loses_its_files_says_so(world, installed):
    removal = f"import shutil; shutil.rmtree({str(installed)!r}); import thurbox.ops.names"
    (installed / "ops/core.py").write_text(removal)
    _, said = cli(world, installed, "session", "list").communicate(timeout=TIMEOUT)
    assert said == "error: thurbox was upgraded or removed during this call; try again\n"


def test_a_wait_ends_on_the_code_that_it_started_with(world, installed):
    doubles.install(world, "claude")
    world.cli("session", "create", "--name", "it", "--agent", "claude")
    world.cli("session", "send", "it", f"HOLD {world.home}/gate")
    world.cli("session", "wait", "it", "--for", "working")
    # The last module that a wait loads ahead tells when it has done so.
    loaded = world.home / "loaded"
    (installed / "agents/zzz.py").write_text(f"open({str(loaded)!r}, 'w').close()")
    wait = cli(world, installed, "session", "wait", "it")
    until(loaded.exists)

    shutil.rmtree(installed)
    (world.home / "gate").touch()

    output, errors = wait.communicate(timeout=TIMEOUT)
    assert (wait.returncode, errors) == (0, "")
    assert json.loads(output)["state"] == "done"


def test_the_dashboard_loads_all_its_code_with_no_key_pressed(world, installed):
    loaded = world.home / "loaded"
    (installed / "tui/zzz.py").write_text(f"open({str(loaded)!r}, 'w').close()")
    program = [sys.executable, "-m", "thurbox.tui"]
    terminal = Terminal(world, program, env={"PYTHONPATH": installed.parent})
    until(loaded.exists, explain=terminal.screen)
