"""Comparing a task's attempts, and picking one."""

from typing import Annotated

from thurbox.git.diff import FileDiff
from thurbox.ops import policy
from thurbox.ops.actions.framework import Json, Noted, action
from thurbox.ops.actions.review import run_check
from thurbox.ops.actions.trash import restore_session
from thurbox.ops.core import Core
from thurbox.ops.review.report import patch_of
from thurbox.ops.tasks import attempts, comparing, lifecycle
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task


@action("task compare", tool="list_attempts")
def compare(core: Core, task: Task) -> list[Json]:
    """List a task's attempts, each with its check, size, time, cost and closing message."""
    return [attempt._asdict() for attempt in comparing.compare(core, task)]


@action("task compare --check", tool="check_attempts")
def check_and_compare(core: Core, task: Task) -> list[Json]:
    """Run the project's check on each attempt at rest that it has not run on, and list them."""
    for session_id in comparing.unchecked(compare(core, task)):
        run_check(core, Session.get_by_id(session_id))
    return compare(core, task)


@action("task diff", tool="get_attempts_diff")
def diff(
    core: Core,
    task: Task,
    old: Annotated[Session, "The attempt to compare from."],
    new: Annotated[Session, "The attempt to compare to."],
) -> Json:
    """Get how one attempt's files differ from another's, uncommitted work included."""
    files = changed_files(core, task, old, new)
    fields = ("path", "old_path", "status", "added", "removed", "hidden")
    return {
        "old_session_id": old.id,
        "new_session_id": new.id,
        "files": [{field: getattr(file, field) for field in fields} for file in files],
        "diff": "".join(map(patch_of, files)),
    }


@action("task diff (its files)")
def changed_files(core: Core, task: Task, old: Session, new: Session) -> list[FileDiff]:
    """The files that differ between two attempts, with their patches."""
    for session in (old, new):
        attempts.require_attempt(task, session)
    return comparing.diff_between(core, old, new)


@action("task pick", tool="pick_attempt")
def pick(core: Core, task: Task, session: Session) -> Json:
    """Keep one of a task's attempts, and delete the others. unpick_attempt undoes this."""
    others = attempts.others_than(task, session)
    for other in others:
        policy.require(core, "session delete", other)
    attempts.pick(core, task, session, others)
    return lifecycle.task_object(task) | {"deleted": [{"id": s.id, "name": s.name} for s in others]}


@action("task unpick", tool="unpick_attempt", only_adds=True)
def unpick(core: Core, task: Task) -> Noted[Json]:
    """Restore the attempts at a task that were deleted last, with their files."""
    outcomes = [restore_session(core, session) for session in attempts.last_deleted(task)]
    restored = [{"id": result["id"], "name": result["name"]} for result, _ in outcomes]
    notes = [note for _, some in outcomes for note in some]
    return Noted(lifecycle.task_object(task) | {"restored": restored}, notes)
