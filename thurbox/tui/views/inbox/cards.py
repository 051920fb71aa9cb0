"""The Inbox's cards, and which of them is under the cursor."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from thurbox.ops.state.inbox import Asked, Item, Subject


class Card(NamedTuple):
    """One thing to decide. It has several items if their agents ask for the very same."""

    items: tuple[Item, ...]
    is_gone: bool = False

    @property
    def first(self) -> Item:
        return self.items[0]

    @property
    def subject(self) -> Subject:
        return self.first.subject


class Deck:
    """The cards. The one under the cursor is held as it was drawn, whatever comes and goes."""

    def __init__(self) -> None:
        self._items: Sequence[Item] = ()
        self._held: Card | None = None
        self._put_aside: set[Item] = set()

    def update(self, items: Sequence[Item]) -> None:
        self._items = items

    def hold(self, card: Card | None) -> None:
        self._held = card

    def put_aside(self, card: Card) -> None:
        """Leave a card out while its answer is on its way."""
        self._put_aside.update(card.items)
        if self._held and self._held.first == card.first:
            self._held = None

    def take_back(self, card: Card) -> None:
        self._put_aside.difference_update(card.items)

    def still_waiting(self, card: Card) -> list[Item]:
        return [item for item in card.items if item in self._items]

    @property
    def cards(self) -> list[Card]:
        held = self._held.items if self._held else ()
        free = (item for item in self._items if item not in held and item not in self._put_aside)
        cards = _grouped(free)
        if self._held:
            cards.append(Card(held, is_gone=not self.still_waiting(self._held)))
        return sorted(cards, key=lambda card: card.first.since)


def _grouped(items: Iterable[Item]) -> list[Card]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        key = item.subject.group if isinstance(item.subject, Asked) else item
        groups.setdefault(key, []).append(item)
    return [Card(tuple(group)) for group in groups.values()]
