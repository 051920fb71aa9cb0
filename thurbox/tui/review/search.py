"""The line that searches the diff, in place of the footer. The cursor follows each key."""

from textual.app import ComposeResult
from textual.containers import Horizontal

from thurbox.tui.dialogs.typing import TypingDialog, text_input
from thurbox.tui.diff.panel import DiffPanel
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, hint_line
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.lines import Lines


class DiffSearchBar(TypingDialog[bool]):
    DEFAULT_CSS = """
    DiffSearchBar {
        background: transparent;
        Horizontal { dock: bottom; height: 1; padding: 0 1; background: $background; }
        #sign { width: 8; }
        Input { width: 1fr; }
        #keys { width: 32; padding-left: 2; }
        &.-tiny #keys { display: none; }
    }
    """

    def __init__(self, ui: Ui, diff: DiffPanel) -> None:
        super().__init__(ui, "")
        self._diff, self._start = diff, diff.cursor
        self._query = text_input("", "text in the diff, or a file's name")

    def compose(self) -> ComposeResult:
        hints = [Hint("down", "next", "↑↓"), Hint("open", "keep", "Enter")]
        hints.append(Hint("back", "back", "Esc"))
        sign = Lines(Line([Part("Search", styled.KEY)]), id="sign")
        yield Horizontal(sign, self._query, Lines(hint_line(self.ui.keymap, hints), id="keys"))

    def begin(self) -> None:
        self.set_focus(self._query)

    async def edited(self) -> None:
        self._diff.search(self._query.value, self._start)

    def do_open(self) -> None:
        if self._diff.sought != self._query.value:  # Enter came before the edit was heard of.
            self._diff.search(self._query.value, self._start)
        self.close(True)

    def do_back(self) -> None:
        self._diff.search("", self._start)
        self.close()

    def do_down(self) -> None:
        self._diff.next_match(1)

    def do_up(self) -> None:
        self._diff.next_match(-1)
