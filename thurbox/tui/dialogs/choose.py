"""Pick one of a list by typing part of it."""

from collections.abc import Callable, Iterable, Sequence

from textual.widget import Widget

from thurbox.tui.dialogs.typing import (
    Match,
    Option,
    TypingDialog,
    match_rows,
    paint_match,
    ranked,
    text_input,
)
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import ListMoves, RowList


class Choose(ListMoves, TypingDialog[str]):
    DEFAULT_CSS = """
    Choose #frame { height: 21; }
    Choose RowList { height: 1fr; margin-top: 1; }
    """

    def __init__(
        self,
        ui: Ui,
        heading: str,
        options: Sequence[Option],
        preview: Callable[[str], object] = lambda value: None,
    ) -> None:
        super().__init__(ui, heading)
        self._options = options
        self._preview = preview
        self._query = text_input(placeholder="Type to search")
        self.rows: RowList[Match] = RowList(paint_match, self._moved)

    def body(self) -> Iterable[Widget]:
        return self._query, self.rows

    def hints(self) -> list[Hint]:
        return [Hint("open", "choose", "Enter"), Hint("back", "cancel", "Esc")]

    def begin(self) -> None:
        super().begin()
        self.set_focus(self._query)
        self._narrow()

    async def edited(self) -> None:
        self._narrow()

    def _narrow(self) -> None:
        query = self._query.value
        nothing = Line([Part("Nothing matches. Press Backspace.", styled.MUTED)])
        self.rows.show(match_rows(ranked(self._options, query), query), [nothing])
        self.rows.jump(-1)
        self._moved()

    def do_open(self) -> None:
        if found := self.rows.current:
            self.close(found.option.value)

    def on_row_clicked(self) -> None:
        self.do_open()

    def _moved(self) -> None:
        if found := self.rows.current:
            self._preview(found.option.value)
