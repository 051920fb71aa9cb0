"""Read the lines that hooks append on a host, each exactly once.

A journal is bounded by renaming it over `journal.old`. Its reader does that; or, when there has
been none for very long, a hook does. Anything on the host can write to it, so no line is trusted.
"""

import os
import re
import zlib
from typing import NamedTuple

from thurbox.agents.hook import Edge, journal_path
from thurbox.hosts.base import Host
from thurbox.ops.core import Core
from thurbox.store.database import now
from thurbox.store.values import get_value, set_value

ROTATE_BYTES = 128 * 1024
READ_BYTES = 8 * 1024 * 1024  # at a time; twice the size at which a hook renames it
# A hook that opened the journal just before it was renamed still writes to the old file.
LINGER_MS = 30_000
_CHECKED_BYTES = 256

# An id goes into paths, patterns and a command line.
_ID = r"(-|\w[\w.-]{0,99})"
_LINE = re.compile(rf"^{_ID} {_ID} {_ID} ({'|'.join(Edge)}) {_ID} ([\w.-]{{1,100}})$", re.A | re.M)


class Entry(NamedTuple):
    session_id: str
    launch_id: str
    adapter: str | None  # None for `session signal`
    edge: Edge
    conversation_id: str | None = None
    detail: str | None = None


class Cursor(NamedTuple):
    """How far a journal has been read.

    A check is a checksum of the bytes before an offset, and shows whether it is still the same
    file.
    """

    offset: int = 0
    old_offset: int = 0
    rotated_at: int = 0  # 0 once the old file has been read for the last time
    check: int = 0
    old_check: int = 0


class _Part(NamedTuple):
    lines: bytes
    offset: int  # of their end
    check: int


def local_journal_path(core: Core) -> str:
    return journal_path(core.host())


def append_signal(host: Host, session_id: str, launch_id: str | None, edge: Edge) -> None:
    """Write a `session signal` into a host's journal, as a hook would."""
    line = f"{session_id} {launch_id or '-'} - {edge} - -"
    host.sh('umask 077; printf "\\n%s\\n" "$1" >>"$2"', line, journal_path(host))


def read_journal(host: Host) -> tuple[list[Entry], Cursor | None]:
    """Read the new entries, and the cursor to save with their effects. Hold the observer lock."""
    path, saved = journal_path(host), Cursor(*get_value(_key(host), ()))
    old_places = [(saved.old_offset, saved.old_check), (0, 0)]
    rotated_at = saved.rotated_at if 0 <= now() - saved.rotated_at < LINGER_MS else 0
    fresh = _after(host, path, saved.offset, saved.check)
    if fresh and saved.offset > ROTATE_BYTES and not saved.rotated_at:
        host.run(["mv", "-f", path, f"{path}.old"])
        fresh = None
    if fresh is None:
        old_places.insert(0, (saved.offset, saved.check))
        fresh, rotated_at = _after(host, path, 0, 0) or _Part(b"", 0, 0), now()
    old = _Part(b"", saved.old_offset, saved.old_check)
    # At offset 0 there is nothing by which to tell that a hook has renamed it.
    if rotated_at or saved.rotated_at or (fresh.offset and not saved.offset):
        old = next(filter(None, (_after(host, f"{path}.old", *place) for place in old_places)))
    cursor = Cursor(fresh.offset, old.offset, rotated_at, fresh.check, old.check)
    text = (old.lines + b"\n" + fresh.lines).decode(errors="replace")
    return [_entry(*words) for words in _LINE.findall(text)], None if cursor == saved else cursor


def save_cursor(host: Host, cursor: Cursor) -> None:
    set_value(_key(host), list(cursor))


class JournalWatcher:
    """Tells, for the price of a stat, that a hook on this machine has written to the journal."""

    def __init__(self, core: Core) -> None:
        self._path = local_journal_path(core)
        self._size = -1

    def has_grown(self) -> bool:
        previous = self._size
        try:
            self._size = os.stat(self._path).st_size
        except OSError:
            self._size = 0
        return self._size != previous


def _key(host: Host) -> str:
    return f"journal:{host.name}"


def _after(host: Host, path: str, offset: int, check: int) -> _Part | None:
    """The whole lines after an offset; None if this is not the file that was read up to there."""
    known = min(offset, _CHECKED_BYTES)
    content = host.read(path, offset - known, known + READ_BYTES) or b""
    if len(content) < known or check not in (0, zlib.crc32(content[:known])):
        return None
    end = max(content.rfind(b"\n") + 1, known)
    if len(content) - end > ROTATE_BYTES:
        end = len(content)  # That is no line, so its end is not waited for.
    check = zlib.crc32(content[max(end - _CHECKED_BYTES, 0) : end])
    return _Part(content[known:end], offset - known + end, check)


def _entry(session_id: str, launch_id: str, adapter: str, edge: str, *rest: str) -> Entry:
    named, conversation_id, detail = (None if word == "-" else word for word in (adapter, *rest))
    return Entry(session_id, launch_id, named, Edge(edge), conversation_id, detail)
