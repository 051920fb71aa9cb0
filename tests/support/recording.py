"""The README's recording: start an agent, answer others, land work, and see the cost."""

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from tests.support.operator import dashboard
from tests.support.picture import as_animation, screen_rows
from tests.support.waiting import eventually
from thurbox.ops.review.queue.entries import list_entries

SIZE = (126, 30)
UNCHANGED = ("low-stock", "coupons")  # One has landed, and the other asks before it edits.
# Whom a scene is about, by its text. The agents ask and finish in no fixed order.
SUBJECTS = {
    "make commands": "order-schema",
    "sale price": "coupons",
    "next_pause": "retry-webhooks",
    "ROUND_HALF_UP": "cart-totals",
}
# The keys, a text that shows they are done, seconds on screen, and the caption's key and words.
SCENES = [
    ([], "Working…", 3, "", "Every agent has its own tmux pane and git worktree"),
    (["n", "enter"], "What should", 1.2, "n", "starts another"),
    ([*"Add a "], "Add a", 0.3, "n", "starts another"),
    ([*"wish "], "wish", 0.3, "n", "starts another"),
    ([*"list"], "wish list", 0.8, "n", "starts another"),
    (["enter"], "def add_a_wish", 2.5, "n", "starts another"),
    (["2", "g"], "make migrate", 3.5, "2", "shows them all, live; those that need you come first"),
    (["5"], "make commands", 3.5, "5", "is the Inbox, with every question whole"),
    (["y"], "sale price", 3, "y", "allows it once, and shows the next"),
    (["a"], "next_pause", 3, "a", "takes an option"),
    (["y", "3"], "ROUND_HALF_UP", 3.5, "3", "reviews finished work"),
    (["A"], "Squash", 1.5, "A", "approves it"),
    (["down", "enter"], "⇥", 1.5, "A", "approves it"),
    (["Q"], "... ok", 3.5, "Q", "is the merge queue, which lands only what passes your check"),
    (["escape", "6"], "Today", 3.5, "6", "shows what it all costs"),
    (["1", "g", "j", "|", *"search", "enter"], "Working…", 4, "|", "splits the pane"),
]


async def settle(operator):
    """Wait until every agent is where its script leaves it, and the merge queue has done."""

    def is_settled():
        sessions = list(operator.app.ui.overview.sessions.values())
        counted = all(s.added for s in sessions if s.base_branch and s.name not in UNCHANGED)
        blocked = [session for session in sessions if session.state == "blocked"]
        return counted and len(blocked) == 3 and all(s.cost_usd for s in blocked)

    def has_done():
        return [entry.status for entry in list_entries()] == ["failed"]

    await eventually(has_done, 120, lambda: [entry.__data__ for entry in list_entries()])
    await operator.until(is_settled)


async def record(core):
    frames = []
    async with dashboard(core, SIZE) as operator:
        await settle(operator)
        await operator.select("checkout-v2")
        theme = operator.app.current_theme
        for keys, ready, seconds, key, words in SCENES:
            await operator.press(*keys)
            if name := SUBJECTS.get(ready):
                await _turn_to(operator, name)
            await operator.sees(ready)
            # No condition says that every agent has redrawn itself at its new size.
            await operator.pilot.pause(0.4)
            caption = _caption(key, words, theme)
            frames.append(([*screen_rows(operator.app), Strip.blank(SIZE[0]), caption], seconds))
    return as_animation(frames, theme.background)


async def _turn_to(operator, name):
    """Select it, in a list that may still be filling."""
    for key in ("g" + "j" * 8) * 10:
        await operator.pilot.pause(0.2)
        if operator.selected == name:
            return
        await operator.press(key)
    raise AssertionError(f"{name} is not listed:\n{operator.screen}")


def _caption(key, words, theme):
    face = Style(color=theme.background, bgcolor=theme.accent, bold=True)
    parts = [Segment(f" {key} ", face)] * bool(key)
    parts.append(Segment(f" {words}", Style(color=theme.foreground, bold=True)))
    return Strip(parts).text_align(SIZE[0], "center")
