"""Reporting an agent's state, and explaining it."""

from typing import Annotated, Literal, TypedDict

from thurbox.model import ENDED
from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.state import refresh
from thurbox.ops.state.explain import explain
from thurbox.store.sessions import Session


class Signalled(TypedDict):
    signaled: bool
    session_id: str
    session_name: str
    state: str


@action("session signal", tool="signal_session")
def signal(
    core: Core,
    session: Session,
    state: Annotated[Literal["working", "blocked", "done", "idle"], "What it is doing now."],
) -> Signalled:
    """Report the state of an agent that has no hooks to report it."""
    refresh.signal(core, session, state)
    now = session.state if session.state in ENDED else state
    return Signalled(signaled=True, session_id=session.id, session_name=session.name, state=now)


@action("session explain", tool="get_state_explanation")
def explain_state(core: Core, session: Session) -> Json:
    """Say which signal decided a session's state, and which screen rules match."""
    return explain(core, session)
