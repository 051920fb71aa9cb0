"""The same agents under cmux, which gets a home of its own and no network."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks.console import Console
from tests.benchmarks.fleet import Fleet
from tests.support.waiting import until

VERSION = "0.13.4"
_FOLDER = Path(__file__).parents[2] / f".real-agents/cmux-{VERSION}"
# The program that the `cmux` package starts. Its launcher would only add Python's start.
_PROGRAM = _FOLDER / "cmux_tui/bin/cmux-tui"
_PIP_ENVIRONMENT = dict(os.environ)  # The user's own, which says where packages come from.
_NO_NETWORK = ["unshare", "-n" if os.getuid() == 0 else "-Urn"]


class Cmux(Fleet):
    """A server with one workspace for each agent, as thurbox has one session."""

    def start(self):
        if not _PROGRAM.exists():
            install = [sys.executable, "-m", "pip", "install", "-q", "--target", _FOLDER]
            subprocess.run([*install, f"cmux=={VERSION}"], check=True, env=_PIP_ENVIRONMENT)
        home = self.world.root / "cmux"
        home.mkdir(mode=0o700)
        self.env = {**self.world.env, "HOME": str(home), "XDG_RUNTIME_DIR": str(home)}
        self._run("server", "ensure")
        made = [self._add(number, command) for number, command in enumerate(self.commands)]
        self._run("workspace", made[0]["workspace_id"], "focus")
        for each in made:
            read = ("terminal", each["terminal_id"], "screen", "read")
            until(lambda read=read: "screen-" in json.dumps(self._run(*read)))
        return self

    def open(self):
        return Console(self.world, [*_NO_NETWORK, _PROGRAM, "attach"], env=self.env)

    def processes(self, console):
        """Its client, its server and the helper of each terminal, but not the agents."""
        found = []
        for process in self.world.processes():
            with suppress(psutil.Error):
                found += [process] * _PROGRAM.samefile(process.exe())
        return found

    def _add(self, number, command):
        workspace = self._run("workspace", "create", "--name", f"agent-{number:03}", "--empty")
        return self._run("workspace", workspace["value"]["workspace_id"], "run", "--", *command)[
            "value"
        ]

    def _run(self, *words):
        argv = [*_NO_NETWORK, _PROGRAM, "--json", *words]
        return json.loads(subprocess.check_output(argv, env=self.env, cwd=self.env["HOME"]))
