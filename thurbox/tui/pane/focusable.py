"""A screen whose program is told of the focus, and may copy while it has it."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from thurbox.tmux.view import Watch
from thurbox.tui.pane.browsable import BrowsableScreen


class FocusableScreen(BrowsableScreen):
    _focused_at = 0.0  # On the clock of `Event.time`.

    def on_focus(self) -> None:
        self._focused_at = time.monotonic()
        if self._watch and self.window:
            self._give_focus(self._watch, self.window)

    def on_blur(self) -> None:
        if self._watch:
            self._watch.blur()

    def _start_watching(self, window: tuple[str, str]) -> Watch:
        watch = super()._start_watching(window)
        if self.has_focus:
            self._give_focus(watch, window)
        return watch

    def _give_focus(self, watch: Watch, window: tuple[str, str]) -> None:
        def on_copy() -> None:
            with suppress(RuntimeError):  # The app has just ended.
                self.call_later(self.run_worker, partial(self._take_copy, window))

        watch.focus(on_copy)

    async def _take_copy(self, window: tuple[str, str]) -> None:
        if text := await asyncio.to_thread(self._screens.take_copy, *window):
            self.post_message(self.Copied(text))
