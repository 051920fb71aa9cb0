"""`make screenshots`: pictures of the real dashboard, running the demo."""

import asyncio
import os
import sys
from contextlib import chdir, closing, contextmanager
from pathlib import Path

from tests.support.operator import dashboard
from tests.support.picture import as_svg
from tests.support.recording import record, settle
from thurbox.demo.home import scratch_home
from thurbox.demo.stage import fill_queue, set_stage
from thurbox.store.database import db

USUAL, SMALL, WIDE, LARGE = (126, 33), (80, 24), (170, 44), (250, 70)
DARK, LIGHT = "thurbox-dark", "thurbox-light"
SPLITTING = ["|", *"search", "enter", "_", *"order", "enter"]
SHELL_KEYS = [*"PS1='$ '; clear", "enter", *"git status -s", "enter"]
# Name, size, theme, the session to select, the keys from there, and a text that shows it is ready.
# The split is last, since it stays.
PICTURES = [
    ("sessions", USUAL, DARK, "order-schema", [], "1. Yes"),
    ("sessions-light", USUAL, LIGHT, "checkout-v2", [], "Working…"),
    ("sessions-80x24", SMALL, DARK, "order-schema", [], "1. Yes"),
    ("sessions-250x70", LARGE, DARK, "checkout-v2", [], "Details"),
    ("agents", USUAL, DARK, "order-schema", ["2"], "make migrate"),
    ("agents-light", USUAL, LIGHT, "order-schema", ["2"], "make migrate"),
    ("agents-80x24", SMALL, DARK, "order-schema", ["2"], "make migrate"),
    ("agents-250x70", LARGE, DARK, "order-schema", ["2"], "make migrate"),
    ("review", USUAL, DARK, "cart-totals", ["3", "enter"], "ROUND_HALF_UP"),
    ("review-80x24", SMALL, LIGHT, "cart-totals", ["3"], "ROUND_HALF_UP"),
    ("review-250x70", LARGE, LIGHT, "cart-totals", ["3", "|", "enter"], "ROUND_HALF_UP"),
    ("tasks", USUAL, DARK, "order-schema", ["4"], "Working…"),
    ("tasks-light", USUAL, LIGHT, "order-schema", ["4"], "Working…"),
    ("tasks-80x24", SMALL, DARK, "order-schema", ["4"], "Working…"),
    ("inbox", USUAL, DARK, "retry-webhooks", ["5"], "webhooks.py"),
    ("inbox-80x24", SMALL, LIGHT, "order-schema", ["5"], "make migrate"),
    ("usage", USUAL, DARK, "order-schema", ["6"], "checkout-v2"),
    ("usage-80x24", SMALL, LIGHT, "order-schema", ["6"], "checkout-v2"),
    ("new-session", USUAL, DARK, "order-schema", ["n"], "mobile-app"),
    ("new-session-80x24", SMALL, LIGHT, "order-schema", ["n"], "mobile-app"),
    ("palette", USUAL, DARK, "order-schema", ["ctrl+p", *"rest"], "Commands"),
    ("help", USUAL, DARK, "order-schema", ["?"], "Show the Inbox view"),
    ("queue", USUAL, DARK, "free-shipping", ["3", "Q"], "FAILED"),
    ("split", WIDE, DARK, "checkout-v2", SPLITTING, "1. Yes"),
]


async def take(core, folder, name, size, theme, session, keys, ready):
    core.config.set_setting("theme", theme)
    async with dashboard(core, size, toasts=False) as operator:
        await settle(operator)
        await operator.select(session)
        await operator.press(*keys)
        await operator.sees(ready)
        # No condition says that every agent has redrawn itself at its new size.
        await operator.pilot.pause(1)
        save(core, folder / f"{name}.svg", as_svg(operator.app))


def save(core, path, picture):
    assert "thurbox-demo-" not in picture, f"{path.name} shows a path of this machine"
    assert not core.paths.log.exists(), core.paths.log.read_text()
    path.write_text(picture, encoding="utf-8")
    print(path)


@contextmanager
def demo():
    os.environ["COLORTERM"] = "truecolor"
    with scratch_home() as home, chdir(home), closing(db):
        core, sessions = set_stage(home)
        fill_queue(core, sessions)
        yield core


def main():
    folder = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[2] / "screenshots")
    folder = folder.resolve()
    folder.mkdir(exist_ok=True)
    with demo() as core:
        for picture in PICTURES:
            asyncio.run(take(core, folder, *picture))
    with demo() as core:
        save(core, folder / "tour.svg", asyncio.run(record(core)))


if __name__ == "__main__":
    main()
