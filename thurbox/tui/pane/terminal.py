"""The pane that the operator works in: a live screen with keys, the mouse and scrollback."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from thurbox.ops.screens import Screens
from thurbox.tmux.frames import Frame, Transcript
from thurbox.tmux.watch import Watch
from thurbox.tui.pane import keys, mouse
from thurbox.tui.pane.history import History
from thurbox.tui.pane.live import LiveScreen
from thurbox.tui.pane.painter import Painter
from thurbox.tui.pane.scrollback import Scrollback

_WHEEL_ROWS = 3
_ECHO_SECONDS = 0.005
_LEAVE_NO_DRAFT = ("enter", "escape", "ctrl+c", "ctrl+u")


class TerminalPane(LiveScreen, can_focus=True):
    """Its app gives `press` every key and paste while it has focus, less those that leave it."""

    @dataclass
    class Copied(Message):
        pane: "TerminalPane"
        text: str

    def __init__(
        self, screens: Screens, *, id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(screens, id=id, classes=classes)
        self.browsing = False
        self._focus_before: Widget | None = None
        self._scrollback: Scrollback | None = None
        # What the operator has done since asking for history that has not come yet.
        self._awaiting: list[Callable[[Scrollback], None]] | None = None
        self._history_asked = False
        self._drag_from: tuple[int, int] | None = None
        self._drag_anchor: int | None = None
        self._dragged = False

    def draw(self, painter: Painter, height: int) -> tuple[list[Strip], tuple[int, int] | None]:
        if scrollback := self._scrollback:
            scrollback.resize(height)
            return scrollback.strips(painter), scrollback.cursor_cell()
        return super().draw(painter, height)

    # Keys

    def press(self, event: events.Key | events.Paste) -> None:
        if self.browsing:
            self._in_history(partial(self._browse_with, event))
        elif self._watch:
            if isinstance(event, events.Paste):
                self._watch.paste(event.text)
            else:
                self._type(keys.sequence_of(event))
            self._expect_echo()
            if not (isinstance(event, events.Key) and event.key in _LEAVE_NO_DRAFT):
                self._note_typing(self._watch.key)
            self._go_live()

    def _note_typing(self, key: str) -> None:
        # After the echo, which the thread that records it would hold up.
        asyncio.get_running_loop().call_later(_ECHO_SECONDS, self._screens.note_typing, key)

    def _type(self, sequence: str, times: int = 1) -> None:
        application = bool(self._frame and self._frame.application_cursor_keys)
        if self._watch:
            data = keys.for_program(sequence, application_cursor_keys=application)
            self._watch.type(data * times)

    # Scrollback

    def browse(self, search: bool = False) -> None:
        """Take focus and move through history by keyboard. Closing it gives the focus back."""
        if not self.window or (self._answered and not self._frame):
            return
        self._go_live()
        self.browsing, self._focus_before = True, self.screen.focused
        self.screen.set_focus(self)
        self._in_history(Scrollback.begin_search if search else lambda _: None)

    def _browse_with(self, event: events.Key | events.Paste, scrollback: Scrollback) -> None:
        if isinstance(event, events.Paste):
            if scrollback.searching:
                scrollback.search(scrollback.query + " ".join(event.text.split()))
        elif scrollback.searching:
            scrollback.edit_search(event.key, event.character)
        elif event.key in ("y", "enter"):
            self._copy(scrollback)
            scrollback.unselect()
        elif event.key == "escape" and scrollback.selection:
            scrollback.unselect()
        elif event.key in ("q", "escape", "ctrl+c"):
            self._go_live()
        else:
            scrollback.command(event.key)

    def _in_history(self, act: Callable[[Scrollback], None]) -> None:
        """Act on the snapshot of history, now or as soon as it has been taken."""
        if self._scrollback:
            act(self._scrollback)
            self.repaint()
        elif self._awaiting is not None:
            self._awaiting.append(act)
        elif self._frame or self.browsing:
            self._awaiting, self._history_asked = [act], False
            self._read_history()

    def _read_history(self) -> None:
        if self._watch and self._frame and (awaiting := self._awaiting):
            self._history_asked = True
            self._watch.read_transcript(lambda read: self.call_later(self._open, awaiting, read))

    def _receive(self, watch: Watch, frame: Frame | None) -> None:
        super()._receive(watch, frame)
        if not self._frame:
            self._go_live()
        elif not self._history_asked:
            self._read_history()

    async def _open(self, acts: list[Callable[[Scrollback], None]], read: Transcript) -> None:
        history = await asyncio.to_thread(History, read)
        if acts is self._awaiting and self._frame:
            self._scrollback = Scrollback(history, self.area.height, keyboard=self.browsing)
            if not self.browsing:  # Start on the very rows that are on screen.
                screen_top = len(history.rows) - len(self._frame.rows)
                self._scrollback.scroll(screen_top + self._first_row - self._scrollback.top)
            for act in acts:
                if self._scrollback:
                    act(self._scrollback)
            self.repaint()

    def _go_live(self) -> None:
        was_open, was_browsing = self._scrollback, self.browsing
        self.browsing, self._scrollback, self._awaiting = False, None, None
        if was_browsing and self.is_running and self.screen.focused is self:
            self.screen.set_focus(self._focus_before)  # At once, or the next key is the agent's.
        if was_open and self.is_running:
            self.call_later(self.repaint)

    def _stop_watching(self) -> None:
        if self._watch:
            self._go_live()
        super()._stop_watching()

    def _copy(self, scrollback: Scrollback) -> None:
        if text := scrollback.selected_text:
            self.app.copy_to_clipboard(text)
            self.post_message(self.Copied(self, text))

    def on_blur(self) -> None:
        if self.screen.focused is not self and self.app.app_focus:
            self._go_live()

    # The mouse

    def _cell(self, event: events.MouseEvent) -> tuple[int, int]:
        return event.screen_x - self.area.x, event.screen_y - self.area.y

    def _reported(self, event: events.MouseEvent) -> bool:
        """Give the event to a program that asked for the mouse. Shift keeps it for selecting."""
        frame, watch = self._frame, self._watch
        if not (frame and watch and frame.mouse.clicks and self.has_focus):
            return False
        if event.shift or self._awaiting is not None or self._drag_from:
            return False
        x, y = self._cell(event)
        x, y = max(0, min(x, frame.width - 1)), max(0, min(y + self._first_row, frame.size[1] - 1))
        watch.type(mouse.report(event, x, y, frame.mouse))
        return True

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, _WHEEL_ROWS)

    def _wheel(self, event: events.MouseEvent, rows: int) -> None:
        if not self.has_focus and not self.SETS_SIZE:
            return  # It scrolls the tiles.
        event.stop()
        if self._reported(event):
            return
        if self._awaiting is None and self._frame and self._frame.alternate_screen:
            if self.has_focus:
                self._type("\x1b[A" if rows < 0 else "\x1b[B", abs(rows))
        elif rows < 0 or self._awaiting is not None:
            self._in_history(partial(self._scroll_history, rows))

    def _scroll_history(self, rows: int, scrollback: Scrollback) -> None:
        scrollback.scroll(rows)
        if not self._drag_from:
            self._leave_if_at_bottom(scrollback)

    def _leave_if_at_bottom(self, scrollback: Scrollback) -> None:
        top_when_live = len(scrollback.history.rows) - self._live_height + self._first_row
        if not self.browsing and (scrollback.top >= top_when_live or not scrollback.rows_below):
            self._go_live()

    @property
    def _live_height(self) -> int:
        return len(self._frame.rows) if self._frame else 0

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if not self._reported(event) and event.button == 1:
            self._drag_from, self._drag_anchor, self._dragged = self._cell(event), None, False
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._reported(event) or not self._drag_from:
            return
        if self._dragged or self._cell(event) != self._drag_from:
            self._dragged = True
            self._in_history(partial(self._drag, self._drag_from, self._cell(event)))

    def _drag(self, start: tuple[int, int], end: tuple[int, int], scrollback: Scrollback) -> None:
        if self._drag_anchor is None:
            self._drag_anchor = scrollback.offset_at(*start)
        scrollback.select(self._drag_anchor, scrollback.offset_at(*end))

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.release_mouse()
        if not self._reported(event) and self._drag_from and self._dragged:
            self._in_history(self._finish_selection)
        self._drag_from = None

    def on_click(self, event: events.Click) -> None:
        has_mouse = self._frame and self._frame.mouse.clicks and not event.shift
        if event.chain > 1 and not has_mouse:
            self._in_history(partial(self._select_around, self._cell(event), event.chain))

    def _select_around(self, cell: tuple[int, int], clicks: int, scrollback: Scrollback) -> None:
        around = scrollback.history.word_at if clicks == 2 else scrollback.history.line_at
        start, end = around(scrollback.offset_at(*cell))
        scrollback.select(start, max(start, end - 1))
        self._finish_selection(scrollback)

    def _finish_selection(self, scrollback: Scrollback) -> None:
        self._copy(scrollback)
        self.set_timer(0.4, partial(self._drop_selection, scrollback))

    def _drop_selection(self, scrollback: Scrollback) -> None:
        if scrollback is self._scrollback and not self._drag_from:
            scrollback.unselect()
            self._leave_if_at_bottom(scrollback)
            self.repaint()
