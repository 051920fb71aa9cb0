"""Recording tasks and starting them, no more at once than `max_running_tasks`."""

import json
import textwrap
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from thurbox.agents.registry import SHELL
from thurbox.errors import ThurboxError, UsageError, expected
from thurbox.model import ENDED, EventKind, State
from thurbox.ops.access.callers import check_prompt
from thurbox.ops.core import Core
from thurbox.ops.names import as_name, unused
from thurbox.ops.prompts import prompts
from thurbox.ops.refs import find_session, require_live
from thurbox.ops.sessions import sharing
from thurbox.ops.sessions.drafting import Drafter, Settled
from thurbox.ops.sessions.naming import names_in_use
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.spawn import CREATING_LOCK, create_drafted, pass_gate
from thurbox.ops.tasks.task_list import check_title, environment_file, find_task
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Phase, Session
from thurbox.store.tasks import Step, Task

_SETTLED, _FOR_A_SESSION = "settled", "for_a_session"  # beside the options in a task's request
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
    """`request.prompt` is its description. With `session`, it is a prompt for that session.

    With `start`, either the task exists and runs (or waits for a slot), or nothing was made.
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
        check_prompt(core, target, raw=False)
    # A task for a session starts nothing, so nothing about the caller bounds it.
    drafter = Drafter(core.acting_for(core.environment, None) if target else core)
    checked = drafter.check(replace(request, worktree=request.checkout is None))
    if target:
        checked.session.agent = target.agent
    pass_gate(core, checked, "before:task.create", title=title)
    stored = msgspec.to_builtins(replace(drafter.pinned(checked), prompt=None))
    stored[_SETTLED] = msgspec.to_builtins(checked.settled)
    stored[_FOR_A_SESSION] = target is not None
    must_ask = start and sharing.needs_approval(core, checked.pins)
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
    """The operator has agreed to the checkout that it shares, for this one start."""
    task = find_task(task_id)
    settled, this = _stored(task)[1], Task.id == task_id
    settled.pins = sharing.approved(settled.pins)
    Task.update(request={**task.request, _SETTLED: msgspec.to_builtins(settled)}).where(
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
    if target := Session.get_or_none(Session.id == task.session_id):
        check_prompt(core, target, raw=False)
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
            Task.update(step=None, error=_mishap(task)).where(this).execute()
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
    """Call when nobody is creating anything: these were cut off before their sessions lived."""
    # While its half-made session is there, a new attempt would meet that one's branch.
    unsettled = Session.select(Session.task_id).where(
        Session.phase == Phase.CREATING, Session.task_id.is_null(False)
    )
    cut_off = Task.id.not_in(unsettled)
    Task.delete().where(Task.step == Step.NEW, cut_off).execute()
    Task.update(step=Step.WAITING).where(Task.step == Step.STARTING, cut_off).execute()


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
            _mark_started(task, session.id, prompts.enqueue(session.id, text).id)
        return Outcome(task, [])
    if task.request.get(_FOR_A_SESSION):
        raise ThurboxError(
            f"task {task.id} was for a session that has been purged; make a new task"
        )
    request, settled = _stored(task)
    name = request.name or unused(as_name(task.title), names_in_use())
    drafter = Drafter(core)
    draft = drafter.draft(drafter.within_reach(replace(request, name=name, prompt=text)), settled)
    draft.session.task_id = task.id
    (created,) = create_drafted(core, [draft], on_live=lambda: adopt(draft.session))
    return Outcome(find_task(task.id), created.notes)


def adopt(session: Session) -> None:
    """Call in the transaction that completes the creation of a session, which may be a task's."""
    if task := Task.get_or_none(Task.id == session.task_id):
        first = Prompt.select(Prompt.id).where(Prompt.session_id == session.id)
        _mark_started(task, session.id, first.order_by(Prompt.id).scalar())


def _mark_started(task: Task, session_id: str, prompt_id: int) -> None:
    if task.step == Step.NEW:
        emit(EventKind.TASK_CREATED, session_id, task_id=task.id)
    # A quick worker's result may be here already.
    done = find_task(task.id).status == "done"
    task.status, task.step = ("done", None) if done else ("in_progress", Step.FIRST_TURN)
    task.session_id, task.prompt_id, task.updated_at = session_id, prompt_id, now()
    task.save()
    emit(EventKind.TASK_STARTED, session_id, task_id=task.id)


def _first_turn_is_over(task: Task) -> bool:
    session = Session.get_or_none(Session.id == task.session_id, Session.phase == Phase.LIVE)
    if session is None or session.state in ENDED:
        return True
    # A program that reports nothing has only the one turn, which ends when it does.
    is_open = Prompt.select(Prompt.open).where(Prompt.id == task.prompt_id).scalar()
    return not is_open and session.state not in (State.STARTING, State.RUNNING)


def _mishap(task: Task) -> str | None:
    session = Session.get_or_none(Session.id == task.session_id, Session.phase == Phase.LIVE)
    if session is None:
        return "its session was deleted in its first turn"
    if session.exit_code:
        return f"its agent exited with code {session.exit_code}"
    return f"its first turn failed: {session.error}" if session.state == State.FAILED else None


def _has_free_slot(core: Core, *, for_the_list: bool = False) -> bool:
    """A newcomer does not pass the tasks that already wait."""
    cap = core.config.settings.max_running_tasks
    steps = _TAKING_A_SLOT if for_the_list else (*_TAKING_A_SLOT, Step.WAITING)
    return not cap or Task.select().where(Task.step.in_(steps)).count() < cap


def _waiting_note(core: Core) -> str:
    cap = core.config.settings.max_running_tasks
    return f"it waits for a slot, since max_running_tasks is {cap}"


def _keep_environment(core: Core, task: Task) -> None:
    core.host().write(environment_file(core, task.id), json.dumps(core.environment).encode())


def _stored(task: Task) -> tuple[SessionRequest, Settled]:
    options = {key: value for key, value in task.request.items() if key != _FOR_A_SESSION}
    settled = msgspec.convert(options.pop(_SETTLED, {}), Settled)
    return msgspec.convert(options, SessionRequest), settled


def _ask_first(core: Core, task: Task) -> None:
    """A task that shares a checkout stays recorded until the operator has approved it."""
    request, settled = _stored(task)
    if sharing.needs_approval(core, settled.pins):
        from thurbox.ops.tasks.requests import ask_to_run

        ask_to_run(core, task, Drafter(core).check(request, settled))


def _shortened(line: str) -> str:
    short = textwrap.shorten(line[:200], 60, placeholder="…")
    return short if short != "…" else f"{line[:59]}…"
