"""The least app that can hold a pane: `app.py HOST KEY [tile]`. F11: a toast. F12: scrollback."""

import sys

from textual import events
from textual.app import App

from thurbox.ops.core import Core
from thurbox.ops.sessions.screens import Screens
from thurbox.tui.driver import TerminalDriver
from thurbox.tui.pane.terminal import TerminalPane, TerminalTile


class PaneApp(App):
    CSS = "TerminalPane { border: round $primary; }"

    def __init__(self, core, host, key, tile=False):
        super().__init__(driver_class=TerminalDriver)
        self.screens = Screens(core)
        self.pane = (TerminalTile if tile else TerminalPane)(self.screens)
        self.pane.show(host, key, "no window")

    def compose(self):
        yield self.pane

    def on_terminal_pane_copied(self, event):
        self.copy_to_clipboard(event.text)

    def on_unmount(self):
        self.screens.close()

    async def on_event(self, event):
        if not isinstance(event, events.Key | events.Paste):
            await super().on_event(event)
        elif getattr(event, "key", "") == "f12":
            self.pane.browse()
        elif getattr(event, "key", "") == "f11":
            self.notify("a toast", timeout=600)
        else:
            self.pane.press(event)


if __name__ == "__main__":
    PaneApp(Core(operator=True), *sys.argv[1:]).run()
