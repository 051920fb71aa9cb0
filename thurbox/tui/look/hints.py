"""A row of keys and what they do."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from thurbox.config.keys import ACTIONS, Keymap
from thurbox.tui.look import styled
from thurbox.tui.look.styled import Line, Part


class Hint(NamedTuple):
    """A key to show beside what it does."""

    action: str
    label: str = ""  # the action's own, unless given
    key: str = ""  # the keymap's, unless given


def hint_parts(keymap: Keymap, hint: Hint) -> list[Part]:
    if not (key := hint.key or keymap.face(hint.action)):
        return []
    label = hint.label or ACTIONS[hint.action].label
    return [Part(key, styled.KEY, hint.action), Part(f" {label}", styled.MUTED, hint.action)]


def hint_line(
    keymap: Keymap, hints: Iterable[Hint], pinned: Sequence[Hint] = (), width: int | None = None
) -> Line:
    """A row of hints, with `pinned` on the right. The last of the others go if they do not fit."""
    right = styled.joined((hint_parts(keymap, hint) for hint in pinned), "  ")
    left: list[Part] = []
    for hint in dict.fromkeys(hints):
        longer = styled.joined([left, hint_parts(keymap, hint)], "  ")
        if left and width is not None and styled.width_of([*longer, *right]) + 2 > width:
            break
        left = longer
    return Line(left, right)


def press_to(keymap: Keymap, action: str, purpose: str) -> list[Part]:
    """A sentence for an empty state, such as "Press n to start one."."""
    key = keymap.face(action) or keymap.face("palette")
    return [
        Part("Press ", styled.MUTED),
        Part(key, styled.KEY),
        Part(f" to {purpose}.", styled.MUTED),
    ]
