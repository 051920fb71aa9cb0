"""Decides where each key goes, one key at a time.

Textual passes keys up through each widget's own queue, so a fast typist's `Enter` and `d` could
both reach the list before the focus had moved to the pane.
"""

import asyncio
import time
from collections import deque
from typing import Any

from textual import events
from textual.keys import key_to_character

from thurbox.config.keys import normal_key
from thurbox.tui.ui import Ui

Input = events.Key | events.Paste
Command = asyncio.Task[Any] | None

_STUCK_AFTER_SECONDS = 2


def key_name(event: events.Key) -> str:
    """A key's name, as `config.keys` spells it."""
    prefix, plus, name = event.key.rpartition("+")
    if event.is_printable and prefix in ("", "shift"):
        return normal_key(event.character or "") or event.key
    if len(name) > 1 and name not in ("backspace", "delete", "escape", "space", "tab"):
        name = key_to_character(name) or name
    return normal_key(prefix + plus + name) or event.key


class Keyboard:
    """The queue of keys. Each goes to the pane being typed into, the dialog, or an action."""

    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._waiting: deque[Input] = deque()
        self._deciding: set[Command] = set()
        self._held_since = 0.0
        self._is_serving = False
        self._wake = asyncio.Event()

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._deciding or self._is_serving)

    def take(self, event: Input) -> None:
        """Give a key to the pane at once if nothing is ahead of it, or else queue it."""
        if self.idle and self._to_pane(event):
            return
        if isinstance(event, events.Key) and event.key == "escape" and self._is_stuck():
            self.forget()
            self._deciding.clear()
        self._waiting.append(event)
        self._wake.set()

    def hold(self, command: Command) -> None:
        """Keep keys waiting while a command decides where they belong."""
        if not self._deciding:
            self._held_since = time.monotonic()
        self._deciding.add(command)

    def release(self, command: Command, *, failed: bool = False) -> None:
        """Let keys pass that waited for a command. If it failed, they are dropped."""
        # What was typed for a shell that never opened must not be taken for commands.
        if failed and command in self._deciding:
            self.forget()
        self._deciding.discard(command)
        self._wake.set()

    def forget(self) -> None:
        """Drop the keys that are waiting."""
        self._waiting.clear()

    async def serve(self) -> None:
        """Hand out queued keys in order, for as long as the app runs."""
        while await self._wake.wait():
            self._wake.clear()
            while self._waiting and not self._deciding:
                event = self._waiting.popleft()
                self._is_serving = True
                try:
                    if not self._to_pane(event):
                        await self._to_dashboard(event)
                except Exception as error:
                    self._ui.report(error)
                self._is_serving = False

    def _is_stuck(self) -> bool:
        """Whether a command has held keys up for long, as on a host that does not answer."""
        return bool(self._deciding) and time.monotonic() - self._held_since > _STUCK_AFTER_SECONDS

    def _to_pane(self, event: Input) -> bool:
        """Give a key to the pane being typed into. False if there is none."""
        app = self._ui.app
        if app.screen is not app.main or app.main.typing is None:
            return False
        # The keys that a pane keeps are never a single character, so those need no name.
        key = key_name(event) if isinstance(event, events.Key) and len(event.key) > 1 else ""
        if key in self._ui.keymap.keys["leave"]:
            app.main.leave()
        elif key in self._ui.keymap.keys["next_pane"]:
            self._ui.perform("next_pane", key)
        elif key in self._ui.keymap.keys["other_pane"] and app.main.split:
            self._ui.perform("other_pane", key)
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
        else:
            self._to_view(key_name(event), event.time)

    def _to_view(self, key: str, typed_at: float) -> None:
        self._ui.app.main.end_flash()
        if not self._ui.view.press(key, typed_at) and (action := self._ui.keymap.actions.get(key)):
            if action == "back":
                self._ui.app.clear_notifications()
            self._ui.perform(action, key)
