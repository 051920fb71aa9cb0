"""One connection to a tmux server in control mode, over which commands start no process."""

import os
import select
import shlex
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from thurbox.errors import HostUnreachable
from thurbox.hosts.scripts import script_beside
from thurbox.tmux.protocol import Notice, Protocol
from thurbox.tmux.server import TIMEOUT, Command, Tmux, command_line
from thurbox.tmux.windows import target

OnReply = Callable[[str | None], None]

CONNECTED = "%session-changed"

_RUN_CLIENT = script_beside(__file__, "control_client")


def _client_command(tmux: Tmux, session: str, setup: Sequence[Command]) -> list[str]:
    """The command that makes a private session, connects a control client, and cleans up after it.

    tmux (3.3a and 3.6a alike) crashes if it announces something, such as a new session, while a
    control client is introducing itself. Announcements wait in one queue with hooks, so a hook
    holds that queue up until the client is in, or for five seconds at most.
    """
    held, free, where = f"{session}-held", f"{session}-free", ("-t", target(session))
    hook = (
        *("set-hook", "-u", *where, "session-created", ";", "wait-for", "-S", held, ";"),
        *("run-shell", "-b", "-d", "5", f"tmux wait-for -S {free} 2>/dev/null || true", ";"),
        *("if-shell", f"tmux wait-for {free}", ""),
    )
    hold = tmux.argv(
        *("-N", "new-session", "-d", "-s", session, "-x", "2", "-y", "2", "cat", "-", ";"),
        *("set-hook", *where, "session-created", command_line(hook), ";"),
        *(word for command in setup for word in (*command, ";")),
        *("wait-for", held),
    )
    connect = tmux.argv("-NC", "wait-for", "-S", free, ";", "attach", "-f", "no-output", *where)
    tidy = tmux.argv("-N", "wait-for", "-S", free, ";", "kill-session", *where)
    return ["sh", "-c", _RUN_CLIENT, "sh", *map(shlex.join, (hold, connect, tidy))]


class ControlClient:
    """A control-mode client. Any thread may send; `listen` and all callbacks share one thread."""

    def __init__(self, tmux: Tmux, session: str, *setup: Command) -> None:
        """Make a private session, run `setup`, and attach. The session ends with the client."""
        self._host = tmux.host
        self._process = tmux.host.stream(_client_command(tmux, session, setup))
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._input.fileno(), False)
        self._protocol = Protocol(os.urandom(8).hex())
        self._lock = threading.Lock()
        self._awaited: deque[OnReply | None] = deque()
        self._unsent = bytearray()
        self._askers: set[threading.Event] = set()
        self._closed = False

    def listen(self, on_notice: Callable[[list[str]], None]) -> None:
        """Read until the connection ends. Send nothing before the `CONNECTED` notice."""
        try:
            while data := self._output.read(1 << 16):
                for event in self._protocol.feed(data):
                    if isinstance(event, Notice):
                        on_notice(event.words)
                    elif on_reply := self._awaited.popleft():
                        on_reply(event.output)
        finally:
            self.close()
            with self._process:
                pass

    def send(self, command: Command, on_reply: OnReply | None = None) -> None:
        """Queue a command without blocking. If the connection ends first, no reply comes."""
        request = self._protocol.request(command)
        with self._lock:
            if self._closed:
                return
            self._awaited.append(on_reply)
            backlog = bool(self._unsent)
            self._unsent += request
            if not backlog and not self._write():
                threading.Thread(target=self._write_backlog, daemon=True).start()

    def ask(self, commands: Sequence[Command]) -> list[str | None]:
        """Run commands and wait for their outputs: None for each that failed."""
        answers: list[str | None] = []
        over = threading.Event()

        def collect(answer: str | None) -> None:
            answers.append(answer)
            if len(answers) == len(commands):
                over.set()

        self._askers.add(over)
        for command in commands:
            self.send(command, collect)
        if not self._closed and not over.wait(TIMEOUT):
            self.close()
            self._process.kill()  # A transport whose link is dead would wait for ever.
        self._askers.discard(over)
        if len(answers) < len(commands):
            raise HostUnreachable(self._host.located("tmux stopped answering; try again"))
        return answers

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._unsent.clear()
            self._input.close()  # At which the client leaves.
        for asker in list(self._askers):
            asker.set()

    def _write(self) -> bool:
        """Write what the pipe has room for, and say whether that was all."""
        try:
            while self._unsent:
                del self._unsent[: os.write(self._input.fileno(), self._unsent)]
        except BlockingIOError:
            return False
        except OSError:
            self._unsent.clear()  # The reader is about to see the end too.
        return True

    def _write_backlog(self) -> None:
        while True:
            with suppress(OSError, ValueError):  # Closed meanwhile.
                room = select.poll()
                room.register(self._input, select.POLLOUT)
                room.poll(1000)
            with self._lock:
                if self._write():
                    return
