"""The frame, the key hints and the error line that every dialog has."""

import asyncio
from collections.abc import Callable, Iterable
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Static

from thurbox.tui.look import styled
from thurbox.tui.look.advice import in_keys
from thurbox.tui.look.hints import Hint, hint_line
from thurbox.tui.look.styled import Part
from thurbox.tui.look.themes import stylesheet
from thurbox.tui.look.words import sentence
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.lines import Lines
from thurbox.tui.widgets.overlay import Overlay

T = TypeVar("T")


class Dialog(Overlay, Generic[T], inherit_bindings=False):
    """A framed dialog with an answer of type T.

    A key goes to `do_ACTION`, by `KEYS`; or, where nothing is being typed, by the keymap.
    """

    DEFAULT_CSS = stylesheet(__file__)
    KEYS: ClassVar[dict[str, str]] = {}

    def __init__(self, ui: Ui, heading: str) -> None:
        super().__init__()
        self.ui = ui
        self.answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self.closing: Callable[[], None] = lambda: None
        self.frame = Vertical(id="frame")
        self.frame.border_title = styled.title([Part(heading)])
        self._hints = Lines(id="hints")
        self._note = Static(id="note")

    def body(self) -> Iterable[Widget]:
        return ()

    def hints(self) -> list[Hint]:
        return [Hint("back", "close")]

    def begin(self) -> None:
        """Start, once the dialog is mounted and before any key."""
        self.redraw()

    def redraw(self) -> None:
        """Catch up with the overview and the keymap."""
        self.show_hints()

    def show_hints(self) -> None:
        self._hints.show(hint_line(self.ui.keymap, self.hints()))

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()
            yield self._note
            yield self._hints

    def close(self, answer: T | None = None) -> None:
        if not self.answer.done() and self.app.screen is self:
            self.closing()
            self.answer.set_result(answer)
            self.app.pop_screen()

    def say(self, text: str, style: str = styled.MUTED) -> None:
        """Show a note under the dialog's body."""
        self._note.update(styled.content([Part(in_keys(self.ui.keymap, text), style)]))
        self._note.display = bool(text)

    def complain(self, error: BaseException) -> None:
        """Show an error in the dialog, or in a toast if it has closed."""
        if self.answer.done():
            self.ui.report(error)
        else:
            self.say(sentence(self.ui.explain(error)), styled.ERROR)

    async def press(self, key: str, event: events.Key) -> None:
        if action := self.KEYS.get(key) or self.ui.keymap.actions.get(key):
            self.ui.perform("back" if key == "ctrl+c" else action, key)

    async def paste(self, event: events.Paste) -> None:
        pass

    def do_back(self) -> None:
        self.close()

    do_quit = do_back
