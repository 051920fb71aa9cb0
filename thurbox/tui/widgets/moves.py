"""The Move actions, for a view or dialog whose cursor is in a RowList."""

from typing import Any

from thurbox.tui.widgets.rows import RowList


class ListMoves:
    rows: RowList[Any]

    def do_down(self) -> None:
        self.rows.step(1)

    def do_up(self) -> None:
        self.rows.step(-1)

    def do_page_down(self) -> None:
        self.rows.page(1)

    def do_page_up(self) -> None:
        self.rows.page(-1)

    def do_first(self) -> None:
        self.rows.jump(-1)

    def do_last(self) -> None:
        self.rows.jump(1)
