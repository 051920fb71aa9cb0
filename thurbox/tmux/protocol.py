"""What a control-mode client sends, and the stream that it gets back.

tmux answers a command list with any number of blocks, and does not escape what is in them, so a
program could print a line that looks like the end of one. Each list is therefore followed by a
command that prints a secret, and only that ends a reply.
"""

import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from thurbox.tmux.server import Command, command_line
from thurbox.tmux.windows import CAPTURE

_BUFFER = ("-b", "capture")


class Reply(NamedTuple):
    """The answer to one command list."""

    output: str | None  # None if a command failed


class Notice(NamedTuple):
    """A line outside any reply, such as `%window-close @3`."""

    words: list[str]


class Protocol:
    """Encodes requests and decodes the stream, with no input or output of its own."""

    def __init__(self, secret: str) -> None:
        self._closing = f"\ndisplay-message -p {secret}\n"
        self._mark = f"\n{secret}\n".encode()
        self._end_of_capture = f"{secret}\\"
        self._unread = bytearray()
        self._searched = 0
        # Each frame of a window is asked for in the same words.
        self._capture_request = lru_cache(maxsize=64)(self._encode_capture)

    def request(self, command: Command) -> bytes:
        """Encode a command list, followed by the command that marks the end of its reply."""
        if CAPTURE[0] in command:
            return self._capture_request(tuple(command))
        return os.fsencode(command_line(command) + self._closing)

    def _encode_capture(self, command: tuple[str, ...]) -> bytes:
        parts = (tuple(words) for _, words in groupby(command, ";".__eq__))
        changed = [word for part in parts for word in self._without_leak(part)]
        return os.fsencode(command_line(changed) + self._closing)

    def feed(self, data: bytes) -> Iterator[Reply | Notice]:
        """Take bytes from tmux, and yield the replies and notices that they complete."""
        unread = self._unread
        unread += data
        while (end := unread.find(b"\n")) >= 0:
            line = bytes(unread[:end])
            if not _begins_reply(line):
                del unread[: end + 1]
                yield _notice(line)
                continue
            mark = unread.find(self._mark, self._searched)
            if mark < 0:
                self._searched = max(0, len(unread) - len(self._mark))
                return
            end = unread.find(b"\n", mark + len(self._mark))
            if end < 0:
                return
            blocks = bytes(unread[: unread.rfind(b"\n", 0, mark) + 1])
            del unread[: end + 1]
            self._searched = 0
            yield from self._read_blocks(blocks)

    def _without_leak(self, command: Command) -> Command:
        """Make a capture go through a buffer.

        Before 3.6, tmux never frees a capture that it prints to a control client.
        """
        if command[:2] != CAPTURE:
            return command
        return (
            *("capture-pane", *_BUFFER, *command[2:], ";"),
            *("set-buffer", "-a", *_BUFFER, self._end_of_capture, ";"),
            *("show-buffer", *_BUFFER, ";", "delete-buffer", *_BUFFER),
        )

    def _as_captured(self, output: bytes) -> bytes:
        """Undo the escaping that tmux before 3.4 gives a buffer. Its last backslash tells."""
        end = self._end_of_capture.encode()
        if output.endswith(end + b"\\\n"):
            # Its escapes are Python's, but for the one that it puts on a "$".
            escaped = output.replace(b"\\\\", b"\\134").replace(b"\\$", b"$")
            output = escaped.decode("unicode_escape").encode("latin-1")
        return output.removesuffix(end + b"\n")

    def _read_blocks(self, blocks: bytes) -> Iterator[Reply | Notice]:
        """Yield the notices between a reply's blocks, and then the reply."""
        output, failed, start = [], False, 0
        while start < len(blocks):
            end = blocks.index(b"\n", start)
            line = blocks[start:end]
            if _begins_reply(line):
                # Any earlier line that looks like this block's last is part of its output.
                stamp = line.removeprefix(b"%begin") + b"\n"
                done, error = (blocks.rfind(word + stamp, end) for word in (b"\n%end", b"\n%error"))
                last = max(done, error, end)
                failed |= error > done
                output.append(self._as_captured(blocks[end + 1 : last + 1]))
                end = max(blocks.find(b"\n", last + 1), end)
            else:
                yield _notice(line)
            start = end + 1
        yield Reply(None if failed else b"".join(output).decode(errors="replace"))


def _begins_reply(line: bytes) -> bool:
    # The last number is 0 for commands that this client did not send, such as a hook's.
    return line.startswith(b"%begin ") and line.endswith(b" 1")


def _notice(line: bytes) -> Notice:
    return Notice(line.decode(errors="replace").split(" "))
