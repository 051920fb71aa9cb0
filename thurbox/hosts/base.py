"""What thurbox may ask of a machine. Nothing else touches a session's files or processes.

This machine answers with Python, and any other with POSIX sh, so a host needs no Python. Paths are
strings on the host, and absolute unless a method says otherwise.
"""

import os
import posixpath
import signal
import subprocess
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from thurbox.errors import ThurboxError, TimedOut

Kind = Literal["dir", "file"]

DEFAULT_TIMEOUT = 30.0
NOT_FOUND = 127


class Result(NamedTuple):
    code: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        """Standard output, with file names that are not UTF-8 kept intact."""
        return os.fsdecode(self.stdout)

    @property
    def complaint(self) -> str:
        """Standard error as one line."""
        return " ".join(self.stderr.decode(errors="replace").split()) or f"exit code {self.code}"


class Entry(NamedTuple):
    """Something in a folder."""

    path: str
    is_dir: bool  # or a link to one
    is_link: bool

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


class Host(ABC):
    name: str
    backend_type: str
    socket: str
    is_local = False

    @abstractmethod
    def wrap(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        """The command on this machine that runs `argv` on the host."""

    @property
    @abstractmethod
    def home(self) -> str: ...

    @property
    @abstractmethod
    def system(self) -> str:
        """As uname gives it: "Linux", or "Darwin" for macOS."""

    @property
    @abstractmethod
    def data_dir(self) -> str:
        """Holds this installation's worktrees, trash, journal and launch files on the host."""

    @property
    def worktrees_dir(self) -> str:
        return f"{self.data_dir}/worktrees"

    # Programs

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
    ) -> Result:
        """Run to the end. It has no terminal, so it can never stop to ask for a password."""
        try:
            result = self._run(argv, stdin, timeout)
        except subprocess.TimeoutExpired:
            raise TimedOut(self.located(f"{argv[0]} did not finish within {timeout:g} s")) from None
        if check and result.code:
            raise ThurboxError(self.located(result.complaint))
        return result

    def sh(
        self,
        script: str,
        *args: str,
        stdin: bytes = b"",
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
    ) -> Result:
        """Run a fixed script. Anyone's text goes in `args`, where it stays text."""
        return self.run(
            ["sh", "-c", script, "sh", *args], stdin=stdin, timeout=timeout, check=check
        )

    def await_output(self, script: str, *args: str, timeout: float) -> str:
        """Run a script that waits for news and prints it. It may be ended early, with none."""
        return self.sh(script, *args, timeout=timeout).text

    def stream(self, argv: Sequence[str]) -> "subprocess.Popen[bytes]":
        """Start a program with all three streams piped and unbuffered.

        On another host, its output may follow whole lines that the login shell printed.
        """
        return self._start(self.wrap(argv))

    def run_on_terminal(self, argv: Sequence[str], *, expendable: bool = False) -> int:
        """Give a program this terminal. It is `expendable` if ending it would lose nothing."""
        return subprocess.call(self.wrap(argv, terminal=True), env=self._environment())

    def require_terminal(self) -> None:
        """Refuse if `run_on_terminal` would leave its program without a terminal."""
        return

    @abstractmethod
    def which(self, programs: Sequence[str]) -> dict[str, str]:
        """The paths of those programs that are installed."""

    def located(self, message: str) -> str:
        return message if self.is_local else f"on {self.name}: {message}"

    def _environment(self) -> Mapping[str, str]:
        # What thurbox starts for itself must not pass for part of the calling session,
        # or reaping that session would end it.
        return {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("THURBOX_") and name not in ("TMUX", "TMUX_PANE")
        }

    def _start(self, command: list[str]) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            cwd="/",  # The caller's folder may be a worktree that is about to be moved.
            env=self._environment(),
            start_new_session=True,
        )

    def _run(self, argv: Sequence[str], stdin: bytes, timeout: float | None) -> Result:
        try:
            process = self._start(self.wrap(argv))
        except FileNotFoundError as error:
            return Result(NOT_FOUND, b"", os.fsencode(f"{error.filename}: command not found"))
        with process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except BaseException:
                end_group(process)
                raise
        return Result(process.returncode, stdout, stderr)

    # Files

    def kind(self, path: str) -> Kind | None:
        """What is at `path`, following links."""
        return self.kinds([path])[0]

    @abstractmethod
    def kinds(self, paths: Sequence[str]) -> list[Kind | None]:
        """What is at each path, in one round trip."""

    @abstractmethod
    def entries(self, folders: Sequence[str], limit: int | None = None) -> list[Entry]:
        """What the folders hold, in one round trip. One that cannot be read holds nothing."""

    def list_dir(self, path: str) -> list[str]:
        """The names in a folder; none if it is missing."""
        return sorted(entry.name for entry in self.entries([path]))

    def resolve(self, path: str) -> str | None:
        """The one true path of a folder as a user typed it, or None if there is no such folder."""
        folder = self._without_links(path)
        return folder and self._as_spelled_on_disk(folder)

    @abstractmethod
    def read(self, path: str, offset: int = 0, limit: int | None = None) -> bytes | None:
        """The bytes from `offset` on (from the end, if negative), or None if there is no file."""

    @abstractmethod
    def write(self, path: str, content: bytes, mode: int = 0o600) -> None:
        """Replace a file in one step, making its folder if need be."""

    @abstractmethod
    def make_dirs(self, path: str) -> None:
        """Make a folder that only its owner may enter, and any that are missing above it."""

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """Rename to a path that must not exist yet."""

    def remove(self, *paths: str) -> None:
        """Delete files or whole folders, never following a link. Missing ones are fine."""
        delete = ["rm", "-rf", "--", *paths]
        if paths and self.run(delete, timeout=None, check=False).code:
            # Some caches, such as Go's, make their folders read-only.
            unlock = ["-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]
            self.run(["find", *paths, *unlock], timeout=None, check=False)
            self.run(delete, timeout=None)

    def size(self, path: str) -> int:
        """Bytes on disk below `path`; 0 if it is missing."""
        words = self.run(["du", "-sk", path], timeout=None, check=False).stdout.split()
        return int(words[0]) * 1024 if words else 0

    @abstractmethod
    def free_bytes(self, path: str) -> int:
        """The room that is left on the disk that holds `path`."""

    @abstractmethod
    def _without_links(self, path: str) -> str | None:
        """The absolute path of a folder, with `~` and links resolved."""

    def _as_spelled_on_disk(self, folder: str) -> str:
        """Correct each name of a path that its file system only took for the same, as macOS's does.

        That is one in another case, or with its accents encoded in another way.
        """
        steps = [
            step for step in (PurePosixPath(folder), *PurePosixPath(folder).parents) if step.name
        ]
        other_case = self.kinds([str(step.with_name(step.name.swapcase())) for step in steps])
        doubtful = [
            step
            for step, found in zip(steps, other_case, strict=True)
            if (found and step.name != step.name.swapcase()) or not step.name.isascii()
        ]
        if not doubtful:
            return folder
        listed = [entry.path for entry in self.entries([str(step.parent) for step in doubtful])]
        names = {_folded(path): posixpath.basename(path) for path in listed}
        return "/" + "/".join(
            step.name if str(step) in listed else names.get(_folded(str(step)), step.name)
            for step in reversed(steps)
        )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def end_group(process: "subprocess.Popen[bytes]") -> None:
    """End a process that leads a group, and the rest of that group."""
    # TERM first, which lets git remove its lock files.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        os.killpg(process.pid, signal.SIGKILL)
