"""Where the Agents view's tiles go."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

_SMALLEST_TILE = (38, 10)
_ROOMY_TILE_WIDTH = 56


class Grid(NamedTuple):
    columns: int
    rows: int

    @property
    def size(self) -> int:
        return self.columns * self.rows


def grid_for(count: int, width: int, height: int) -> Grid:
    """The fewest tiles that show `count` sessions; failing that, as many as can be read."""
    narrowest = _ROOMY_TILE_WIDTH if width >= 4 * _ROOMY_TILE_WIDTH else _SMALLEST_TILE[0]
    most = Grid(max(1, width // narrowest), max(1, height // _SMALLEST_TILE[1]))
    columns = rows = 1
    while columns * rows < count and (columns, rows) != most:
        wide_enough_to_split = width / columns > 3.2 * height / rows
        if rows == most.rows or (columns < most.columns and wide_enough_to_split):
            columns += 1
        else:
            rows += 1
    return Grid(columns, rows)


def arranged(wanted: Sequence[str], before: Sequence[str], pinned: Collection[str]) -> list[str]:
    """The wanted order, except that the pinned keep the places that they had before."""
    places = [(before.index(id), id) for id in set(pinned) if id in before and id in wanted]
    staying = {id for _, id in places}
    order = [id for id in wanted if id not in staying]
    for place, id in sorted(places):
        order.insert(place, id)
    return order
