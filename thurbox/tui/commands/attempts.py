"""The command that compares a task's attempts, and keeps one."""

from thurbox.model import BUSY
from thurbox.ops.actions import attempts
from thurbox.ops.refs import find_session
from thurbox.ops.state.overview import TaskInfo
from thurbox.ops.tasks.lifecycle import find_task
from thurbox.tui.commands.shared import may_interrupt
from thurbox.tui.commands.trash import restore
from thurbox.tui.dialogs.compare import Compare
from thurbox.tui.look.sessions import name_or_count
from thurbox.tui.look.tasks import attempts_at
from thurbox.tui.ui import Ui, Unavailable, Undo


async def compare(ui: Ui) -> None:
    """Compare the attempts at the selected session's task, and act on the choice."""
    task = next((t for t in ui.overview.tasks if t.id == ui.session.task_id), None)
    if not (task and task.attempts):
        raise Unavailable("this has no attempts; write a task with `Also try` filled in")
    if not (decision := await ui.ask(Compare(ui, task))):
        return
    if decision.is_picked:
        await _pick(ui, task, decision.session_id)
    else:
        await ui.app.main.switch("sessions")
        await ui.app.main.reveal(decision.session_id)
        ui.perform("view_review")


async def _pick(ui: Ui, task: TaskInfo, session_id: str) -> None:
    others = [s for s in attempts_at(ui.overview, task.id) if s.id != session_id]
    busy = [session for session in others if session.state in BUSY]
    if busy and not await may_interrupt(ui, others, "delete", "You can undo this.", always=True):
        return
    async with ui.undo_lock:
        picked = await ui.change(
            lambda: attempts.pick(ui.core, find_task(task.id), find_session(session_id))
        )
        deleted = [each["id"] for each in picked["deleted"]]
        ui.undoable.append(Undo("pick", lambda: restore(ui, deleted)))
    await ui.app.main.reveal(session_id)
    ui.flash(
        f"Kept it, and deleted {name_or_count(others)}. Press {ui.keymap.way_to('undo')} to undo."
    )
