"""Giving back a pod in which nothing runs, after reading from it what lists and searches need."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress

from thurbox.hosts.jobs import has_jobs
from thurbox.hosts.remote import HostOff
from thurbox.model import OPEN_IN_QUEUE
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.review.messages import closing_message
from thurbox.ops.review.survey import keep_entries
from thurbox.ops.sessions.boxes.box_work import bring_back
from thurbox.ops.sessions.boxes.last_screen import keep_screen
from thurbox.ops.sessions.boxes.lifecycle import LENT_MS, box_lock, stop_box
from thurbox.ops.state.indexing import catch_up
from thurbox.ops.state.refresh import refresh_host
from thurbox.ops.state.usage.counting import count
from thurbox.store.boxes import IDLE_PODS, Box, pod_of
from thurbox.store.database import db, now
from thurbox.store.merge_queue import QueueEntry
from thurbox.store.search_index import is_supported
from thurbox.store.sessions import Phase, Session
from thurbox.tmux.windows import ASLEEP, is_watched, list_windows, shell_key


def overdue_pods() -> list[Box]:
    return list(filter(_is_overdue, Box.select().where(Box.id.in_(_idle_ids()))))


def give_back_pod_of(core: Core, session: Session) -> None:
    """Give back the pod of a session that has just stopped or fallen asleep, if it has one."""
    if box := pod_of(session.id, session.host):
        give_back(core, box, at_once=True)


def give_back(core: Core, box: Box, *, at_once: bool = False) -> None:
    """Delete a pod and keep its volume, unless something still runs there or is about to."""
    sessions = list(Session.select().where(Session.host == box.host, Session.phase == Phase.LIVE))
    with ExitStack() as held:
        # A restart holds the first from before it asks for the pod, and a command the second.
        locks = [core.lock(f"session-{s.id}").held(wait=False, shared=True) for s in sessions]
        locks += [core.lock(f"awake-{s.id}").held(wait=False) for s in sessions]
        locks.append(box_lock(core, box).held(wait=False))
        if not all(map(held.enter_context, locks)) or box.id not in _idle_ids():
            return
        if not (at_once or _is_overdue(Box.get_by_id(box.id))):
            return
        with suppress(HostOff):
            if _is_in_use(core, box, sessions):
                return
            with logged(core, f"reading the last of {box.host}"):  # The volume has it all.
                _read_for_later(core, box, sessions)
        stop_box(core, box)
    refresh_host(core, box.host)


def _is_overdue(box: Box) -> bool:
    """Whether nobody has asked for it lately."""
    return bool(box.state != "running" or abs(now() - box.used_at) > LENT_MS)


def _idle_ids() -> list[str]:
    return [box_id for (box_id,) in db.execute_sql(IDLE_PODS)]


def _is_in_use(core: Core, box: Box, sessions: Sequence[Session]) -> bool:
    """Whether work waits to land, or the pod has a service or a shell that someone would miss."""
    landing = QueueEntry.select().where(QueueEntry.status.in_(list(OPEN_IN_QUEUE)))
    if landing.where(QueueEntry.session_id.in_([s.id for s in sessions])).exists():
        return True
    if not sessions:
        return False
    tmux, shells = core.tmux(box.host), {shell_key(s.id) for s in sessions}
    return any(
        key not in shells
        or is_watched(tmux, key)
        or has_jobs(tmux.host, window.pid, detaches=False)
        for key, window in list_windows(tmux).items()
        if not window.dead and window.stage != ASLEEP
    )


def _read_for_later(core: Core, box: Box, sessions: Sequence[Session]) -> None:
    for session in sessions:
        bring_back(core, session)
        checkpoints.catch_up(core, session)
        closing_message(core, session)
        keep_screen(core, session)
    keep_entries(core, sessions)
    count(core, [session for session in sessions if session.agent_session_id])
    if sessions and is_supported():
        catch_up(core, lambda _, host: host == box.host, slow=True)
