"""Dialogs that are typed into, and the list of matches that their pickers share."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from textual import events
from textual.filter import LineFilter
from textual.widget import Widget
from textual.widgets import Input

from thurbox.tui import textual_internals
from thurbox.tui.dialogs.base import Dialog
from thurbox.tui.look import styled
from thurbox.tui.look.matching import highlighted, match
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.widgets.rows import Row

T = TypeVar("T")

_WORST_EXTRA_PENALTY = 4  # so much worse than the best match that it is only noise

LIST_KEYS = {"escape": "back", "ctrl+c": "back", "enter": "open"}
LIST_KEYS |= {"down": "down", "up": "up", "ctrl+n": "down", "ctrl+p": "up"}
LIST_KEYS |= {"pagedown": "page_down", "pageup": "page_up"}


class Option(NamedTuple):
    value: str
    label: str
    note: str = ""
    aliases: tuple[str, ...] = ()  # other words that find it


class Match(NamedTuple):
    option: Option
    query: str


def ranked(options: Iterable[Option], query: str) -> list[Option]:
    """The options that match, best first, and otherwise in their own order."""
    matching = []
    for option in options:
        fits = filter(None, (match(query, text) for text in (option.label, *option.aliases)))
        if penalties := [penalty for penalty, _ in fits]:
            matching.append((min(penalties), option))
    matching.sort(key=lambda pair: pair[0])
    return [option for score, option in matching if score <= matching[0][0] + _WORST_EXTRA_PENALTY]


def match_rows(options: Iterable[Option], query: str) -> list[Row[Match]]:
    # The query is part of the key, so that typing puts the cursor back on the best match.
    return [Row((query, option.value), Match(option, query)) for option in options]


def paint_match(found: Match, width: int) -> Sequence[Line]:
    _, positions = match(found.query, found.option.label) or (0, frozenset())
    label = highlighted(found.option.label, positions, styled.KEY)
    return [Line(label, [Part(found.option.note, styled.MUTED)])]


class PlainControl(Widget):
    """A text field that keeps its text whole, but never draws a control character.

    Its text may come from an agent or a paste. That is kept whole, and drawn harmless.
    """

    FILTER = styled.WithoutControls()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), self.FILTER]


class _Input(Input, PlainControl):
    pass


def text_input(value: str = "", placeholder: str = "") -> Input:
    field = _Input(value, placeholder, compact=True, select_on_focus=False)
    field.cursor_blink = False
    return field


class TypingDialog(Dialog[T]):
    """A dialog with text fields. Each edit is made before the next key is looked at."""

    KEYS = LIST_KEYS

    async def edited(self) -> None:
        """React to a change in a field's text."""

    async def press(self, key: str, event: events.Key) -> None:
        if key in self.KEYS:
            self.ui.perform(self.KEYS[key], key)
        elif self.focused and event.is_printable:
            await textual_internals.type_into(self.focused, event)
            self.ui.run(self.edited())
        elif await textual_internals.run_binding(self.app, event.key):
            self.ui.run(self.edited())

    async def paste(self, event: events.Paste) -> None:
        if self.focused and await textual_internals.paste_into(self.focused, event):
            self.ui.run(self.edited())
