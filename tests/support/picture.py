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
    "─": "m-4.5 0h{}",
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
    rows = [_row(row, ground) for row in screen_rows(app)]
    placed = (f'<g transform="translate(0 {y * HEIGHT})">{row}</g>' for y, row in enumerate(rows))
    return _document(app.size.width, app.size.height, ground, placed)


def as_animation(frames, ground):
    """Each frame is its rows and its seconds. They lie in a strip, which slides past a window."""
    columns, lines = frames[0][0][0].cell_length, len(frames[0][0])
    stride, total = columns * WIDTH + 2 * MARGIN, sum(seconds for _, seconds in frames)
    numbers, strip, steps, elapsed = {}, [], [], 0
    for place, (rows, seconds) in enumerate(frames):
        # Most rows outlast a frame, so each is drawn once.
        used = [numbers.setdefault(_row(row, ground), len(numbers)) for row in rows]
        uses = "".join(f'<use href="#r{n}" y="{y * HEIGHT}"/>' for y, n in enumerate(used))
        strip.append(f'<g transform="translate({place * stride})">{uses}</g>')
        steps.append(f"{100 * elapsed / total:.2f}%{{transform:translate({-place * stride}px)}}")
        elapsed += seconds
    style = f"@keyframes play{{{''.join(steps)}}}"
    style += f"#film{{animation:play {total:g}s step-end infinite}}"
    style += "@media(prefers-reduced-motion){#film{animation:none}}"
    rows = (f'<g id="r{number}">{row}</g>' for row, number in numbers.items())
    parts = [f"<style>{style}</style><defs>", *rows, '</defs><g id="film">', *strip, "</g>"]
    return _document(columns, lines, ground, parts)


def _document(columns, lines, ground, parts):
    width, height = columns * WIDTH + 2 * MARGIN, lines * HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">',
            f'<rect width="{width}" height="{height}" rx="10" fill="{ground}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})" font-family="{FONTS}" font-size="15"',
            ' text-anchor="middle" style="font-variant-ligatures:none">',
            *parts,
            "</g></svg>\n",
        ]
    )


def _row(row, ground):
    x, shapes, words, lines = 0, [], [], {}
    for text, style, _ in row.simplify():
        style = style or Style()
        color, fill = (_hex(each, ground) for each in (style.color, style.bgcolor))
        if style.reverse:
            color, fill = fill, color
        if fill != ground:
            shapes.append(_box(x, cell_len(text), fill))
        for word in re.finditer(r"[!-~]+|─+|\S", text):
            at = x + cell_len(text[: word.start()])
            if path := LINES.get(word[0][0]):
                start = f"M{(at + 0.5) * WIDTH:g} {HEIGHT / 2:g}"
                lines[color] = lines.get(color, "") + start + path.format(len(word[0]) * WIDTH)
            elif word[0] == "▌":
                shapes.append(_box(at, 0.5, color))
            else:
                words.append(_word(at, word[0], color, style.bold))
        x += cell_len(text)
    boxes = [f'<g shape-rendering="crispEdges">{"".join(shapes)}</g>'] * bool(shapes)
    borders = (f'<path d="{path}" fill="none" stroke="{color}"/>' for color, path in lines.items())
    return "".join([*boxes, *borders, *words])


def _hex(color, default):
    return color.get_truecolor().hex if color else default


def _box(x, cells, fill):
    outline = f"M{x * WIDTH} 0h{cells * WIDTH:g}v{HEIGHT}H{x * WIDTH}"
    return f'<path d="{outline}" fill="{fill}"/>'


def _word(x, text, color, bold):
    place = f'x="{(x + cell_len(text) / 2) * WIDTH:g}" y="15"'
    weight = ' font-weight="bold"' if bold else ""
    return f'<text {place} fill="{color}"{weight}>{escape(text)}</text>'
