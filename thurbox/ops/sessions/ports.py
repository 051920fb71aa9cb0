"""A block of ports for each worktree session, that no other session has."""

import zlib
from collections.abc import Collection

from thurbox.errors import ThurboxError
from thurbox.store.sessions import Session

# Below the range from which Linux and macOS pick the ports of outgoing connections.
PORTS = range(21000, 31000)
_LANDING_PORTS = range(31000, 32700)


def ports_of_sessions() -> set[int]:
    """The ports that sessions have, on every host, since two hosts can share one network."""
    return {port for ports in Session.select(Session.ports).scalars() for port in ports}


def landing_ports(name: str, count: int) -> list[int]:
    """The ports of a landing worktree. They follow from its name, and are no session's."""
    blocks = len(_LANDING_PORTS) // max(count, 1)
    first = zlib.crc32(name.encode()) % blocks * count
    return list(_LANDING_PORTS[first : first + count])


def free_block(count: int, taken: Collection[int]) -> list[int]:
    """The first `count` ports in a row that are not taken."""
    block: list[int] = []
    for port in PORTS:
        if len(block) == count:
            return block
        block = [] if port in taken else [*block, port]
    raise ThurboxError(
        f"no {count} free ports in a row in {PORTS[0]}-{PORTS[-1]}; delete a session"
    )
