"""Read the lines that hooks append on a host, each exactly once."""

from typing import NamedTuple

from thurbox.agents.hook import Edge, journal_path
from thurbox.hosts.base import Host
from thurbox.ops.core import Core
from thurbox.store.database import now
from thurbox.store.values import get_value, set_value

ROTATE_BYTES = 1024 * 1024
# A hook that opened the journal just before it was renamed still writes to the old file.
LINGER_MS = 30_000
_EDGES = {edge.value: edge for edge in Edge}


class Entry(NamedTuple):
    session_id: str
    launch_id: str
    adapter: str | None  # None for `session signal`
    edge: Edge
    conversation_id: str | None = None
    detail: str | None = None


class Cursor(NamedTuple):
    offset: int = 0
    generation: int = 0
    old_offset: int = 0
    old_until: int = 0  # 0 once the previous file has been read for the last time


def local_journal_path(core: Core) -> str:
    return journal_path(core.host())


def read_journal(host: Host) -> tuple[list[Entry], Cursor | None]:
    """The new entries, and the cursor to save with their effects. Hold the host's state lock."""
    path = journal_path(host)
    saved = cursor = Cursor(*get_value(_key(host), ()))
    if cursor.offset > ROTATE_BYTES and not cursor.old_until:
        old = f"{path}.{cursor.generation + 1}"
        # It exists already if an earlier reader died before it could save the cursor.
        if not host.kind(old) and host.kind(path):
            host.move(path, old)
        host.remove(f"{path}.{cursor.generation}")
        cursor = Cursor(0, cursor.generation + 1, cursor.offset, now() + LINGER_MS)
    lines: list[bytes] = []
    if cursor.old_until:
        until = cursor.old_until if now() < cursor.old_until else 0
        lines, offset = _whole_lines(host, f"{path}.{cursor.generation}", cursor.old_offset)
        cursor = cursor._replace(old_offset=offset, old_until=until)
    fresh, offset = _whole_lines(host, path, cursor.offset)
    cursor = cursor._replace(offset=offset)
    entries = [entry for line in lines + fresh if (entry := _entry(line))]
    return entries, None if cursor == saved else cursor


def save_cursor(host: Host, cursor: Cursor) -> None:
    set_value(_key(host), list(cursor))


def _key(host: Host) -> str:
    return f"journal:{host.name}"


def _whole_lines(host: Host, path: str, offset: int) -> tuple[list[bytes], int]:
    start = max(offset - 1, 0)
    content = host.read(path, start) or b""
    if offset and not content.startswith(b"\n"):
        return _whole_lines(host, path, 0)  # The file was removed, and perhaps begun again.
    end = content.rfind(b"\n") + 1
    return content[:end].splitlines(), start + end


def _entry(line: bytes) -> Entry | None:
    words = line.decode(errors="replace").split(" ")
    if len(words) != 6 or words[3] not in _EDGES:
        return None
    adapter, conversation, detail = (None if w == "-" else w for w in (words[2], *words[4:]))
    return Entry(words[0], words[1], adapter, _EDGES[words[3]], conversation, detail)
