"""Every use of a private name of Textual or Rich.

Any release may change these, so pyproject.toml holds Textual to one minor version. Before raising
it, run tests/dashboard/test_textual_internals.py, which checks each name and what it does.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from rich._wrap import divide_line
from textual import events
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._callback import invoke
from textual._styles_cache import StylesCache
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.content import Content
from textual.driver import Driver
from textual.drivers.linux_driver import LinuxDriver
from textual.geometry import Region, Size
from textual.notifications import Notification
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

# Textual caches this method by its instance, which keeps the lines of every closed widget.
_inner_outer = partial(StylesCache.get_inner_outer, None)
StylesCache.get_inner_outer = staticmethod(_inner_outer)  # type: ignore[assignment]


# The app


def disable_tooltips(app: App[Any]) -> None:
    app._disable_tooltips = True


def give_stdout_an_encoding(app: App[Any]) -> None:
    """Complete Textual's stand-in for sys.stdout, whose encoding libtmux reads on import."""
    vars(app._capture_stdout)["encoding"] = "utf-8"


def driver_of(app: App[Any]) -> Driver | None:
    return app._driver


def has_synchronized_output(app: App[Any]) -> bool:
    """Whether the terminal can show several writes as one update."""
    return app._sync_available


def remove_toast(app: App[Any], toast: Notification) -> None:
    app._unnotify(toast)


# Keys


class SequenceParser(XTermParser):
    """Textual's parser of terminal input, used for one sequence at a time."""

    def parse_key(self, sequence: str) -> events.Key | None:
        return next(iter(self._sequence_to_key_events(sequence)), None)


def sequence_of_key(name: str) -> str:
    """What a terminal sends for the key that Textual names so; empty if it has no such key."""
    sequences = (sequence for sequence, keys in ANSI_SEQUENCES_KEYS.items() if keys == (name,))
    return next(sequences, "")


async def type_into(widget: Widget, event: events.Key) -> None:
    """Have a text field take a character now, rather than through its message queue."""
    await widget._on_key(event)


async def paste_into(widget: Widget, event: events.Paste) -> bool:
    """Have a text field take a paste now. False if the widget takes no pastes."""
    if on_paste := getattr(widget, "_on_paste", None):
        await invoke(on_paste, event)
    return on_paste is not None


async def run_binding(app: App[Any], key: str) -> bool:
    """Run what a key is bound to in the focused widget now. False if it has no binding."""
    return await app._check_bindings(key)


class OpenDriver(LinuxDriver):
    """Textual's driver, with public names for the parts that `TerminalDriver` needs."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self.app, self.loop, self.output = self._app, self._loop, self._file

    @property
    def has_started(self) -> bool:
        """Whether `start_application_mode` took the terminal. In a background job it does not."""
        return bool(self._key_thread and self._writer_thread and self._writer_thread.is_alive())

    def _query_in_band_window_resize(self) -> None:
        """Ask nothing: SIGWINCH is enough, and the answer would switch the mouse to pixels."""


# Layout and painting


class QuickScreen(Screen[None], inherit_bindings=False):
    """A screen that skips the styling and layout which Textual would do twice."""

    AUTO_FOCUS = ""

    def on_compose(self) -> None:
        # Textual sets the size's classes after the first layout, and so styles everything again.
        self.add_class(*self._size_classes(self.app.size), update=False)

    def _size_classes(self, size: Size) -> set[str]:
        across = self._get_breakpoint_classes(size.width, self.app.HORIZONTAL_BREAKPOINTS or [])
        return across | self._get_breakpoint_classes(
            size.height, self.app.VERTICAL_BREAKPOINTS or []
        )

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # Each widget was styled as it was mounted.

    def _screen_resized(self, size: Size) -> None:
        if size != self._compositor.size:
            # A layout with the old classes would squeeze an agent's window beside the list.
            steps = [
                *(self.app.HORIZONTAL_BREAKPOINTS or ()),
                *(self.app.VERTICAL_BREAKPOINTS or ()),
            ]
            wanted = self._size_classes(size)
            if changes := {n: n in wanted for _, n in steps if self.has_class(n) != (n in wanted)}:
                self.update_classes(changes, update=False)
                self.app.stylesheet.update(self)
            super()._screen_resized(size)


def visible_widgets(screen: Screen[Any]) -> Mapping[Widget, tuple[Region, Region]]:
    """Each visible widget's region and clip, front first: the same object until a new layout."""
    return screen._compositor.visible_widgets


def render_screen(screen: Screen[Any]) -> list[Strip]:
    return screen._compositor.render_strips()


def take_repaint_request(widget: Widget) -> bool:
    """Whether the widget has been refreshed since this was last asked."""
    was_refreshed = bool(widget._dirty_regions)
    widget._dirty_regions.clear()
    return was_refreshed


def forget_rendered_lines(widget: Widget) -> None:
    """Have Textual call `render_line` again when it next paints, without asking it to paint."""
    widget._styles_cache.clear()


def border_titles(widget: Widget) -> tuple[Content | None, Content | None]:
    """The title and subtitle as they were set. The public getters turn them into markup."""
    return widget._border_title, widget._border_subtitle


def wrap_offsets(line: str, width: int) -> list[int]:
    """Where to break a line, between words, so that it fits a width."""
    return divide_line(line, width)
