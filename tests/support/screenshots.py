"""`make screenshots`: pictures of the real dashboard, running the demo."""

import asyncio
import sys
from contextlib import chdir, contextmanager
from pathlib import Path

from tests.support.demo import is_settled, populate
from tests.support.operator import dashboard
from tests.support.picture import as_svg
from tests.support.recording import record
from tests.support.world import World

USUAL, SMALL, LARGE = (126, 33), (80, 24), (250, 70)
DARK, LIGHT = "thurbox-dark", "thurbox-light"
SHELL_KEYS = [*"PS1='$ '; clear", "enter", *"git status -s", "enter"]
# Name, size, theme, the keys that lead there, and a text that shows it is ready.
PICTURES = [
    ("sessions", USUAL, DARK, [], "1. Yes"),
    ("sessions-light", USUAL, LIGHT, [], "1. Yes"),
    ("sessions-80x24", SMALL, DARK, [], "1. Yes"),
    ("sessions-250x70", LARGE, DARK, [], "Details"),
    ("agents", USUAL, DARK, ["2"], "make migrate"),
    ("agents-light", USUAL, LIGHT, ["2"], "make migrate"),
    ("agents-80x24", SMALL, DARK, ["2"], "make migrate"),
    ("agents-250x70", LARGE, DARK, ["2"], "make migrate"),
    ("review", USUAL, DARK, ["k", "3", "enter"], "Check passed"),
    ("review-80x24", SMALL, LIGHT, ["k", "3"], "Check passed"),
    ("review-250x70", LARGE, LIGHT, ["k", "3", "|", "enter"], "Check passed"),
    ("tasks", USUAL, DARK, ["4"], "Working…"),
    ("tasks-light", USUAL, LIGHT, ["4"], "Working…"),
    ("tasks-80x24", SMALL, DARK, ["4"], "Working…"),
    ("new-session", USUAL, DARK, ["n"], "mobile-app"),
    ("new-session-80x24", SMALL, LIGHT, ["n"], "mobile-app"),
    ("palette", USUAL, DARK, ["ctrl+p", *"rest"], "Commands"),
    ("help", USUAL, DARK, ["?"], "Split the pane"),
    # Last, since a split is remembered.
    ("split", (150, 40), DARK, ["|", *"search-t", "enter", "_", "enter", *SHELL_KEYS], "search.py"),
]


async def take(world, folder, name, size, theme, keys, ready):
    world.core.config.set_setting("theme", theme)
    async with dashboard(world.core, size) as operator:
        await operator.until(lambda: is_settled(operator.app.ui.overview))
        await operator.select("order-schema")
        await operator.press(*keys)
        await operator.sees(ready)
        # No condition says that every agent has redrawn itself at its new size.
        await operator.pilot.pause(1)
        save(world, folder / f"{name}.svg", as_svg(operator.app))


def save(world, path, picture):
    assert str(world.root) not in picture, f"{path.name} shows a path of this machine"
    assert not world.core.paths.log.exists(), world.core.paths.log.read_text()
    path.write_text(picture, encoding="utf-8")
    print(path)


@contextmanager
def demo():
    with World() as world, chdir(world.home):
        populate(world)
        world.configure("settings.toml", "[notifications]\non = []")
        yield world


def main():
    folder = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[2] / "screenshots")
    folder = folder.resolve()
    folder.mkdir(exist_ok=True)
    with demo() as world:
        for picture in PICTURES:
            asyncio.run(take(world, folder, *picture))
    with demo() as world:
        save(world, folder / "tour.svg", asyncio.run(record(world.core)))


if __name__ == "__main__":
    main()
