"""What thurbox may ask of a machine. Nothing else touches a session's files or processes.

A transport supplies `wrap`. Everything else is built on it with POSIX sh, so a host needs no
Python. Paths are strings on the host, and absolute unless a method says otherwise.
"""

import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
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

    def stream(self, argv: Sequence[str]) -> "subprocess.Popen[bytes]":
        """Start a program with all three streams piped and unbuffered.

        On another host, its output may follow whole lines that the login shell printed.
        """
        return self._start(self.wrap(argv))

    def run_on_terminal(self, argv: Sequence[str]) -> int:
        return subprocess.call(self.wrap(argv, terminal=True), env=self._environment())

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
        script = 'if [ -d "$1" ]; then printf dir; elif [ -e "$1" ]; then printf file; fi'
        kinds: dict[str, Kind] = {"dir": "dir", "file": "file"}
        return kinds.get(self.sh(script, path).text)

    def resolve(self, path: str) -> str | None:
        """The physical path of a folder as a user typed it, or None if there is no such folder."""
        if path == "~" or path.startswith("~/"):
            path = self.home + path[1:]
        script = 'cd; CDPATH= cd -P -- "$1" 2>/dev/null && pwd -P'
        return self.sh(script, path, check=False).text.removesuffix("\n") or None

    def read(self, path: str, offset: int = 0, limit: int | None = None) -> bytes | None:
        """The bytes from `offset` on (from the end, if negative), or None if there is no file."""
        start = f"+{offset + 1}" if offset >= 0 else str(-offset)
        script = """[ -f "$1" ] || exit 44
            if [ -n "$3" ]; then tail -c "$2" "$1" | head -c "$3"; else tail -c "$2" "$1"; fi"""
        result = self.sh(script, path, start, "" if limit is None else str(limit), check=False)
        if result.code not in (0, 44):
            raise ThurboxError(self.located(result.complaint))
        return None if result.code else result.stdout

    def write(self, path: str, content: bytes, mode: int = 0o600) -> None:
        """Replace a file in one step, making its folder if need be."""
        # The size check catches a link that dropped halfway, which looks like the end of input.
        script = """umask 077; draft=$1.$$.draft
            mkdir -p "${1%/*}" && cat >"$draft" && [ "$(wc -c <"$draft")" -eq "$3" ] &&
            chmod "$2" "$draft" && mv -f "$draft" "$1" || { rm -f "$draft"; exit 1; }"""
        self.sh(script, path, f"{mode:o}", str(len(content)), stdin=content)

    def list_dir(self, path: str) -> list[str]:
        """The names in a folder; none if it is missing."""
        script = """cd "$1" 2>/dev/null || exit 0
            for name in * .[!.]* ..?*; do
                if [ -e "$name" ] || [ -L "$name" ]; then printf '%s\\0' "$name"; fi
            done"""
        return sorted(self.sh(script, path).text.split("\0")[:-1])

    def make_dirs(self, path: str) -> None:
        self.sh('umask 077; mkdir -p "$1"', path)

    def move(self, source: str, target: str) -> None:
        """Rename to a path that must not exist yet."""
        script = """if [ -e "$2" ] || [ -L "$2" ]; then echo "$2 already exists" >&2; exit 1; fi
            (umask 077; mkdir -p "${2%/*}") && mv "$1" "$2\""""
        self.sh(script, source, target, timeout=None)

    def remove(self, *paths: str) -> None:
        """Delete files or whole folders, never following a link. Missing ones are fine."""
        # Some caches, such as Go's, make their folders read-only.
        script = """rm -rf -- "$@" 2>/dev/null && exit
            find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \\; 2>/dev/null; rm -rf -- "$@\""""
        self.sh(script, *paths, timeout=None)

    def size(self, path: str) -> int:
        """Bytes on disk below `path`; 0 if it is missing."""
        words = self.run(["du", "-sk", path], timeout=None, check=False).stdout.split()
        return int(words[0]) * 1024 if words else 0

    def free_bytes(self, path: str) -> int:
        script = "df -Pk \"$1\" | sed -n '2s/.* \\([0-9][0-9]*\\)  *[0-9-]*% .*/\\1/p'"
        return int(self.sh(script, path).stdout or 0) * 1024


def end_group(process: "subprocess.Popen[bytes]") -> None:
    # TERM first, which lets git remove its lock files.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        os.killpg(process.pid, signal.SIGKILL)
