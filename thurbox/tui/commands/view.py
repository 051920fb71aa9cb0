"""Commands that switch views, and move or search within one."""

from thurbox.tui.dialogs.filter import FilterBar
from thurbox.tui.ui import Ui, Unavailable


async def view_sessions(ui: Ui) -> None:
    await ui.app.main.visit("sessions")


async def view_agents(ui: Ui) -> None:
    await ui.app.main.visit("agents")


async def view_review(ui: Ui) -> None:
    await ui.app.main.visit("review")


async def view_tasks(ui: Ui) -> None:
    await ui.app.main.visit("tasks")


async def next_waiting(ui: Ui) -> None:
    """Go to the session that has waited longest; pressed again, on to the next."""
    waiting = [session.id for session in ui.overview.waiting()]
    if not waiting:
        raise Unavailable("nobody needs you")
    here = ui.view.session.id if ui.view.session else None
    going_on = here in waiting and here in (ui.last_waiting_id, waiting[0])
    index = waiting.index(here) + 1 if here and going_on else 0
    session_id = ui.last_waiting_id = waiting[index % len(waiting)]
    ui.app.withdraw_toast(session_id)
    await ui.app.main.reveal(session_id)


async def filter(ui: Ui) -> None:
    await ui.ask(FilterBar(ui))


async def scrollback(ui: Ui, *, search: bool = False) -> None:
    session = ui.session
    await ui.app.main.switch("sessions")
    await ui.app.main.reveal(session.id)
    if pane := ui.view.pane:
        pane.browse(search=search)


async def search(ui: Ui) -> None:
    await scrollback(ui, search=True)


async def details(ui: Ui) -> None:
    await _in_sessions_view(ui, "details")


async def zoom(ui: Ui) -> None:
    await _in_sessions_view(ui, "zoom")


async def _in_sessions_view(ui: Ui, action: str) -> None:
    await ui.app.main.switch("sessions")
    ui.perform(action)
