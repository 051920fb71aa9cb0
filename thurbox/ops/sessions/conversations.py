"""Forking, linking, importing and renaming the conversations that sessions are bound to."""

from typing import Any, NamedTuple

from thurbox.agents import registry
from thurbox.agents.shapes import Conversation, Place
from thurbox.errors import Ambiguous, NotFound, ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.model import EventKind, State
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.core import Core
from thurbox.ops.names import name_after
from thurbox.ops.refs import reloaded, require_live
from thurbox.ops.sessions.boxes.lifecycle import lend_pod
from thurbox.ops.sessions.handing_over import handed_over
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.running import is_safe_to_end, restart_session, stop_session
from thurbox.ops.sessions.subfolders import same_folder_in_repo
from thurbox.ops.state.binding import candidates
from thurbox.ops.state.judge import MAX_TITLE, storable
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.turns import status_of
from thurbox.store.agent_status import update_status
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import Session
from thurbox.store.worktrees import worktrees_of


class Candidate(NamedTuple):
    agent: str
    conversation: Conversation

    def as_object(self) -> dict[str, Any]:
        return {**self.conversation._asdict(), "agent": self.agent}


def why_not_fork(core: Core, session: Session) -> str | None:
    agent = agent_of(core, session)
    if not agent.forks:
        return f"{agent.name} cannot fork a conversation; give it fork_args in agents.toml"
    if not session.agent_session_id or (agent.hooks and status_of(session.id).blank):
        return f"{session.name} has no conversation to fork yet; give it a prompt first"
    return None


def fork_request(
    core: Core,
    session: Session,
    *,
    name: str | None = None,
    worktree: bool = False,
    branch: str | None = None,
    prompt: str | None = None,
    agent: str | None = None,
) -> SessionRequest:
    """Describe a fork: in the same folder, or in new worktrees with a copy of its work."""
    require_live(session)
    lend_pod(core, session)
    refresh(core, [session])
    successor = None if agent == session.agent else agent
    if not successor and (reason := why_not_fork(core, session)):
        raise ThurboxError(reason)
    own_worktrees, rows = (
        worktree or branch is not None,
        [] if session.guest_of else worktrees_of(session),
    )
    others = rows[1:]
    request = SessionRequest(
        fork_of=session.id,
        name=name,
        prompt=prompt,
        host=session.host,
        agent=session.agent,
        agent_arg=session.agent_args,
        project=session.project_id,
        parent=session.parent_id,
        repo_path=same_folder_in_repo(core, session, rows)
        if own_worktrees and rows
        else session.cwd,
        worktree=own_worktrees,
        worktree_branch=branch,
        base_branch=session.base_branch if own_worktrees else None,
        add_repo=[f"{row.repo_path}@{row.base_branch}" for row in others if own_worktrees],
        add_dir=[*(row.worktree_path for row in others if not own_worktrees), *session.extra_dirs],
    )
    return handed_over(core, session, request, successor) if successor else request


def link_candidates(core: Core, session: Session) -> list[Candidate]:
    found = candidates(agent_of(core, session), place_of(core, session))
    return [Candidate(session.agent, conversation) for conversation in found]


def link_session(core: Core, session: Session, conversation: str) -> Session:
    """Bind a session to another conversation of its folder. If it runs, it restarts there."""
    require_live(session)
    refresh(core, [session])
    if not is_safe_to_end(session):
        raise ThurboxError(f"{session.name} is {session.state}; let it finish, or stop it first")
    chosen = choose(link_candidates(core, session), conversation, "link").conversation
    was_running = session.state != State.STOPPED
    stop_session(core, session)
    with db.atomic():
        bound = {"agent_session_id": chosen.id, "tokens": None}
        Session.update(bound).where(Session.id == session.id).execute()
        take_title(session, chosen)
        update_status(session.id, blank=False, forked_from=None)
        emit(EventKind.SESSION_LINKED, session.id, agent_session_id=chosen.id)
    if was_running:
        restart_session(core, reloaded(session))
    return reloaded(session)


def import_candidates(
    core: Core, folder: str, *, host: str = LOCAL, agent: str | None = None
) -> list[Candidate]:
    """The folder's conversations that no session has, in one CLI or in all that are installed."""
    machine, entries = core.host(host), core.config.agents.agents
    cwd = machine.resolve(folder)
    if cwd is None:
        raise NotFound(machine.located(f"there is no folder {folder}"))
    place = Place(machine, core.environment if machine.is_local else {}, cwd)
    found: dict[str, Candidate] = {}
    for name in [agent] if agent else registry.installed(machine, entries):
        for conversation in candidates(registry.resolve(entries, name), place):
            found.setdefault(conversation.id, Candidate(name, conversation))
    return sorted(found.values(), key=lambda candidate: -candidate.conversation.updated_at)


def take_title(session: Session, conversation: Conversation) -> Session:
    """Give a session its conversation's title, which a CLI need not say again when it resumes."""
    title = storable(conversation.title, MAX_TITLE)
    with db.atomic():
        Session.update(title=title).where(Session.id == session.id).execute()
        if title and not session.name_given:
            name_after(reloaded(session), title)
    return reloaded(session)


def choose(found: list[Candidate], wanted: str, verb: str) -> Candidate:
    """The one conversation with this id, title, or start of an id."""
    matches = [c for c in found if wanted in (c.conversation.id, c.conversation.title)]
    matches = matches or [c for c in found if wanted and c.conversation.id.startswith(wanted)]
    if len(matches) > 1:
        ids = ", ".join(candidate.conversation.id for candidate in matches[:5])
        raise Ambiguous(f"{len(matches)} conversations match {wanted!r}; give one's id: {ids}")
    if not matches:
        raise NotFound(
            f"that folder has no conversation {wanted!r} that is free; "
            f"`session {verb}` without one lists them"
        )
    return matches[0]
