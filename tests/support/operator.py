"""A person at the dashboard, for tests that run it in this process."""

import asyncio
from contextlib import asynccontextmanager

from textual import events
from textual.geometry import Size
from textual.keys import _character_to_key

from tests.support.picture import screen_rows
from tests.support.waiting import eventually
from thurbox.ops.sessions.screens import Screens
from thurbox.tui.app import Dashboard


@asynccontextmanager
async def dashboard(core, size=(110, 32), toasts=True, admin=False):
    if core.config.settings.admin and not admin:
        core.config.set_setting("admin", False)
    app = Dashboard(core, Screens(core))
    async with app.run_test(size=size, notifications=toasts) as pilot:
        yield Operator(app, pilot)
        await eventually(lambda: not app.changes_under_way)  # Its thread would outlive the world.


class Operator:
    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot

    @property
    def lines(self):
        return [strip.text for strip in screen_rows(self.app)]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def selected(self):
        session = self.app.ui.view.session
        return session and session.name

    @property
    def listed(self):
        return [session.name for session in self.app.ui.overview.sessions.values()]

    @property
    def dialog(self):
        return self.app.ui.dialog

    @property
    def is_typing(self):
        return self.app.main.typing is not None

    async def press(self, *keys):
        """All at once, as a very fast typist would."""
        for key in keys:
            character = key if len(key) == 1 else " " if key == "space" else None
            name = _character_to_key(key) if len(key) == 1 else key
            self.app.post_message(events.Key(name.replace("\\", "backslash"), character))
        taken = asyncio.Event()
        self.app.call_later(taken.set)
        await taken.wait()
        await self.until(lambda: self.app.keyboard.idle)

    async def type(self, text):
        await self.press(*text)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.press()

    async def command(self, words):
        """Through the palette."""
        await self.press("ctrl+p", *words, "enter")

    async def select(self, name):
        await self.until(lambda: name in self.listed)
        await self.press("g")
        for _ in self.listed:
            if self.selected == name:
                return
            await self.press("j")
        assert self.selected == name

    async def click(self, text, times=1):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)

    async def resize(self, width, height):
        size = Size(width, height)
        self.app._driver._size = size
        self.app.post_message(events.Resize(size, size))
        await self.until(lambda: self.app.screen._compositor.size == size)

    async def until(self, condition):
        return await eventually(condition, explain=lambda: self.screen)

    async def sees(self, *texts):
        await self.until(lambda: all(map(self.screen.__contains__, texts)))

    async def stops_seeing(self, text):
        await self.until(lambda: text not in self.screen)
