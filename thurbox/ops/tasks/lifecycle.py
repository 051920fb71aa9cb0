"""Tasks: recording, editing and starting them, no more at once than `max_running_tasks`."""

import json
import textwrap
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from peewee import fn

from thurbox.agents.registry import COMMAND, SHELL
from thurbox.errors import NotFound, ThurboxError, UsageError, expected
from thurbox.model import ENDED, EventKind, State
from thurbox.ops import policy
from thurbox.ops.core import Core
from thurbox.ops.names import as_name, names_in_use, unused
from thurbox.ops.plain_text import printable
from thurbox.ops.prompts.queue import check_text
from thurbox.ops.refs import find_session, require_live
from thurbox.ops.results import plain_rows
from thurbox.ops.sessions import sharing
from thurbox.ops.sessions.access.limits import equipment_of, role_of
from thurbox.ops.sessions.creation import CREATING_LOCK, create_drafted, pass_gate
from thurbox.ops.sessions.drafting import Decisions, Drafter
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks.checkout_requests import ask_to_run
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt, enqueue
from thurbox.store.sessions import Phase, Session
from thurbox.store.tasks import Step, Task, mark_done, mark_started

STATUSES = ("todo", "in_progress", "done")
MAX_TITLE = 200

# Stored beside the options in a task's request.
_DECISIONS, _FOR_A_SESSION = "settled", "for_a_session"
_BESIDE_A_SESSION = {"prompt", "repo_path", "host"}  # The others describe a new session.
_TAKING_A_SLOT = (Step.NEW, Step.STARTING, Step.FIRST_TURN)


class Outcome(NamedTuple):
    task: Task
    notes: list[str]


def create_task(
    core: Core,
    request: SessionRequest,
    title: str | None = None,
    *,
    session: str | None = None,
    start: bool = False,
) -> Outcome:
    """Record a task, whose description is `request.prompt`.

    With `session`, it is a prompt for that session. With `start`, either the task exists and runs
    (or waits for a slot), or nothing was made.
    """
    first_line = (request.prompt or "").strip().partition("\n")[0]
    if title is None and not first_line:
        raise UsageError("a task needs a title or a prompt")
    title = check_title(_shortened(first_line) if title is None else title)
    target = None if session is None else find_session(session)
    if target:
        if others := msgspec.to_builtins(request).keys() - _BESIDE_A_SESSION:
            raise UsageError(
                f"{target.name} keeps its own agent, checkout and access; "
                f"leave out --{min(others).replace('_', '-')}, or --session"
            )
        # Drafted only for the gate. A shell is on every host, where the default agent may not be.
        request = SessionRequest(
            prompt=request.prompt, agent=SHELL, host=target.host, repo_path=target.cwd
        )
    # A task for a session starts nothing, so nothing about the caller bounds it.
    drafter = Drafter(core.acting_for(core.environment, None) if target else core)
    checked = drafter.check(replace(request, worktree=request.checkout is None))
    if target:
        checked.session.agent = target.agent
    pass_gate(core, checked, "before:task.create", title=title)
    stored = msgspec.to_builtins(replace(drafter.resolved_request(checked), prompt=None))
    stored[_DECISIONS] = msgspec.to_builtins(checked.decisions)
    stored[_FOR_A_SESSION] = target is not None
    must_ask = start and sharing.needs_approval(core, checked.shares)
    start = start and not must_ask
    task = Task(title=title, description=request.prompt or "", request=stored)
    task.creator_id, task.session_id = core.caller_id, target.id if target else None
    with core.lock(CREATING_LOCK).held(shared=True):
        with db.atomic():
            task.step = None if not start else Step.NEW if _has_free_slot(core) else Step.WAITING
            task.save()
            if task.step != Step.NEW:
                emit(EventKind.TASK_CREATED, task_id=task.id)
            if task.step == Step.WAITING:
                _keep_environment(core, task)
        if must_ask:
            _ask_first(core, task)
        if task.step != Step.NEW:
            return Outcome(task, [_waiting_note(core)] if start else [])
        try:
            return _start(core, task)
        except BaseException:
            Task.delete().where(Task.id == task.id, Task.step == Step.NEW).execute()
            raise


def run_approved_task(core: Core, task_id: int) -> Outcome:
    """Start a task whose shared checkout the operator has approved, for this one start."""
    task = find_task(task_id)
    decisions, this = _stored(task)[1], Task.id == task_id
    decisions.shares = sharing.approved(decisions.shares)
    Task.update(request={**task.request, _DECISIONS: msgspec.to_builtins(decisions)}).where(
        this
    ).execute()
    try:
        return run_task(core, task_id)
    except BaseException:
        Task.update(request=task.request).where(this).execute()
        raise


def run_task(core: Core, task_id: int) -> Outcome:
    task = find_task(task_id)
    if task.status == "todo":
        _ask_first(core, task)
    with core.lock(CREATING_LOCK).held(shared=True):
        with db.atomic():
            task = find_task(task_id)
            if task.status != "todo" or task.step in _TAKING_A_SLOT:
                raise ThurboxError(f"task {task_id} has started already; see `task show {task_id}`")
            task.step = Step.STARTING if _has_free_slot(core) else Step.WAITING
            task.error, task.creator_id, task.updated_at = None, core.caller_id, now()
            task.save()
            if task.step == Step.WAITING:
                _keep_environment(core, task)
                return Outcome(task, [_waiting_note(core)])
        return _start_recorded(core, task)


def advance_tasks(core: Core) -> None:
    """Free the slots of tasks whose first turn is over, and fill them from the waiting list."""
    for task in list(Task.select().where(Task.step == Step.FIRST_TURN)):
        if _first_turn_is_over(task):
            this = (Task.id == task.id) & (Task.step == Step.FIRST_TURN)
            Task.update(step=None, error=_first_turn_error(task)).where(this).execute()
    waiting = Task.select().where(Task.step == Step.WAITING).order_by(Task.id)
    while waiting.exists() and _has_free_slot(core, for_the_list=True):
        with core.lock(CREATING_LOCK).held(shared=True):
            with db.atomic():
                task = waiting.clone().first()
                if task is None or not _has_free_slot(core, for_the_list=True):
                    return
                task.step = Step.STARTING
                task.save()
            kept = core.host().read(environment_file(core, task.id))
            asker = core.acting_for(json.loads(kept) if kept else core.environment, task.creator_id)
            _start_recorded(asker, task)


def recover_tasks() -> None:
    """Undo the start of tasks whose creator was killed. Call when nobody is creating anything."""
    # While its half-made session is there, a new attempt would meet that one's branch.
    half_made = Session.select(Session.task_id).where(
        Session.phase == Phase.CREATING, Session.task_id.is_null(False)
    )
    cut_off = Task.id.not_in(half_made)
    Task.delete().where(Task.step == Step.NEW, cut_off).execute()
    Task.update(step=Step.WAITING).where(Task.step == Step.STARTING, cut_off).execute()


def list_tasks(status: str | None = None) -> list[dict[str, Any]]:
    """The tasks as objects, oldest first."""
    listed = Task.step.is_null() | (Task.step != Step.NEW)
    return _objects(listed & (Task.status == status) if status else listed)


def find_task(task_id: int) -> Task:
    task: Task | None = Task.get_or_none(Task.id == task_id)
    if task is None:
        raise NotFound(f"no task {task_id}; see `task list`")
    return task


def worker_of(task: Task) -> Session:
    """The session that gets the task's prompt; if there is none yet, an unsaved one like it."""
    session: Session | None = Session.get_or_none(Session.id == task.session_id)
    if session is None:
        request, decided = _stored(task)
        session = Session(
            name=f"the agent of task {task.id}",
            host=request.host,
            repo_path=request.repo_path,
            agent=request.agent or COMMAND,
            agent_args=request.agent_arg,
            role=request.role,
            mcp_servers=request.mcp_server,
            limits=decided.limits,
        )
        session.access = equipment_of(session, role_of(session)).access
    return session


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
        task = find_task(task_id)
        task.title = task.title if title is None else check_title(title)
        task.description = task.description if description is None else description
        if status == "done":
            mark_done(task_id)
        elif status is not None:
            task.status = status
        task.updated_at = now()
        task.save()
    return find_task(task_id)


def remove_task(core: Core, task_id: int) -> Task:
    """Delete a task. Its session, if it has one, goes on."""
    with db.atomic():
        task = find_task(task_id)
        if task.step in (Step.NEW, Step.STARTING):
            raise ThurboxError(f"task {task_id} is starting; try again in a moment")
        task.delete_instance()
        emit(EventKind.TASK_REMOVED, task.session_id, task_id=task.id)
    core.host().remove(environment_file(core, task_id))
    return task


def environment_file(core: Core, task_id: int) -> str:
    """The file that holds, while a task waits, the environment of whoever asked for it."""
    return f"{core.paths.data_dir}/launch/task-{task_id}.json"


def _start_recorded(core: Core, task: Task) -> Outcome:
    try:
        outcome = _start(core, task)
    except Exception as error:
        cause = str(expected(error) or repr(error))
        with db.atomic():
            Task.update(step=None, error=cause).where(Task.id == task.id).execute()
            emit(EventKind.TASK_FAILED, task.creator_id, task_id=task.id, error=cause)
        raise
    finally:
        core.host().remove(environment_file(core, task.id))
    return outcome


def _start(core: Core, task: Task) -> Outcome:
    text = task.description or task.title
    if task.session_id:
        with db.atomic():
            session = require_live(Session.get_by_id(task.session_id))
            prompt = enqueue(session.id, text, sender_level=policy.held_level(core))
            mark_started(task, session.id, prompt.id)
        return Outcome(task, [])
    if task.request.get(_FOR_A_SESSION):
        raise ThurboxError(
            f"task {task.id} was for a session that has been purged; make a new task"
        )
    request, decisions = _stored(task)
    name = request.name or unused(as_name(task.title), names_in_use())
    drafter = Drafter(core)
    draft = drafter.draft(
        drafter.with_worktree_if_possible(replace(request, name=name, prompt=text)), decisions
    )
    draft.session.task_id = task.id
    (created,) = create_drafted(core, [draft])
    return Outcome(find_task(task.id), created.notes)


def _first_turn_is_over(task: Task) -> bool:
    session = Session.get_or_none(Session.id == task.session_id, Session.phase == Phase.LIVE)
    if session is None or session.state in ENDED:
        return True
    # A program that reports nothing has only the one turn, which ends when it does.
    is_open = Prompt.select(Prompt.open).where(Prompt.id == task.prompt_id).scalar()
    return not is_open and session.state not in (State.STARTING, State.RUNNING)


def _first_turn_error(task: Task) -> str | None:
    session = Session.get_or_none(Session.id == task.session_id, Session.phase == Phase.LIVE)
    if session is None:
        return "its session was deleted in its first turn"
    if session.exit_code:
        return f"its agent exited with code {session.exit_code}"
    return f"its first turn failed: {session.error}" if session.state == State.FAILED else None


def _has_free_slot(core: Core, *, for_the_list: bool = False) -> bool:
    """Whether another task may start. A new one does not pass those that already wait."""
    cap = core.config.settings.max_running_tasks
    steps = _TAKING_A_SLOT if for_the_list else (*_TAKING_A_SLOT, Step.WAITING)
    return not cap or Task.select().where(Task.step.in_(steps)).count() < cap


def _waiting_note(core: Core) -> str:
    cap = core.config.settings.max_running_tasks
    return f"it waits for a slot, since max_running_tasks is {cap}"


def _keep_environment(core: Core, task: Task) -> None:
    core.host().write(environment_file(core, task.id), json.dumps(core.environment).encode())


def _stored(task: Task) -> tuple[SessionRequest, Decisions]:
    options = {key: value for key, value in task.request.items() if key != _FOR_A_SESSION}
    decisions = msgspec.convert(options.pop(_DECISIONS, {}), Decisions)
    return msgspec.convert(options, SessionRequest), decisions


def _ask_first(core: Core, task: Task) -> None:
    """Put a task to the operator if the checkout that it shares needs approval."""
    request, decisions = _stored(task)
    if sharing.needs_approval(core, decisions.shares):
        ask_to_run(core, task, Drafter(core).check(request, decisions))


def _shortened(line: str) -> str:
    short = textwrap.shorten(line[:200], 60, placeholder="…")
    return short if short != "…" else f"{line[:59]}…"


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
