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
        #keys { width: 25; padding-left: 2; }
        &.-tiny #keys { display: none; }
    }
    """

    def __init__(self, ui: Ui) -> None:
        super().__init__(ui, "")
        self._query = text_input(ui.filter, "name, project, branch, agent, host or state")
        self._keys = Lines(id="keys")

    def compose(self) -> ComposeResult:
        sign = Lines(Line([Part("Filter", styled.KEY)]), id="sign")
        yield Horizontal(sign, self._query, self._keys)

    @property
    def _offers_a_search(self) -> bool:
        return bool(self.ui.filter) and not any(
            map(self.ui.listed, self.ui.overview.sessions.values())
        )

    def show_hints(self) -> None:
        enter = Hint("open", "search" if self._offers_a_search else "keep", "Enter")
        self._keys.show(hint_line(self.ui.keymap, [enter, Hint("back", "clear", "Esc")]))

    def begin(self) -> None:
        self.set_focus(self._query)
        self.show_hints()

    async def edited(self) -> None:
        self.ui.filter = self._query.value.strip()
        self.ui.app.main.redraw()
        self.show_hints()

    def do_open(self) -> None:
        self.close(True)
        if self._offers_a_search:
            self.ui.perform("search_all")

    def do_back(self) -> None:
        self.ui.filter = ""
        self.ui.app.main.redraw()
        self.close()

    def do_down(self) -> None:
        self.ui.view.do_down()

    def do_up(self) -> None:
        self.ui.view.do_up()
