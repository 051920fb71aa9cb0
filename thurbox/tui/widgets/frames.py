"""Titles in a panel's border, and what an empty panel shows."""

from collections.abc import Sequence

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from thurbox.tui.look import styled
from thurbox.tui.look.styled import Part
from thurbox.tui.textual_internals import border_titles


def label(panel: Widget, title: Sequence[Part], subtitle: Sequence[Part] = ()) -> None:
    """Set a panel's title and subtitle, if they differ: setting either repaints the whole panel."""
    top, bottom = styled.title(title), styled.title(subtitle)
    shown_top, shown_bottom = border_titles(panel)
    if not _same(shown_top, top):
        panel.border_title = top or None
    if not _same(shown_bottom, bottom):
        panel.border_subtitle = bottom or None


def _same(shown: object, wanted: Content) -> bool:
    return wanted.is_same(shown) if isinstance(shown, Content) else not wanted


class EmptyState(Static):
    """An empty state: a heading, and which key to press next."""

    def show(self, heading: str, *lines: Sequence[Part]) -> None:
        parts = styled.joined([[Part(f"{heading}\n", styled.BOLD)], *lines], "\n")
        self.update(styled.content(parts), layout=False)
