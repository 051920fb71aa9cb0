"""Stopping and restarting sessions."""

import posixpath
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from thurbox.agents.shapes import Mode
from thurbox.errors import ThurboxError
from thurbox.hosts.base import Host
from thurbox.hosts.processes import end_processes
from thurbox.hosts.remote import HostOff
from thurbox.model import SAFE_TO_END, EventKind, State
from thurbox.ops import admin
from thurbox.ops.agents import agent_of
from thurbox.ops.checkouts.worktrees import damage
from thurbox.ops.core import Core
from thurbox.ops.project_files import (
    last_trusted,
    repositories_of,
    untrusted_repositories,
)
from thurbox.ops.prompts.delivery import update_open_prompts
from thurbox.ops.prompts.queue import take_back_first
from thurbox.ops.refs import live_sessions, reloaded, require_live
from thurbox.ops.sessions.boxes.lifecycle import destroy_box_of, start_box_of
from thurbox.ops.sessions.launch import COULD_NOT_RUN, Start, launch, support_dir
from thurbox.ops.sessions.programs import checkout_tops
from thurbox.ops.sessions.service_windows import close_services
from thurbox.ops.sessions.subfolders import return_to_top
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.turns import status_of
from thurbox.ops.state.watching import changes
from thurbox.store.admin import is_admin
from thurbox.store.boxes import is_box
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.prompts import Typing
from thurbox.store.sessions import Session
from thurbox.store.worktrees import worktrees_of
from thurbox.tmux.windows import ASLEEP, Window, close_windows, list_windows, shell_key

# How long `restart_all` lets one agent of a kind start, and refresh its login, before the next.
LOGIN_SECONDS = 10
_STAGGER_SECONDS = 0.2


@contextmanager
def exclusively(core: Core, session: Session) -> Iterator[None]:
    """Keep other lifecycle steps, and any prompt, away from the session."""
    with core.lock(f"session-{session.id}").held(), core.lock(f"deliver-{session.id}").held():
        yield


def is_safe_to_end(session: Session) -> bool:
    """Whether ending its program now would interrupt nothing."""
    return session.state in SAFE_TO_END


def stop_session(core: Core, session: Session) -> Session:
    """End all that a session runs. Its files stay, and a restart resumes its conversation."""
    admin.protect(session.project_id, "closed")
    refresh(core, [session])
    with exclusively(core, session):
        require_live(session)
        _end_prompting(core, session)
        with suppress(HostOff):  # Nothing runs in its box.
            end_windows(core, session)
        # No launch any more: this is how a stop differs from a reboot.
        Session.update(launch_id=None).where(Session.id == session.id).execute()
    refresh(core, [session])
    return session


def restart_session(core: Core, session: Session, fresh: bool = False) -> Session:
    refresh(core, [session])
    with exclusively(core, session):
        session = require_live(session)
        relaunch(core, session, fresh=fresh)
        emit(EventKind.SESSION_RESTARTED, session.id, name=session.name, fresh=fresh)
    return session


def restart_all(
    core: Core,
    *,
    only_lost: bool = False,
    restart: Callable[[Core, Session], object] = restart_session,
) -> list[tuple[Session, ThurboxError | None]]:
    """Bring back every stopped session, with the error of each that could not start.

    `only_lost` leaves out those that someone stopped on purpose. `restart` starts each one.
    """
    sessions = [session for session in live_sessions() if session.launch_id or not only_lost]
    refresh(core, sessions)
    outcomes: list[tuple[Session, ThurboxError | None]] = []
    first_started: dict[tuple[str, str, str], Session] = {}
    for session in (session for session in sessions if session.state == State.STOPPED):
        login = (session.host, session.agent, repr(session.account_env))
        if first := first_started.get(login):
            patience = LOGIN_SECONDS - abs(time.time() - (first.launched_at or 0) / 1000)
            for _ in changes(core, [first], max(patience, 0)):
                if reloaded(first).state != State.STARTING:
                    break
            time.sleep(_STAGGER_SECONDS)
        try:
            if reloaded(session).state == State.STOPPED:
                restart(core, session)
                session = reloaded(session)
                outcomes.append((session, None))
            if session.state == State.STARTING:
                first_started.setdefault(login, session)
        except ThurboxError as error:
            outcomes.append((session, error))
    return outcomes


def relaunch(core: Core, session: Session, *, fresh: bool = False, wakes: bool = False) -> None:
    """Replace a session's program with a new one. Call while holding the session `exclusively`."""
    if is_admin(session.project_id):
        admin.prepare_launch(core, session, fresh)
    start_box_of(core, session)
    host, tmux = core.host(session.host), core.tmux(session.host)
    rows = [] if session.guest_of else worktrees_of(session)
    return_to_top(core, session, rows)
    if host.kind(session.cwd) != "dir":
        raise ThurboxError(host.located(_folder_is_gone(core, session)))
    tmux.ensure_server(core.config.settings.scrollback_lines)
    _end_prompting(core, session)
    if not wakes:
        _note_if_never_ran(session, list_windows(tmux).get(session.id))
    # A launch that failed in its setup is tried again with the file as it has been corrected.
    if session.awaits_trust or session.never_ran:
        session.awaits_trust = bool(untrusted_repositories(core, session))
    projects = [last_trusted(session.host, repo) for repo in repositories_of(session)]
    mode: Mode = "new" if fresh else "resume"
    if not fresh and (session.never_ran or _exited_before_signalling(core, session)):
        mode, session.agent_session_id = session.opening
    start = Start(session, mode, rows, projects, wakes)

    def end_old_program() -> None:
        # Two copies of an agent must never write to one conversation. A sleeper is none, and holds
        # the environment until the very moment that it is replaced.
        if not wakes and (window := list_windows(tmux).get(session.id)) and not window.dead:
            end_processes(host, None, [window.pid])

    launch(core, [start], when_ready=end_old_program)


def end_windows(core: Core, session: Session) -> bool:
    """End every process that the session started and close its windows, if it had any."""
    tmux = core.tmux(session.host)
    listed = list_windows(tmux)
    _note_if_never_ran(session, listed.get(session.id))
    close_services(tmux, session.id, listed)
    windows = [listed[key] for key in (session.id, shell_key(session.id)) if key in listed]
    end_processes(tmux.host, session.id, [window.pid for window in windows if not window.dead])
    if windows:
        close_windows(tmux, [window.key for window in windows])
    return bool(windows)


def unrun_scripts(host: Host, session: Session) -> list[str]:
    """A session's launch scripts that never ran. One that runs removes itself first."""
    folder = f"{host.data_dir}/launch"
    return [f"{folder}/{name}" for name in host.list_dir(folder) if name.startswith(session.id)]


def remove_support_files(core: Core, session: Session) -> None:
    if not is_box(session.host):
        host = core.host(session.host)
        unrun = unrun_scripts(host, session)
        host.remove(support_dir(host, session), *unrun, *filter(None, [session.workspace]))
    destroy_box_of(core, session)


def _folder_is_gone(core: Core, session: Session) -> str:
    host, gone = core.host(session.host), f"{session.cwd} is gone"
    top = checkout_tops(session)[0]
    if host.kind(moved := f"{host.worktrees_dir}/{posixpath.basename(top)}"):
        advice = "move the data folder back, or link its old path to it"
        return f"{gone}; it seems to be {moved} now; {advice}"
    if (rows := worktrees_of(session)) and not session.guest_of:
        return damage(core, rows[0]) or gone
    owner = Session.get_or_none(Session.id == session.guest_of, Session.deleted_at.is_null(False))
    return f"{gone}; {f'restore {owner.name}' if owner else 'put it back'}, then restart"


def _end_prompting(core: Core, session: Session) -> None:
    update_open_prompts(core, session)
    Typing.delete().where(Typing.session_id == session.id).execute()


def _note_if_never_ran(session: Session, window: Window | None) -> None:
    """Record that a launch ended before its program began, so that the next one repeats it."""
    is_current = window and window.launch_id == session.launch_id and window.stage != ASLEEP
    if window and is_current and (window.stage or (window.dead and window.title == COULD_NOT_RUN)):
        with db.atomic():
            Session.update(never_ran=True).where(Session.id == session.id).execute()
            take_back_first(session)
        session.never_ran = True


def _exited_before_signalling(core: Core, session: Session) -> bool:
    """Whether an agent that signals exited before it ever did, and so began no conversation."""
    if session.state != State.EXITED or status_of(session.id).edge is not None:
        return False
    return agent_of(core, session).signals
