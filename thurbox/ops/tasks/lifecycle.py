"""Tasks: recording, editing and starting them, no more at once than `max_running_tasks`."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from peewee import fn

from thurbox.agents.registry import COMMAND, SHELL
from thurbox.errors import NotFound, ThurboxError, UsageError, expected
from thurbox.model import ENDED, EventKind, PromptOrigin, State
from thurbox.ops import policy
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.ops.names import as_name, names_in_use, unused
from thurbox.ops.plain_text import printable
from thurbox.ops.prompts.queue import check_text
from thurbox.ops.refs import find_session, require_live
from thurbox.ops.results import plain_rows
from thurbox.ops.sessions import sharing
from thurbox.ops.sessions.access.limits import equipment_of, role_of
from thurbox.ops.sessions.creation import CREATING_LOCK, create_drafted, pass_gate
from thurbox.ops.sessions.drafting import Decisions, Draft, Drafter
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks import dependencies
from thurbox.ops.tasks.attempts import check_attempts, draft_attempts, requests_for, sessions_of
from thurbox.ops.tasks.checkout_requests import ask_to_run
from thurbox.ops.tasks.holds import why_held
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt, enqueue
from thurbox.store.sessions import DELETED_PHASES, Phase, Session
from thurbox.store.tasks import Step, Task, mark_done, mark_started

STATUSES = ("todo", "in_progress", "done")
MAX_TITLE = 200

# Stored beside the options in a task's request.
_DECISIONS, _FOR_A_SESSION = "settled", "for_a_session"
_BESIDE_A_SESSION = {"prompt", "repo_path", "host"}  # The others describe a new session.
_TAKING_A_SLOT = (Step.NEW, Step.STARTING, Step.FIRST_TURN)
_IN_LINE = (Step.AFTER, Step.WAITING)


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
    attempts: Sequence[str] = (),
    after: Sequence[int] = (),
    issue: str | None = None,
) -> Outcome:
    """Record a task, whose description is `request.prompt`.

    With `session`, it is a prompt for that session. With `start`, either the task exists and runs
    (or waits for a slot, or for the tasks `after`), or nothing was made. Each of `attempts` is an
    AGENT[:MODEL] that gets it too. `issue` is the URL of the one that it resolves.
    """
    first_line = (request.prompt or "").strip().partition("\n")[0]
    if title is None and not first_line:
        raise UsageError("a task needs a title or a prompt")
    title = check_title(_shortened(first_line) if title is None else title)
    target = None if session is None else find_session(session)
    after = dependencies.check_after(after) if after else []
    if attempts:
        check_attempts(request, attempts)
    if target:
        given = msgspec.to_builtins(request).keys() | ({"attempt"} if attempts else set())
        if others := given - _BESIDE_A_SESSION:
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
    request = replace(request, worktree=request.checkout is None)
    checked, *_ = [drafter.check(each) for each in requests_for(request, attempts)]
    if attempts and checked.shares:
        raise UsageError("attempts cannot share another session's checkout; leave that folder out")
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
    task.attempts, task.after_ids, task.issue = list(attempts), after, issue
    task.held_reason = why_held(core, task) if start else None
    may_begin = start and dependencies.have_landed(core, after)
    with core.lock(CREATING_LOCK).held(shared=True):
        with db.atomic():
            task.step = _first_step(core, task, Step.NEW, may_begin=may_begin) if start else None
            task.save()
            if task.step != Step.NEW:
                emit(EventKind.TASK_CREATED, task_id=task.id)
            if task.step in _IN_LINE:
                _keep_environment(core, task)
        if must_ask:
            _ask_first(core, task)
        if task.step != Step.NEW:
            return Outcome(task, [_waiting_note(core, task)] if start else [])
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


def run_task(core: Core, task_id: int, *, at_once: bool = False) -> Outcome:
    """Start a task, or put it in line. With `at_once`, it waits for no other task any more."""
    task = find_task(task_id)
    if task.status == "todo":
        _ask_first(core, task)
    held_reason = why_held(core, task)
    may_begin = at_once or dependencies.have_landed(core, task.after_ids)
    with core.lock(CREATING_LOCK).held(shared=True):
        with db.atomic():
            task = find_task(task_id)
            if task.status != "todo" or task.step in _TAKING_A_SLOT:
                raise ThurboxError(f"task {task_id} has started already; see `task show {task_id}`")
            task.held_reason = held_reason
            task.step = _first_step(core, task, Step.STARTING, may_begin=may_begin)
            task.after_ids = [] if at_once else task.after_ids
            task.error, task.creator_id, task.updated_at = None, core.caller_id, now()
            task.save()
            if task.step in _IN_LINE:
                _keep_environment(core, task)
                return Outcome(task, [_waiting_note(core, task)])
        return _start_recorded(core, task)


def advance_tasks(core: Core) -> None:
    """Free the slots of tasks whose first turn is over, and fill them from the waiting list."""
    for task in list(Task.select().where(Task.step == Step.FIRST_TURN)):
        turns = _first_turns(task)
        if all(_is_over(session, prompt_id) for session, prompt_id in turns):
            errors = [_first_turn_error(session) for session, _ in turns]
            this = (Task.id == task.id) & (Task.step == Step.FIRST_TURN)
            Task.update(step=None, error=errors[0] if all(errors) else None).where(this).execute()
    waiting = Task.select().where(Task.step == Step.WAITING).order_by(Task.id)
    _update_holds(core, list(waiting.clone()))
    waiting = waiting.where(Task.held_reason.is_null())
    while waiting.exists() and _has_free_slot(core, for_the_list=True):
        with core.lock(CREATING_LOCK).held(shared=True):
            with db.atomic():
                task = waiting.clone().first()
                if task is None or not _has_free_slot(core, for_the_list=True):
                    return
                task.step = Step.STARTING
                task.save()
            _start_recorded(_as_its_asker(core, task), task)


def _update_holds(core: Core, waiting: Sequence[Task]) -> None:
    for task in waiting:
        if (reason := why_held(_as_its_asker(core, task), task)) != task.held_reason:
            Task.update(held_reason=reason).where(Task.id == task.id).execute()


def _as_its_asker(core: Core, task: Task) -> Core:
    kept = core.host().read(environment_file(core, task.id))
    return core.acting_for(json.loads(kept) if kept else core.environment, task.creator_id)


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


def workers_of(task: Task) -> list[Session]:
    """The sessions that get the task's prompt; if there are none yet, unsaved ones like them."""
    if session := Session.get_or_none(Session.id == task.session_id):
        return [session]
    stored, decided = _stored(task)
    workers = []
    for request in requests_for(stored, task.attempts):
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
        workers.append(session)
    return workers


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
    after: Sequence[int] | None = None,
) -> Task:
    """Change what is given. A task that is given other tasks to wait for leaves the line."""
    if status not in (None, *STATUSES):
        raise UsageError(f"no status {status!r}; there are: {', '.join(STATUSES)}")
    if description:
        check_text(description, "description")
    with db.atomic():
        task = find_task(task_id)
        task.title = task.title if title is None else check_title(title)
        task.description = task.description if description is None else description
        if after is not None:
            if task.status != "todo" or task.step in _TAKING_A_SLOT:
                raise ThurboxError(f"task {task_id} has started already, so it cannot wait")
            task.after_ids = dependencies.check_after(after, task_id)
            task.step = task.error = None
        if status == "done":
            mark_done(task_id)
        elif status is not None:
            task.status = status
        task.updated_at = now()
        task.save()
    if (task := find_task(task_id)).step is None:  # It may have left the line.
        core.host().remove(environment_file(core, task_id))
    return task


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
    drafts = _drafts(core, task, text)
    for draft in drafts:
        draft.session.task_id = task.id
    notes = [note for created in create_drafted(core, drafts) for note in created.notes]
    return Outcome(find_task(task.id), list(dict.fromkeys(notes)))


def _drafts(core: Core, task: Task, prompt: str) -> list[Draft]:
    """Draft the task's session, or one for each attempt."""
    request, decisions = _stored(task)
    request, drafter = replace(request, prompt=prompt), Drafter(core)
    if task.after_ids and request.wants_worktree and not request.base_branch:
        repo = locate(core, request.host, request.repo_path or ".").repo
        request.base_branch = dependencies.base_of(task.after_ids, request.host, repo)
    if task.attempts:
        drafts = draft_attempts(drafter, task, request, decisions)
    else:
        request.name = request.name or unused(as_name(task.title), names_in_use())
        drafts = [drafter.draft(drafter.with_worktree_if_possible(request), decisions)]
    dependencies.start_from_landed(core, task.after_ids, drafts)
    return drafts


def _first_turns(task: Task) -> list[tuple[Session | None, int | None]]:
    """Each of the task's live sessions, with the prompt that began its work on the task."""
    attempts = sessions_of(task.id) if task.attempts else []
    if live := [session for session in attempts if session.phase == Phase.LIVE]:
        prompts = Prompt.select(Prompt.id).where(Prompt.origin == PromptOrigin.FIRST)
        return [(s, prompts.where(Prompt.session_id == s.id).scalar()) for s in live]
    session = Session.get_or_none(Session.id == task.session_id, Session.phase == Phase.LIVE)
    return [(session, task.prompt_id)]


def _is_over(session: Session | None, prompt_id: int | None) -> bool:
    if session is None or session.state in ENDED:
        return True
    # A program that reports nothing has only the one turn, which ends when it does.
    is_open = Prompt.select(Prompt.open).where(Prompt.id == prompt_id).scalar()
    return not is_open and session.state not in (State.STARTING, State.RUNNING)


def _first_turn_error(session: Session | None) -> str | None:
    if session is None:
        return "its session was deleted in its first turn"
    if session.exit_code:
        return f"its agent exited with code {session.exit_code}"
    return f"its first turn failed: {session.error}" if session.state == State.FAILED else None


def _has_free_slot(core: Core, *, for_the_list: bool = False) -> bool:
    """Whether another task may start. A new one does not pass those that already wait."""
    cap = core.config.settings.max_running_tasks
    steps = _TAKING_A_SLOT if for_the_list else (*_TAKING_A_SLOT, Step.WAITING)
    ahead = Task.select().where(Task.step.in_(steps), Task.held_reason.is_null())
    return not cap or ahead.count() < cap


def _first_step(core: Core, task: Task, starting: Step, *, may_begin: bool) -> Step:
    """The step of a task that is asked to start. Call inside a transaction."""
    if not may_begin:
        return Step.AFTER
    return starting if not task.held_reason and _has_free_slot(core) else Step.WAITING


def _waiting_note(core: Core, task: Task) -> str:
    if task.step == Step.AFTER:
        others = " and ".join(f"task {other}" for other in task.after_ids)
        return f"it starts when the work of {others} has landed"
    if task.held_reason:
        return f"it waits: {task.held_reason}"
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
        *(Task.created_at, Task.updated_at, Task.error, Task.step, Task.issue),
        Task.after_ids.alias("after"),
        Task.attempts,
        Task.held_reason,
        fn.json_extract(Task.request, "$.repo_path").alias("repo_path"),
    )
    rows = plain_rows(query.where(condition).order_by(Task.id))
    attempts = _attempt_ids() if any(row["attempts"] != "[]" for row in rows) else {}
    for row in rows:
        step = row.pop("step")
        row["waiting"] = step in _IN_LINE
        row["held_reason"] = row["held_reason"] if step == Step.WAITING else None
        row["after"], row["attempts"] = json.loads(row["after"]), attempts.get(row["id"], [])
    return rows


def _attempt_ids() -> dict[int | None, list[str]]:
    """The sessions of the tasks that have attempts, by task. Deleted ones are among them."""
    tasks = Task.select(Task.id).where(fn.json_array_length(Task.attempts) > 0)
    made = Session.task_id.in_(tasks) & Session.phase.in_([Phase.LIVE, *DELETED_PHASES])
    query = Session.select(Session.task_id, Session.id).where(made)
    found = defaultdict(list)
    for session in query.order_by(Session.created_at, Session.display_order):
        found[session.task_id].append(session.id)
    return found
