"""The main screen: a header, one of the views, and a footer."""

import asyncio
import time
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from textual.app import ComposeResult
from textual.timer import Timer

from thurbox.model import State
from thurbox.ops.state.overview import SessionInfo
from thurbox.store.sessions import Sleep
from thurbox.tui import bars
from thurbox.tui.look import styled
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.pane.terminal import TerminalPane
from thurbox.tui.textual_internals import QuickScreen
from thurbox.tui.ui import Ui, Unavailable
from thurbox.tui.views.base import VIEWS, View
from thurbox.tui.views.sessions import SessionsView
from thurbox.tui.widgets.lines import Lines

if TYPE_CHECKING:
    from thurbox.tui.views.splits.area import SplitArea

_FLASH_SECONDS = 4
_MOST_FRAMES_TO_SHOW = 30


class _Visit(NamedTuple):
    """The sessions that were selected before and after `visit` changed the view."""

    came_from: str | None
    landed_on: str | None


class MainScreen(QuickScreen, inherit_bindings=False):
    """Switches between the views, and knows which pane, if any, is being typed into."""

    def __init__(self, ui: Ui, opening_project: str | None) -> None:
        super().__init__()
        self.ui = ui
        self._opening_project = opening_project
        self.view_name = "sessions"
        self.typing: TerminalPane | None = None
        self.typing_into: SessionInfo | None = None
        self.sessions_view = SessionsView(ui)
        self._views: dict[str, View] = {self.view_name: self.sessions_view}
        self._header = Lines(id="header")
        self._banner = Lines(id="banner")
        self._footer = Lines(id="footer")
        self._flash: Timer | None = None
        self._usage_expiry: int | None = None
        self._last_visit: _Visit | None = None

    @property
    def view(self) -> View:
        return self._views[self.view_name]

    @property
    def split(self) -> "SplitArea | None":
        """The split that is on screen, if one is."""
        return self.sessions_view.pane_area.shown_split

    def compose(self) -> ComposeResult:
        yield from (self._header, self._banner, self.view, self._footer)

    def on_mount(self) -> None:
        self.redraw()
        last = self.ui.overview.last_used(self._opening_project)
        self.view.select(last.id if last else self._opening_project or "")
        self.set_focus(self.view.default_focus)

    def on_resize(self) -> None:
        self._draw_bars()

    def on_screen_suspend(self) -> None:
        # The dialog shows the toasts now. Textual brings these back when it closes.
        self.query_children("ToastRack").set(display=False)

    def redraw(self) -> None:
        self.view.redraw()
        if self.typing and self.typing_into:
            self._keep_typing_into(self.typing_into)
        self._watch_usage_expiry()
        self._draw_bars()
        self.ui.app.viewing.update()
        self.ui.app.notifier.update_title()

    def cursor_moved(self) -> None:
        """Update the footer and the viewing record after the view's cursor has moved."""
        self._draw_footer()
        self.ui.app.viewing.update()

    async def switch(self, name: str) -> None:
        """Show another view, with the same session selected if it has that one."""
        if name == self.view_name:
            return
        session, self._last_visit = self.view.session, None
        if name not in self._views:
            self._views[name] = _make_view(name, self.ui)
            await self.mount(self._views[name], after=self.view)
        self.view.display = False
        self.view.pause()
        self.view_name = name
        self.view.display = True
        self.set_focus(self.view.default_focus)
        self.redraw()
        if session:
            self.view.select(session.id)

    async def visit(self, name: str) -> None:
        """Switch views, so that one which was only looked at leaves the selection as it was."""
        if name == self.view_name:
            return
        here = self.view.session
        wanted = here and here.id
        if self._last_visit and wanted == self._last_visit.landed_on:
            wanted = self._last_visit.came_from
        await self.switch(name)
        if wanted:
            self.view.select(wanted)
        there = self.view.session
        self._last_visit = _Visit(wanted, there and there.id)

    async def reveal(self, session_id: str) -> None:
        """Select a session or project, here if this view shows it. Never during typing."""
        if self.typing:
            return
        session = self.ui.overview.sessions.get(session_id)
        if session and not self.ui.listed(session):
            self.ui.filter = ""
            self.redraw()
        if not self.view.select(session_id):
            await self.switch("sessions")
            self.view.select(session_id)

    def enter(self) -> None:
        """Type into the selected session, or do what it needs before that."""
        if self.ui.session.state == State.STOPPED:
            from thurbox.tui.commands.session import restart

            self.ui.run(restart(self.ui, [self.ui.session]))
        elif self.ui.session.awaits_trust:
            self.ui.perform("trust")
        elif pane := self.view.pane:
            self._wake(self.ui.session)
            self.type_into(pane)

    def _wake(self, session: SessionInfo) -> None:
        """Wake an agent that is about to be typed to. Keys wait until it can take them."""
        if session.sleep == Sleep.ASLEEP:
            from thurbox.tui.commands.session import wake_to_type

            self.ui.run(wake_to_type(self.ui, session))

    def type_into(self, pane: TerminalPane) -> None:
        if pane.is_mounted and pane.area:
            self.set_focus(pane)
        else:
            self.ui.run(self._type_once_shown(pane))

    async def _type_once_shown(self, pane: TerminalPane) -> None:
        """Focus a pane once it is on screen. Before that, it would drop the keys typed."""
        for _ in range(_MOST_FRAMES_TO_SHOW):
            if pane.is_mounted:
                self.set_focus(pane)
            painted = asyncio.Event()
            self.call_after_refresh(painted.set)
            await painted.wait()
            if pane.is_mounted and pane.area:
                self.set_focus(pane)
                pane.on_show()
                return
        raise Unavailable("there is no room for the pane")

    def leave(self) -> None:
        """Stop typing into a pane."""
        self.set_focus(self.view.default_focus)

    def flash(self, text: str) -> None:
        """Show a message in the footer for a few seconds."""
        self.end_flash()
        self._flash = self.set_timer(_FLASH_SECONDS, self.end_flash)
        self._footer.show(Line([Part(text, styled.ACCENT)]))

    def end_flash(self) -> None:
        if self._flash:
            self._flash.stop()
            self._flash = None
            self._draw_footer()

    def watch_focused(self) -> None:
        # Nothing has the focus while the terminal's own window does not.
        if self.focused is not None:
            typing = self.focused if isinstance(self.focused, TerminalPane) else None
            if typing is not self.typing:
                self.typing, self.typing_into = typing, None
                if typing and typing.window:
                    self.view.select(typing.window[1])
                self.typing_into = self.view.session if typing else None
                self.end_flash()
                self.redraw()

    def _keep_typing_into(self, session: SessionInfo) -> None:
        """Keep the focus on this session's pane. If the session has gone, a dialog takes the keys.

        Keys meant for one agent must reach neither another nor the list.
        """
        if self.view.session is None or self.view.session.id != session.id:
            from thurbox.tui.dialogs.session_gone import SessionGone

            self.leave()
            self.ui.run(self.ui.ask(SessionGone(self.ui, f"{session.name} is gone")))
        elif self.typing and self.typing.shows_agent:
            self._wake(self.view.session)  # After a click, or if a script has put it to sleep.
            self.set_focus(self.view.pane)

    def _watch_usage_expiry(self) -> None:
        """Reload when a quota window resets or the day ends, as no write says so."""
        expiry = self.ui.overview.usage.expires_at
        if expiry and expiry != self._usage_expiry:
            self._usage_expiry = expiry
            self.set_timer(max(expiry / 1000 - time.time(), 0) + 1, self._reload_if_expired)

    async def _reload_if_expired(self) -> None:
        if (self._usage_expiry or 0) <= time.time() * 1000:
            await self.ui.reload()

    def _draw_bars(self) -> None:
        self._header.show(bars.header(self.ui, self.view_name, self.app.size.width - 2))
        banner = bars.banner(self.ui)
        self._banner.display = banner is not None
        self._banner.show(banner or Line())
        self._draw_footer()

    def _draw_footer(self) -> None:
        if not self._flash:
            self._footer.show(bars.footer(self.ui, self.app.size.width - 2))


def _make_view(name: str, ui: Ui) -> View:
    """Import a view, which the first frame does not need, and make it."""
    view: View = getattr(import_module(VIEWS[name]), f"{name.title()}View")(ui)
    return view
