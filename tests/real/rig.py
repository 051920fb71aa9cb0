"""A real agent CLI in a private world, talking to a scripted model on loopback.

To add a CLI, put a subclass of `Cli`, exported as CLI, in clis/NAME.py.
"""

import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import zlib
from importlib import import_module
from pathlib import Path

from tests.support.driver import Driver
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.store.values import set_value
from thurbox.tmux.colours import STYLE_KEY

HERE = Path(__file__).parent
INSTALLED = HERE.parents[1] / ".real-agents"
DARK, LIGHT = "fg=#e0e0e0,bg=#1e1e2e", "fg=#101010,bg=#fafafa"


class Cli:
    name = ""
    package = ""  # run.sh reads this line: the npm package and its version
    # Prompts that make the model stream for a while, run `touch mock-ran`, and fail.
    slow, tool, fail = "MOCK_SLOW", "MOCK_TOOL", "MOCK_FAIL"
    attempt = "MOCK_RUN"  # runs the command that follows, with no more rights than it has
    approve = ("Enter",)
    deny = interrupt = ("Escape",)
    exit_command = "/exit"

    def mock_argv(self, log):
        return [HERE / "mock_chat.py", "0", log]

    def prepare(self, world, port, trusted):
        """Write its configuration under world.home, and return its variables."""
        raise NotImplementedError

    def reply_to(self, prompt):
        return "Mock reply."


class ScriptedCli(Cli):
    """One that speaks to mock_model.py."""

    slow, tool, fail = "SLOW 30", "RUN touch mock-ran", "FAIL 400"
    attempt = "TRY"

    def mock_argv(self, log):
        return [HERE / "mock_model.py", "--log", log, "--requests", log.with_suffix(".requests")]

    def reply_to(self, prompt):
        return f"echo: {prompt}"


def all_clis():
    files = sorted((HERE / "clis").glob("[a-z]*.py"))
    return [import_module(f"tests.real.clis.{file.stem}").CLI() for file in files]


class Rig(Driver):
    def __init__(self, world, cli, repo=None):
        """With `repo`, it joins another CLI's rig in the same world."""
        interfaces = [name for _, name in socket.if_nameindex()]
        assert interfaces == ["lo"], "run these through tests/real/run.sh, which cuts the network"
        self.cli, self.log = cli, world.root / f"{cli.name}.log"
        self.log.touch()
        mock = world.start([sys.executable, *cli.mock_argv(self.log)], stdout=subprocess.PIPE)
        self.port = int(mock.stdout.readline())
        (world.bin / cli.name).symlink_to(INSTALLED / cli.name / "node_modules/.bin" / cli.name)
        if repo is None:
            (world.bin / "node").symlink_to(NODE)
            repo = world.local.repo()
        world.env.update(variables := cli.prepare(world, self.port, [repo]))
        os.environ.update(world.env)
        super().__init__(world.local, cli.name, repo)
        self.core.environment = {**self.core.environment, **variables}  # It may be older.
        self.tell_background(DARK)

    def tell_background(self, style):
        """Do as a dashboard does. Some CLIs draw another input box when they know the colours."""
        set_value(STYLE_KEY, style)

    def start(self, **options):
        session = super().start(**options)
        ensure_keeper(self.core)  # As thurbox-cli does: some CLIs' first prompts are queued.
        return session

    def last_request(self):
        """All that the model was last sent in a turn, as JSON."""
        lines = self.log.with_suffix(".requests").read_text().splitlines()
        return next(line for line in reversed(lines) if json.loads(line).get("tools"))

    def prompts(self):
        """What the model was asked, a turn each."""
        records = map(json.loads, self.log.read_text().splitlines())
        return [r["prompt"] for r in records if r["prompt"] and r.get("turn", True)]


def png(red):
    """A small image of one colour."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">IIBBBBB", 8, 8, 8, 2, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + bytes([red, 0, 0]) * 8) * 8)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, pixels, b"IEND"]))


NODE = shutil.which("node")
