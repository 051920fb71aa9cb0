"""One long-lived sh on a host, which runs command after command.

Starting a transport costs several round trips and a login shell, or a second for some container
tools. Here a command costs one round trip, and starts no process on this machine.
"""

import os
import re
import selectors
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence

from thurbox.hosts.base import Result, end_group
from thurbox.hosts.scripts import script_beside

_SLOWEST_UPLOAD = 20_000  # bytes a second
_KEPT_COMPLAINT = 2000
_RUNNER = script_beside(__file__, "sh/runner")


class LinkLost(Exception):
    """The transport ended with the exit code `code`, or fell silent if that is None."""

    def __init__(self, code: int | None, complaint: str) -> None:
        self.code, self.complaint = code, complaint


def as_printf(data: bytes, special: bytes = rb"[^ -~]|[-%\\']") -> bytes:
    """A format for which printf prints `data`."""
    return re.sub(special, lambda match: b"\\%03o" % match[0][0], data)


class Shell:
    """A host's sh, for one thread at a time. After any exception it can only be closed."""

    def __init__(self, process: "subprocess.Popen[bytes]", prologue: str) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        self._input, self._output, self._errors = process.stdin, process.stdout, process.stderr
        os.set_blocking(self._input.fileno(), False)
        self._opening = os.fsencode(f"{prologue}\n{_RUNNER}")
        self._complaint = b""
        self.has_answered = False
        self.machine: str | None = None  # its identity, once that has been asked

    @property
    def is_open(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        with self._process:
            self._input.close()
            if self.is_open:
                end_group(self._process)

    def run(
        self, argv: Sequence[str], stdin: bytes, timeout: float | None, patience: float
    ) -> Result:
        """Run a command. The host has `patience` to acknowledge it, then `timeout` to finish."""
        mark = os.urandom(12).hex().encode()
        words = os.fsencode(shlex.join(argv))
        if b"\0" in words:
            raise ValueError("embedded null byte")
        # The braces keep a request that was cut short from running.
        request = b"%s{ thurbox_run %s '%s' %s; }\n" % (
            self._opening,
            mark,
            as_printf(stdin),
            words,
        )
        self._opening = b""
        _, output, errors, *_ = self._exchange(request, mark, timeout, patience).split(mark)
        errors, _, code = errors.rpartition(b" ")
        if not code.isdigit():
            raise LinkLost(None, "its shell was killed")
        return Result(int(code), output, errors)

    def start_waiting(
        self, script: str, args: Sequence[str]
    ) -> tuple[Callable[[], None], Callable[[float, float], Result]]:
        """Start a short script in the background, where it leaves the shell free to end it.

        Returns a function by which any thread ends it, and one that waits for its output with a
        timeout and a patience, as `run` does.
        """
        mark = os.urandom(12).hex()
        closing = f"printf {mark * 3}"
        words = shlex.join(["sh", "-c", f"trap '{closing}' EXIT\n{script}", "sh", *args])
        request = f"{{ printf {mark}; {words} </dev/null 2>/dev/null & }}\n"
        opening, self._opening = self._opening, b""
        unsent = self._send(memoryview(opening + os.fsencode(request)))
        assert not unsent, "an empty pipe holds it all"

        def interrupt() -> None:
            self._send(memoryview(f"{{ kill $!; wait; }} 2>/dev/null; {closing}\n".encode()))

        def answer(timeout: float, patience: float) -> Result:
            heard = self._exchange(b"", mark.encode(), timeout, patience)
            return Result(0, heard.split(mark.encode())[1], b"")

        return interrupt, answer

    def _exchange(
        self, request: bytes, mark: bytes, timeout: float | None, patience: float
    ) -> bytes:
        unsent, answer, marks, searched = memoryview(request), bytearray(), 0, 0
        limit: float | None = patience + len(request) / _SLOWEST_UPLOAD
        since = time.monotonic()
        with selectors.PollSelector() as selector:
            selector.register(self._input, selectors.EVENT_WRITE)
            selector.register(self._output, selectors.EVENT_READ)
            selector.register(self._errors, selectors.EVENT_READ)
            while marks < 4:
                left = None if limit is None else since + limit - time.monotonic()
                if left is not None and left <= 0:
                    if marks:
                        raise subprocess.TimeoutExpired("sh", limit or 0)
                    raise LinkLost(None, self._said(b"") or f"silent for {patience:g} s")
                for key, _ in selector.select(left):
                    if key.fileobj is self._input:
                        if not (unsent := self._send(unsent)):
                            selector.unregister(self._input)
                    elif key.fileobj is self._errors:
                        if not self._hear():
                            selector.unregister(self._errors)
                    elif data := os.read(key.fd, 1 << 16):
                        answer += data
                    else:
                        raise self._lost(b"" if marks else answer)
                while (found := answer.find(mark, searched)) >= 0:
                    if not marks:
                        since, limit, self._complaint = time.monotonic(), timeout, b""
                        self.has_answered = True
                    marks, searched = marks + 1, found + len(mark)
                searched = max(searched, len(answer) - len(mark))
        return bytes(answer)

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._input.fileno(), unsent) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:
            return unsent[:0]  # Its output is about to end too.

    def _hear(self) -> bool:
        data = os.read(self._errors.fileno(), 1 << 16)
        self._complaint = (self._complaint + data)[-_KEPT_COMPLAINT:]
        return bool(data)

    def _lost(self, output: bytes | bytearray) -> LinkLost:
        try:
            code = self._process.wait(2)
        except subprocess.TimeoutExpired:
            code = None
        os.set_blocking(self._errors.fileno(), False)
        self._complaint += self._errors.read(_KEPT_COMPLAINT) or b""
        return LinkLost(code, self._said(output) or "the connection closed")

    def _said(self, output: bytes | bytearray) -> str:
        """The last lines, which hold the cause. Any banner comes before them."""
        text = (self._complaint or output[-_KEPT_COMPLAINT:]).decode(errors="replace")
        return " ".join(" ".join(text.strip().splitlines()[-2:]).split())
