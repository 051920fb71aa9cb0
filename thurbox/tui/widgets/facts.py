"""Labels beside their values, which wrap in a column of their own."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text
from textual.app import App

from thurbox.tui.look import styled
from thurbox.tui.look.styled import Part

# A fact with no value is left out.
Fact = tuple[str, str | Sequence[Part] | None]
GAP: Fact = ("", " ")


def fact_table(app: App[Any], facts: Iterable[Fact]) -> Table:
    def text(parts: Sequence[Part]) -> Text:
        style = app.stylesheet.parse_style
        return Text.assemble(
            *((styled.printable(p.text), style(p.style).rich_style) for p in parts)
        )

    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in facts:
        if value:
            parts = [Part(value)] if isinstance(value, str) else value
            table.add_row(text([Part(label, styled.MUTED)]), text(parts))
    return table
