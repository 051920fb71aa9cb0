"""Running the last release in a world, to test an upgrade on data that it really wrote."""

import atexit
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from tests.support.waiting import until

COMMIT = "2ac080c"
PROJECT = Path(__file__).parents[2]
_KEEPER = "thurbox.ops.deferred.keeper"
_CLI = "from thurbox.cli.entry import main; main()"


def unpack(folder, *paths):
    """Write some of the release's files into a folder."""
    git = ["git", "-c", "safe.directory=*", "-C", PROJECT]
    archive = subprocess.run([*git, "archive", COMMIT, *paths], capture_output=True)
    assert archive.returncode == 0, (
        f"this test needs commit {COMMIT}; in a shallow clone, run `git fetch --unshallow`. "
        f"{archive.stderr.decode()}"
    )
    subprocess.run(["tar", "-xf", "-", "-C", folder], input=archive.stdout, check=True)


@cache
def source_folder():
    """The release's package, unpacked once for all tests in this process."""
    folder = tempfile.mkdtemp(prefix="thurbox-released-", dir="/tmp")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    unpack(folder, "thurbox")
    return folder


class Released:
    """Use it before `world.core` or `world.cli`: the release refuses a store that is newer."""

    def __init__(self, world):
        self.world = world
        self.env = {**world.env, "PYTHONPATH": source_folder()}

    def python(self, code, *args, stdin=""):
        """Run code that imports the release's modules. It must succeed; gives its output."""
        result = subprocess.run(
            [sys.executable, "-Pc", code, *map(str, args)],
            input=stdin,
            capture_output=True,
            text=True,
            env=self.env,
            cwd=self.world.home,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def cli(self, *args, stdin=""):
        """Run the release's thurbox-cli, which must succeed, and return its JSON."""
        return json.loads(self.python(_CLI, *args, stdin=stdin))

    def stop(self):
        """End any keeper that the release started, so that only today's code runs from here on."""
        until(lambda: not self._end_keepers())

    def _end_keepers(self):
        """Also the sh that would start a killed keeper again. Gives how many there were."""
        ended = 0
        for process in self.world.processes():
            with suppress(psutil.Error):
                argv = process.cmdline()
                if argv[-1:] == [_KEEPER] and "tmux" not in Path(argv[0]).name:
                    process.kill()
                    ended += 1
        return ended
