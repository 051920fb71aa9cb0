"""Recording, starting and changing tasks."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

from msgspec.structs import replace

from thurbox.hosts.local import LOCAL
from thurbox.ops import policy
from thurbox.ops.actions.framework import Json, Noted, action
from thurbox.ops.core import Core
from thurbox.ops.prompts import images
from thurbox.ops.review.backlog import Issue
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
    attempts: Sequence[str] = (),
    after: Sequence[int] = (),
    issue: Issue | None = None,
    is_read: bool = False,
) -> Noted[Json]:
    """Record a task, and with `start` or `after` run it when it may.

    With `session`, it is a prompt for that session. With `issue`, that one's text follows the
    prompt; a stranger's is only recorded, unless it `is_read`.
    """
    if session:
        policy.require(core, "task create --session", session)
    target = session.id if session else None
    start = start or bool(after)
    is_held = bool(start and issue and issue.is_from_stranger and not is_read)
    if issue:
        title = issue.title[: lifecycle.MAX_TITLE] if title is None else title
        request = replace(request, prompt="\n\n".join(filter(None, [request.prompt, issue.prompt])))
    elif request.prompt and session:
        images.put_aside_for_sessions(core, [session.id], request.prompt)
    elif request.prompt and (request.wants_box or request.host != LOCAL):
        images.put_aside(core, request.prompt)
    task, notes = lifecycle.create_task(
        core,
        request,
        title,
        session=target,
        start=start and not is_held,
        attempts=attempts,
        after=after,
        issue=issue.url if issue else None,
    )
    if issue and not issue.is_open:
        notes.append(f"issue {issue.number} is closed")
    if issue and is_held:
        notes.append(
            f"task {task.id} has not started, since {issue.author} is not of the repository's "
            f"people; read its description, and then start it with `task run {task.id}`"
        )
    return Noted(lifecycle.task_object(task), notes)


@action("task run", tool="run_task")
def run_task(
    core: Core, task: Task, *, now: Annotated[bool, "Do not wait for the tasks `after`."] = False
) -> Noted[Json]:
    """Start a recorded task, once the tasks `after` have landed and max_running_tasks allows."""
    if now:
        policy.require(core, "task run --now", task)
    if session := Session.get_or_none(Session.id == task.session_id):
        policy.require(core, "task run (for a session)", session)
    task, notes = lifecycle.run_task(core, task.id, at_once=now)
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
    after: Annotated[list[int] | None, "The tasks to start after, in place of its own."] = None,
) -> Json:
    """Change what is given of a task, and keep the rest."""
    # Either can become the prompt, whoever starts the task.
    if (title is not None or description is not None) and policy.held_level(core):
        for worker in lifecycle.workers_of(task):
            policy.require(core, "task edit (its words)", worker)
    edited = lifecycle.edit_task(
        core, task.id, title=title, description=description, status=status, after=after
    )
    if after and edited.status == "todo":
        return run_task(core, edited).result
    return lifecycle.task_object(edited)


@action("task remove", tool="remove_task")
def remove_task(core: Core, task: Task) -> Removed:
    """Remove a task from the list. Its session, if it has one, goes on."""
    lifecycle.remove_task(core, task.id)
    return Removed(removed=True, id=task.id)
