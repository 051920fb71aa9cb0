"""One host's tmux server: starting it, and sending it commands."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from thurbox.config.atomic import replace_file
from thurbox.errors import ThurboxError
from thurbox.hosts.base import NOT_FOUND, Host, Result
from thurbox.hosts.processes import CLEAR_MARK

if TYPE_CHECKING:
    import libtmux

    from thurbox.tmux.windows import Window

Command = Sequence[str]
# Answers each command with its output, or None where it failed.
Channel = Callable[[Sequence[Command]], list[str | None]]

OLDEST_VERSION = "3.2"
TIMEOUT = 15.0
_STAMP = "@thurbox_config"
_NEVER_CONNECTED = ("no server running", "error connecting to")
_NO_SERVER = (*_NEVER_CONNECTED, "server exited", "lost server")

# Few open files hang the server from about 245 windows on. A scope of its own keeps it alive
# when the login session that started it ends.
_START = f"""
{{ [ "$(ulimit -S -n)" -ge 10240 ] || ulimit -S -n 10240 || ulimit -S -n "$(ulimit -H -n)"; }} 2>&-
{CLEAR_MARK}
scope=
case " $* " in *" start-server "*)
    scope="systemd-run --user --scope --quiet --collect"
    $scope true >/dev/null 2>&1 || scope=
esac
cd / && exec $scope "$@"
"""
# A cleaner of /tmp may remove a live server's socket, and a caller may have another TMUX_TMPDIR.
# Taking either for "no server" would start a second copy of every agent.
_FIND_AGAIN = r"""
{ read -r pid socket <"$1"; } 2>&- || exit 1
command=$({ tr '\0' ' ' <"/proc/$pid/cmdline" || ps -ww -o command= -p "$pid"; } 2>&-)
case $command in *tmux*"$2"*) ;; *) rm -f "$1"; exit 1 ;; esac
if [ ! -S "$socket" ]; then
    (umask 077; mkdir -p "${socket%/*}") && kill -s USR1 "$pid"
    for try in 1 2 3 4 5 6 7 8 9 10; do [ -S "$socket" ] || sleep 0.1; done
fi
printf %s "$socket"
"""


class NoServer(ThurboxError):
    never_connected = False  # So nothing ran, and the call is safe to repeat.


def quote(word: str) -> str:
    """One word for tmux's command parser, with nothing in it expanded."""
    return "'" + word.replace("'", "'\\''").replace("\n", "'\"\\n\"'") + "'"


def command_line(command: Command) -> str:
    """A command as tmux parses it. A word that is just ";" starts the next one in the list."""
    return " ".join(word if word == ";" else quote(word) for word in command)


class Tmux:
    def __init__(self, host: Host, shim_dir: Path) -> None:
        self.host = host
        self._shim_dir = shim_dir
        self._socket_path: str | None = None  # Only where it is not the usual one.
        # A front end that holds a control client sets this, so that asking starts no process.
        self.channel: Channel | None = None
        self.windows: dict[str, Window] = {}  # As last listed.

    def argv(self, *words: str) -> list[str]:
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
        identify = ["display-message", "-p", "#{pid} #{socket_path}"]
        start = partial(
            self.libtmux().cmd, "start-server", ";", "source-file", pattern, ";", *identify
        )
        answer = start()
        if " ".join(answer.stderr).startswith(_NO_SERVER):  # It met the last one, on its way out.
            answer = start()
        if answer.returncode or not answer.stdout:
            problem = " ".join(answer.stderr or answer.stdout)
            raise ThurboxError(self.host.located(f"tmux did not start: {problem}"))
        self.host.write(self._record, f"{answer.stdout[-1]}\n".encode())

    def libtmux(self) -> libtmux.Server:
        import libtmux

        program = ["tmux", "-u"]
        if self.host.is_local:
            # The server would keep this caller's variables and hand them to every session.
            kept = [
                f"{n}={os.environ[n]}" for n in ("PATH", "HOME", "TMUX_TMPDIR") if n in os.environ
            ]
            program = ["env", "-i", *kept, *program]
        script = self.host.shim(["sh", "-c", _START, "sh", *program])
        clean = "unset TMUX TMUX_PANE THURBOX_SESSION THURBOX_TASK\nexec "
        content = os.fsencode(script.replace("exec ", clean, 1))
        shim = self._shim_dir / f"tmux-{zlib.crc32(content):08x}"
        if not shim.exists():
            replace_file(shim, content, 0o700)
        name = None if self._socket_path else self.host.socket
        return libtmux.Server(name, self._socket_path, config_file="/dev/null", tmux_bin=shim)

    def checked_version(self) -> str:
        version = self.run("-V").strip().removeprefix("tmux ")
        number = version.removeprefix("next-").rstrip("abcdefghijklmnopqrstuvwxyz-").split(".")
        if all(map(str.isdigit, number)) and tuple(map(int, number)) < (3, 2):
            problem = f"tmux {version} is too old; install {OLDEST_VERSION} or later"
            raise ThurboxError(self.host.located(problem))
        return version

    @property
    def _record(self) -> str:
        return f"{self.host.data_dir}/tmux-{self.host.socket}.pid"

    def _call(self, words: Sequence[str], stdin: bytes) -> Result:
        try:
            return self._call_once(words, stdin)
        except NoServer as error:
            if not error.never_connected or not self.host.kind(self._record):
                raise
            found = self.host.sh(_FIND_AGAIN, self._record, self.host.socket, check=False)
            self._socket_path = found.text or None
            if not self._socket_path:
                raise
        return self._call_once(words, stdin)

    def _call_once(self, words: Sequence[str], stdin: bytes) -> Result:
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
