"""Turn captured rows into strips in the theme's colours, each distinct row only once."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from thurbox.tui.pane.rows import PLAIN, WEB, CellStyle, Colour, parse_row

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


class RowPainter:
    def __init__(self, base: Style, width: int, *, dark: bool, native: bool) -> None:
        """Paint on `base`. `native` leaves the sixteen colours to the terminal."""
        self.base = base
        self.width = width
        self._palette = () if native else ON_DARK if dark else ON_LIGHT
        self._light = not dark and not native
        self._style = lru_cache(maxsize=1024)(self._make_style)
        self.strip = lru_cache(maxsize=512)(self._make_strip)
        self._on_screen: dict[tuple[str, CellStyle], tuple[Strip, CellStyle]] = {}
        self.blank = self.text("")

    def strips(self, rows: Iterable[str]) -> list[Strip]:
        """Paint a whole screen. Only the last one's strips are kept: each weighs several KiB."""
        last, self._on_screen = self._on_screen, {}
        strips, cell_style = [], PLAIN
        for row in rows:
            key = row, cell_style
            found = last.get(key) or self._on_screen.get(key) or self._make_strip(row, cell_style)
            strip, cell_style = self._on_screen[key] = found
            strips.append(strip)
        return strips

    def text(self, text: str, style: Style | None = None) -> Strip:
        """Paint one line of thurbox's own."""
        style = self.base + style
        plain = parse_row(text, PLAIN).text
        return Strip([Segment(plain, style)]).adjust_cell_length(self.width, style)

    def _make_strip(self, row: str, cell_style: CellStyle) -> tuple[Strip, CellStyle]:
        runs, next_style = parse_row(row, cell_style)
        strip = Strip([Segment(text, self._style(cell_style)) for text, cell_style in runs])
        return strip.adjust_cell_length(self.width, self.base), next_style

    def _make_style(self, cell_style: CellStyle) -> Style:
        foreground, background = (
            self._colour(cell_style.foreground),
            self._colour(cell_style.background),
        )
        if self._light and foreground and not background:
            foreground = _legible_on_light(foreground)
        attributes: dict[str, Any] = dict.fromkeys(cell_style.attributes, True)
        # The user's terminal gets only web addresses. Any other kind could start a program.
        link = cell_style.link if cell_style.link.startswith(WEB) else None
        return self.base + Style(color=foreground, bgcolor=background, link=link, **attributes)

    def _colour(self, colour: Colour) -> Color | None:
        if colour is None:
            return None
        if isinstance(colour, tuple):
            return Color.from_rgb(*colour)
        in_palette = colour < len(self._palette)
        return Color.parse(self._palette[colour]) if in_palette else Color.from_ansi(colour)


def _legible_on_light(colour: Color) -> Color:
    """Darken a colour that is too pale for a light background.

    Most programs never ask what the background is, and take it to be dark.
    """
    red, green, blue = colour.get_truecolor()
    brightness = (0.299 * red + 0.587 * green + 0.114 * blue) / 255
    if brightness <= _TOO_PALE:
        return colour
    scale = (1.1 - brightness) / brightness
    return Color.from_rgb(red * scale, green * scale, blue * scale)
