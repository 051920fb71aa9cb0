"""`task`."""

from typing import Any

import click

from thurbox.cli.creating import request_from, session_options
from thurbox.cli.framework import ID, REF, TEXT, Group, core, find
from thurbox.cli.output import note, show
from thurbox.ops.actions import tasks
from thurbox.ops.tasks.lifecycle import STATUSES, find_task

task = Group("task", help="A task is a prompt that gets a worktree and an agent of its own.")

id_argument = click.argument("task_id", type=ID, metavar="ID")
status_choice = click.Choice(STATUSES)


def _add_recording_verb(name: str, help: str, *, start: bool) -> None:
    @task.command(name, help=help)
    @click.option("--title", help="By default, the start of the prompt.")
    @click.option("--session", type=REF, help="Give it to this session, and make no new one.")
    @session_options(for_task=True)
    def record(title: str | None, session: str | None, **options: Any) -> None:
        request, target = request_from(options), find(session) if session else None
        result, notes = tasks.create_task(core(), request, title, session=target, start=start)
        note(notes)
        show(result)


_add_recording_verb("new", "Make the worktree, start the agent and prompt it.", start=True)
_add_recording_verb("create", "Record a task for `task run` to start.", start=False)


@task.command()
@id_argument
def run(task_id: int) -> None:
    """Start a recorded task, as soon as max_running_tasks allows."""
    result, notes = tasks.run_task(core(), find_task(task_id))
    note(notes)
    show(result)


@task.command("list")
@click.option("--status", type=status_choice, help="Only these.")
def list_(status: tasks.Status | None) -> None:
    """List tasks."""
    rows = tasks.list_tasks(core(), status)
    show(rows, columns=("id", "status", "waiting", "session_id", "title", "error"))


@task.command("show")
@id_argument
def show_(task_id: int) -> None:
    """Show one task."""
    show(tasks.get_task(core(), find_task(task_id)))


@task.command()
@id_argument
@click.option("--title", help="At most 200 characters.")
@click.option(
    "--description",
    "--prompt",
    "description",
    type=TEXT,
    help="Its prompt, if it has yet to start.",
)
@click.option("--status", type=status_choice, help="`done` frees its slot.")
def edit(task_id: int, **changes: Any) -> None:
    """Change a task."""
    show(tasks.edit_task(core(), find_task(task_id), **changes))


@task.command()
@id_argument
def remove(task_id: int) -> None:
    """Remove a task from the list. Its session goes on."""
    show(tasks.remove_task(core(), find_task(task_id)), f"Removed task {task_id}.")
