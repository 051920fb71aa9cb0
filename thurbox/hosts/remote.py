"""What hosts behind a transport share: their files, and telling a dead link from a failure."""

import os
import re
import shlex
import subprocess
import threading
import time
import weakref
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from thurbox.config.hosts import HostEntry
from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.hosts.base import Entry, Host, Kind, Result
from thurbox.hosts.lifeline import on_a_lifeline
from thurbox.hosts.processes import CLEAR_MARK
from thurbox.hosts.scripts import script_beside
from thurbox.hosts.shell import LinkLost, Shell
from thurbox.store.boxes import is_box
from thurbox.store.machines import KnownMachine

CONNECT_SECONDS, ANSWER_SECONDS = 20.0, 10.0
_FIRST_REST, _LAST_REST = 0.25, 8.0

LOGIN = script_beside(__file__, "sh/login")
_MACHINE = script_beside(__file__, "sh/machine")
_IDENTIFY = _MACHINE + script_beside(__file__, "sh/identify")
_KINDS = script_beside(__file__, "sh/kinds")
_ENTRIES = script_beside(__file__, "sh/entries")
_READ = script_beside(__file__, "sh/read")
_WRITE = script_beside(__file__, "sh/write")
_MOVE = script_beside(__file__, "sh/move")
_NO_FILE = 44
_ANOTHER = "this is not the machine that its sessions are on"
# A transport's shell has read no profile, and reading one for each connection is slow.
PROLOGUE = (
    'PATH="$PATH:/usr/local/bin:/opt/homebrew/bin:/home/linuxbrew/.linuxbrew/bin'
    ':$HOME/.local/bin:$HOME/.nix-profile/bin"'
)
_KNOWN_TERMINAL = 'infocmp "$TERM" >/dev/null 2>&1 || export TERM=xterm-256color'


class HostOff(HostUnreachable):
    """Known not to be running, so nothing runs on it either."""


class NotPosix(HostUnreachable):
    """It answers, but has no sh."""


class _Identity(NamedTuple):
    home: str
    data_home: str
    system: str
    machine: str


def opening(terminal: bool) -> str:
    """The lines of sh that go before a program."""
    return f"{PROLOGUE}; {_KNOWN_TERMINAL}" if terminal else PROLOGUE


def unmarked(command: Sequence[str]) -> list[str]:
    """Wrap a command so that a daemon which it leaves here outlives the calling session."""
    return ["sh", "-c", f'{CLEAR_MARK}; exec "$@"', "sh", *command]


class RemoteHost(Host):
    _idle_shells = 2  # sshd allows ten at once on a connection, and several programs share it.

    def __init__(self, entry: HostEntry, socket: str, store_id: str) -> None:
        self.name = entry.name
        self.socket = entry.socket or socket
        self.entry = entry
        self._store_id = store_id
        self._identified: _Identity | None = None
        self._idle: list[Shell] = []
        self._guard = threading.Lock()
        self._rest = self._rest_until = 0.0
        self._failure: HostUnreachable | None = None
        weakref.finalize(self, _close_all, self._idle)

    @abstractmethod
    def _shell_command(self) -> list[str]:
        """The command on this machine that starts a plain `sh` on the host."""

    @abstractmethod
    def _explain(self, lost: LinkLost, connected: bool) -> HostUnreachable: ...

    @abstractmethod
    def forward(self, here: int, there: int) -> None:
        """Lead a port of this machine's loopback to the host's. It outlasts the caller."""

    @abstractmethod
    def cancel_forward(self, here: int, there: int) -> None:
        """Undo `forward`. One that has gone already is no error."""

    @cached_property
    def machine(self) -> KnownMachine | None:
        """Which machine it must be. A box needs no such record, since its own id leads to it."""
        return None if is_box(self.name) else KnownMachine(self.name)

    @property
    def fresh_failure(self) -> HostUnreachable | None:
        """A failure so recent that only something a user asked for should try again."""
        return self._failure if time.monotonic() < self._rest_until else None

    @property
    def home(self) -> str:
        return self._identity.home

    @property
    def system(self) -> str:
        return self._identity.system

    @property
    def data_dir(self) -> str:
        # Apart from the host's own thurbox, and from anyone else who uses it as a host.
        return f"{self._identity.data_home}/thurbox/remote/{self._store_id}"

    @property
    def worktrees_dir(self) -> str:
        chosen = self.entry.worktrees_dir
        if not chosen:
            return super().worktrees_dir
        return chosen if chosen.startswith("/") else f"{self.home}/{chosen.removeprefix('~/')}"

    def stream(self, argv: Sequence[str]) -> "subprocess.Popen[bytes]":
        return super().stream(self._guarded(argv, "echo"))  # The new line ends any banner.

    def run_on_terminal(self, argv: Sequence[str], *, expendable: bool = False) -> int:
        with on_a_lifeline(self, argv, expendable=expendable) as command:
            return super().run_on_terminal(self._guarded(command))

    def accept_machine(self) -> None:
        """Take the machine that answers now for this host, whichever that is."""
        assert self.machine
        self.disconnect()
        with closing(self._new_shell()) as shell:
            try:
                self.machine.record(self._identify(shell).machine)
            except LinkLost as lost:
                raise self._explain(lost, shell.has_answered) from None

    def which(self, programs: Sequence[str]) -> dict[str, str]:
        """The paths of those programs that a session would find."""
        script = 'for name; do printf "%s\\0" "$(command -v -- "$name")"; done'
        found = self.sh(f"{LOGIN}\n{script}", *programs).text.split("\0")
        return {name: path for name, path in zip(programs, found, strict=False) if path}

    def disconnect(self) -> None:
        with self._guard:
            idle, self._idle[:] = self._idle[:], []
        _close_all(idle)

    def kinds(self, paths: Sequence[str]) -> list[Kind | None]:
        known: dict[str, Kind] = {"dir": "dir", "file": "file"}
        return list(map(known.get, self.sh(_KINDS, *paths).text.splitlines())) if paths else []

    def entries(self, folders: Sequence[str], limit: int | None = None) -> list[Entry]:
        if not folders or limit == 0:
            return []
        records = self.sh(_ENTRIES, str(limit or -1), *folders).text.split("\0")[:-1]
        return [Entry(record[2:], record[0] == "d", record[1] == "l") for record in records]

    def read(self, path: str, offset: int = 0, limit: int | None = None) -> bytes | None:
        start = f"+{offset + 1}" if offset >= 0 else str(-offset)
        result = self.sh(_READ, path, start, "" if limit is None else str(limit), check=False)
        if result.code not in (0, _NO_FILE):
            raise ThurboxError(self.located(result.complaint))
        return None if result.code else result.stdout

    def write(self, path: str, content: bytes, mode: int = 0o600) -> None:
        self.sh(_WRITE, path, f"{mode:o}", str(len(content)), stdin=content)

    def make_dirs(self, path: str) -> None:
        self.sh('umask 077; mkdir -p "$1"', path)

    def move(self, source: str, target: str) -> None:
        self.sh(_MOVE, source, target, timeout=None)

    def free_bytes(self, path: str) -> int:
        table = self.run(["df", "-Pk", path]).text
        # The names on either side may hold spaces, so the column is found by its neighbour.
        available = re.search(r" (\d+) +(?:\d+%|-) +/", table)
        return int(available[1]) * 1024 if available else 0

    def _without_links(self, path: str) -> str | None:
        if path == "~" or path.startswith("~/"):
            path = self.home + path[1:]
        script = 'cd; CDPATH= cd -P -- "$1" 2>/dev/null && pwd -P'
        return self.sh(script, path, check=False).text.removesuffix("\n") or None

    @property
    def _identity(self) -> _Identity:
        if not self._identified:
            found = self.sh(_IDENTIFY, self._store_id).text
            self._identified = _Identity(*found.split("\0")[:-1])
        return self._identified

    def _guarded(self, argv: Sequence[str], *first: str) -> list[str]:
        """Keep a program that has a connection of its own from running on another machine."""
        lines = list(first)
        if known := self.machine and self.machine.identity():
            is_same = f'[ "$(thurbox_machine {self._store_id})" = {shlex.quote(known)} ]'
            lines.append(f"{_MACHINE}{is_same} || {{ echo {_ANOTHER} >&2; exit 1; }}")
        return ["sh", "-c", "\n".join([*lines, 'exec "$@"']), "sh", *argv]

    @property
    def _prologue(self) -> str:
        return PROLOGUE

    def _silent(self, lost: LinkLost, advice: str = "") -> HostUnreachable:
        advice = advice or f"see `thurbox-cli host check {self.name}`"
        cause = lost.complaint.rstrip(".")
        return HostUnreachable(f"host {self.name} does not answer: {cause}; {advice}")

    def _not_posix(self, lost: LinkLost) -> NotPosix:
        return NotPosix(
            f"host {self.name} has no POSIX shell ({lost.complaint.rstrip('.')}); thurbox needs "
            "sh, tmux and git there, so on Windows connect to WSL instead"
        )

    def _run(self, argv: Sequence[str], stdin: bytes, timeout: float | None) -> Result:
        return self._on_a_shell(lambda shell, patience: shell.run(argv, stdin, timeout, patience))

    def _on_a_shell(self, work: Callable[[Shell, float], Result]) -> Result:
        """`work` gets a shell, and the seconds that it has to acknowledge a command."""
        idle = self._take_idle()
        shell = idle or self._new_shell()
        try:
            if not idle:
                self._recognise(shell)
            result = work(shell, ANSWER_SECONDS if idle else CONNECT_SECONDS)
        except (LinkLost, HostUnreachable) as error:
            shell.close()
            self.disconnect()
            self._failure = failure = (
                self._explain(error, shell.has_answered) if isinstance(error, LinkLost) else error
            )
            self._rest = min(max(self._rest * 2, _FIRST_REST), _LAST_REST)
            self._rest_until = time.monotonic() + self._rest
            raise failure from None
        except BaseException:
            shell.close()
            raise
        self._rest = self._rest_until = 0
        with self._guard:
            self._idle.append(shell)
            spare, self._idle[: -self._idle_shells] = self._idle[: -self._idle_shells], []
        _close_all(spare)
        return result

    def _new_shell(self) -> Shell:
        return Shell(self._start(self._shell_command()), self._prologue)

    def _identify(self, shell: Shell) -> _Identity:
        """Ask a new shell where it is. A machine that has no mark yet is given one."""
        ask = ["sh", "-c", _IDENTIFY, "sh", self._store_id, os.urandom(8).hex()]
        answer = shell.run(ask, b"", CONNECT_SECONDS, CONNECT_SECONDS)
        if answer.code:
            raise HostUnreachable(self.located(answer.complaint))
        return _Identity(*answer.text.split("\0")[:-1])

    def _recognise(self, shell: Shell) -> None:
        """Refuse a new shell on another machine, where the sessions would all seem to be gone."""
        if not self.machine:
            return
        found = self._identify(shell)
        if not self.machine.admits(found.machine):
            raise HostUnreachable(
                f"host {self.name} leads to another machine than the one that its sessions are on, "
                "or has lost its files; make it lead there again, or if that machine is gone for "
                f"good, run `host accept {self.name}`"
            )
        self._identified, shell.machine = found, found.machine

    def _take_idle(self) -> Shell | None:
        known = self.machine and self.machine.identity()  # Another program may have changed it.
        with self._guard:
            while self._idle:
                if (shell := self._idle.pop()).is_open and shell.machine == known:
                    return shell
                shell.close()
        return None


def _close_all(shells: list[Shell]) -> None:
    for shell in shells:
        shell.close()
