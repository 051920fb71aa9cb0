"""Commands that switch views, and move or search within one."""

from collections.abc import Sequence
from typing import TypeVar

from thurbox.model import OFFLINE, State
from thurbox.ops.state.overview import SessionInfo, TaskInfo
from thurbox.tui.dialogs.filter import FilterBar
from thurbox.tui.ui import Ui, Unavailable

_SEEN_IN_THE_PANE = (State.BLOCKED, State.FAILED, State.UNKNOWN, State.EXITED)

T = TypeVar("T", bound=SessionInfo | TaskInfo)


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
    """Go to the session that has waited longest; pressed again, to each of the others once.

    Tasks that cannot start come after the sessions.
    """
    waiting: list[SessionInfo | TaskInfo] = [*ui.overview.waiting(), *ui.overview.stuck_tasks()]
    if not waiting:
        raise Unavailable("nobody needs you")
    found, view = _next_of(ui, waiting), ui.app.main.view_name
    if isinstance(found, TaskInfo):
        return await show_task(ui, found, "tasks" if view == "tasks" else "inbox")
    if view == "review" and found.state in _SEEN_IN_THE_PANE:
        await ui.app.main.switch("sessions")
    return await ui.app.main.reveal(found.id)


async def show_task(ui: Ui, task: TaskInfo, view: str) -> None:
    """Select a task in one of the views that list it."""
    ui.filter = ""
    await ui.app.main.switch(view)
    ui.app.main.redraw()
    ui.view.select_task(task.id)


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


def _next_of(ui: Ui, waiting: Sequence[T]) -> T:
    """The one that has waited longest of those not yet visited. After the last, all come again."""
    here = [_wait_of(each) for each in (ui.view.session, ui.view.selected_task) if each]
    waits = {_wait_of(each): each for each in waiting}
    ui.visited &= waits.keys()
    if (first := next(iter(waits))) in here:
        ui.visited.add(first)
    others = [wait for wait in waits if wait not in here] or list(waits)
    if ui.visited.issuperset(others):
        ui.visited.clear()
    wait = next(wait for wait in others if wait not in ui.visited)
    ui.visited.add(wait)
    ui.app.withdraw_toast(wait[0])
    return waits[wait]


def _wait_of(waiting: SessionInfo | TaskInfo) -> tuple[str, int]:
    """What its notices are about, and since when it has waited."""
    if isinstance(waiting, TaskInfo):
        return f"task-{waiting.id}", waiting.updated_at
    return waiting.id, waiting.waiting_since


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
