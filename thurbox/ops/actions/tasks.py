"""Recording, starting and changing tasks."""

from typing import Annotated, Literal, TypedDict

from thurbox.ops import policy
from thurbox.ops.actions.framework import Json, Noted, action
from thurbox.ops.core import Core
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks import lifecycle
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task

Status = Literal["todo", "in_progress", "done"]


class Removed(TypedDict):
    removed: bool
    id: int


@action("task create")
def create_task(
    core: Core,
    request: SessionRequest,
    title: str | None = None,
    *,
    session: Session | None = None,
    start: bool = False,
) -> Noted[Json]:
    """Record a task, and with `start` run it. With `session`, it is a prompt for that session."""
    if session:
        policy.require(core, "task create --session", session)
    target = session.id if session else None
    task, notes = lifecycle.create_task(core, request, title, session=target, start=start)
    return Noted(lifecycle.task_object(task), notes)


@action("task run", tool="run_task")
def run_task(core: Core, task: Task) -> Noted[Json]:
    """Start a recorded task, as soon as max_running_tasks allows."""
    if session := Session.get_or_none(Session.id == task.session_id):
        policy.require(core, "task run (for a session)", session)
    task, notes = lifecycle.run_task(core, task.id)
    return Noted(lifecycle.task_object(task), notes)


@action("task list", tool="list_tasks")
def list_tasks(core: Core, status: Annotated[Status | None, "Only these."] = None) -> list[Json]:
    """List tasks, oldest first, each with the `session_id` that works on it."""
    return lifecycle.list_tasks(status)


@action("task show", tool="get_task")
def get_task(core: Core, task: Task) -> Json:
    """Get one task, with the `error` of a start that failed."""
    return lifecycle.task_object(task)


@action("task edit", tool="edit_task")
def edit_task(
    core: Core,
    task: Task,
    *,
    title: Annotated[str | None, "At most 200 characters."] = None,
    description: Annotated[str | None, "Its prompt, if it has yet to start."] = None,
    status: Annotated[Status | None, "`done` frees its slot."] = None,
) -> Json:
    """Change what is given of a task, and keep the rest."""
    # Either can become the prompt, whoever starts the task.
    if (title is not None or description is not None) and policy.held_level(core):
        policy.require(core, "task edit (its words)", lifecycle.worker_of(task))
    edited = lifecycle.edit_task(core, task.id, title=title, description=description, status=status)
    return lifecycle.task_object(edited)


@action("task remove", tool="remove_task")
def remove_task(core: Core, task: Task) -> Removed:
    """Remove a task from the list. Its session, if it has one, goes on."""
    lifecycle.remove_task(core, task.id)
    return Removed(removed=True, id=task.id)
