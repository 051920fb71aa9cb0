"""A private installation: its own HOME, data folder and tmux socket, and all that runs in it."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import psutil

from tests.support.site import LocalSite
from thurbox.ops.core import Core
from thurbox.store.database import db

BIN = Path(sys.executable).parent
STANDIN = Path(__file__).with_name("standin.py")
_SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/sbin", "/sbin")
GIT_CONFIG = """\
[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
[maintenance]
auto = false
"""


class World:
    """Use as a context manager. Inside it, this process's environment is the world's."""

    def __init__(self, parent="/tmp"):
        # Short, because socket paths are limited to about 100 bytes.
        self.root = Path(tempfile.mkdtemp(prefix="tb", dir=parent)).resolve()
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
            "PATH": f"{self.bin}:{BIN}:{_system_tools()}",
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
        self.outside = dict(os.environ)
        os.environ.clear()
        os.environ.update(self.env)
        return self

    def __exit__(self, *_):
        if not db.deferred:
            db.close()
        self._end_processes()
        os.environ.clear()
        os.environ.update(self.outside)
        shutil.rmtree(self.root, ignore_errors=True)
        if self.root.exists():  # A test took permissions away.
            subprocess.run(["chmod", "-R", "u+rwX", self.root], capture_output=True)
            shutil.rmtree(self.root, ignore_errors=True)

    @cached_property
    def core(self):
        """For calling ops in this process."""
        return Core()

    @cached_property
    def local(self):
        return LocalSite(self)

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


@cache
def fast_folder():
    """A parent for worlds: memory if it has room and can hold programs, else the disk."""
    with suppress(OSError):
        memory = os.statvfs("/dev/shm")
        if memory.f_bavail * memory.f_frsize > 2 * 2**30 and not memory.f_flag & os.ST_NOEXEC:
            return "/dev/shm"
    return "/tmp"


@cache
def _system_tools():
    """The system's folders of programs, which must not offer a real agent."""
    agents = ("claude", "codex", "opencode", "gemini", "copilot", "cursor-agent", "gh")
    folders = []
    for folder in dict.fromkeys(Path(name).resolve() for name in _SYSTEM_FOLDERS):
        if any((folder / agent).exists() for agent in agents):
            mirror = Path(tempfile.mkdtemp(prefix="tb-system", dir="/tmp"))
            atexit.register(shutil.rmtree, mirror, ignore_errors=True)
            for program in folder.iterdir():
                if program.name not in agents:
                    (mirror / program.name).symlink_to(program)
            folder = mirror
        folders.append(str(folder))
    return ":".join(folders)
