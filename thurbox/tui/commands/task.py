"""Commands for tasks and schedules."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from thurbox.ops.actions import schedules, tasks
from thurbox.ops.prompts.schedules import find_schedule
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.state.overview import ScheduleInfo, TaskInfo
from thurbox.ops.tasks.lifecycle import STATUSES, find_task
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.fields import Pick, Text
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.new_session import SessionForm
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.schedule import ScheduleForm
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look.words import clock
from thurbox.tui.ui import Ui


async def new_task(ui: Ui) -> None:
    await ui.app.main.switch("tasks")
    ui.perform("new")


async def schedule(ui: Ui) -> None:
    if made := await ui.ask(ScheduleForm(ui)):
        ui.flash(f"Scheduled for {clock(made['scheduled_at'])}.")


async def create(ui: Ui) -> int | None:
    when = Pick("Start", [Option("now", "Now"), Option("later", "Later", "keep it in the list")])

    def record(request: SessionRequest) -> int:
        unnamed = replace(request, name=None)
        task, notes = tasks.create_task(ui.core, unnamed, request.name, start=when.value == "now")
        ui.show_notes(notes)
        return int(task["id"])

    title = Text("Title", "", "The prompt's first line")
    return await ui.ask(SessionForm(ui, "New task", "add", record, name=title, more=[when]))


async def run(ui: Ui, task: TaskInfo) -> None:
    ui.show_notes((await ui.change(lambda: tasks.run_task(ui.core, find_task(task.id)))).notes)


async def edit(ui: Ui, task: TaskInfo) -> None:
    row = await ui.read(lambda: find_task(task.id))
    title, description = Text("Title", row.title), Paragraphs("Prompt", row.description)
    statuses = sorted(STATUSES, key=lambda status: status != row.status)
    status = Pick(
        "Status",
        [Option(name, name.replace("_", " ").replace("todo", "to do")) for name in statuses],
    )

    def prepare() -> Callable[[], object]:
        changes: dict[str, Any] = {"title": title.value, "description": description.value}
        # It may have started or finished while the form was open.
        changes["status"] = status.value if status.value != row.status else None
        return lambda: tasks.edit_task(ui.core, find_task(task.id), **changes)

    await ui.ask(Form(ui, f"Task {task.id}", "save", [title, description, status], prepare))


async def remove(ui: Ui, task: TaskInfo) -> None:
    outcome = f"{task.title}\n\nThis cannot be undone. Its session, if it has one, goes on."
    if await confirm(ui, f"Remove task {task.id}?", outcome, "remove"):
        await ui.change(lambda: tasks.remove_task(ui.core, find_task(task.id)))


async def cancel_schedule(ui: Ui, planned: ScheduleInfo) -> None:
    if await confirm(ui, "Cancel this schedule?", planned.summary, "cancel it"):
        await ui.change(lambda: schedules.cancel_schedule(ui.core, find_schedule(planned.id)))
