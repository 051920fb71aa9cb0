"""Standard input and output, with a limit on a request, which the SDK would read without end."""

import io
import sys
from collections.abc import Callable
from typing import Any

from thurbox.errors import ThurboxError

# Far above any argument's limit, so that a text that is too long still gets its own answer.
MAX_LINE_BYTES = 32 * 1024 * 1024


class _ShortLines(io.RawIOBase):
    def __init__(self) -> None:
        self._input = io.FileIO(0, closefd=False)
        self._line_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._input.read(len(buffer))
        _, newline, rest = data.rpartition(b"\n")
        self._line_bytes = len(rest) + (0 if newline else self._line_bytes)
        if self._line_bytes > MAX_LINE_BYTES:
            raise ThurboxError("a request is over the limit of 32 MiB; send one JSON object a line")
        buffer[: len(data)] = data
        return len(data)


def serve(run: Callable[[], None]) -> None:
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_ShortLines()))
    try:
        run()
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
