"""Renaming, stopping, restarting, linking and reordering sessions."""

from typing import Annotated, NoReturn, NotRequired, TypedDict

from thurbox.ops import admin
from thurbox.ops.actions.framework import Json, Noted, action, ask_for
from thurbox.ops.core import Core
from thurbox.ops.names import check_name
from thurbox.ops.refs import reloaded
from thurbox.ops.review.idle_pods import give_back_pod_of
from thurbox.ops.sessions import conversations, naming, ordering, projects, running
from thurbox.ops.sessions.listing import session_objects
from thurbox.store.sessions import Project, Session


class Stopped(TypedDict):
    stopped: bool
    session_id: str
    session_name: str


class Restarted(TypedDict):
    restarted: bool
    session_id: str
    session_name: str
    error: NotRequired[str | None]


def _ask_to_rename(core: Core, session: Session, name: str) -> NoReturn:
    admin.protect(session.project_id, "edited")
    ask_for(core, "session rename", session, name=check_name(name))


@action("session rename", tool="rename_session", ask=_ask_to_rename)
def rename_session(
    core: Core, session: Session, name: Annotated[str, "Its new name."]
) -> Noted[Json]:
    """Rename a session. Its former name goes on working until another takes it."""
    notes = naming.rename_session(core, session, name)
    return Noted(session_objects(core, [reloaded(session)])[0], notes)


def _ask_to_stop(core: Core, session: Session) -> NoReturn:
    admin.protect(session.project_id, "closed")
    ask_for(core, "session stop", session)


@action("session stop", tool="stop_session", ask=_ask_to_stop)
def stop_session(core: Core, session: Session) -> Stopped:
    """End all that a session runs. Its files stay, and a restart resumes its conversation."""
    running.stop_session(core, session)
    give_back_pod_of(core, session)
    return Stopped(stopped=True, session_id=session.id, session_name=session.name)


@action("session restart", tool="restart_session")
def restart_session(
    core: Core, session: Session, fresh: Annotated[bool, "Start a new conversation."] = False
) -> Restarted:
    """Start a session's program again, in the same conversation and with the current definitions
    of its role, MCP servers and skills. A turn in progress is cut short."""
    session = running.restart_session(core, session, fresh)
    return Restarted(restarted=True, session_id=session.id, session_name=session.name)


@action("session restart --all", tool="restart_stopped_sessions")
def restart_all(
    core: Core, only_lost: Annotated[bool, "Leave out those stopped on purpose."] = False
) -> list[Restarted]:
    """Bring back every stopped session, as after a reboot. One that stays has an `error`."""
    outcomes = running.restart_all(core, only_lost=only_lost, restart=restart_session)
    return [
        Restarted(
            restarted=not error,
            session_id=session.id,
            session_name=session.name,
            error=str(error) if error else None,
        )
        for session, error in outcomes
    ]


@action("session link (list)", tool="list_linkable_conversations")
def list_linkable(core: Core, session: Session) -> list[Json]:
    """List the conversations of a session's folder that it could be linked to."""
    return [candidate.as_object() for candidate in conversations.link_candidates(core, session)]


@action("session link", tool="link_session")
def link_session(
    core: Core, session: Session, conversation: Annotated[str, "Its id or title."]
) -> Json:
    """Bind a session to another conversation of its folder. If it runs, it restarts there."""
    return session_objects(core, [conversations.link_session(core, session, conversation)])[0]


@action("dashboard reorder")
def reorder(core: Core, row: Session | Project, step: int) -> None:
    """Move a session or a project up (-1) or down (1) the list."""
    if isinstance(row, Session):
        ordering.move_session(row, step)
    else:
        projects.move_project(row, step)
