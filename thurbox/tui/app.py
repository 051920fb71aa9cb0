"""The application: it wires together the main screen, the keyboard and the watchers."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from textual import events
from textual.app import App
from textual.color import Color
from textual.dom import DOMNode
from textual.notifications import Notification, Notify, SeverityLevel

from thurbox.config.keys import Keymap
from thurbox.ops.core import Core
from thurbox.ops.sessions.screens import Screens
from thurbox.ops.state.overview import Overview, OverviewLoader
from thurbox.tui import textual_internals
from thurbox.tui.driver import TerminalDriver
from thurbox.tui.keyboard import Keyboard
from thurbox.tui.look import styled
from thurbox.tui.look.advice import in_keys, overview_in_keys
from thurbox.tui.look.themes import OWN_THEMES, in_256_colours, shades, stylesheet
from thurbox.tui.notifications import Notifier
from thurbox.tui.pane.terminal import TerminalPane
from thurbox.tui.screen import MainScreen
from thurbox.tui.ui import Ui
from thurbox.tui.viewing import ViewingTracker
from thurbox.tui.widgets.lines import ActionClicked

if TYPE_CHECKING:
    from thurbox.tui.watchers import Watchers

# The watching threads would compete with the pane's first frame.
_FIRST_FRAME_SECONDS = 0.05
_VIEWING_SECONDS = 15
_TOAST_SECONDS = {"information": 5, "warning": 10, "error": 12}
_LONGEST_TOAST = 800


class Dashboard(App[None], inherit_bindings=False):
    """The Textual app. Views, dialogs and commands reach it through `Ui`."""

    TITLE = "thurbox"
    CSS = stylesheet(__file__)
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-tiny"), (60, "-narrow"), (160, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-flat"), (10, "-short"), (27, "-tall")]  # noqa: RUF012

    def __init__(self, core: Core, screens: Screens, project_id: str | None = None) -> None:
        super().__init__(driver_class=TerminalDriver)
        self.animation_level = "none"
        textual_internals.disable_tooltips(self)
        textual_internals.give_stdout_an_encoding(self)
        self.screens = screens
        core.terminal = self._lend_terminal
        self.loader = OverviewLoader()
        self.ui = Ui(self, core, self.loader.load())
        self.keyboard = Keyboard(self.ui)
        self.viewing = ViewingTracker(self.ui)
        self.notifier = Notifier(self.ui)
        self.changes_under_way = 0
        self._is_leaving = False
        self._toasts: WeakValueDictionary[str, Notification] = WeakValueDictionary()
        self._project_id = project_id
        for theme in OWN_THEMES:
            self.register_theme(theme if self._has_true_colour else in_256_colours(theme))
        self.theme = self._styled_as = core.config.settings.theme
        self.stylesheet.set_variables(self.get_css_variables())
        self._tell_colours()

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen(self.ui, self._project_id)
        return self.main

    @property
    def _has_true_colour(self) -> bool:
        return self.console.color_system == "truecolor"

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return shades(self.current_theme, true_colour=self._has_true_colour)

    def refresh_css(self, animate: bool = True) -> None:
        """Style everything again, but only for a new theme."""
        # Textual also asks at start-up, which would parse and lay out everything twice.
        if self.theme != self._styled_as:
            self._styled_as = self.theme
            super().refresh_css(animate)
            self._tell_colours()

    def _tell_colours(self) -> None:
        colours = (Color.parse(self.theme_variables[name]) for name in ("foreground", "background"))
        self.screens.set_colours(*(colour.hex6 for colour in colours))

    def update_styles(self, node: DOMNode, animate: bool = True) -> None:
        if node.is_attached:  # Any other is styled when it is mounted.
            super().update_styles(node, animate)

    @cached_property
    def watchers(self) -> Watchers:
        from thurbox.tui.watchers import Watchers

        return Watchers(self.ui)

    def on_load(self) -> None:
        # From Python 3.12 on, Textual has each task start at once. A command must not run
        # before the keyboard knows of it.
        asyncio.get_running_loop().set_task_factory(None)

    def on_ready(self) -> None:
        self.run_worker(self.keyboard.serve())
        if isinstance(driver := textual_internals.driver_of(self), TerminalDriver):
            driver.take_key = self._take_input
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._leave)
        self.set_interval(_VIEWING_SECONDS, self.viewing.update)
        self.set_timer(_FIRST_FRAME_SECONDS, lambda: self.run_worker(self._start_watchers()))

    async def _start_watchers(self) -> None:
        """Import the watchers off the UI thread, and start them."""
        # They bring most of ops with them, and keys must not wait for that.
        await self.ui.read(partial(import_module, "thurbox.tui.watchers"))
        self.watchers.start()
        await self.viewing.greet()

    def on_unmount(self) -> None:
        self.watchers.stop()
        self.viewing.close()
        self.screens.close()

    async def action_quit(self) -> None:
        """Quit, once a delete or a restart that is under way has finished."""
        if self.changes_under_way and not self._is_leaving:
            self._is_leaving = True
            self.ui.flash("Finishing what is under way; quit again to leave now.")
            self.ui.let_keys_pass()
            while self.changes_under_way:
                await asyncio.sleep(0.05)
        self._leave()

    def _leave(self) -> None:
        self.notifier.restore_title()
        self.exit()

    async def on_event(self, event: events.Event) -> None:
        """Give keys and pastes to the keyboard, and leave the rest to Textual."""
        if isinstance(event, events.Key | events.Paste):
            if not event.is_forwarded:
                self._take_input(event)
        else:
            if isinstance(event, events.MouseEvent | events.AppFocus):
                self.viewing.note_input()
            await super().on_event(event)

    def _take_input(self, event: events.Key | events.Paste) -> None:
        if not self.app_focus:
            self.app_focus = True
        self.keyboard.take(event)
        self.viewing.note_input(is_key=True)  # While tmux is at work on it.

    def on_action_clicked(self, event: ActionClicked) -> None:
        if not self.ui.dialog:
            self.main.leave()
        self.ui.perform(event.action)

    def on_terminal_pane_copied(self, event: TerminalPane.Copied) -> None:
        from thurbox.tui.commands.pane import copy

        self.ui.run(copy(self.ui, event.text))

    def on_terminal_pane_link_chosen(self, event: TerminalPane.LinkChosen) -> None:
        from thurbox.tui.commands.pane import open_link

        self.ui.run(open_link(self.ui, event.key, event.link))

    def on_terminal_pane_failed(self, event: TerminalPane.Failed) -> None:
        self.ui.report(event.error)

    def watch_app_focus(self) -> None:
        self.viewing.update()

    def show(self, overview: Overview) -> None:
        """Put a newer overview on screen. An older one, which a slow thread read, is dropped."""
        ui = self.ui
        if overview.serial > ui.overview.serial:
            before, ui.overview = ui.overview, overview_in_keys(ui.keymap, overview)
            if not ui.overview.looks_like(before):
                ui.marked = ui.marked.intersection(overview.sessions)
                self.main.redraw()
            for screen in self.screen_stack[1:]:
                screen.redraw()  # type: ignore[attr-defined]

    def apply_settings(self) -> None:
        settings = self.ui.core.config.settings
        self.ui.keymap = Keymap(settings.keys)
        self.theme = settings.theme
        self.call_next(self.main.redraw)
        self.run_worker(self.ui.reload())  # Its advice names keys.

    def toast(
        self, text: str, title: str = "", severity: SeverityLevel = "information", about: str = ""
    ) -> None:
        """Show a toast, from any thread. One that is `about` something replaces the last."""
        if not text:
            text, title = title, ""
        text = in_keys(self.ui.keymap, text)
        text = styled.printable(text[:_LONGEST_TOAST] + "…" * (len(text) > _LONGEST_TOAST))
        timeout = _TOAST_SECONDS[severity]
        toast = Notification(text, styled.printable(title), severity, timeout, markup=False)
        if about:
            self.withdraw_toast(about)
            self._toasts[about] = toast
        self.post_message(Notify(toast))
        self.call_later(self._remove_empty_holders)  # Any thread may call this.

    def _remove_empty_holders(self) -> None:
        """Remove the holder that Textual leaves of a toast that did not end by its own timer."""
        for holder in self.main.query("ToastHolder"):
            if holder.is_mounted and not holder.children:
                holder.remove()

    def withdraw_toast(self, about: str) -> None:
        """Take away the toast that is about this, if there is one."""
        if toast := self._toasts.pop(about, None):
            # Behind the message that shows it, which may still be on its way.
            self.call_later(textual_internals.remove_toast, self, toast)

    def write_to_terminal(self, sequence: str) -> None:
        if (driver := textual_internals.driver_of(self)) and not self.is_headless:
            driver.write(sequence)

    def _lend_terminal(self, program: Callable[[], int]) -> int:
        """`hand_over`, for an op on another thread. Returns the program's exit code."""
        codes: list[int] = []
        self.call_from_thread(self.hand_over, lambda: codes.append(program()))
        return codes[0]

    def hand_over(self, program: Callable[[], object]) -> None:
        """Give the whole terminal to a program until it ends."""
        failure = None
        self.notifier.restore_title()
        with self.suspend():
            # `suspend` does not resume after an exception.
            try:
                program()
            except Exception as error:
                failure = error
        self.keyboard.forget()  # They were typed for that program.
        self.viewing.note_input()
        self.notifier.update_title()
        if failure:
            raise failure
