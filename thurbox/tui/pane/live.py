"""A window's screen, shown as it changes."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from contextvars import copy_context
from typing import ClassVar

from rich.cells import cell_len
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip

from thurbox.ops.sessions.screens import Screens, is_agent_window
from thurbox.tmux.frames import Frame
from thurbox.tmux.view import Watch
from thurbox.tui.pane.direct_widget import DirectWidget
from thurbox.tui.pane.painter import RowPainter

FULL_RATE = 1 / 60
# The pauses between the frames that answer a key. An echo often comes in several writes, and a
# command's output in many, and the last should not wait for a frame at the usual rate.
_PAUSES_AFTER_A_KEY = (0, 0, 0, *[FULL_RATE / 4] * 30)
_SIZE_STEADY_SECONDS = 0.5


class LiveScreen(DirectWidget):
    """Watches a window while it is visible, and paces the requests for its frames."""

    DEFAULT_CSS = "LiveScreen { width: 1fr; height: 1fr; }"

    SETS_SIZE: ClassVar[bool] = True
    UNFOCUSED_RATE: ClassVar[float] = FULL_RATE

    def __init__(
        self, screens: Screens, *, id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.window: tuple[str, str] | None = None
        self._screens = screens
        self._placeholder = ""
        self._watch: Watch | None = None
        self._frame: Frame | None = None
        self._answered = False
        self._first_row = 0
        self._quick_pauses: Iterator[float] = iter(())
        self._next_frame_timer: asyncio.TimerHandle | None = None
        self._size_timer: asyncio.TimerHandle | None = None

    @property
    def shows_agent(self) -> bool:
        """False if it shows a shell or a service."""
        return self.window is None or is_agent_window(self.window[1])

    def show(self, host: str, key: str, placeholder: str = "") -> None:
        """Show a window, or `placeholder` for as long as the host has no such window."""
        self._switch((host, key), placeholder)

    def clear(self, placeholder: str = "") -> None:
        self._switch(None, placeholder)

    def _switch(self, window: tuple[str, str] | None, placeholder: str) -> None:
        if (window, placeholder) == (self.window, self._placeholder):
            return
        self._placeholder = placeholder
        switched = window != self.window
        if switched:
            self._stop_watching()
            self.window, self._frame, self._answered = window, None, window is None
        if not self.is_running:
            return
        if switched and window and not self.area:
            self._start_watching(window).request_frame()  # To be in its very first paint.
        elif self.area:
            self._follow_layout()
        if switched and window:
            # The first frame is usually here sooner, which spares a blank one.
            self.set_timer(FULL_RATE, self.repaint)
        else:
            self.repaint()

    def on_resize(self) -> None:
        self._follow_layout()
        self.repaint()
        if self.SETS_SIZE:
            if self._size_timer:
                self._size_timer.cancel()
            self._size_timer = asyncio.get_running_loop().call_later(
                _SIZE_STEADY_SECONDS, self._remember_size
            )

    def on_show(self) -> None:
        self._follow_layout()
        self.repaint()

    def on_hide(self) -> None:
        self._follow_layout()
        self.repaint()

    def on_unmount(self) -> None:
        self._stop_watching()
        if self._size_timer:
            self._size_timer.cancel()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.window and not self._watch:  # Scrolling into view sends no event.
            self.call_later(self.on_show)
        if self._watch and not self._answered:  # The first frame may be waiting behind this paint.
            self._frame = self._watch.frame
        return super().render_lines(crop)

    def _remember_size(self) -> None:
        if (area := self.area) and self.shows_agent:
            self._screens.remember_size((area.width, area.height))

    def _follow_layout(self) -> None:
        """Watch the window only while it can be seen."""
        area = self.area
        if not area or not self.window:
            self._stop_watching()
            return
        watch = self._watch or self._start_watching(self.window)
        watch.resize((area.width, area.height) if self.SETS_SIZE else None)
        watch.request_frame()

    def _start_watching(self, window: tuple[str, str]) -> Watch:
        loop, context = asyncio.get_running_loop(), copy_context()

        def on_frame(frame: Frame | None) -> None:
            with suppress(RuntimeError):  # The app has just ended.
                loop.call_soon_threadsafe(lambda: self._receive(watch, frame), context=context)

        watch = self._watch = self._screens.watch(*window, on_frame)
        return watch

    def _stop_watching(self) -> None:
        if self._watch:
            self._watch.close()
            self._watch = None

    def _receive(self, watch: Watch, frame: Frame | None) -> None:
        """Paint a frame, and set the timer that asks for the next."""
        if watch is not self._watch:
            return
        self._frame, self._answered = frame, True
        self.repaint()
        if self._next_frame_timer:
            self._next_frame_timer.cancel()
        if not self.area and self.screen.focused is not self:
            self._stop_watching()
        else:
            pause = next(self._quick_pauses, FULL_RATE if self.has_focus else self.UNFOCUSED_RATE)
            self._next_frame_timer = asyncio.get_running_loop().call_later(
                pause, watch.request_frame
            )

    def _expect_echo(self) -> None:
        """Ask for frames more often for a moment, since a key has been sent."""
        if self._watch:
            self._quick_pauses = iter(_PAUSES_AFTER_A_KEY)
            self._watch.request_frame()

    def draw(self, painter: RowPainter, height: int) -> tuple[list[Strip], tuple[int, int] | None]:
        blank, frame = painter.blank, self._frame
        if frame is None:
            lines = self._placeholder.splitlines() if self._answered else []
            strips = [blank] * ((height - len(lines)) // 2)
            for line in lines:
                margin = " " * ((painter.width - cell_len(line)) // 2)
                strips.append(painter.text(margin + line, Style(dim=True)))
            return (strips + [blank] * height)[:height], None
        return self._draw_frame(frame, painter, height)

    def _draw_frame(
        self, frame: Frame, painter: RowPainter, height: int
    ) -> tuple[list[Strip], tuple[int, int] | None]:
        blank, strips = painter.blank, painter.strips(frame.rows)
        x, y = frame.cursor
        self._first_row = 0
        if len(strips) > height:
            # What matters is at the bottom of the content, which may be far above the last row.
            used = (row for row in reversed(range(len(strips))) if strips[row].text.strip())
            last = max(next(used, 0), y if frame.cursor_shown else 0)
            self._first_row = max(0, last + 1 - height)
        strips = (strips[self._first_row :] + [blank] * height)[:height]
        cursor = min(x, frame.width - 1), y - self._first_row
        return strips, cursor if frame.cursor_shown else None
