"""Commands that switch views, and move or search within one."""

from thurbox.model import OFFLINE, State
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.dialogs.filter import FilterBar
from thurbox.tui.ui import Ui, Unavailable

_SEEN_IN_THE_PANE = (State.BLOCKED, State.FAILED, State.UNKNOWN, State.EXITED)


async def view_sessions(ui: Ui) -> None:
    await ui.app.main.visit("sessions")


async def view_agents(ui: Ui) -> None:
    await ui.app.main.visit("agents")


async def view_review(ui: Ui) -> None:
    await ui.app.main.visit("review")


async def view_tasks(ui: Ui) -> None:
    await ui.app.main.visit("tasks")


async def view_inbox(ui: Ui) -> None:
    await ui.app.main.visit("inbox")


async def view_usage(ui: Ui) -> None:
    await ui.app.main.visit("usage")


async def next_waiting(ui: Ui) -> None:
    """Go to the session that has waited longest; pressed again, to each of the others once."""
    if not (waiting := ui.overview.waiting()):
        raise Unavailable("nobody needs you")
    session = _next_of(ui, waiting)
    if ui.app.main.view_name == "review" and session.state in _SEEN_IN_THE_PANE:
        await ui.app.main.switch("sessions")
    await ui.app.main.reveal(session.id)


async def next_pane(ui: Ui) -> None:
    """Leave the pane for that of the next session that waits, and type into it."""
    main, here = ui.app.main, ui.view.session if ui.app.main.typing else None
    waiting = [s for s in ui.overview.waiting() if s.state not in OFFLINE and not s.awaits_trust]
    if all(here and here.id == session.id for session in waiting):
        # Not an error, which would drop the keys that follow for this pane.
        return ui.flash("Nobody else needs you.")
    session = _next_of(ui, waiting)
    main.leave()
    await main.switch("sessions")
    await main.reveal(session.id)
    return main.enter()


def _next_of(ui: Ui, waiting: list[SessionInfo]) -> SessionInfo:
    """The one that has waited longest of those not yet visited. After the last, all come again."""
    here = ui.view.session and ui.view.session.id
    waits = {(session.id, session.waiting_since): session for session in waiting}
    ui.visited &= waits.keys()
    if waiting[0].id == here:
        ui.visited.add(next(iter(waits)))
    others = [wait for wait, session in waits.items() if session.id != here] or list(waits)
    if ui.visited.issuperset(others):
        ui.visited.clear()
    wait = next(wait for wait in others if wait not in ui.visited)
    ui.visited.add(wait)
    ui.app.withdraw_toast(waits[wait].id)
    return waits[wait]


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
