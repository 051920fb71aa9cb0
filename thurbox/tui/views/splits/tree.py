"""A split as a plain value: which windows it holds, and where each one goes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from textual.geometry import Region


class Window(NamedTuple):
    """A session's agent, its shell or one of its services."""

    session_id: str
    key: str

    @classmethod
    def of_agent(cls, session_id: str) -> Window:
        return cls(session_id, session_id)


class Split(NamedTuple):
    """Windows, or further splits, in a row or a column."""

    side_by_side: bool
    parts: tuple[Node, ...]
    weights: tuple[float, ...]  # Each part's room is in proportion to its weight.


Node = Window | Split


def from_json(stored: list[Any]) -> Node:
    if len(stored) == len(Window._fields):
        return Window(*stored)
    side_by_side, parts, weights = stored
    return Split(side_by_side, tuple(map(from_json, parts)), tuple(weights))


def even(parts: Sequence[Node], side_by_side: bool) -> Split:
    return Split(side_by_side, tuple(parts), (1,) * len(parts))


def tiled(members: Sequence[Window], side_by_side: bool) -> Split:
    """Two or three windows in a line, or four in a square."""
    if len(members) < 4:
        return even(members, side_by_side)
    return even(
        [even(members[:2], side_by_side), even(members[2:], side_by_side)], not side_by_side
    )


def windows(node: Node) -> list[Window]:
    if isinstance(node, Window):
        return [node]
    return [window for part in node.parts for window in windows(part)]


def with_window(node: Node, after: Window, new: Window, side_by_side: bool) -> Node:
    """Put a window right of another, or below it. A line that gains one is evened out."""
    if isinstance(node, Window):
        return even([node, new], side_by_side) if node == after else node
    if node.side_by_side == side_by_side and after in node.parts:
        index = node.parts.index(after) + 1
        return even([*node.parts[:index], new, *node.parts[index:]], side_by_side)
    parts = (with_window(part, after, new, side_by_side) for part in node.parts)
    return node._replace(parts=tuple(parts))


def without(node: Node, is_dropped: Callable[[Window], bool]) -> Node | None:
    """Take windows out, and give their room to the rest. None if there is no rest."""
    if isinstance(node, Window):
        return None if is_dropped(node) else node
    rest = (without(part, is_dropped) for part in node.parts)
    kept = [(part, weight) for part, weight in zip(rest, node.weights, strict=True) if part]
    if len(kept) < 2:
        return kept[0][0] if kept else None
    return Split(node.side_by_side, *zip(*kept, strict=True))


def grown(node: Node, window: Window, side_by_side: bool, share: float) -> Node:
    """Give a window a further share of the innermost row, or column, that it is in."""
    if isinstance(node, Window) or window not in windows(node):
        return node
    parts = tuple(grown(part, window, side_by_side, share) for part in node.parts)
    if parts != node.parts or node.side_by_side != side_by_side:
        return node._replace(parts=parts)
    step, others = share * sum(node.weights), len(parts) - 1
    weights = (
        weight + (step if window in windows(part) else -step / others)
        for part, weight in zip(parts, node.weights, strict=True)
    )
    return node._replace(weights=tuple(weights))


def regions(node: Node, whole: Region) -> dict[Window, Region]:
    """Where each window goes. Together they fill `whole`."""
    if isinstance(node, Window):
        return {node: whole}
    x, y, width, height = whole
    scale = (width if node.side_by_side else height) / sum(node.weights)
    edges = (round(weight * scale) for weight in (0, *accumulate(node.weights)))
    found: dict[Window, Region] = {}
    for part, (start, end) in zip(node.parts, pairwise(edges), strict=True):
        if node.side_by_side:
            found |= regions(part, Region(x + start, y, end - start, height))
        else:
            found |= regions(part, Region(x, y + start, width, end - start))
    return found
