"""Read a growing file of JSON lines step by step, on any host, in bounded memory."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

from thurbox.hosts.base import Host

STEP_BYTES = 4 * 1024 * 1024
MAX_LINE_BYTES = 16 * 1024 * 1024
_MARK_BYTES = 256


class Cursor(NamedTuple):
    """How far a file has been read. Store both numbers."""

    offset: int = 0
    mark: int = 0  # a checksum of the bytes before it, which tells that the file was rewritten


class Step(NamedTuple):
    """Some whole lines of a file, and where to go on after them."""

    lines: list[bytes]
    cursor: Cursor
    from_start: bool  # These are its first lines, perhaps because it was rewritten.
    too_long: int  # lines that were left out


def read_on(host: Host, path: str, cursor: Cursor) -> Iterator[Step]:
    """The lines that a file has gained. A last one that is still being written is left for later.

    A file that is missing gives nothing, and one that was rewritten is read from its start.
    """
    behind = min(cursor.offset, _MARK_BYTES)
    chunk = host.read(path, cursor.offset - behind, behind + STEP_BYTES)
    if chunk is None:
        return
    seen, chunk = chunk[:behind], chunk[behind:]
    if zlib.crc32(seen) != cursor.mark:
        yield from read_on(host, path, Cursor())
        return
    position, from_start = cursor.offset, cursor.offset == 0
    begun, is_too_long = b"", False
    while chunk:
        position += len(chunk)
        *lines, rest = chunk.split(b"\n")
        if lines:
            lines[0] = begun + lines[0]
            left_out = int(is_too_long or len(lines[0]) > MAX_LINE_BYTES)
            end = len(chunk) - len(rest)
            mark = zlib.crc32((seen + chunk[max(0, end - _MARK_BYTES) : end])[-_MARK_BYTES:])
            whole = [line for line in lines[left_out:] if line]
            yield Step(whole, Cursor(position - len(rest), mark), from_start, left_out)
            begun, is_too_long, from_start = b"", False, False
        begun += rest
        if len(begun) > MAX_LINE_BYTES:
            begun, is_too_long = b"", True
        if len(chunk) < STEP_BYTES:
            return
        seen = chunk[-_MARK_BYTES:]
        chunk = host.read(path, position, STEP_BYTES)
