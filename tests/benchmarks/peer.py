"""The same agents under ccmanager, which has no CLI and so is driven through its menu."""

import json
import os
import platform
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks.console import Console
from tests.benchmarks.fleet import Fleet, banner

VERSION = "4.4.3"
_FOLDER = Path(__file__).parents[2] / ".real-agents/ccmanager"
_CPU = "arm64" if platform.machine() in ("arm64", "aarch64") else "x64"
# The program that the `ccmanager` package starts. Its launcher would only add a Node.js process.
_PACKAGE = f"@kodaikabasawa/ccmanager-{sys.platform}-{_CPU}"
_PROGRAM = _FOLDER / "node_modules" / _PACKAGE / "bin/ccmanager"
_NPM_ENVIRONMENT = dict(os.environ)  # The user's own, which says where packages come from.

_MENU, _IN_A_SESSION, _BACK_TO_MENU = "(main)", "\x1b[?7l", "\x05"
_LISTENS_AFTER = 0.1


class Ccmanager(Fleet):
    """Its agents are its children, so they run only while it is open."""

    def start(self):
        """It runs one command in every worktree, so each folder is named for its banner."""
        _FOLDER.mkdir(parents=True, exist_ok=True)
        install = ["npm", "install", "--prefix", _FOLDER, "--no-audit", "--no-fund", "--silent"]
        subprocess.run([*install, f"{_PACKAGE}@{VERSION}"], check=True, env=_NPM_ENVIRONMENT)
        site = self.world.local
        self.repo = site.repo("peers/w000")
        for number in range(1, len(self.commands)):
            site.git(self.repo, "worktree", "add", "-q", f"../w{number:03}")
        script = shlex.join(self.commands[0]).replace(banner(0), 'screen-"${PWD##*/w}"')
        preset = {"id": "1", "name": "agent", "command": "sh", "args": ["-c", f"exec {script}"]}
        settings = {"commandPresets": {"presets": [preset], "defaultPresetId": "1"}}
        site.write(f"{site.home}/.config/ccmanager/config.json", json.dumps(settings))
        return self

    def open(self):
        """Start every agent, and end in the first."""
        console = Console(self.world, [_PROGRAM], cwd=self.repo)
        console.wait_for(_MENU)
        for _ in range(3):  # A search that it answered late leaves the wrong row chosen.
            for number in self._not_running(console):
                name = f"w{number:03}"
                _insist(console, "/", "Search Mode")
                _insist(console, name, f"Search: {name}")
                _insist(console, "\r", f"0 ❯ {name}")
                _insist(console, "0", _IN_A_SESSION)
                _insist(console, _BACK_TO_MENU, _MENU)
        assert not self._not_running(console)
        for keys, answer in (("0", _IN_A_SESSION), (_BACK_TO_MENU, _MENU), ("0", _IN_A_SESSION)):
            _insist(console, keys, answer)  # It may drop what a new agent prints first.
        return console

    def switch_time(self, console, number):
        """Seconds of waiting for it: first for the menu, then for one of the first ten agents."""
        leaving = console.answer_time(_BACK_TO_MENU, _MENU)
        console.drain(1)
        return leaving + console.answer_time(str(number), _IN_A_SESSION)

    def processes(self, console):
        return [psutil.Process(console.process.pid)]

    def _not_running(self, console):
        words = set()
        for child in psutil.Process(console.process.pid).children():
            with suppress(psutil.Error):
                words.update(child.cmdline())
        return [number for number in range(1, len(self.commands)) if banner(number) not in words]


def _insist(console, keys, answer):
    """It draws a view before it takes that view's keys, and loses those in between."""
    for _ in range(5):
        console.drain(_LISTENS_AFTER)
        with suppress(TimeoutError):
            console.type(keys)
            return console.wait_for(answer, timeout=3)
    raise TimeoutError(f"ccmanager did not answer {keys!r} with {answer!r}")
