"""The pane that the operator works in: it takes keys and the mouse."""

import asyncio
from dataclasses import dataclass
from functools import partial

from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.timer import Timer

from thurbox.agents.content import content_rows
from thurbox.hosts.local import LOCAL
from thurbox.model import State
from thurbox.ops.sessions.pasted_images import Pastes, may_be_images
from thurbox.tmux.frames import Frame
from thurbox.tmux.view import Watch
from thurbox.tui import raw_keys
from thurbox.tui.pane import mouse
from thurbox.tui.pane.focusable import FocusableScreen
from thurbox.tui.pane.history import History, of_screen
from thurbox.tui.pane.links import Link, link_at
from thurbox.tui.pane.painter import RowPainter
from thurbox.tui.pane.scrollback import Scrollback

_WHEEL_ROWS = 3
_ECHO_SECONDS = 0.005
_DOUBLE_CLICK_SECONDS = 0.5
_LEAVE_NO_DRAFT = ("enter", "escape", "ctrl+c", "ctrl+u")

Input = events.Key | events.Paste


class TerminalPane(FocusableScreen, can_focus=True):
    """A pane that takes input. While it has the focus, the app gives `press` each key and paste."""

    @dataclass
    class Failed(Message, namespace="terminal_pane"):
        error: Exception

    _behind_image: tuple[Watch, list[Input]] | None = None  # Input that waits while one is copied.
    _link_pressed: Link | None = None
    _link_timer: Timer | None = None
    _drag_from: tuple[int, int] | None = None
    _drag_anchor: int | None = None
    _dragged = False

    # Keys

    def press(self, event: Input) -> None:
        if not self._watch:  # It has just been shown, and has not heard of that yet.
            self._follow_layout()
        if self.browsing:
            self._browse(event)
        elif watch := self._watch:
            if self._behind_image and self._behind_image[0] is watch:
                self._behind_image[1].append(event)
            elif self._may_be_image(event):
                self._behind_image = watch, [event]
                self.run_worker(self._send_with_images(*self._behind_image))
            else:
                self._send(watch, event)
            self._go_live()

    def _send(self, watch: Watch, event: Input) -> None:
        if isinstance(event, events.Paste):
            watch.paste(event.text)
        else:
            self._type(watch, raw_keys.sequence_of(event))
        self._expect_echo()
        if not (isinstance(event, events.Key) and event.key in _LEAVE_NO_DRAFT):
            self._note_typing(watch.key)

    def _may_be_image(self, event: Input) -> bool:
        """Whether this may bring an agent on another host an image, which it could not reach."""
        if isinstance(event, events.Key) and event.key != "ctrl+v":
            return False
        is_remote_agent = bool(self.window and self.window[0] != LOCAL and self.shows_agent)
        return is_remote_agent and (isinstance(event, events.Key) or may_be_images(event.text))

    async def _send_with_images(self, watch: Watch, waiting: list[Input]) -> None:
        """Send input in order, with each image copied over and pasted as its path there."""
        try:
            while waiting:
                event = waiting.pop(0)
                texts, pause = Pastes([])
                if self._may_be_image(event):
                    pasted = event.text if isinstance(event, events.Paste) else ""
                    bring_over = self._screens.bring_over
                    texts, pause = await asyncio.to_thread(bring_over, watch.key, pasted)
                for text in texts:
                    self._send(watch, events.Paste(text))
                if not texts:
                    self._send(watch, event)
                else:
                    await asyncio.sleep(pause)
        except Exception as error:
            # The keys behind it are dropped, or an Enter would send the prompt without its image.
            self.post_message(self.Failed(error))
        if self._behind_image and self._behind_image[1] is waiting:
            self._behind_image = None

    def _note_typing(self, key: str) -> None:
        # After the echo, which the thread that records it would hold up.
        asyncio.get_running_loop().call_later(_ECHO_SECONDS, self._screens.note_typing, key)

    def _type(self, watch: Watch, sequence: str, times: int = 1) -> None:
        application = bool(self._frame and self._frame.application_cursor_keys)
        watch.type(raw_keys.for_program(sequence, application_cursor_keys=application) * times)

    # The mouse

    def _cell(self, event: events.MouseEvent) -> tuple[int, int]:
        return event.screen_x - self.area.x, event.screen_y - self.area.y

    def _reported(self, event: events.MouseEvent) -> bool:
        """Give the event to a program that asked for the mouse. Shift keeps it for selecting."""
        frame, watch = self._frame, self._watch
        if not (frame and watch and frame.mouse.clicks and self.has_focus):
            return False
        if event.shift or not self._is_live or self._drag_from or self._link_pressed:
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
        if is_pager and self.has_focus and self._is_live and self._watch:
            self._type(self._watch, "\x1b[A" if rows < 0 else "\x1b[B", abs(rows))
        elif rows < 0 or not self._is_live:
            self._in_history(partial(self._scroll_history, rows))

    def _scroll_history(self, rows: int, scrollback: Scrollback) -> None:
        scrollback.scroll(rows)
        if not self._drag_from:
            self._leave_if_at_bottom(scrollback)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._forget_click()
        self._link_pressed = self._link_under(event)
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
        if self._link_pressed and not self._dragged:
            self._click_link(self._link_pressed, at_once=event.ctrl or event.meta)
        self._drag_from = self._link_pressed = None

    def _link_under(self, event: events.MouseDown) -> Link | None:
        """The link that this press would open. One that only brings the focus opens none."""
        frame, had_focus = self._frame, self.has_focus and self._focused_at < event.time
        if event.button != 1 or not frame:
            return None
        if event.ctrl or event.meta:
            is_meant = had_focus or self.SETS_SIZE  # A tile's rows move as it gets the focus.
        else:
            is_meant = had_focus and (event.shift or not (frame.mouse.clicks and self._is_live))
        x, y = self._cell(event)
        if not (is_meant and self.area.size.contains(x, y)):
            return None
        if scrollback := self._scrollback:
            return link_at(scrollback.history, scrollback.offset_at(x, y))
        screen = History(of_screen(frame.rows, frame.width))
        return link_at(screen, screen.offset_at(x, y + self._first_row))

    def _click_link(self, link: Link, *, at_once: bool) -> None:
        """Open a link, unless this turns out to be a double click, which selects."""
        window = self.window

        def open_it() -> None:
            if self.window == window:
                self._open_link(link)

        if at_once:
            open_it()
        else:
            self._link_timer = self.set_timer(_DOUBLE_CLICK_SECONDS, open_it)

    def _forget_click(self) -> None:
        if self._link_timer:
            self._link_timer.stop()

    def on_click(self, event: events.Click) -> None:
        has_mouse = self._frame and self._frame.mouse.clicks and not event.shift
        if event.chain > 1 and not has_mouse:
            self._forget_click()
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
