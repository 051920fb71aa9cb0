"""A dialog of text to scroll through, perhaps with one thing to agree to."""

from collections.abc import Iterable
from typing import ClassVar

from textual.containers import VerticalScroll
from textual.visual import VisualType
from textual.widget import Widget
from textual.widgets import Static

from thurbox.tui.dialogs.base import Dialog
from thurbox.tui.look.hints import Hint
from thurbox.tui.ui import Ui


class Reader(Dialog[bool]):
    DEFAULT_CSS = "Reader VerticalScroll { height: auto; max-height: 100%; }"
    KEYS: ClassVar = {"y": "yes"}

    def __init__(self, ui: Ui, heading: str, text: VisualType, agreement: str = "") -> None:
        super().__init__(ui, heading)
        self.text = Static(text)
        self._page = VerticalScroll(self.text, can_focus=False)
        self._agreement = agreement

    def body(self) -> Iterable[Widget]:
        yield self._page

    def hints(self) -> list[Hint]:
        agree = [Hint("yes", self._agreement, "y")] if self._agreement else []
        scroll = [Hint("page_down", "scroll", "↑↓")] * bool(self._page.max_scroll_y)
        return [*agree, *scroll, Hint("back", "close")]

    def on_mount(self) -> None:
        self.watch(self._page, "show_vertical_scrollbar", self.show_hints)

    def do_yes(self) -> None:
        if self._agreement:
            self.close(True)

    def do_down(self) -> None:
        self._page.scroll_down(immediate=True)

    def do_up(self) -> None:
        self._page.scroll_up(immediate=True)

    def do_page_down(self) -> None:
        self._page.scroll_page_down()

    def do_page_up(self) -> None:
        self._page.scroll_page_up()

    def do_first(self) -> None:
        self._page.scroll_home()

    def do_last(self) -> None:
        self._page.scroll_end()
