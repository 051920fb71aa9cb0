"""Attempts: one task given to several agents or models, of which the operator keeps one."""

import textwrap
from collections.abc import Sequence

from msgspec.structs import replace

from thurbox.errors import ThurboxError, UsageError
from thurbox.ops.core import Core
from thurbox.ops.names import as_name, names_in_use, unused
from thurbox.ops.refs import reloaded, require_live
from thurbox.ops.sessions.deletion import mark_deleted, pass_delete_gates
from thurbox.ops.sessions.drafting import Decisions, Draft, Drafter
from thurbox.ops.sessions.request import SessionRequest, agent_and_model
from thurbox.store.database import db, now
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import DELETED_PHASES, Phase, Session
from thurbox.store.tasks import Task

MAX_ATTEMPTS = 16
_TITLE_WIDTH = 26  # of a name, which must leave room for the agent and its model


def requests_for(request: SessionRequest, attempts: Sequence[str]) -> list[SessionRequest]:
    """The request once for each AGENT[:MODEL]. With no attempts, just the request."""
    chosen = map(agent_and_model, attempts)
    return [replace(request, agent=agent, model=model) for agent, model in chosen] or [request]


def check_attempts(request: SessionRequest, attempts: Sequence[str]) -> None:
    """Refuse the options that cannot go with attempts."""
    if len(attempts) > MAX_ATTEMPTS:
        raise UsageError(f"a task has at most {MAX_ATTEMPTS} attempts")
    if request.agent or request.model or request.command:
        raise UsageError("each --attempt names its agent; leave out --agent, --model or a command")
    if request.checkout is not None:
        raise UsageError("each attempt gets a worktree of its own; leave out --checkout")


def draft_attempts(
    drafter: Drafter, task: Task, request: SessionRequest, decisions: Decisions
) -> list[Draft]:
    """Draft a session for each attempt, on new branches that all start at the same commit."""
    title = request.name or task.title
    stem = textwrap.shorten(title, _TITLE_WIDTH, placeholder="") or title[:_TITLE_WIDTH]
    taken, drafts = names_in_use(), []
    for number, each in enumerate(requests_for(request, task.attempts), 1):
        name = unused(as_name(f"{stem} - {task.attempts[number - 1]}"), taken)
        taken.add(name)
        branch = request.worktree_branch and f"{request.worktree_branch}-{number}"
        named = replace(each, name=name, worktree=True, worktree_branch=branch)
        drafts.append(drafter.draft(named, decisions))
    for draft in drafts:
        # The base may have moved while they were planned.
        for row, first in zip(draft.worktrees, drafts[0].worktrees, strict=True):
            if not row.made_branch or row.upstream_remote:
                raise ThurboxError(f"branch {row.branch} exists, and an attempt needs a new one")
            row.start_commit, row.own_since = first.start_commit, first.own_since
    return drafts


def sessions_of(task_id: int) -> list[Session]:
    """The sessions that a task has started, deleted ones too, in the order of its attempts."""
    started = (Session.task_id == task_id) & Session.phase.in_([Phase.LIVE, *DELETED_PHASES])
    return list(Session.select().where(started).order_by(Session.created_at, Session.display_order))


def live_attempts(task: Task) -> list[Session]:
    """The task's attempts that are not deleted. It is an error if there are none."""
    if not task.attempts:
        raise ThurboxError(f"task {task.id} has no attempts; make one with `task new --attempt`")
    if live := [session for session in sessions_of(task.id) if session.phase == Phase.LIVE]:
        return live
    if task.status == "todo":
        raise ThurboxError(f"task {task.id} has not started; see `task show {task.id}`")
    raise ThurboxError(f"every attempt at task {task.id} is deleted; see `session list --deleted`")


def require_attempt(task: Task, session: Session) -> Session:
    if not (task.attempts and session.task_id == task.id):
        advice = f"see `task compare {task.id}`"
        raise ThurboxError(f"{session.name} is not an attempt at task {task.id}; {advice}")
    return require_live(session)


def others_than(task: Task, kept: Session) -> list[Session]:
    """The attempts that picking this one would delete."""
    require_attempt(task, kept)
    return [session for session in live_attempts(task) if session.id != kept.id]


def pick(core: Core, task: Task, kept: Session, others: Sequence[Session]) -> None:
    """Make one attempt the task's session, and delete the others softly: all of them, or none."""
    for session in others:
        pass_delete_gates(core, session)
    with db.atomic():
        # Two picks at once must not delete each other's choice.
        require_live(reloaded(kept))
        moment = now()
        for session in others:
            if reloaded(session).phase == Phase.LIVE:
                mark_deleted(session, moment)
        first = Prompt.select(Prompt.id).where(Prompt.session_id == kept.id).order_by(Prompt.id)
        changes = {"session_id": kept.id, "prompt_id": first.scalar(), "updated_at": moment}
        Task.update(changes).where(Task.id == task.id).execute()


def last_deleted(task: Task) -> list[Session]:
    """The attempts that were deleted last, in one go."""
    deleted = [session for session in sessions_of(task.id) if session.phase in DELETED_PHASES]
    if not (task.attempts and deleted):
        raise ThurboxError(f"no attempt at task {task.id} is in the trash")
    latest = max(session.deleted_at or 0 for session in deleted)
    return [session for session in deleted if session.deleted_at == latest]
