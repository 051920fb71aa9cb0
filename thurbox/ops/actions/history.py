"""Syncing a session with its base, its checkpoints, and fetching from its box."""

from dataclasses import asdict
from typing import Annotated

from thurbox.ops.actions.framework import Json, action
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.review import reverting, sync
from thurbox.ops.sessions.boxes.box_work import fetch_work
from thurbox.store.sessions import Session


@action("session sync", tool="sync_session")
def sync_session(core: Core, session: Session) -> sync.Synced:
    """Merge the base's new commits in. Uncommitted work stays, and a conflict changes nothing."""
    return sync.sync(core, session)


@action("session base", tool="set_session_base")
def change_base(
    core: Core, session: Session, branch: Annotated[str, "The branch to land on."]
) -> sync.NewBase:
    """Give a session another base. Its files and commits stay, and only its own work lands."""
    return sync.change_base(core, session, branch)


@action("session checkpoints", tool="list_checkpoints")
def list_checkpoints(core: Core, session: Session) -> list[Json]:
    """List the recorded states of a session's files, oldest first."""
    return list(map(checkpoints.checkpoint_object, checkpoints.list_checkpoints(core, session)))


@action("session revert", tool="revert_session")
def revert(
    core: Core, session: Session, checkpoint: Annotated[int, "An id from list_checkpoints."]
) -> Json:
    """Put a session's files back as they were at a checkpoint. Commits stay."""
    return {"reverted": True, **asdict(reverting.revert(core, session, checkpoint))}


@action("session fetch", tool="fetch_session", only_adds=True)
def fetch(core: Core, session: Session) -> list[dict[str, str]]:
    """Fetch the commits of a session in a container or VM into a branch of its repository."""
    return fetch_work(core, session)
