"""The digest of what happened, and snoozing a session."""

from typing import Annotated

from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.refs import live_sessions, require_live
from thurbox.ops.remote.links import sessions_to_refresh
from thurbox.ops.sessions import digest
from thurbox.ops.state import snoozing
from thurbox.ops.state.refresh import refresh
from thurbox.ops.times import parse_duration, parse_past
from thurbox.store.sessions import Session


@action("digest", tool="get_digest")
def get_digest(
    core: Core,
    since: Annotated[
        str | None, "Such as 2h or 9:30. By default, when the operator last left the dashboard."
    ] = None,
) -> list[Json]:
    """List the sessions that have failed, are waiting, have landed or have finished since a time,
    each with its error, its question or the start of its last reply."""
    start = digest.default_start() if since is None else parse_past(since)
    refresh(core, sessions_to_refresh(core, live_sessions()))
    return [entry._asdict() for entry in digest.digest(core, start)]


@action("session snooze", tool="snooze_session")
def snooze_session(
    core: Core,
    session: Session,
    duration: Annotated[str, "Such as 30m or 2h; 0s ends a snooze."] = "1h",
) -> Json:
    """Keep a session out of the operator's notifications and of those that need them, until the
    time is up or it goes back to work."""
    until = snoozing.snooze(require_live(session).id, parse_duration(duration))
    return {"session_id": session.id, "session_name": session.name, "snoozed_until": until}
