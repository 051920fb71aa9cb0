"""One host's tmux server: starting it, finding it, and sending it commands.

One-off work uses libtmux's objects, through `Tmux.libtmux`. Command lists (`run`, `source` and
`ask`) are for what must be atomic or quick: the pane, pastes, listing and batches. libtmux has no
lists, and importing it would slow every `session list` and `send`.
"""

from __future__ import annotations

import os
import posixpath
import signal
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from thurbox.errors import ThurboxError
from thurbox.hosts.base import NOT_FOUND, Host, Result
from thurbox.hosts.process_table import process_table
from thurbox.hosts.processes import CLEAR_MARK
from thurbox.hosts.scripts import script_beside

if TYPE_CHECKING:
    from thurbox.tmux.libtmux_server import HostServer
    from thurbox.tmux.windows import Window

Command = Sequence[str]
# Answers each command with its output, or None where it failed.
Channel = Callable[[Sequence[Command]], list[str | None]]

OLDEST_VERSION = "3.2"
TIMEOUT = 15.0
_STAMP = "@thurbox_config"
_NEVER_CONNECTED = ("no server running", "error connecting to")
_NO_SERVER = (*_NEVER_CONNECTED, "server exited", "lost server")

_START = f"{CLEAR_MARK}\n{script_beside(__file__, 'start_server')}"
# A scope of its own keeps the server alive when the login session that started it ends.
_IN_OWN_SCOPE = ("systemd-run", "--user", "--scope", "--quiet", "--collect")
_NEW_SOCKET_SECONDS = 1.0


class NoServer(ThurboxError):
    """The host's tmux server is not running."""

    never_connected = False  # So nothing ran, and the call is safe to repeat.


def quote(word: str) -> str:
    """Quote one word for tmux's command parser, so that nothing in it is expanded."""
    return "'" + word.replace("'", "'\\''").replace("\n", "'\"\\n\"'") + "'"


def command_line(command: Command) -> str:
    """Write a command as tmux parses it. A word that is just ";" starts the next in the list."""
    return " ".join(word if word == ";" else quote(word) for word in command)


class Tmux:
    """The tmux server of one host. Every call has a timeout."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self._socket_path: str | None = None  # Only where it is not the usual one.
        # A front end that holds a control client sets this, so that asking starts no process.
        self.channel: Channel | None = None
        self.windows: dict[str, Window] = {}  # As last listed.

    def argv(self, *words: str) -> list[str]:
        """The command that runs tmux against this server."""
        # -u: without a UTF-8 locale tmux would turn tabs and non-ASCII text into "_".
        socket = ["-S", self._socket_path] if self._socket_path else ["-L", self.host.socket]
        return ["tmux", "-u", *socket, "-f", "/dev/null", *words]

    def run(self, *words: str, stdin: bytes = b"") -> str:
        """Run one command list, which stops at its first failure. No user's text in `words`."""
        result = self._call(words, stdin)
        if result.code:
            raise ThurboxError(self.host.located(f"tmux: {result.complaint}"))
        return result.stdout.decode(errors="replace")

    def source(self, *commands: Command) -> None:
        """Run commands that are too long for an argv, or that hold a user's text."""
        script = "".join(f"{command_line(command)}\n" for command in commands)
        self.run("source-file", "-", stdin=os.fsencode(script))

    def ask(self, commands: Sequence[Command]) -> list[str | None]:
        """Run independent commands in one round trip: each one's output, or None if it failed."""
        if not commands:
            return []
        if channel := self.channel:
            return channel(commands)
        nonce = os.urandom(8).hex()
        script = "".join(
            f"{command_line(command)} ; display-message -p ok{nonce}\n"
            f"display-message -p end{nonce}\n"
            for command in commands
        )
        result = self._call(["source-file", "-"], os.fsencode(script))
        *answers, _ = result.stdout.decode(errors="replace").split(f"end{nonce}\n")
        if len(answers) != len(commands):
            raise ThurboxError(self.host.located(f"tmux: {result.complaint}"))
        ok = f"ok{nonce}\n"
        return [answer.removesuffix(ok) if answer.endswith(ok) else None for answer in answers]

    def ensure_server(self, scrollback_lines: int) -> None:
        """Start the server if need be, and bring its options up to date."""
        options = Path(__file__).with_name("tmux.conf").read_text(encoding="utf-8")
        options += f"set -g history-limit {scrollback_lines}\n"
        stamp = f"{zlib.crc32(options.encode()):x}"
        try:
            if self.run("show-options", "-gqv", _STAMP).strip() == stamp:
                return
        except NoServer:
            self.checked_version()
        path = f"{self.host.data_dir}/tmux.conf"
        self.host.write(path, f"{options}set -g {_STAMP} {stamp}\n".encode())
        pattern = "".join(f"\\{c}" if c in "*?[\\" else c for c in path)
        self._start("source-file", pattern)

    @contextmanager
    def libtmux(self) -> Iterator[HostServer]:
        """libtmux's view of this server, for one-off work. Its errors come out as thurbox's."""
        from libtmux.exc import LibTmuxException

        from thurbox.tmux.libtmux_server import HostServer

        try:
            yield HostServer(self._call)
        except LibTmuxException as error:
            raise ThurboxError(self.host.located(f"tmux: {error}")) from None

    def checked_version(self) -> str:
        """tmux's version. One that is too old is an error."""
        version = self.run("-V").strip().removeprefix("tmux ")
        number = version.removeprefix("next-").rstrip("abcdefghijklmnopqrstuvwxyz-").split(".")
        if all(map(str.isdigit, number)) and tuple(map(int, number)) < (3, 2):
            problem = f"tmux {version} is too old; install {OLDEST_VERSION} or later"
            raise ThurboxError(self.host.located(problem))
        return version

    @property
    def _pid_file(self) -> str:
        return f"{self.host.data_dir}/tmux-{self.host.socket}.pid"

    def _start(self, *setup: str) -> None:
        """Start the server unless it is running, run `setup`, and record its pid and socket."""
        identify = ("display-message", "-p", "#{pid} #{socket_path}")
        argv = self.argv("start-server", ";", *setup, ";", *identify)
        if self.host.is_local:
            # The server would keep this caller's variables and hand them to every session.
            names = ("PATH", "HOME", "TMUX_TMPDIR")
            argv = ["env", "-i", *(f"{n}={os.environ[n]}" for n in names if n in os.environ), *argv]
        if self.host.run([*_IN_OWN_SCOPE, "true"], timeout=TIMEOUT, check=False).code == 0:
            argv = [*_IN_OWN_SCOPE, *argv]
        result = self.host.sh(_START, *argv, timeout=TIMEOUT, check=False)
        if result.complaint.startswith(_NO_SERVER):  # It met the last server, on its way out.
            result = self.host.sh(_START, *argv, timeout=TIMEOUT, check=False)
        if result.code or not result.stdout:
            problem = result.complaint if result.stderr else result.text.strip() or result.complaint
            raise ThurboxError(self.host.located(f"tmux did not start: {problem}"))
        self.host.write(self._pid_file, result.stdout.splitlines(keepends=True)[-1])

    def _find_recorded_server(self) -> bool:
        """Use the socket of the server that was last started, if that server still runs.

        A cleaner of /tmp may remove a live server's socket, and a caller may have another
        TMUX_TMPDIR. Taking either for "no server" would start a second copy of every agent.
        """
        host = self.host
        if (recorded := host.read(self._pid_file)) is None:
            return False
        pid, _, socket = os.fsdecode(recorded).removesuffix("\n").partition(" ")
        processes = process_table(host)
        command = processes.command_line(int(pid)) if pid.isdecimal() else ""
        if host.socket not in command.partition("tmux")[2]:  # The pid is free, or another's.
            host.remove(self._pid_file)
            self._socket_path = None
            return False
        if not host.kind(socket):
            host.make_dirs(posixpath.dirname(socket))
            processes.signal([int(pid)], signal.SIGUSR1)  # At which tmux makes its socket again.
            deadline = time.monotonic() + _NEW_SOCKET_SECONDS
            while not host.kind(socket) and time.monotonic() < deadline:
                time.sleep(0.02)
        self._socket_path = socket
        return True

    def _call(self, words: Sequence[str], stdin: bytes = b"") -> Result:
        """Run tmux, and once more if the server turns out to be at another socket."""
        try:
            return self._call_once(words, stdin)
        except NoServer as error:
            if not (error.never_connected and self._find_recorded_server()):
                raise
        return self._call_once(words, stdin)

    def _call_once(self, words: Sequence[str], stdin: bytes) -> Result:
        """Run tmux. A missing program or server is an error; a failed command is the caller's."""
        result = self.host.run(self.argv(*words), stdin=stdin, timeout=TIMEOUT, check=False)
        if result.code == NOT_FOUND:
            advice = "install it with `brew install tmux` or `sudo apt-get install tmux`"
            raise ThurboxError(self.host.located(f"tmux is not installed; {advice}"))
        if result.code and result.complaint.startswith(_NO_SERVER):
            if "error connecting" in result.complaint and "No such file" not in result.complaint:
                raise ThurboxError(self.host.located(f"tmux: {result.complaint}"))
            error = NoServer(self.host.located("the tmux server is not running"))
            error.never_connected = result.complaint.startswith(_NEVER_CONNECTED)
            raise error
        return result
