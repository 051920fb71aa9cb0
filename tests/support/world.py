"""A private installation: its own HOME, data folder and tmux socket, and all that runs in it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

from tests.support.site import Site
from thurbox.ops.core import Core
from thurbox.store.database import db

BIN = Path(sys.executable).parent
STANDIN = Path(__file__).with_name("standin.py")
GIT_CONFIG = """\
[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
"""


class World:
    """Use as a context manager. Inside it, this process's environment is the world's."""

    def __init__(self):
        # Short, because socket paths are limited to about 100 bytes.
        self.root = Path(tempfile.mkdtemp(prefix="tb", dir="/tmp")).resolve()
        self.home = self.root / "home"
        self.bin = self.root / "bin"
        self.config_dir = self.home / ".config/thurbox"
        self.data_dir = self.home / ".local/share/thurbox"
        for folder in (self.bin, self.config_dir, self.root / "tmp"):
            folder.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        # Only named tools, so that no agent CLI installed on this machine is ever found.
        for tool in ("tmux", "git"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{BIN}:{_system_tools(self.root)}",
            "TMPDIR": str(self.root / "tmp"),
            "TMUX_TMPDIR": str(self.root),
            "SHELL": "/bin/sh",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self._children = []

    def __enter__(self):
        self._outside = dict(os.environ)
        os.environ.clear()
        os.environ.update(self.env)
        return self

    def __exit__(self, *_):
        if not db.deferred:
            db.close()
        self._end_processes()
        os.environ.clear()
        os.environ.update(self._outside)
        subprocess.run(["chmod", "-R", "u+rwX", self.root], capture_output=True)
        shutil.rmtree(self.root, ignore_errors=True)

    @cached_property
    def core(self):
        """For calling ops in this process."""
        return Core()

    @cached_property
    def local(self):
        return Site(self, "local", [], str(self.home))

    def configure(self, name, text):
        """Append to settings.toml, agents.toml or hosts.toml."""
        with (self.config_dir / name).open("a") as file:
            file.write(text + "\n")
        if "core" in self.__dict__:
            assert self.core.config.reload() == []

    def add_standin(self, name="standin", *flags, **keys):
        """Define a stand-in agent; see standin.py for its flags. `keys` go into its table."""
        table = {"name": name, "command": sys.executable, "args": ["-IS", str(STANDIN), *flags]}
        if "--slow-paste" not in flags:
            table["enter_pause"] = 0
        lines = (f"{key} = {json.dumps(value)}" for key, value in {**table, **keys}.items())
        self.configure("agents.toml", "\n".join(["[[agents]]", *lines]))

    def run(self, *args, stdin="", env=None, cwd=None):
        """Run thurbox-cli, whatever its exit code."""
        return subprocess.run(
            [BIN / "thurbox-cli", *map(str, args)],
            input=stdin,
            capture_output=True,
            text=True,
            env={**self.env, **(env or {})},
            cwd=cwd or self.home,
        )

    def cli(self, *args, **options):
        """Run thurbox-cli, which must succeed, and return its JSON."""
        result = self.run(*args, **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def refusal(self, *args, code=1, **options):
        """Run thurbox-cli, which must fail with one line and no output, and return that line."""
        result = self.run(*args, **options)
        assert (result.returncode, result.stdout) == (code, ""), result.stderr
        assert result.stderr.startswith("error: "), result.stderr
        assert result.stderr.count("\n") == 1, result.stderr
        return result.stderr

    def start(self, argv, **options):
        """Start a process that ends with the world."""
        options = {"env": self.env, "cwd": self.home, **options}
        self._children.append(subprocess.Popen(list(map(str, argv)), **options))
        return self._children[-1]

    def _end_processes(self):
        # All that the world started has its TMUX_TMPDIR, or descends from something that has.
        while ours := self.processes():
            for process in ours:
                with suppress(psutil.Error):
                    process.kill()
        for child in self._children:
            with child:
                child.kill()

    def processes(self):
        found, children = [], defaultdict(list)
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                folder = process.environ().get("TMUX_TMPDIR", "")
                if f"{folder}/".startswith(f"{self.root}/") and process.pid != os.getpid():
                    found.append(process)
        for process in psutil.process_iter() if found else ():
            with suppress(psutil.Error):
                children[process.ppid()].append(process)
        for process in found:
            found += children.pop(process.pid, ())
        return list(dict.fromkeys(found))


def _system_tools(root):
    """The system's folders of programs, which must not offer a real agent."""
    agents = ("claude", "codex", "opencode", "gemini", "copilot", "cursor-agent", "gh")
    folders = []
    for folder in map(Path, ("/usr/bin", "/bin", "/usr/sbin", "/sbin")):
        if any((folder / agent).exists() for agent in agents):
            mirror = root / f"system{len(folders)}"
            mirror.mkdir()
            for program in folder.iterdir():
                if program.name not in agents:
                    (mirror / program.name).symlink_to(program)
            folder = mirror
        folders.append(str(folder))
    return ":".join(folders)
