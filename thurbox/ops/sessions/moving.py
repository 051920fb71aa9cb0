"""Moving a session at rest into another's checkout, with its conversation."""

from typing import Any

from thurbox.errors import ThurboxError
from thurbox.hosts.jobs import has_jobs
from thurbox.model import ENDED, ON_ITS_WAY, EventKind
from thurbox.ops import admin
from thurbox.ops.agents import agent_of
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.ops.prompts.delivery import open_prompts, update_open_prompts
from thurbox.ops.refs import reloaded, require_live
from thurbox.ops.sessions import sharing
from thurbox.ops.sessions.running import exclusively, is_safe_to_end, relaunch
from thurbox.ops.sessions.sharing import SharedCheckout
from thurbox.ops.state.readiness import DRAFT, ready_for_prompt
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.turns import status_of
from thurbox.store.agent_status import update_status
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.review import get_finding, set_finding
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree, worktrees_of
from thurbox.tmux.windows import list_windows

_OWN_FOLDERS = "own-folders"  # those that it had before its first move
_OWN_START = "own-start"  # where in its own worktree it ran


def destination(core: Core, session: Session, checkout: str) -> SharedCheckout:
    """The checkout that a session is to move into. Its own name stands for its own worktree."""
    admin.protect(session.project_id, "moved")
    if core.caller_id and not sharing.is_callers_child(core, session):
        raise ThurboxError(f"an agent may move only a session that it started, not {session.name}")
    share = sharing.checkout_named(core, checkout, session.host)
    if share.named_id == session.id and (rows := worktrees_of(session)):
        top = rows[0].worktree_path
        own = get_finding(session.id, _OWN_START) if session.guest_of else session.cwd
        is_there = own and core.host(session.host).kind(own) == "dir"
        return SharedCheckout(session.id, session.id, own if is_there else top, top)
    if share.named_id == session.id and session.guest_of:
        raise ThurboxError(f"{session.name} has no worktree of its own to go back to")
    return share


def check_movable(core: Core, session: Session, share: SharedCheckout) -> None:
    """Refuse what `move` would refuse now."""
    with exclusively(core, session):
        _refuse_unless_movable(core, session, share)


def move(core: Core, session: Session, share: SharedCheckout) -> None:
    """Relaunch a session in another checkout. Its own worktree, if it has one, stays as it is."""
    with exclusively(core, session):
        before = require_live(session)
        if before.cwd == share.folder:
            return
        _refuse_unless_movable(core, before, share)
        checkpoints.catch_up(core, before)
        place, history = _place_in(core, before, share), _history_for_move(core, before)
        place |= {"agent_session_id": None} if history else {}
        was, status = {key: getattr(before, key) for key in place}, status_of(before.id)
        this = Session.id == session.id
        with db.atomic():
            Session.update(place).where(this).execute()
            if history:
                update_status(session.id, **history)
        try:
            sharing.confirm(core, [share])  # Only now does its row keep the folder from the trash.
            relaunch(core, reloaded(session))
        except BaseException:
            with db.atomic():
                Session.update(was).where(this).execute()
                update_status(session.id, blank=status.blank, forked_from=status.forked_from)
            raise
        is_home = share.owner_id == session.id
        label = "back home" if is_home else f"into the checkout of {sharing.owner_name(share)}"
        checkpoints.record_move(core, reloaded(session), label)
        emit(EventKind.SESSION_MOVED, session.id, cwd=share.folder, guest_of=place["guest_of"])


def _refuse_unless_movable(core: Core, session: Session, share: SharedCheckout) -> None:
    refresh(core, [session])
    update_open_prompts(core, session)
    name, agent = session.name, agent_of(core, session)
    if not is_safe_to_end(session):
        raise ThurboxError(f"{name} is busy ({session.state}); let it finish, or stop it first")
    if any(prompt.status in ON_ITS_WAY for prompt in open_prompts(session)):
        raise ThurboxError(f"{name} is busy: a prompt is on its way; let it finish, or cancel it")
    if not agent.resume_args:
        raise ThurboxError(f"{agent.name} would lose its conversation; give it resume_args first")
    if locate(core, session.host, share.folder).repo != session.repo_path:
        raise ThurboxError(f"that checkout is not of {name}'s repository; start a session there")
    if session.state not in ENDED:
        if ready_for_prompt(core, session) == DRAFT:
            raise ThurboxError(f"{name} has a half-typed prompt; send it or clear it first")
        if _has_background_work(core, session):
            raise ThurboxError(f"{name} has background work running; let it end, or stop it first")


def _has_background_work(core: Core, session: Session) -> bool:
    window = list_windows(core.tmux(session.host)).get(session.id)
    detaches = bool(agent_of(core, session).adapter)
    return bool(window and has_jobs(core.host(session.host), window.pid, detaches=detaches))


def _place_in(core: Core, session: Session, share: SharedCheckout) -> dict[str, Any]:
    """The session's new folders: it keeps those that it was given, but not the old checkout's."""
    if (own := get_finding(session.id, _OWN_FOLDERS)) is None:
        left = Worktree.select().where(Worktree.session_id == session.guest_of)
        leaving = {row.worktree_path for row in left}
        own = [folder for folder in session.extra_dirs if folder not in leaving]
        set_finding(session.id, _OWN_FOLDERS, own)
    if not session.guest_of:
        set_finding(session.id, _OWN_START, session.cwd)
    extra = list(dict.fromkeys([*share.others, *own]))
    is_home = share.owner_id == session.id
    has_several = extra or (is_home and len(worktrees_of(session)) > 1)
    workspace = f"{core.host(session.host).data_dir}/workspaces/{session.id}"
    return {
        "cwd": share.folder,
        "guest_of": None if is_home else share.owner_id,
        "extra_dirs": extra,
        "workspace": workspace if has_several else None,
    }


def _history_for_move(core: Core, session: Session) -> dict[str, Any]:
    """The status that makes the next launch a fork, for a CLI that cannot resume elsewhere."""
    agent, known = agent_of(core, session), session.agent_session_id
    if agent.resumes_anywhere or not known or status_of(session.id).blank:
        return {}
    if not agent.forks:
        raise ThurboxError(f"{agent.name} cannot take a conversation to another folder")
    return {"blank": True, "forked_from": known}
