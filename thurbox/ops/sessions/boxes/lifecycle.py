"""A box through its session's life: started to work, stopped on deletion, destroyed on a purge.

Each function does nothing for a session that has no box.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.hosts.box import BoxHost
from thurbox.ops.core import Core
from thurbox.store.boxes import Box, box_of, is_box
from thurbox.store.sessions import Phase, Session
from thurbox.store.trust import Trust
from thurbox.store.values import Value

_GONE = (Phase.TRASHED, Phase.PURGING)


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
    if is_box(session.host):
        start_box(core, Box.get(Box.host == session.host))


def start_box(core: Core, box: Box) -> None:
    host = box_host(core, box)
    with core.lock(_lock(box)).held():
        if Box.get_by_id(box.id).state == "running" and host.is_running():
            return
        with recording_failure(box):
            _set_state(box, "starting")
            host.start()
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
    with core.lock(_lock(box)).held():
        if not _others(box, leaving).where(Session.phase.not_in(_GONE)).exists():
            box_host(core, box).stop()
            _set_state(box, "stopped")


def box_bytes(core: Core, session: Session) -> int | None:
    """The bytes that purging a session's box would free, or None if it has no box."""
    if not (box := box_of(session.id, session.host)):
        return None
    return 0 if _others(box, session).exists() else box_host(core, box).disk_bytes()


def destroy_box_of(core: Core, session: Session) -> None:
    """Destroy a session's box, unless another session, such as a fork, has its files there."""
    if (box := box_of(session.id, session.host)) and not _others(box, session).exists():
        box_host(core, box).destroy()
        core.host().remove(folder_of(core, box))
        core.lock(_lock(box)).path.unlink(missing_ok=True)
        Trust.delete().where(Trust.host == box.host).execute()
        Value.delete().where(Value.key.contains(box.host)).execute()
        box.delete_instance()


def folder_of(core: Core, box: Box) -> str:
    return f"{core.paths.data_dir}/boxes/{box.id}"


def _others(box: Box, session: Session) -> Any:
    return Session.select().where(Session.host == box.host, Session.id != session.id)


def _lock(box: Box) -> str:
    return f"box-{box.id}"


def _set_state(box: Box, state: str, error: str | None = None) -> None:
    Box.update(state=state, error_msg=error).where(Box.id == box.id).execute()
