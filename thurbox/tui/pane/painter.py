"""Turn captured rows into strips in the theme's colours, each distinct row only once."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from thurbox.tui.pane.rows import PLAIN, Colour, Pen, parse_row

# The pane's background is the theme's, on which the terminal's own sixteen colours may not be
# legible. Black, red, green, yellow, blue, magenta, cyan and white, then the bright ones.
ON_DARK = (
    *("#3b4048", "#e86671", "#8cc570", "#e0b860", "#5fa8f0", "#c47fe0", "#4fbfc9", "#c8ccd4"),
    *("#7f8794", "#ff8590", "#a9e08c", "#f5d37f", "#85c1ff", "#dda0f5", "#7adbe3", "#ffffff"),
)
ON_LIGHT = (
    *("#24292f", "#c4262e", "#1a7a35", "#8a6400", "#0b62ce", "#8a3fc2", "#14767f", "#d0d4da"),
    *("#646c76", "#a8141f", "#14662a", "#735300", "#0a51aa", "#7330a8", "#0f6169", "#ffffff"),
)

_TOO_PALE = 0.65


class Painter:
    def __init__(self, base: Style, width: int, *, dark: bool, native: bool) -> None:
        """`native` leaves the sixteen colours to the terminal, for a theme that does the same."""
        self.base = base
        self.width = width
        self._palette = () if native else ON_DARK if dark else ON_LIGHT
        self._light = not dark and not native
        self._style = lru_cache(maxsize=1024)(self._make_style)
        self.strip = lru_cache(maxsize=512)(self._make_strip)
        self._on_screen: dict[tuple[str, Pen], tuple[Strip, Pen]] = {}
        self.blank = self.text("")

    def strips(self, rows: Iterable[str]) -> list[Strip]:
        """Of a whole screen. Only the last one's are kept: a strip weighs several KiB."""
        last, self._on_screen = self._on_screen, {}
        strips, pen = [], PLAIN
        for row in rows:
            key = row, pen
            found = last.get(key) or self._on_screen.get(key) or self._make_strip(row, pen)
            strip, pen = self._on_screen[key] = found
            strips.append(strip)
        return strips

    def text(self, text: str, style: Style | None = None) -> Strip:
        """One line of thurbox's own."""
        style = self.base + style
        plain = parse_row(text, PLAIN).text
        return Strip([Segment(plain, style)]).adjust_cell_length(self.width, style)

    def _make_strip(self, row: str, pen: Pen) -> tuple[Strip, Pen]:
        runs, next_pen = parse_row(row, pen)
        strip = Strip([Segment(text, self._style(pen)) for text, pen in runs])
        return strip.adjust_cell_length(self.width, self.base), next_pen

    def _make_style(self, pen: Pen) -> Style:
        foreground, background = self._colour(pen.foreground), self._colour(pen.background)
        if self._light and foreground and not background:
            foreground = _legible_on_light(foreground)
        attributes: dict[str, Any] = dict.fromkeys(pen.attributes, True)
        return self.base + Style(color=foreground, bgcolor=background, **attributes)

    def _colour(self, colour: Colour) -> Color | None:
        if colour is None:
            return None
        if isinstance(colour, tuple):
            return Color.from_rgb(*colour)
        in_palette = colour < len(self._palette)
        return Color.parse(self._palette[colour]) if in_palette else Color.from_ansi(colour)


def _legible_on_light(colour: Color) -> Color:
    """Programs cannot ask what the pane's background is, and most take it to be dark."""
    red, green, blue = colour.get_truecolor()
    brightness = (0.299 * red + 0.587 * green + 0.114 * blue) / 255
    if brightness <= _TOO_PALE:
        return colour
    scale = (1.1 - brightness) / brightness
    return Color.from_rgb(red * scale, green * scale, blue * scale)
