"""Commands for the dashboard itself: the palette, help, the theme and quitting."""

from thurbox.config.keys import ACTIONS, THEMES
from thurbox.ops.actions.setup import set_theme
from thurbox.tui.dialogs.choose import Choose
from thurbox.tui.dialogs.help import Help
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.ui import Ui

# What people look for, where an action's own words are different.
_SYNONYMS = {
    "view_review": ("diff",),
    "search": ("find",),
    "scrollback": ("logs",),
    "new": ("new agent", "new worktree"),
    "shell": ("terminal",),
    "side_by_side": ("split", "split right", "vertical split"),
    "stack": ("split down", "horizontal split"),
    "zoom_pane": ("maximize",),
    "close_pane": ("unsplit",),
    "stop": ("kill",),
    "approve": ("pull request", "pr", "land"),
    "sync": ("rebase", "pull"),
    "delete": ("remove", "close", "archive"),
    "theme": ("dark", "light", "colours", "colors"),
    "quit": ("exit",),
}


async def palette(ui: Ui) -> None:
    options = [
        Option(
            id,
            f"{topic}: {description}",
            ui.keymap.face(id),
            (label, id.replace("_", " "), *_SYNONYMS.get(id, ())),
        )
        for id, topic, _, label, description in ACTIONS.values()
        if id not in ("palette", "leave")
    ]
    options += [
        Option(session.id, f"Go to: {session.name}", ui.overview.projects[session.project_id].name)
        for session in ui.overview.sessions.values()
    ]
    chosen = await ui.ask(Choose(ui, "Commands", options))
    if chosen in ACTIONS:
        ui.perform(chosen)
    elif chosen:
        await ui.app.main.reveal(chosen)


async def help(ui: Ui) -> None:
    await ui.ask(Help(ui))


async def theme(ui: Ui) -> None:
    def preview(name: str) -> None:
        ui.app.theme = name

    def note(name: str) -> str:
        return "dark" if ui.app.available_themes[name].dark else "light"

    names = sorted(THEMES, key=lambda name: name != ui.app.theme)
    try:
        chosen = await ui.ask(Choose(ui, "Theme", [Option(n, n, note(n)) for n in names], preview))
        if chosen:
            await ui.read(lambda: set_theme(ui.core, chosen))
    finally:
        ui.app.apply_settings()


async def quit(ui: Ui) -> None:
    await ui.app.action_quit()
