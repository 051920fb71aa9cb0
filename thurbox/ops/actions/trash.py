"""Deleting, restoring and purging sessions."""

from collections.abc import Sequence
from typing import Annotated, NoReturn, TypedDict

from thurbox.errors import ThurboxError
from thurbox.ops import admin
from thurbox.ops.actions.framework import Json, Noted, action, ask_for
from thurbox.ops.core import Core
from thurbox.ops.refs import reloaded
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.unlanded import unlanded_words, unlanded_work
from thurbox.ops.sessions import deletion, restore, trash
from thurbox.ops.sessions.deletion import Deletion
from thurbox.store.sessions import Session


class Restored(TypedDict):
    restored: bool
    id: str
    name: str


class Purged(TypedDict):
    freed_bytes: int
    purged: list[Json]
    dry_run: bool
    errors: list[str]


def _ask_to_delete(core: Core, session: Session, force: bool = False) -> NoReturn:
    admin.protect(session.project_id, "deleted")
    ask_for(core, "session delete", session, force=force)


@action("session delete", ask=_ask_to_delete)
def delete_session(core: Core, session: Session, force: bool = False) -> Deletion:
    """Delete a session. With `force`, it is reaped now and not by a later tick."""
    return deletion.delete_session(core, session, force)


@action("session delete --merged", tool="delete_merged_sessions")
def delete_merged(
    core: Core, force: Annotated[bool, "End them now, not in a few seconds."] = False
) -> Noted[list[Deletion]]:
    """Delete every session whose work is all in its base. Each can be restored."""
    sessions, notes = landed_sessions(core)
    outcomes = []
    for session in sessions:
        try:
            outcomes.append(delete_session(core, session, force))
            notes += outcomes[-1].worktree_errors
        except ThurboxError as error:
            notes.append(f"{session.name} stays: {error}")
    return Noted(outcomes, notes)


@action("session restore")
def restore_session(core: Core, session: Session) -> Noted[Restored]:
    notes = restore.restore_session(core, session)
    return Noted(Restored(restored=True, id=session.id, name=reloaded(session).name), notes)


@action("session purge")
def purge(core: Core, sessions: Sequence[Session], *, dry_run: bool = False) -> Noted[Purged]:
    """Destroy deleted sessions and their uncommitted work for good."""
    held = unlanded_work(core, sessions)
    outcome = trash.purge(core, sessions, dry_run=dry_run)
    result = Purged(
        freed_bytes=outcome.freed_bytes,
        purged=[{"id": s.id, "name": s.name, "unlanded": held.get(s.id)} for s in outcome.sessions],
        dry_run=dry_run,
        errors=outcome.errors,
    )
    return Noted(result, unlanded_words(outcome.sessions, held) + outcome.notes)
