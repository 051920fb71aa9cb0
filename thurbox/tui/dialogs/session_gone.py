"""Takes the keys that were meant for a session which has just been deleted."""

from collections.abc import Iterable

from textual import events
from textual.widget import Widget
from textual.widgets import Static

from thurbox.tui.dialogs.base import Dialog
from thurbox.tui.look.hints import Hint


class SessionGone(Dialog[None]):
    def body(self) -> Iterable[Widget]:
        yield Static("It was deleted while you were typing into it. Your keys now go nowhere.")

    def hints(self) -> list[Hint]:
        return [Hint("leave")]

    async def press(self, key: str, event: events.Key) -> None:
        if key in self.ui.keymap.keys["leave"]:
            self.close()

    def do_leave(self) -> None:
        self.close()
