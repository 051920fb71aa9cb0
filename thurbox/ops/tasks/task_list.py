"""Tasks as entries in a list. ops.tasks.tasks starts them."""

from typing import Any

from peewee import fn

from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.model import EventKind
from thurbox.ops.access.callers import check_prompt, refuse_if_read_only
from thurbox.ops.core import Core
from thurbox.ops.plain_text import printable
from thurbox.ops.prompts.prompts import check_text
from thurbox.ops.results import plain_rows
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.sessions import Session
from thurbox.store.tasks import Step, Task

STATUSES = ("todo", "in_progress", "done")
MAX_TITLE = 200


def list_tasks(status: str | None = None) -> list[dict[str, Any]]:
    """As objects, oldest first."""
    listed = Task.step.is_null() | (Task.step != Step.NEW)
    return _objects(listed & (Task.status == status) if status else listed)


def find_task(task_id: int) -> Task:
    task: Task | None = Task.get_or_none(Task.id == task_id)
    if task is None:
        raise NotFound(f"no task {task_id}; see `task list`")
    return task


def task_object(task: Task) -> dict[str, Any]:
    if not (found := _objects(Task.id == task.id)):
        raise NotFound(f"task {task.id} has been removed")
    return found[0]


def check_title(title: str) -> str:
    if not 0 < len(title := printable(" ".join(title.split()))) <= MAX_TITLE:
        raise UsageError(f"a task's title has 1 to {MAX_TITLE} characters")
    return title


def edit_task(
    core: Core,
    task_id: int,
    *,
    title: str | None = None,
    description: str | None = None,
    status: str | None = None,
) -> Task:
    if status not in (None, *STATUSES):
        raise UsageError(f"no status {status!r}; there are: {', '.join(STATUSES)}")
    if description:
        check_text(description, "description")
    with db.atomic():
        task = _changeable(core, task_id)
        is_reworded = title is not None or description is not None
        if is_reworded and (target := Session.get_or_none(Session.id == task.session_id)):
            check_prompt(core, target, raw=False)
        task.title = task.title if title is None else check_title(title)
        task.description = task.description if description is None else description
        if status == "done":
            mark_done(task_id)
        elif status is not None:
            task.status = status
        task.updated_at = now()
        task.save()
    return find_task(task_id)


def mark_done(task_id: int) -> None:
    """Call inside a transaction."""
    task = Task.get_or_none(Task.id == task_id)
    if task is not None and task.status != "done":
        task.status, task.error, task.updated_at = "done", None, now()
        task.step = None if task.step in (Step.WAITING, Step.FIRST_TURN) else task.step
        task.save()
        emit(EventKind.TASK_DONE, task.session_id, task_id=task.id)


def remove_task(core: Core, task_id: int) -> Task:
    """Its session, if it has one, goes on."""
    with db.atomic():
        task = _changeable(core, task_id)
        if task.step in (Step.NEW, Step.STARTING):
            raise ThurboxError(f"task {task_id} is starting; try again in a moment")
        task.delete_instance()
        emit(EventKind.TASK_REMOVED, task.session_id, task_id=task.id)
    core.host().remove(environment_file(core, task_id))
    return task


def environment_file(core: Core, task_id: int) -> str:
    """Holds, while a task waits, the environment of the program that asked for it."""
    return f"{core.paths.data_dir}/launch/task-{task_id}.json"


def _changeable(core: Core, task_id: int) -> Task:
    task = find_task(task_id)
    if core.caller_id not in (task.creator_id, task.session_id):
        refuse_if_read_only(core, f"change task {task_id}, which is not its own")
    return task


def _objects(condition: Any) -> list[dict[str, Any]]:
    query = Task.select(
        *(Task.id, Task.title, Task.description, Task.status, Task.session_id),
        *(Task.created_at, Task.updated_at, Task.error, Task.step),
        fn.json_extract(Task.request, "$.repo_path").alias("repo_path"),
    )
    rows = plain_rows(query.where(condition).order_by(Task.id))
    for row in rows:
        row["waiting"] = row.pop("step") == Step.WAITING
    return rows
