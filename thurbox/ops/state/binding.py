"""Keep a session bound to its one conversation from launch to launch."""

from thurbox.agents.base import Agent
from thurbox.agents.shapes import Conversation, Launch, LaunchRequest, Place
from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.state.attention import INTERRUPTED, NOT_STARTED, set_attention
from thurbox.ops.state.turns import BY_PROCESS, begin_launch, status_of
from thurbox.store.agent_status import AgentStatus
from thurbox.store.sessions import Session


def with_history(
    core: Core, session: Session, agent: Agent, request: LaunchRequest
) -> LaunchRequest:
    """Adjust a resume for a conversation that the CLI never saved, or never named to us."""
    if request.mode != "resume" or not agent.hooks:
        return request
    status, known = status_of(session.id), request.conversation_id
    place = Place(core.host(session.host), request.env, request.cwd)
    if status.blank:
        if status.forked_from and (not known or agent.is_unsaved(place, known)):
            return request._replace(mode="fork", conversation_id=status.forked_from)
        return request._replace(blank=True)
    if known or not status.started:
        return request
    found = candidates(agent, place)
    exact = [c for c in found if c.title and c.title in (session.title, session.name)]
    if len(exact) != 1:
        raise ThurboxError(
            f"{session.name} has no known conversation; choose one with `session link`, "
            "or start over with `session restart --fresh`"
        )
    return request._replace(conversation_id=exact[0].id)


def record_launch(session: Session, agent: Agent, request: LaunchRequest, launch: Launch) -> None:
    """Store which conversation a launch opens, and reset what was known of the last launch.

    Call in the transaction that stores the launch's id, before its window opens.
    """
    changes: dict[str, object] = {}
    if session.agent_session_id != launch.conversation_id:
        changes["agent_session_id"] = launch.conversation_id
    if request.mode == "new" and (session.title or session.tokens):
        changes |= {"title": None, "tokens": None}
    if changes:
        Session.update(changes).where(Session.id == session.id).execute()
        session.__data__.update(changes)
    for source in (INTERRUPTED, NOT_STARTED):
        set_attention(session.id, source, None)
    if agent.reports:
        status = status_of(session.id)
        # A sleep, like a reboot, does not deal with a turn that was interrupted.
        was_lost = request.mode == "resume" and (
            status.decided_by == BY_PROCESS or bool(session.sleep)
        )
        begin_launch(status, request.launch_id, was_lost=was_lost)
        status.prompted = launch.prompt_taken and not agent.signals
        if request.mode != "resume":
            status.blank = True
            status.forked_from = request.conversation_id if request.mode == "fork" else None
        AgentStatus.insert(status.__data__).on_conflict_replace().execute()


def candidates(agent: Agent, place: Place) -> list[Conversation]:
    """The folder's conversations that no session is bound to, the newest first."""
    bound = Session.select(Session.agent_session_id).where(Session.host == place.host.name)
    taken = set(bound.scalars())
    found = [c for c in agent.conversations(place) if c.cwd == place.cwd and c.id not in taken]
    return sorted(found, key=lambda conversation: -conversation.updated_at)
