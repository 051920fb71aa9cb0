"""The README's recording: start an agent, answer another, and land the work of a third."""

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from tests.support.demo import is_settled
from tests.support.operator import dashboard
from tests.support.picture import as_animation, screen_rows

SIZE = (126, 30)
LEAVE = "ctrl+\\"
# The keys, a text that shows they are done, seconds on screen, and the caption's key and words.
SCENES = [
    ([], "Working…", 3, "", "Every agent has its own tmux pane and git worktree"),
    (["n", "enter"], "What should", 1.2, "n", "starts another"),
    ([*"Add a "], "Add a", 0.3, "n", "starts another"),
    ([*"wish "], "wish", 0.3, "n", "starts another"),
    ([*"list"], "wish list", 0.8, "n", "starts another"),
    (["tab", *"wish-list"], "wish-list", 1, "n", "starts another"),
    (["enter"], "def add_a_wish", 2.5, "n", "starts another"),
    (["2", "g"], "make migrate", 3.5, "2", "shows them all, live; those that need you come first"),
    (["1", "g", "."], "3. No", 2, ".", "goes to whoever has waited longest"),
    (["enter"], "back to the list", 1.5, "Enter", "types into its pane"),
    (["1"], "the tests pass", 2, "Enter", "types into its pane"),
    ([LEAVE, "k"], "round_totals", 1.2, "Ctrl+\\", "comes back"),
    (["3"], "Check passed", 3.5, "3", "reviews finished work"),
    (["A"], "Squash", 1, "A", "approves it"),
    (["down"], "How           Merge", 1.2, "A", "approves it"),
    (["enter"], "to undo", 3.5, "u", "would undo even that"),
]


async def record(core):
    frames = []
    async with dashboard(core, SIZE) as operator:
        await operator.select("checkout-v2")
        await operator.until(lambda: is_settled(operator.app.ui.overview))
        theme = operator.app.current_theme
        for keys, ready, seconds, key, words in SCENES:
            await operator.press(*keys)
            await operator.sees(ready)
            # No condition says that every agent has redrawn itself at its new size.
            await operator.pilot.pause(0.4)
            caption = _caption(key, words, theme)
            frames.append(([*screen_rows(operator.app), Strip.blank(SIZE[0]), caption], seconds))
    return as_animation(frames, theme.background)


def _caption(key, words, theme):
    face = Style(color=theme.background, bgcolor=theme.accent, bold=True)
    parts = [Segment(f" {key} ", face)] * bool(key)
    parts.append(Segment(f" {words}", Style(color=theme.foreground, bold=True)))
    return Strip(parts).text_align(SIZE[0], "center")
