"""A dialog that lists things from the store, and stays current while it is open."""

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from textual.widget import Widget

from thurbox.tui.dialogs.base import Dialog
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import ListMoves, Row, RowClicked, RowList

T = TypeVar("T")


class Listing(ListMoves, Dialog[T], Generic[T]):
    DEFAULT_CSS = """
    Listing #frame { width: 96; height: 20; }
    Listing RowList { height: 1fr; }
    """
    rows: RowList[T]

    def __init__(self, ui: Ui, heading: str, empty: Sequence[Part]) -> None:
        super().__init__(ui, heading)
        self.rows = RowList(self.paint, self.show_hints)
        self._empty = [Line(empty)]
        self._loading = self._stale = False

    def load(self) -> Sequence[Row[T]]:
        """Read the rows. This runs off the UI thread."""
        raise NotImplementedError

    def paint(self, item: T, width: int) -> Sequence[Line]:
        raise NotImplementedError

    def body(self) -> Iterable[Widget]:
        yield self.rows

    def redraw(self) -> None:
        self._stale = True
        if not self._loading:
            self._loading = True
            self.ui.run(self._reload())

    def on_row_clicked(self, event: RowClicked) -> None:
        if event.twice:
            self.ui.perform("open")

    async def _reload(self) -> None:
        try:
            while self._stale and not self.answer.done():
                self._stale = False
                self.rows.show(await self.ui.read(self.load), self._empty)
                self.show_hints()
        finally:
            self._loading = False
