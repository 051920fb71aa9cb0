"""Which sessions have changed the same files, each in a checkout of its own."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from itertools import compress
from operator import or_
from typing import NamedTuple


class Changed(NamedTuple):
    session: str
    host: str
    repo: str
    folder: str
    paths: frozenset[str]


def overlaps(work: Iterable[Changed]) -> dict[str, tuple[str, ...]]:
    """By session, the others that it would conflict with at worst."""
    sessions: dict[tuple[str, str], list[str]] = {}
    changed: list[Changed] = []
    for each in work:
        if (place := (each.host, each.folder)) not in sessions:
            changed.append(each)
        sessions.setdefault(place, []).append(each.session)
    # A set of checkouts is a bit for each, or a file that hundreds change would cost their square.
    users: dict[tuple[str, str, str], int] = defaultdict(int)
    for number, (_, host, repo, _, paths) in enumerate(changed):
        for path in paths:
            users[host, repo, path] |= 1 << number
    names = list(sessions.values())
    rivals: dict[str, set[str]] = defaultdict(set)
    for number, (_, host, repo, _, paths) in enumerate(changed):
        others = reduce(or_, (users[host, repo, path] for path in paths), 0) & ~(1 << number)
        bits = [bit == "1" for bit in reversed(f"{others:b}")]
        for session in names[number] if others else ():
            rivals[session].update(*compress(names, bits))
    return {session: tuple(sorted(others - {session})) for session, others in rivals.items()}
