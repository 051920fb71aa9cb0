"""The line that `/` opens in place of the footer. The list behind it narrows at each key."""

from textual.app import ComposeResult
from textual.containers import Horizontal

from thurbox.tui.dialogs.typing import TypingDialog, text_input
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, hint_line
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.lines import Lines


class FilterBar(TypingDialog[bool]):
    DEFAULT_CSS = """
    FilterBar {
        background: transparent;
        Horizontal { dock: bottom; height: 1; padding: 0 1; background: $background; }
        #sign { width: 8; }
        Input { width: 1fr; }
        #keys { width: 23; padding-left: 2; }
        &.-tiny #keys { display: none; }
    }
    """

    def __init__(self, ui: Ui) -> None:
        super().__init__(ui, "")
        self._query = text_input(ui.filter, "name, project, branch, agent, host or state")

    def compose(self) -> ComposeResult:
        hints = [Hint("open", "keep", "Enter"), Hint("back", "clear", "Esc")]
        sign = Lines(Line([Part("Filter", styled.KEY)]), id="sign")
        yield Horizontal(sign, self._query, Lines(hint_line(self.ui.keymap, hints), id="keys"))

    def begin(self) -> None:
        self.set_focus(self._query)

    async def edited(self) -> None:
        self.ui.filter = self._query.value.strip()
        self.ui.app.main.redraw()

    def do_open(self) -> None:
        self.close(True)

    def do_back(self) -> None:
        self.ui.filter = ""
        self.ui.app.main.redraw()
        self.close()

    def do_down(self) -> None:
        self.ui.view.do_down()

    def do_up(self) -> None:
        self.ui.view.do_up()
