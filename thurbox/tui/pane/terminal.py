"""The pane that the operator works in: it takes keys and the mouse."""

import asyncio
from functools import partial

from textual import events
from textual.strip import Strip

from thurbox.agents.content import content_rows
from thurbox.model import State
from thurbox.tmux.frames import Frame
from thurbox.tui import raw_keys
from thurbox.tui.pane import mouse
from thurbox.tui.pane.browsable import BrowsableScreen
from thurbox.tui.pane.painter import RowPainter
from thurbox.tui.pane.scrollback import Scrollback

_WHEEL_ROWS = 3
_ECHO_SECONDS = 0.005
_LEAVE_NO_DRAFT = ("enter", "escape", "ctrl+c", "ctrl+u")


class TerminalPane(BrowsableScreen, can_focus=True):
    """A pane that takes input. While it has the focus, the app gives `press` each key and paste."""

    _drag_from: tuple[int, int] | None = None
    _drag_anchor: int | None = None
    _dragged = False

    # Keys

    def press(self, event: events.Key | events.Paste) -> None:
        if self.browsing:
            self._browse(event)
        elif self._watch:
            self._expect_echo()
            if isinstance(event, events.Paste):
                self._watch.paste(event.text)
            else:
                self._type(raw_keys.sequence_of(event))
            if not (isinstance(event, events.Key) and event.key in _LEAVE_NO_DRAFT):
                self._note_typing(self._watch.key)
            self._go_live()

    def _note_typing(self, key: str) -> None:
        # After the echo, which the thread that records it would hold up.
        asyncio.get_running_loop().call_later(_ECHO_SECONDS, self._screens.note_typing, key)

    def _type(self, sequence: str, times: int = 1) -> None:
        application = bool(self._frame and self._frame.application_cursor_keys)
        if self._watch:
            data = raw_keys.for_program(sequence, application_cursor_keys=application)
            self._watch.type(data * times)

    # The mouse

    def _cell(self, event: events.MouseEvent) -> tuple[int, int]:
        return event.screen_x - self.area.x, event.screen_y - self.area.y

    def _reported(self, event: events.MouseEvent) -> bool:
        """Give the event to a program that asked for the mouse. Shift keeps it for selecting."""
        frame, watch = self._frame, self._watch
        if not (frame and watch and frame.mouse.clicks and self.has_focus):
            return False
        if event.shift or not self._is_live or self._drag_from:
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
        is_pager = self._frame and self._frame.alternate_screen and not self._frame.mouse.clicks
        if is_pager and self.has_focus and self._is_live:
            self._type("\x1b[A" if rows < 0 else "\x1b[B", abs(rows))
        elif rows < 0 or not self._is_live:
            self._in_history(partial(self._scroll_history, rows))

    def _scroll_history(self, rows: int, scrollback: Scrollback) -> None:
        scrollback.scroll(rows)
        if not self._drag_from:
            self._leave_if_at_bottom(scrollback)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if not self._reported(event) and event.button == 1:
            self._drag_from, self._drag_anchor, self._dragged = self._cell(event), None, False
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._reported(event) or not self._drag_from:
            return
        if self._dragged or self._cell(event) != self._drag_from:
            self._dragged = True
            self._in_history(
                partial(self._drag, self._drag_from, self._cell(event)), selecting=True
            )

    def _drag(self, start: tuple[int, int], end: tuple[int, int], scrollback: Scrollback) -> None:
        if self._drag_anchor is None:
            self._drag_anchor = scrollback.offset_at(*start)
        scrollback.select(self._drag_anchor, scrollback.offset_at(*end))

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.release_mouse()
        if not self._reported(event) and self._drag_from and self._dragged:
            self._in_history(self._finish_selection, selecting=True)
        self._drag_from = None

    def on_click(self, event: events.Click) -> None:
        has_mouse = self._frame and self._frame.mouse.clicks and not event.shift
        if event.chain > 1 and not has_mouse:
            select = partial(self._select_around, self._cell(event), event.chain)
            self._in_history(select, selecting=True)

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


class TerminalTile(TerminalPane):
    """A small pane, which crops the window and never resizes it. With focus it takes keys too."""

    SETS_SIZE = False
    UNFOCUSED_RATE = 0.2

    # The state of the agent whose content it shows until it has the focus; None shows the screen.
    agent_state: State | None = None

    def _draw_frame(
        self, frame: Frame, painter: RowPainter, height: int
    ) -> tuple[list[Strip], tuple[int, int] | None]:
        if self.agent_state is None or self.has_focus:
            return super()._draw_frame(frame, painter, height)
        strips, has_dialog = painter.strips(frame.rows), self.agent_state == State.BLOCKED
        rows = content_rows([strip.text for strip in strips], height, has_dialog=has_dialog)
        return ([strips[row] for row in rows] + [painter.blank] * height)[:height], None

    def on_blur(self) -> None:
        self.call_later(self.repaint)
