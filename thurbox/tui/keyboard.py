"""Decides where each key goes, one key at a time.

Textual passes keys up through each widget's own queue, so a fast typist's `Enter` and `d` could
both reach the list before the focus had moved to the pane.
"""

import asyncio

from textual import events
from textual.keys import key_to_character

from thurbox.config.keys import normal_key
from thurbox.tui.ui import Ui

Input = events.Key | events.Paste


def key_name(event: events.Key) -> str:
    """As `config.keys` spells it."""
    prefix, plus, name = event.key.rpartition("+")
    if event.is_printable and prefix in ("", "shift"):
        return normal_key(event.character or "") or event.key
    if len(name) > 1 and name not in ("backspace", "delete", "escape", "space", "tab"):
        name = key_to_character(name) or name
    return normal_key(prefix + plus + name) or event.key


class Keyboard:
    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._waiting: asyncio.Queue[Input] = asyncio.Queue()
        self._unhandled = 0

    @property
    def idle(self) -> bool:
        return not self._unhandled and self._ui.settled.is_set()

    def take(self, event: Input) -> None:
        if not (self.idle and self._to_pane(event)):
            self._unhandled += 1
            self._waiting.put_nowait(event)

    async def serve(self) -> None:
        while True:
            event = await self._waiting.get()
            while not self._ui.settled.is_set():
                await self._ui.settled.wait()
            try:
                if not self._to_pane(event):
                    await self._to_dashboard(event)
            except Exception as error:
                self._ui.report(error)
            self._unhandled -= 1

    def _to_pane(self, event: Input) -> bool:
        app = self._ui.app
        if app.screen is not app.main or app.main.typing is None:
            return False
        if isinstance(event, events.Key) and key_name(event) in self._ui.keymap.keys["leave"]:
            app.main.leave()
        else:
            app.main.typing.press(event)
        return True

    async def _to_dashboard(self, event: Input) -> None:
        dialog = self._ui.dialog
        if isinstance(event, events.Paste):
            if dialog:
                await dialog.paste(event)
        elif dialog:
            await dialog.press(key_name(event), event)
        elif action := self._ui.keymap.actions.get(key_name(event)):
            self._ui.app.main.end_flash()
            self._ui.perform(action, key_name(event))
