"""A question that only `y` answers with yes."""

from collections.abc import Iterable

from textual import events
from textual.widget import Widget
from textual.widgets import Static

from thurbox.tui.dialogs.base import Dialog
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.ui import Ui


class Confirm(Dialog[bool]):
    DEFAULT_CSS = """
    Confirm #frame { width: 62; border: round $warning; border-title-color: $text-warning; }
    """

    def __init__(self, ui: Ui, question: str, consequence: str, verb: str) -> None:
        super().__init__(ui, question)
        self._consequence = consequence
        self._verb = verb

    def body(self) -> Iterable[Widget]:
        yield Static(styled.content([styled.Part(self._consequence)]))

    def hints(self) -> list[Hint]:
        return [Hint("yes", self._verb, "y"), Hint("back", "cancel", "any other key")]

    async def press(self, key: str, event: events.Key) -> None:
        self.close(key == "y")

    def do_yes(self) -> None:
        self.close(True)


async def confirm(ui: Ui, question: str, consequence: str, verb: str) -> bool:
    return bool(await ui.ask(Confirm(ui, question, consequence, verb)))
