"""A box through its session's life: started to work, stopped on deletion, destroyed on a purge.

Each function does nothing for a session that has no box.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.store.boxes import Box, box_of, is_box
from thurbox.store.sessions import Phase, Session

if TYPE_CHECKING:
    from thurbox.hosts.box import BoxHost

_GONE = (Phase.TRASHED, Phase.PURGING)


def box_host(core: Core, box: Box) -> BoxHost:
    from thurbox.hosts.box import BoxHost

    host = core.host(box.host)
    assert isinstance(host, BoxHost)
    return host


def awaited_box(session: Session) -> Box | None:
    """Until its box is set up, a session is on this machine, where its pane shows the progress."""
    return None if is_box(session.host) else box_of(session.id, session.host)


def refuse_until_boxed(session: Session) -> None:
    """What is meant for the box must not run on this machine instead."""
    if awaited_box(session):
        raise ThurboxError(f"the box of {session.name} is not ready; its pane shows how far it is")


def wake(core: Core, session: Session) -> None:
    if is_box(session.host):
        start(core, Box.get(Box.host == session.host))


def start(core: Core, box: Box) -> None:
    host = box_host(core, box)
    with core.lock(_lock(box)).held():
        if Box.get_by_id(box.id).state == "running" and host.is_running():
            return
        with failure_noted(box):
            _set_state(box, "starting")
            host.start()
        _set_state(box, "running")


@contextmanager
def failure_noted(box: Box) -> Iterator[None]:
    try:
        yield
    except (ThurboxError, OSError) as error:
        _set_state(box, "error", str(error))
        raise


@contextmanager
def leaving(core: Core, session: Session, problems: list[str]) -> Iterator[bool]:
    """Around the reaping of a session. Yields whether its host can be worked on.

    First its commits are fetched. Afterwards the box is stopped, with everything else in it.
    """
    if not (box := box_of(session.id, session.host)):
        yield True
        return
    from thurbox.ops.sessions.boxes.box_work import bring_back

    try:
        wake(core, session)
    except ThurboxError as error:
        problems.append(f"its branch was not fetched, because its box did not start: {error}")
        yield False
    else:
        try:
            bring_back(core, session)
        except ThurboxError as error:
            problems.append(f"its branch was not fetched, and is only in its box: {error}")
        yield True
    with core.lock(_lock(box)).held():
        if not _others(box, session).where(Session.phase.not_in(_GONE)).exists():
            box_host(core, box).stop()
            _set_state(box, "stopped")


def weigh(core: Core, session: Session) -> int | None:
    """The bytes that purging it would free, or None if it has no box."""
    if not (box := box_of(session.id, session.host)):
        return None
    return 0 if _others(box, session).exists() else box_host(core, box).disk_bytes()


def discard(core: Core, session: Session) -> None:
    """Destroy its box, unless another session, such as a fork, has its files there."""
    if (box := box_of(session.id, session.host)) and not _others(box, session).exists():
        from thurbox.store.trust import Trust
        from thurbox.store.values import Value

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
