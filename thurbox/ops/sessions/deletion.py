"""Deleting a session, and reaping it: its processes end, and its worktrees go to the trash."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from thurbox.errors import HostUnreachable, NotFound, ThurboxError
from thurbox.model import EventKind, State
from thurbox.ops import admin
from thurbox.ops.checkouts.worktrees import put_in_trash
from thurbox.ops.clock import follow_clock
from thurbox.ops.core import Core
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.prompts.queue import close_all
from thurbox.ops.refs import reloaded
from thurbox.ops.sessions.boxes.box_work import bring_back
from thurbox.ops.sessions.boxes.lifecycle import start_box_of, stop_if_unused
from thurbox.ops.sessions.gates import run_session_hooks
from thurbox.ops.sessions.held.consent import Purpose, withdraw
from thurbox.ops.sessions.running import end_windows, exclusively
from thurbox.ops.sessions.service_windows import close_services
from thurbox.ops.sessions.teardown import tear_down
from thurbox.ops.sessions.workspaces import remove_links
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.usage.counting import count
from thurbox.store.boxes import box_of
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.sessions import Attention, Phase, Session
from thurbox.store.tasks import Schedule
from thurbox.store.worktrees import Worktree, worktrees_of
from thurbox.tmux.paste import delete_buffers


@dataclass
class Deletion:
    id: str
    name: str
    forced: bool = False
    deleted: bool = True
    killed_window: bool = False
    removed_worktrees: list[str] = field(default_factory=list)
    worktree_errors: list[str] = field(default_factory=list)
    cancelled_scheduled: int = 0


def delete_session(core: Core, session: Session, force: bool = False) -> Deletion:
    """Hide a session now. A tick reaps it after `reap_after_secs`; with `force`, this call does."""
    outcome = Deletion(session.id, session.name, force)
    if reloaded(session).phase == Phase.LIVE:
        pass_delete_gates(core, session)
        with db.atomic():
            if reloaded(session).phase == Phase.LIVE:
                outcome.cancelled_scheduled = mark_deleted(session, now())
    if force:
        if core.caller_id == session.id:
            ensure_keeper(core)  # The agent may take this process with it when it ends.
        try:
            reap(core, session, outcome)
        except HostUnreachable as error:
            outcome.worktree_errors.append(f"{error}; it is reaped when the host is back")
        except NotFound as error:
            outcome.worktree_errors.append(f"{error}; add it again, or purge the session")
    return outcome


def pass_delete_gates(core: Core, session: Session) -> None:
    admin.protect(session.project_id, "deleted")
    run_session_hooks(core, session, "before:session.delete", {})


def mark_deleted(session: Session, when: int) -> int:
    """Mark a session as deleted, inside a transaction. Returns how many schedules it cancelled."""
    Session.update(phase=Phase.DELETED, deleted_at=when).where(Session.id == session.id).execute()
    emit(EventKind.SESSION_DELETED, session.id, name=session.name)
    pending = (Schedule.session_id == session.id) & (Schedule.status == "pending")
    return int(Schedule.update(status="cancelled", is_suspended=True).where(pending).execute())


def due_for_reaping(core: Core) -> list[Session]:
    limit = now() - core.config.settings.reap_after_secs * 1000
    deleted = (Session.phase == Phase.DELETED) & ~Session.deleted_at.between(limit + 1, now())
    return list(Session.select().where(deleted | (Session.phase == Phase.REAPING)))


def reap(core: Core, session: Session, forced: Deletion | None = None) -> list[str]:
    """End a deleted session's processes and put its worktrees in the trash.

    Returns what went wrong. Safe to repeat after a crash at any point.
    """
    outcome = forced or Deletion(session.id, session.name)
    with exclusively(core, session):
        current = Session.get_or_none(Session.id == session.id)
        # A tick's view may be old: the session may have been restored, and even deleted again.
        if current and (forced or current.deleted_at == session.deleted_at):
            reap_held(core, current, outcome)
    return outcome.worktree_errors


def reap_held(core: Core, session: Session, outcome: Deletion) -> None:
    """Reap a session whose locks the caller holds."""
    if session.phase not in (Phase.DELETED, Phase.REAPING):
        return
    rows = worktrees_of(session)
    this = Session.id == session.id
    with _leaving_box(core, session, outcome.worktree_errors) as reachable:
        if reachable and session.agent_session_id:
            count(core, [session])  # The last chance, for one in a box.
        if not reachable:
            close_services(core.tmux(session.host), session.id, {})  # Their forwards run here.
        kept = reachable and _clear_away(core, session, rows, outcome)
    with db.atomic():
        follow_clock()
        # The trash's clock starts only once all of its folders are there.
        trashed = {"trashed_at": None if kept else now(), "trash_bytes": None if rows else 0}
        stopped = {"state": State.STOPPED, "state_since": now(), "question": None, "ports": []}
        Session.update(phase=Phase.TRASHED, **trashed, **stopped).where(this).execute()
        withdraw(session.id, Purpose.SETUP, Purpose.AGENT, Purpose.GATE)
        Attention.delete().where(Attention.session_id == session.id).execute()
        close_all(session.id)
        for path in outcome.removed_worktrees:
            emit(EventKind.WORKTREE_REMOVED, session.id, path=path)
        emit(
            EventKind.SESSION_REAPED,
            session.id,
            name=session.name,
            problems=outcome.worktree_errors,
        )
        _resume_waiting_owners(session)


def users_of(row: Worktree) -> list[Session]:
    """Other sessions that work inside a worktree. None loses its folder to this one's deletion."""
    others = Session.select().where(
        Session.id != row.session_id,
        Session.host == row.host,
        Session.phase.not_in([Phase.TRASHED, Phase.PURGING]),
    )
    inside = f"{row.worktree_path}/"
    return [
        other
        for other in others
        if any(f"{folder}/".startswith(inside) for folder in (other.cwd, *other.extra_dirs))
    ]


def _clear_away(core: Core, session: Session, rows: Sequence[Worktree], outcome: Deletion) -> bool:
    """Run `teardown`, end the windows and trash the worktrees. Returns whether any had to stay."""
    host, this = core.host(session.host), Session.id == session.id
    if session.phase == Phase.DELETED:
        host.kind(session.cwd)  # An unreachable host leaves it restorable as it is.
        refresh(core, [session])  # The agent may have changed conversation since it was read.
        Session.update(phase=Phase.REAPING).where(this).execute()
        outcome.worktree_errors += tear_down(core, session, rows)
    outcome.killed_window = end_windows(core, session)
    # A sender that was killed may have left a prompt in tmux.
    delete_buffers(core.tmux(session.host), session.id)
    if session.workspace:
        remove_links(host, session.workspace)
    return _trash_worktrees(core, session, rows, outcome)


def _resume_waiting_owners(reaped: Session) -> None:
    waiting = (Session.phase == Phase.TRASHED) & Session.trashed_at.is_null()
    for owner in list(Session.select().where(waiting, Session.id != reaped.id)):
        if not any(map(users_of, worktrees_of(owner))):
            Session.update(phase=Phase.REAPING).where(Session.id == owner.id).execute()


def _trash_worktrees(
    core: Core, session: Session, rows: Sequence[Worktree], outcome: Deletion
) -> bool:
    """Put the worktrees in the trash. Returns whether any had to stay where it is."""
    kept = False
    for row in rows:
        try:
            if users := users_of(row):
                raise ThurboxError(f"{users[0].name} works in it")
            put_in_trash(core, row)
            outcome.removed_worktrees.append(row.worktree_path)
        except HostUnreachable:
            raise
        except (ThurboxError, OSError) as error:
            outcome.worktree_errors.append(f"{row.worktree_path} stays for now: {error}")
            kept = True
    return kept


@contextmanager
def _leaving_box(core: Core, session: Session, problems: list[str]) -> Iterator[bool]:
    """Fetch a session's commits from its box, if it has one, and stop the box after the block.

    Yields whether its host can be worked on.
    """
    if not (box := box_of(session.id, session.host)):
        yield True
        return
    try:
        start_box_of(core, session)
    except ThurboxError as error:
        problems.append(f"its branch was not fetched, because its box did not start: {error}")
        yield False
    else:
        try:
            bring_back(core, session)
        except ThurboxError as error:
            problems.append(f"its branch was not fetched, and is only in its box: {error}")
        yield True
    stop_if_unused(core, box, session)
