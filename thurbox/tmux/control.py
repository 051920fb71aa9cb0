"""One connection to a tmux server in control mode, over which commands start no process."""

import os
import select
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from thurbox.errors import HostUnreachable
from thurbox.tmux.protocol import Notice, Protocol
from thurbox.tmux.server import TIMEOUT, Command, Tmux

OnReply = Callable[[str | None], None]

# tmux never lets a client go while it has output for it, so something must read on after this
# program is killed. The environment is cleared because the server has no use for it.
_RELAY = 'env -i PATH="$PATH" TMUX_TMPDIR="${TMUX_TMPDIR:-/tmp}" "$@" | { cat; cat >/dev/null; }'


class Control:
    """`listen` runs on a thread of its own, as do all callbacks. Any thread may send."""

    def __init__(self, tmux: Tmux, opening: Command) -> None:
        """`opening` must attach the client to a session."""
        self._host = tmux.host
        self._process = tmux.host.stream(["sh", "-c", _RELAY, "sh", *tmux.argv("-NC", *opening)])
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
        """Read until the connection ends. Send nothing before the `%session-changed` notice."""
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
        """Never blocks. `on_reply` is not called if the connection ends first."""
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
        self._askers.discard(over)
        if len(answers) < len(commands):
            raise HostUnreachable(self._host.located("tmux stopped answering; try again"))
        return answers

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._unsent.clear()
            self._input.close()
        self._process.kill()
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
