"""Commands for tasks and schedules."""

from collections.abc import Callable
from functools import partial
from typing import Any

from thurbox.ops.actions import schedules, tasks
from thurbox.ops.prompts.schedules import find_schedule
from thurbox.ops.review.backlog import Issue
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.state.overview import ScheduleInfo, TaskInfo
from thurbox.ops.tasks.lifecycle import STATUSES, find_task
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.fields import Pick, Text
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.new_task import TaskForm, TaskOptions, after_field
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.dialogs.schedule import ScheduleForm
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look import styled
from thurbox.tui.look.styled import Part
from thurbox.tui.look.tasks import waited_for
from thurbox.tui.look.words import clock
from thurbox.tui.ui import Ui


async def new_task(ui: Ui) -> None:
    await ui.app.main.switch("tasks")
    ui.perform("new")


async def schedule(ui: Ui) -> None:
    if made := await ui.ask(ScheduleForm(ui)):
        ui.flash(f"Scheduled for {clock(made['scheduled_at'])}.")


async def create(ui: Ui) -> int | None:
    return await ui.ask(TaskForm(ui, "New task", partial(record, ui)))


def record(
    ui: Ui, request: SessionRequest, options: TaskOptions, issue: Issue | None = None
) -> int:
    """Make the task that a form describes, and return its id. The operator has read `issue`."""
    more: dict[str, Any] = options._asdict() | {"issue": issue, "is_read": True}
    task, notes = tasks.create_task(ui.core, request, **more)
    ui.show_notes([] if task["after"] and task["waiting"] else notes)  # Its row says what for.
    return int(task["id"])


async def run(ui: Ui, task: TaskInfo) -> None:
    """Start a task. An issue's text is shown first; to start without other tasks is asked first."""
    now, row = task.step == "after", await ui.read(lambda: find_task(task.id))
    if row.issue and not now:
        text = styled.content([Part(row.description)])
        if not await ui.ask(Reader(ui, "Give this to an agent?", text, "use it")):
            return
    outcome = f"It will not have the work of {waited_for(task)}."
    if not now or await confirm(ui, f"Start task {task.id} now?", outcome, "start it"):
        _, notes = await ui.change(lambda: tasks.run_task(ui.core, find_task(task.id), now=now))
        ui.show_notes(notes)


async def edit(ui: Ui, task: TaskInfo) -> None:
    row = await ui.read(lambda: find_task(task.id))
    title, description = Text("Title", row.title), Paragraphs("Prompt", row.description)
    statuses = sorted(STATUSES, key=lambda status: status != row.status)
    status = Pick(
        "Status",
        [Option(name, name.replace("_", " ").replace("todo", "to do")) for name in statuses],
    )
    after = after_field(ui, task)

    def prepare() -> Callable[[], object]:
        changes: dict[str, Any] = {"title": title.value, "description": description.value}
        # It may have started or finished while the form was open.
        changes["status"] = status.value if status.value != row.status else None
        waits_for = tuple(map(int, after.values))
        changes["after"] = list(waits_for) if waits_for != task.after else None
        return lambda: tasks.edit_task(ui.core, find_task(task.id), **changes)

    fields = [title, description, status, *[after] * (row.status == "todo")]
    await ui.ask(Form(ui, f"Task {task.id}", "save", fields, prepare))


async def remove(ui: Ui, task: TaskInfo) -> None:
    outcome = f"{task.title}\n\nThis cannot be undone. Its session, if it has one, goes on."
    if await confirm(ui, f"Remove task {task.id}?", outcome, "remove"):
        await ui.change(lambda: tasks.remove_task(ui.core, find_task(task.id)))


async def cancel_schedule(ui: Ui, planned: ScheduleInfo) -> None:
    if await confirm(ui, "Cancel this schedule?", planned.summary, "cancel it"):
        await ui.change(lambda: schedules.cancel_schedule(ui.core, find_schedule(planned.id)))
