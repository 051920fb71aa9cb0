"""The screen as an SVG that needs no particular font and fetches nothing.

Textual's own export loads a web font, and without it the borders break up and the columns drift.
Here each word is placed on its cell, and borders are drawn as lines.
"""

import re
from html import escape

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

WIDTH, HEIGHT, MARGIN = 9, 20, 12
FONTS = "'Fira Code','JetBrains Mono',Menlo,'DejaVu Sans Mono',Consolas,monospace"
# Paths from the middle of a cell.
LINES = {
    "─": "m-4.5 0h9",
    "│": "m0-10v20",
    "╭": "m0 10v-5.5q0-4.5 4.5-4.5",
    "╮": "m0 10v-5.5q0-4.5-4.5-4.5",
    "╰": "m0-10v5.5q0 4.5 4.5 4.5",
    "╯": "m0-10v5.5q0 4.5-4.5 4.5",
    "├": "m0-10v20m0-10h4.5",
    "└": "m0-10v10h4.5",
}


def screen_rows(app):
    update = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    return [Strip.join(strips) for strips in update.strips]


def as_svg(app):
    ground = app.current_theme.background
    shapes, words, lines = [], [], {}
    for y, row in enumerate(screen_rows(app)):
        x = 0
        for text, style, _ in row:
            style = style or Style()
            color, fill = (_hex(each, ground) for each in (style.color, style.bgcolor))
            if style.reverse:
                color, fill = fill, color
            if fill != ground:
                shapes.append(_box(x, y, cell_len(text), fill))
            for word in re.finditer(r"[!-~]+|\S", text):
                at = x + cell_len(text[: word.start()])
                if word[0] in LINES:
                    start = f"M{(at + 0.5) * WIDTH:g} {(y + 0.5) * HEIGHT:g}"
                    lines[color] = lines.get(color, "") + start + LINES[word[0]]
                elif word[0] == "▌":
                    shapes.append(_box(at, y, 0.5, color))
                else:
                    words.append(_word(at, y, word[0], color, style.bold))
            x += cell_len(text)
    width, height = app.size.width * WIDTH + 2 * MARGIN, app.size.height * HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">',
            f'<rect width="{width}" height="{height}" rx="10" fill="{ground}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})" font-family="{FONTS}" font-size="15"',
            ' text-anchor="middle" style="font-variant-ligatures:none">',
            f'<g shape-rendering="crispEdges">{"".join(shapes)}</g>',
            *(f'<path d="{path}" fill="none" stroke="{color}"/>' for color, path in lines.items()),
            "".join(words),
            "</g></svg>\n",
        ]
    )


def _hex(color, default):
    return color.get_truecolor().hex if color else default


def _box(x, y, cells, fill):
    outline = f"M{x * WIDTH} {y * HEIGHT}h{cells * WIDTH:g}v{HEIGHT}H{x * WIDTH}"
    return f'<path d="{outline}" fill="{fill}"/>'


def _word(x, y, text, color, bold):
    place = f'x="{(x + cell_len(text) / 2) * WIDTH:g}" y="{y * HEIGHT + 15}"'
    weight = ' font-weight="bold"' if bold else ""
    return f'<text {place} fill="{color}"{weight}>{escape(text)}</text>'
