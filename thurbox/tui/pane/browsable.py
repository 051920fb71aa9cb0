"""A live screen that can give way to a snapshot of its history."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from thurbox.ops.sessions.screens import Screens
from thurbox.tmux.frames import Frame, HistoryCapture
from thurbox.tmux.view import Watch
from thurbox.tui.pane.history import History, below_conversation
from thurbox.tui.pane.links import Link, link_at
from thurbox.tui.pane.live import LiveScreen
from thurbox.tui.pane.painter import RowPainter
from thurbox.tui.pane.scrollback import Scrollback

ScrollbackStep = Callable[[Scrollback], None]

_CLOSING_KEYS = ("q", "escape", "ctrl+c")


@dataclass
class _PendingHistory:
    """A request for history that has not been answered yet."""

    steps: list[ScrollbackStep]  # What the operator has done meanwhile.
    screen_is_enough: bool  # A selection must not wait for a slow CLI's conversation.
    asked: bool = False
    slow: bool = False


class BrowsableScreen(LiveScreen):
    @dataclass
    class Copied(Message, namespace="terminal_pane"):
        """The operator or the program wants this text on the clipboard."""

        text: str

    @dataclass
    class LinkChosen(Message, namespace="terminal_pane"):
        key: str  # of the window
        link: Link

    def __init__(
        self, screens: Screens, *, id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(screens, id=id, classes=classes)
        self.browsing = False
        self._focus_before: Widget | None = None
        self._scrollback: Scrollback | None = None
        self._pending_history: _PendingHistory | None = None

    def draw(self, painter: RowPainter, height: int) -> tuple[list[Strip], tuple[int, int] | None]:
        if scrollback := self._scrollback:
            scrollback.resize(height)
            return scrollback.strips(painter), scrollback.cursor_cell()
        strips, cursor = super().draw(painter, height)
        if self._pending_history and self._pending_history.slow and strips:
            strips[-1] = painter.text(" Reading the conversation…", Style(reverse=True))
        return strips, cursor

    def browse(self, search: bool = False) -> None:
        """Take focus and move through history by keyboard. Closing it gives the focus back."""
        if not self.window or (self._answered and not self._frame):
            return
        self._go_live()
        self.browsing, self._focus_before = True, self.screen.focused
        self.screen.set_focus(self)
        self._pending_history = _PendingHistory(
            [Scrollback.begin_search] * search, screen_is_enough=False
        )
        self._read_history()

    def on_blur(self) -> None:
        if self.screen.focused is not self and self.app.app_focus:
            self._go_live()

    @property
    def _is_live(self) -> bool:
        return not (self._scrollback or self._pending_history)

    def _browse(self, event: events.Key | events.Paste) -> None:
        # A conversation can take seconds to read. After other keys, these may mean something else.
        is_closing = isinstance(event, events.Key) and event.key in _CLOSING_KEYS
        if is_closing and self._pending_history and not self._pending_history.steps:
            self._go_live()
        else:
            self._in_history(partial(self._browse_with, event))

    def _browse_with(self, event: events.Key | events.Paste, scrollback: Scrollback) -> None:
        if isinstance(event, events.Paste):
            if scrollback.searching:
                scrollback.search(scrollback.query + " ".join(event.text.split()))
        elif scrollback.searching:
            scrollback.edit_search(event.key, event.character)
        elif event.key in ("y", "enter"):
            self._copy(scrollback)
            scrollback.unselect()
        elif event.key == "o":
            self._open_link(link_at(scrollback.history, scrollback.cursor))
        elif event.key == "escape" and scrollback.selection:
            scrollback.unselect()
        elif event.key in _CLOSING_KEYS:
            self._go_live()
        else:
            scrollback.command(event.key)

    def _in_history(self, step: ScrollbackStep, *, selecting: bool = False) -> None:
        """Act on the snapshot of history, now or as soon as it has been taken."""
        if self._scrollback:
            step(self._scrollback)
            self.repaint()
        elif self._pending_history:
            self._pending_history.steps.append(step)
        elif self._frame:
            self._pending_history = _PendingHistory([step], selecting)
            self._read_history()

    def _read_history(self) -> None:
        if self._watch and self._frame and (pending := self._pending_history) and not pending.asked:
            pending.asked = True
            self._watch.read_history(partial(self.call_later, self._history_arrived, pending))

    def _history_arrived(self, pending: _PendingHistory, read: HistoryCapture) -> None:
        self.run_worker(self._open(pending, read))  # The widget's own queue must not wait for it.

    def _receive(self, watch: Watch, frame: Frame | None) -> None:
        super()._receive(watch, frame)
        if self._frame:
            self._read_history()
        else:
            self._go_live()

    async def _open(self, pending: _PendingHistory, read: HistoryCapture) -> None:
        if pending is not self._pending_history or not (self._frame and self.window):
            return
        if self._frame.alternate_screen and not pending.screen_is_enough:
            width, pending.slow = self._frame.width, True
            self.set_timer(0.1, self.repaint)  # Only a wait that can be felt is explained.
            said = await asyncio.to_thread(self._screens.off_screen, self.window[1])
            read = await asyncio.to_thread(below_conversation, said, read, width)
        history = await asyncio.to_thread(History, read)
        if pending is not self._pending_history:
            return
        self._pending_history = None
        self._scrollback = Scrollback(history, self.area.height, keyboard=self.browsing)
        if not self.browsing:
            self._scrollback.scroll(self._top_when_live(history) - self._scrollback.top)
        for step in pending.steps:
            if self._scrollback:
                step(self._scrollback)
        self.repaint()

    def _top_when_live(self, history: History) -> int:
        return len(history.rows) - (len(self._frame.rows) if self._frame else 0) + self._first_row

    def _leave_if_at_bottom(self, scrollback: Scrollback) -> None:
        is_back = scrollback.top >= self._top_when_live(scrollback.history)
        if not self.browsing and (is_back or not scrollback.rows_below):
            self._go_live()

    def _go_live(self) -> None:
        """Leave history, and show the live screen again."""
        was_live, was_browsing = self._is_live, self.browsing
        self.browsing, self._scrollback, self._pending_history = False, None, None
        if was_browsing and self.is_running and self.screen.focused is self:
            self.screen.set_focus(self._focus_before)  # At once, or the next key is the agent's.
        if not was_live and self.is_running:
            self.call_later(self.repaint)

    def _stop_watching(self) -> None:
        if self._watch:
            self._go_live()
        super()._stop_watching()

    def _copy(self, scrollback: Scrollback) -> None:
        if text := scrollback.selected_text:
            self.post_message(self.Copied(text))

    def _open_link(self, link: Link | None) -> None:
        if link and self.window:
            self.post_message(self.LinkChosen(self.window[1], link))
