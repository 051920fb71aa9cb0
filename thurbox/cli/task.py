"""`task`."""

import sys
from typing import Any

import click

from thurbox.cli.creating import request_from, session_options
from thurbox.cli.framework import ID, REF, TEXT, Group, core, find
from thurbox.cli.output import note, show, wants_text
from thurbox.errors import UsageError
from thurbox.ops.actions import attempts, backlog, tasks
from thurbox.ops.review.backlog import Issue
from thurbox.ops.tasks.lifecycle import STATUSES, find_task

task = Group("task", help="A task is a prompt that gets a worktree and an agent of its own.")

id_argument = click.argument("task_id", type=ID, metavar="ID")
after_option = click.option(
    "--after",
    multiple=True,
    type=ID,
    metavar="ID",
    help="Start by itself, once this task's work has landed. Repeatable.",
)
status_choice = click.Choice(STATUSES)


def _add_recording_verb(name: str, help: str, *, start: bool) -> None:
    @task.command(name, help=help)
    @click.option("--title", help="By default, the start of the prompt.")
    @click.option("--session", type=REF, help="Give it to this session, and make no new one.")
    @click.option(
        "--attempt",
        multiple=True,
        metavar="AGENT[:MODEL]",
        help="Give it to this agent, beside others and from the same commit. Repeatable.",
    )
    @after_option
    @click.option("--issue", metavar="N|URL", help="Take its text from this issue, through gh.")
    @click.option("--yes", is_flag=True, help="Start on a stranger's issue without showing it.")
    @session_options(for_task=True)
    def record(
        title: str | None,
        session: str | None,
        attempt: tuple[str, ...],
        after: tuple[int, ...],
        issue: str | None,
        yes: bool,
        **options: Any,
    ) -> None:
        request, target = request_from(options), find(session) if session else None
        found = None if issue is None else backlog.get_issue(core(), issue, request, target)
        result, notes = tasks.create_task(
            core(),
            request,
            title,
            session=target,
            start=start,
            attempts=attempt,
            after=after,
            issue=found,
            is_read=yes or bool(found and (start or after) and _is_confirmed(found)),
        )
        note(notes)
        show(result)


def _is_confirmed(issue: Issue) -> bool:
    """Show an issue's text to someone at a terminal, and ask. To refuse ends the command."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    click.echo(f"{issue.prompt}\n", err=True)
    return click.confirm("Give this to the agent?", abort=True, err=True)


_add_recording_verb("new", "Make the worktree, start the agent and prompt it.", start=True)
_add_recording_verb("create", "Record a task for `task run` to start.", start=False)


@task.command()
@id_argument
@click.option("--now", is_flag=True, help="Do not wait for other tasks' work to land.")
def run(task_id: int, now: bool) -> None:
    """Start a recorded task, as soon as max_running_tasks allows."""
    result, notes = tasks.run_task(core(), find_task(task_id), now=now)
    note(notes)
    show(result)


@task.command()
@id_argument
@click.option("--check", is_flag=True, help="First run the project's check where it has not run.")
def compare(task_id: int, check: bool) -> None:
    """Compare a task's attempts: check, size, time, cost and closing message."""
    rows = (attempts.check_and_compare if check else attempts.compare)(core(), find_task(task_id))
    columns = ("name", "state", "check", "files", "added", "removed", "time", "cost", "text")
    show([_for_people(row) for row in rows] if wants_text() else rows, columns=columns)


def _for_people(row: dict[str, Any]) -> dict[str, Any]:
    worked, cost = row["worked_ms"], row["cost_usd"]
    return row | {
        "name": row["session_name"],
        "time": None if worked is None else f"{worked // 60_000}:{worked // 1000 % 60:02}",
        "cost": None if cost is None else f"${cost:.2f}",
        "text": row["error"] or row["reply"],
    }


@task.command()
@id_argument
@click.argument("old", type=REF)
@click.argument("new", type=REF)
def diff(task_id: int, old: str, new: str) -> None:
    """Show how one attempt's files differ from another's."""
    found = attempts.diff(core(), find_task(task_id), find(old), find(new))
    show(found, found["diff"].rstrip("\n") or "Their files are the same.")


@task.command()
@id_argument
@click.argument("ref", type=REF)
def pick(task_id: int, ref: str) -> None:
    """Keep one attempt, and delete the others. `task unpick` brings them back."""
    result = attempts.pick(core(), find_task(task_id), find(ref))
    deleted = ", ".join(each["name"] for each in result["deleted"]) or "no other"
    show(result, f"Kept {find(ref).name}, and deleted {deleted}.")


@task.command()
@id_argument
def unpick(task_id: int) -> None:
    """Restore the attempts that were deleted last."""
    result, notes = attempts.unpick(core(), find_task(task_id))
    note(notes)
    show(result, f"Restored {', '.join(each['name'] for each in result['restored'])}.")


@task.command("list")
@click.option("--status", type=status_choice, help="Only these.")
def list_(status: tasks.Status | None) -> None:
    """List tasks."""
    rows = tasks.list_tasks(core(), status)
    show(rows, columns=("id", "status", "waiting", "after", "session_id", "title", "error"))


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
@after_option
@click.option("--no-after", is_flag=True, help="Wait for no task, and do not start by itself.")
def edit(task_id: int, after: tuple[int, ...], no_after: bool, **changes: Any) -> None:
    """Change a task. --after replaces the tasks that it waits for."""
    if after and no_after:
        raise UsageError("give either --after or --no-after, not both")
    changes["after"] = list(after) if after or no_after else None
    show(tasks.edit_task(core(), find_task(task_id), **changes))


@task.command()
@id_argument
def remove(task_id: int) -> None:
    """Remove a task from the list. Its session goes on."""
    show(tasks.remove_task(core(), find_task(task_id)), f"Removed task {task_id}.")
