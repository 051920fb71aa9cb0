"""A box through its session's life: started to work, stopped on deletion, destroyed on a purge.

Each function does nothing for a session that has no box.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.hosts.box import BoxHost, Tell
from thurbox.ops.core import Core
from thurbox.store.boxes import KUBERNETES, STARTING_POD, Box, box_of, is_box, pod_of
from thurbox.store.database import db, now
from thurbox.store.locks import FileLock
from thurbox.store.sessions import Phase, Session
from thurbox.store.trust import Trust
from thurbox.store.values import Value

LENT_MS = 120_000  # A pod that was started for its files stays so long after their last use.
_GONE = (Phase.TRASHED, Phase.PURGING)
_LEAVING = (Phase.DELETED, Phase.REAPING)
_LEAVING_SECONDS = 90  # for which a deletion waits for a pod


def box_host(core: Core, box: Box) -> BoxHost:
    host = core.host(box.host)
    assert isinstance(host, BoxHost)
    return host


def awaited_box(session: Session) -> Box | None:
    """The box that a session still waits for. Until then its pane, here, shows the progress."""
    return None if is_box(session.host) else box_of(session.id, session.host)


def refuse_until_boxed(session: Session) -> None:
    """Refuse while a session's box is not ready, so that nothing runs on this machine instead."""
    if awaited_box(session):
        raise ThurboxError(f"the box of {session.name} is not ready; its pane shows how far it is")


def start_box_of(core: Core, session: Session) -> None:
    if not is_box(session.host):
        return
    deadline = time.monotonic() + (_LEAVING_SECONDS if session.phase in _LEAVING else 0)

    def give_up_if_deleted(reason: str) -> None:
        phase = Session.select(Session.phase).where(Session.id == session.id).scalar()
        if phase in _LEAVING and time.monotonic() > deadline:
            raise ThurboxError(f"it was deleted before its pod started: {reason}")

    start_box(core, Box.get(Box.host == session.host), give_up_if_deleted)


def lend_pod(core: Core, session: Session) -> None:
    """Make sure that a session's files can be reached, even if its pod has been given back."""
    if not (is_box(session.host) and (box := pod_of(session.id, session.host))):
        return
    if box.state != "running":
        start_box_of(core, session)
    elif abs(now() - box.used_at) > LENT_MS / 4:  # Each write wakes every dashboard.
        Box.update(used_at=now()).where(Box.id == box.id).execute()


def start_box(core: Core, box: Box, tell: Tell) -> None:
    host = box_host(core, box)

    def waiting(reason: str) -> None:
        if Box.get_by_id(box.id).error_msg != reason:
            _set_state(box, "starting", reason)
        tell(reason)

    with box_lock(core, box).held():
        if not (Box.get_by_id(box.id).state == "running" and host.is_running()):
            with recording_failure(box):
                _set_state(box, "starting")
                host.start(waiting)
        _set_state(box, "running")


@contextmanager
def recording_failure(box: Box) -> Iterator[None]:
    """Store an error from this block as the box's state, and raise it again."""
    try:
        yield
    except (ThurboxError, OSError) as error:
        _set_state(box, "error", str(error))
        raise


def stop_if_unused(core: Core, box: Box, leaving: Session) -> None:
    """Stop the box, unless a session other than the one that is leaving still works there."""
    with box_lock(core, box).held():
        if not _others(box, leaving).where(Session.phase.not_in(_GONE)).exists():
            stop_box(core, box)


def stop_box(core: Core, box: Box) -> None:
    """Call with the box's lock held."""
    box_host(core, box).stop()
    was = Box.get_by_id(box.id)
    _set_state(box, "stopped", was.error_msg if was.state == "error" else None)


def box_bytes(core: Core, session: Session) -> int | None:
    """The bytes that purging a session's box would free, or None if it has no box."""
    if not (box := box_of(session.id, session.host)):
        return None
    return 0 if _others(box, session).exists() else box_host(core, box).disk_bytes()


def destroy_box_of(core: Core, session: Session) -> None:
    """Destroy a session's box, unless another session, such as a fork, has its files there."""
    if (box := box_of(session.id, session.host)) and not _others(box, session).exists():
        box_host(core, box).destroy()
        forget_box_of(core, session)


def forget_box_of(core: Core, session: Session) -> None:
    """Remove what this machine has of a session's box, unless another session has files there."""
    if (box := box_of(session.id, session.host)) and not _others(box, session).exists():
        core.host().remove(folder_of(core, box))
        box_lock(core, box).path.unlink(missing_ok=True)
        Trust.delete().where(Trust.host == box.host).execute()
        Value.delete().where(Value.key.contains(box.host)).execute()
        box.delete_instance()


def folder_of(core: Core, box: Box) -> str:
    return f"{core.paths.data_dir}/boxes/{box.id}"


def box_lock(core: Core, box: Box) -> FileLock:
    """The lock that is held while a box starts or stops."""
    return core.lock(f"box-{box.id}")


def _others(box: Box, session: Session) -> Any:
    return Session.select().where(Session.host == box.host, Session.id != session.id)


def _set_state(box: Box, state: str, error: str | None = None) -> None:
    used = {"used_at": now()} if state == "running" else {}
    with db.atomic():
        Box.update(state=state, error_msg=error, **used).where(Box.id == box.id).execute()
        if box.engine == KUBERNETES:
            _tell_its_sessions(box, state, error)


def _tell_its_sessions(box: Box, state: str, error: str | None) -> None:
    """Have their panes, which have no window meanwhile, show how a pod's start goes."""
    its = Session.host == box.host
    if state == "starting":
        Session.update(error=f"{STARTING_POD}{f': {error}' if error else ''}").where(its).execute()
    else:
        Session.update(error=error).where(its, Session.error.startswith(STARTING_POD)).execute()
