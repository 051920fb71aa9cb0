"""Tasks that wait until the work of other tasks has landed."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from peewee import fn

from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.git.command import HostGit
from thurbox.git.merging import is_ancestor
from thurbox.model import EventKind, PromptOrigin
from thurbox.ops.checkouts.branch_history import is_in_base
from thurbox.ops.checkouts.checkouts import is_unused
from thurbox.ops.core import Core
from thurbox.ops.sessions.drafting import Draft
from thurbox.ops.tasks.attempts import sessions_of
from thurbox.store import review
from thurbox.store.boxes import box_of
from thurbox.store.database import db, now
from thurbox.store.events import Event, emit
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Phase, Session
from thurbox.store.tasks import Step, Task
from thurbox.store.worktrees import Worktree, worktrees_of

LOOK_SECONDS = 30  # for work that lands by the user's own git, which makes no event

_NEWS = [
    kind
    for kind in EventKind
    if kind.startswith(("review.", "pr.", "task.", "session.", "prompt.queued"))
]


class Standing(NamedTuple):
    """How far a dependency has got."""

    has_landed: bool = False
    problem: str | None = None  # why it will not land unless the operator does something
    is_gone: bool = False  # nothing is left that could show whether it has landed


def check_after(after: Sequence[int], task_id: int | None = None) -> list[int]:
    """The ids without repeats, if each is a task's and none leads back to `task_id`."""
    waits_for: dict[int, list[int]] = {
        t.id: t.after_ids for t in Task.select(Task.id, Task.after_ids)
    }
    for other in after:
        if other not in waits_for:
            raise NotFound(f"no task {other} to wait for; see `task list`")
    paths, seen = [[other] for other in after], set(after)
    for path in paths:
        if path[-1] == task_id:
            cycle = " after ".join(map(str, [task_id, *path]))
            raise UsageError(f"that is a cycle, so none of these would ever start: {cycle}")
        further = [other for other in waits_for.get(path[-1], ()) if other not in seen]
        seen.update(further)
        paths += ([*path, other] for other in further)
    return list(dict.fromkeys(after))


def have_landed(core: Core, after: Iterable[int]) -> bool:
    return all(_standing(core, other).has_landed for other in after)


class DependencyWatcher:
    """Follows the dependencies when an event may have changed them, and else now and then."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._heard, self._next_look = 0, 0.0

    def is_due(self) -> bool:
        news = Event.select().where(Event.id > self._heard, Event.kind.in_(_NEWS))
        return time.monotonic() >= self._next_look or bool(news.exists())

    def look(self) -> None:
        self._heard = Event.select(fn.MAX(Event.id)).scalar() or 0
        self._next_look = time.monotonic() + LOOK_SECONDS
        follow_dependencies(self._core)


def follow_dependencies(core: Core) -> None:
    """Let the tasks go on whose dependencies have landed, and flag those that wait in vain."""
    standing = cache(partial(_standing, core))
    for task in list(Task.select().where(Task.step == Step.AFTER).order_by(Task.id)):
        found = {other: standing(other) for other in task.after_ids}
        landed = [
            other
            for other, its in found.items()
            if its.has_landed or (its.is_gone and other in task.landed_ids)
        ]
        problems = (
            f"it waits for task {other}, {its.problem}"
            for other, its in found.items()
            if its.problem and other not in landed
        )
        _record(task, landed, next(problems, None))


def base_of(after: Sequence[int], host: str, repo: str) -> str | None:
    """The base that these tasks' work in a repository was for; of several, the last one's."""
    rows = [row for row in _worktrees_for(after) if (row.host, row.repo_path) == (host, repo)]
    return rows[-1].base_branch if rows else None


def start_from_landed(core: Core, after: Sequence[int], drafts: Sequence[Draft]) -> None:
    """Start at the local base if work was landed on it, and the planned commit lacks that.

    A base that has diverged from its remote is otherwise taken from the remote.
    """
    landed = [s for other in after for s in sessions_of(other) if _was_landed_here(s, 0)]
    bases = {(r.host, r.repo_path, r.base_branch) for s in landed for r in _worktrees(s)}
    for draft in drafts:
        for row in (row for row in draft.worktrees if row.own_since):
            if (row.host, row.repo_path, row.base_branch) in bases:
                git = HostGit(core.host(row.host), row.repo_path)
                tip = git.commit_of(f"refs/heads/{row.base_branch}")
                if tip and not is_ancestor(git, tip, row.start_commit):
                    row.start_commit = row.own_since = tip
                    draft.notes = [note for note in draft.notes if "have diverged" not in note]


def _record(task: Task, landed: list[int], error: str | None) -> None:
    is_free = landed == task.after_ids
    if not is_free and (landed, error) == (task.landed_ids, task.error):
        return
    with db.atomic():
        current = Task.get_or_none(Task.id == task.id, Task.step == Step.AFTER)
        if current is None or current.after_ids != task.after_ids:
            return
        if error and error != current.error:
            emit(EventKind.TASK_FAILED, task.creator_id, task_id=task.id, error=error)
        current.landed_ids, current.error, current.updated_at = landed, error, now()
        current.step = Step.WAITING if is_free else Step.AFTER
        current.save()


def _standing(core: Core, task_id: int) -> Standing:
    task: Task | None = Task.get_or_none(Task.id == task_id)
    sessions, since = sessions_of(task_id), 0
    if task and task.prompt_id and not sessions:  # It was a prompt for a session that existed.
        sessions = list(Session.select().where(Session.id == task.session_id))
        sent = Prompt.select(Prompt.created_at).where(Prompt.id == task.prompt_id)
        since = sent.scalar() or task.created_at
    if any(_has_landed(core, task, session, since) for session in sessions):
        return Standing(has_landed=True)
    if task is None:
        return Standing(problem="which was removed", is_gone=not sessions)
    if task.status == "todo":
        could_not_start = task.error and task.step is None
        return Standing(problem="which could not start" if could_not_start else None)
    if not sessions:
        return Standing(problem="which has no session", is_gone=True)
    problems = [_why_not(session) for session in sessions]
    return Standing(problem=problems[0] if all(problems) else None)


def _has_landed(core: Core, task: Task | None, session: Session, since: int) -> bool:
    if _was_landed_here(session, since):
        return True
    if not (rows := _worktrees(session)):
        # Work in the user's own folder has nowhere to land.
        return bool(task and task.status == "done" and not session.guest_of)
    if since:  # Its branch may have landed before it got this task.
        return False
    with suppress(ThurboxError):  # Its host may answer at the next look.
        return _is_in_bases(core, rows)
    return False


def _was_landed_here(session: Session, since: int) -> bool:
    """Whether thurbox has landed a session's work since then, and that has not been undone."""
    steps = review.Step.select().where(
        review.Step.session_id.in_([session.id, session.guest_of or session.id]),
        review.Step.kind.in_(review.LANDINGS),
        review.Step.state == "done",
        review.Step.created_at >= max(since, session.created_at),
    )
    return bool(steps.exists())


def _is_in_bases(core: Core, rows: Sequence[Worktree]) -> bool:
    """Whether each branch that was worked on is in its base, and there is at least one."""
    has_any = False
    for row in rows:
        git, ref = HostGit(core.host(row.host), row.repo_path), f"refs/heads/{row.branch}"
        if not (tip := git.commit_of(ref)):
            return False
        if is_in_base(git, row, ref, tip):
            has_any = True
        elif not is_unused(row, tip):
            return False
    return has_any


def _why_not(session: Session) -> str | None:
    """Why a session's work is not on its way to the base."""
    if session.phase != Phase.LIVE:
        return "whose session was deleted"
    if any((row.pr or {}).get("state") == "closed" for row in worktrees_of(session)):
        return "whose pull request was closed"
    done = (review.Step.session_id == session.id) & (review.Step.state == "done")
    steps = review.Step.select().where(done, review.Step.kind.not_in(["undo", "sync"]))
    last = steps.order_by(review.Step.id.desc()).first()
    if last and last.kind == "discard":
        since = (Prompt.created_at > last.created_at) & (Prompt.origin != PromptOrigin.MAIL)
        if not Prompt.select().where(Prompt.session_id == session.id, since).exists():
            return "whose work was discarded"
    return None


def _worktrees(session: Session) -> list[Worktree]:
    """A session's worktrees. For a box, their branches on this machine, where they land."""
    if box := box_of(session.id, session.host):
        return [Worktree(**fields) for fields in box.origins]
    return worktrees_of(session)


def _worktrees_for(after: Sequence[int]) -> list[Worktree]:
    return [row for other in after for session in sessions_of(other) for row in _worktrees(session)]
