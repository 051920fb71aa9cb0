"""A widget of ready-made rows that writes the changed ones straight to the terminal."""

from collections.abc import Sequence

from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Offset, Region, Size
from textual.strip import Strip
from textual.widget import Widget

from thurbox.tui import textual_internals
from thurbox.tui.driver import TerminalDriver
from thurbox.tui.pane.painter import RowPainter

_SHOW_CURSOR, _HIDE_CURSOR = "\x1b[?25h", "\x1b[?25l"
_BEGIN_UPDATE, _END_UPDATE = "\x1b[?2026h", "\x1b[?2026l"


class DirectWidget(Widget):
    """A widget that paints itself, where nothing covers it. A subclass supplies `draw`.

    Going through Textual's compositor would wait for its next frame, and double the work.
    """

    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.auto_links = False
        self._painter: RowPainter | None = None
        self._strips: list[Strip] = []
        self._cursor_shown = False
        self._layout_seen: object = None
        self._area = Region()
        self._uncovered = False

    def draw(self, painter: RowPainter, height: int) -> tuple[list[Strip], tuple[int, int] | None]:
        """The rows to show, and the cell that has the cursor."""
        raise NotImplementedError

    @property
    def text(self) -> str:
        return "\n".join(strip.text.rstrip() for strip in self._strips)

    @property
    def area(self) -> Region:
        """Where the rows are on the screen; empty while they are hidden or scrolled away."""
        visible = textual_internals.visible_widgets(self.screen)
        if visible is not self._layout_seen:
            self._layout_seen, self._area, self._uncovered = visible, Region(), False
            if self in visible:
                region, clip = visible[self]
                self._area = region.shrink(self.styles.gutter)
                self._uncovered = clip.contains_region(self._area) and not self._is_covered()
        return self._area

    def _is_covered(self) -> bool:
        for widget, (region, clip) in textual_internals.visible_widgets(self.screen).items():
            if widget is self:  # They are listed from front to back.
                break
            if widget.visible and region.intersection(clip).overlaps(self._area):
                return True
        return False

    def on_mount(self) -> None:
        self.app.screen_change_signal.subscribe(self, lambda _: self.repaint())
        self.app.app_resume_signal.subscribe(self, lambda _: self._resumed())
        self.app.theme_changed_signal.subscribe(self, lambda _: self._restyle())

    def on_unmount(self) -> None:
        self._write(self._place_cursor(None))

    def on_focus(self) -> None:
        self.call_later(self.repaint)

    def on_blur(self) -> None:
        self._write(self._place_cursor(None))

    def _resumed(self) -> None:
        self._cursor_shown = False
        self.repaint()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        if self._painter and self._painter.base != self.rich_style:
            self._restyle()

    def _restyle(self) -> None:
        self._painter = None
        self.refresh()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [each for each in super().get_line_filters() if type(each) is not ANSIToTruecolor]

    def render_lines(self, crop: Region) -> list[Strip]:
        size = self.content_size
        if not self._painter or (self._painter.width, len(self._strips)) != size:
            self._redraw(size)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(0)

    def _redraw(self, size: Size) -> tuple[int, int] | None:
        if self._painter is None or self._painter.width != size.width:
            dark, native = self.app.current_theme.dark, self.app.native_ansi_color
            self._painter = RowPainter(self.rich_style, size.width, dark=dark, native=native)
        self._strips, cursor = self.draw(self._painter, size.height)
        return cursor

    def repaint(self) -> None:
        """Draw, and write the rows that changed. Covered rows go through Textual."""
        area, app = self.area, self.app
        if not area:
            self._write(self._place_cursor(None))
            return
        before = self._strips
        cursor = self._redraw(area.size)
        changed = [
            y for y, strip in enumerate(self._strips) if y >= len(before) or strip is not before[y]
        ]
        on_top = app.screen is self.screen
        output, terminal = "", self._terminal
        if on_top and self._uncovered and terminal and not app.no_color:
            textual_internals.forget_rendered_lines(self)
            for y in changed:
                output += (
                    f"\x1b[{area.y + y + 1};{area.x + 1}H{self._strips[y].render(app.console)}"
                )
        elif changed:
            self.refresh(Region(0, changed[0], area.width, changed[-1] - changed[0] + 1))
        has_cursor = cursor and on_top and self.has_focus and area.size.contains(*cursor)
        output += self._place_cursor(area.offset + cursor if cursor and has_cursor else None)
        if changed and terminal and app.cursor_position and not has_cursor:
            output += _move(app.cursor_position)  # It may be another pane's.
        if len(changed) > 1 and output and textual_internals.has_synchronized_output(app):
            output = _BEGIN_UPDATE + output + _END_UPDATE
        if output and terminal:
            terminal.write(output)

    @property
    def _terminal(self) -> TerminalDriver | None:
        """The driver, unless the app has no terminal or another program has it now."""
        driver = textual_internals.driver_of(self.app)
        return driver if isinstance(driver, TerminalDriver) and driver.has_terminal else None

    def _write(self, output: str) -> None:
        if output and (terminal := self._terminal):
            terminal.write(output)

    def _place_cursor(self, cell: Offset | None) -> str:
        """The sequence that shows the terminal's own cursor in a cell, or hides it.

        That cursor has the user's shape, and input methods find it.
        """
        was_shown, self._cursor_shown = self._cursor_shown, cell is not None
        if cell is None:
            return _HIDE_CURSOR if was_shown else ""
        self.app.cursor_position = cell
        return _move(cell) + _SHOW_CURSOR


def _move(cell: Offset) -> str:
    return f"\x1b[{cell.y + 1};{cell.x + 1}H"
