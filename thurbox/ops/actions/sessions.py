"""Listing sessions and showing one. Scripts call these most, so they import little."""

from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.sessions import listing
from thurbox.store.sessions import Session


@action("session list")
def list_sessions(
    core: Core, *, parent: str | None = None, project: str | None = None, deleted: bool = False
) -> list[Json]:
    return listing.list_sessions(core, parent=parent, project=project, deleted=deleted)


@action("session get")
def get_session(core: Core, session: Session) -> Json:
    return listing.current_object(core, session)
