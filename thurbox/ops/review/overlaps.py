"""Which sessions have changed the same files, each in a checkout of its own."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class Changed(NamedTuple):
    session: str
    host: str
    repo: str
    folder: str
    paths: frozenset[str]


def overlaps(work: Iterable[Changed]) -> dict[str, tuple[str, ...]]:
    """By session, the others that it would conflict with at worst."""
    sessions: dict[tuple[str, str], set[str]] = defaultdict(set)
    users = defaultdict(set)
    for session, host, repo, folder, paths in work:
        for path in () if sessions[host, folder] else paths:
            users[host, repo, path].add((host, folder))
        sessions[host, folder].add(session)
    rivals: dict[str, set[str]] = defaultdict(set)
    for places in {frozenset(places) for places in users.values() if len(places) > 1}:
        everyone = {session for place in places for session in sessions[place]}
        for place in places:
            for session in sessions[place]:
                rivals[session] |= everyone - sessions[place]
    return {session: tuple(sorted(others)) for session, others in rivals.items()}
