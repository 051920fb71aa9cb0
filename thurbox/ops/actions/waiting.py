"""Waiting for a session's state, and following events."""

from collections.abc import Iterator, Sequence

from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.prompts import waiting
from thurbox.ops.sessions.listing import session_objects
from thurbox.store.sessions import Session


@action("session wait")
def wait(core: Core, session: Session, states: Sequence[str], timeout: float | None) -> Json:
    return session_objects(core, [waiting.wait_for_state(core, session, states, timeout)])[0]


@action("session wait (for several)")
def wait_for_several(
    core: Core,
    sessions: Sequence[Session],
    states: Sequence[str],
    timeout: float | None,
    any_one: bool = False,
) -> list[Json]:
    """Wait for all of the sessions, or for any one, and return those that are there."""
    found = waiting.wait_for_states(core, sessions, states, timeout, any_one=any_one)
    return session_objects(core, found)


@action("watch")
def watch(
    core: Core, session: Session | None, after: int | None, timeout: float | None
) -> Iterator[Json]:
    """Yield events as they happen, beginning after the given id, or else now."""
    return waiting.watch_events(core, after, session.id if session else None, timeout)
