"""thurbox's own two themes, the shades that every theme gets, and stylesheets."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from textual.color import Color
from textual.theme import Theme


def _theme(name: str, *, dark: bool, muted: str, **colors: str) -> Theme:
    # These were chosen to be read as text, so they need none of the usual tinting.
    names = ("primary", "secondary", "accent", "success", "warning", "error")
    variables = {f"text-{name}": colors[name] for name in names} | {"muted": muted}
    return Theme(name, dark=dark, variables=variables, **colors)  # type: ignore[arg-type]


OWN_THEMES = (
    _theme(
        "thurbox-dark",
        dark=True,
        background="#12141c",
        surface="#191c27",
        panel="#232736",
        foreground="#d9dcea",
        muted="#858ba6",
        primary="#8aa6ff",
        secondary="#62cbe0",
        accent="#c69cff",
        success="#7fd69b",
        warning="#f5bd68",
        error="#ff7d8e",
    ),
    _theme(
        "thurbox-light",
        dark=False,
        background="#fbfaf7",
        surface="#f3f1ec",
        panel="#e6e4de",
        foreground="#2a2d3c",
        muted="#676b7e",
        primary="#3757d0",
        secondary="#09728a",
        accent="#8440c8",
        success="#1b7a42",
        warning="#a35c00",
        error="#c5293f",
    ),
)
_NEUTRALS = ("background", "surface", "panel", "foreground")
# A diff's line, and then its changed words, by whether the theme is dark.
_DIFF_IN_256_COLOURS = {
    True: {"success": ("#005f00", "#008700"), "error": ("#5f0000", "#870000")},
    False: {"success": ("#d7ffd7", "#afffaf"), "error": ("#ffd7d7", "#ffafaf")},
}


def in_256_colours(theme: Theme) -> Theme:
    """A theme with plain greys, since that palette's nearest to tinted ones are teal and navy."""
    greys: dict[str, Any] = {n: Color.parse(getattr(theme, n)).monochrome.hex for n in _NEUTRALS}
    muted = "#a8a8a8" if theme.dark else "#626262"  # It must be legible on a diff's green.
    return replace(theme, variables=theme.variables | {"muted": muted}, **greys)


def shades(theme: Theme, *, true_colour: bool) -> dict[str, str]:
    """Opaque mixes of a theme's colours, so that painting a row blends nothing."""
    variables = theme.to_color_system().generate()
    background = Color.parse(variables["background"])

    def mix(name: str, amount: float) -> str:
        return background.blend(Color.parse(variables[name]), amount, 1).hex

    found = {
        "muted": mix("foreground", 0.75),
        "faint": mix("foreground", 0.22),
        "cursor": mix("primary", 0.2) if true_colour else mix("foreground", 0.16),
        "cursor-blurred": mix("foreground", 0.08),
    }
    for tone, (line, words) in _DIFF_IN_256_COLOURS[theme.dark].items():
        found[f"{tone}-line"] = mix(tone, 0.11) if true_colour else line
        found[f"{tone}-lit"] = mix(tone, 0.24) if true_colour else words
        found[f"{tone}-words"] = mix(tone, 0.32) if true_colour else words
    return found


def stylesheet(module_file: str) -> str:
    """The .tcss file beside a module."""
    return Path(module_file).with_suffix(".tcss").read_text(encoding="utf-8")
