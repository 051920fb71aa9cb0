"""Making moves in several checkouts: all of them or none, even across a crash."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from thurbox.errors import ThurboxError
from thurbox.git import moves
from thurbox.git.command import HostGit
from thurbox.git.moves import Move
from thurbox.git.snapshot import pin
from thurbox.hosts.local import LOCAL
from thurbox.ops.access import callers
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.checkouts.checkouts import checkouts_of, working_in
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.refs import require_live
from thurbox.ops.sessions.running import exclusively
from thurbox.ops.state.refresh import refresh
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.review import Step
from thurbox.store.sessions import Session

_EVENTS = {"discard": "discarded", "undo": "undone", "sync": "synced", "revert": "reverted"}


@contextmanager
def acting(core: Core, session: Session) -> Iterator[Session]:
    """Gives the session as it is now. No prompt reaches it meanwhile."""
    callers.refuse_if_read_only(core, "change a checkout")
    with exclusively(core, session):
        refresh(core, [session])
        session = require_live(session)
        for host in _hosts_with_abandoned_steps() & {session.host, LOCAL}:
            with logged(core, "taking back half a step"):
                _recover(core, host)
        if Step.select().where(Step.state == "doing", Step.session_id == session.id).exists():
            recover(core)  # It failed above, so this raises the reason.
        yield session


def alone(core: Core, host: str) -> AbstractContextManager[bool]:
    """Held from planning moves until they are made."""
    return core.lock(f"steps-{host.encode().hex()}").held()


def refuse_in_mid_turn(core: Core, session: Session, action: str) -> None:
    """An agent would go on from what it last read, and its edits would race with ours."""
    folders = [checkout.folder for checkout in checkouts_of(core, session)]
    if busy := [s for s in working_in(session.host, folders) if s.id != core.caller_id]:
        advice = f"wait for its turn to end, or interrupt it, and then {action}"
        raise ThurboxError(f"{busy[0].name} is {busy[0].state} in that folder; {advice}")


def perform(
    core: Core,
    session: Session,
    kind: str,
    planned: Sequence[Move],
    on_done: Callable[[], object] = lambda: None,
    host_name: str | None = None,
    **facts: object,
) -> Step:
    """Hold `alone`. `on_done` runs in the transaction that completes the step."""
    host, planned = (
        core.host(host_name or session.host),
        [move for move in planned if not move.is_empty],
    )
    for move in planned:
        if needed := [*filter(None, (move.old, move.new)), *move.old_bytes.values()]:
            pin(host, move.folder, session.id, needed)
    step: Step = Step.create(
        session_id=session.id, host=host.name, kind=kind, moves=planned, **facts
    )
    try:
        for move in planned:
            moves.make(HostGit(host, move.folder), move, kind)
        with db.atomic():
            Step.update(state="done").where(Step.id == step.id).execute()
            on_done()
            emit(
                f"review.{_EVENTS.get(kind, 'approved')}", session.id, name=session.name, step=kind
            )
    except BaseException:
        # The first error is the one to show. What cannot be taken back now, a tick takes back.
        with logged(core, f"taking back half a {kind}"):
            take_back(core, step)
        raise
    return step


@contextmanager
def in_timeline(
    core: Core, session: Session, kind: str, label: str, *, is_own: bool
) -> Iterator[int | None]:
    """Around a step that changes the session's files. Gives the checkpoint from before it."""
    before = checkpoints.record(core, session, "saved", f"before the {kind}")
    yield before.id if before else None
    with logged(core, f"taking a checkpoint of {session.name}"):
        checkpoints.record(core, session, kind, label, is_own=is_own)


def recover(core: Core) -> None:
    for host in _hosts_with_abandoned_steps():
        _recover(core, host)


def _hosts_with_abandoned_steps() -> set[str]:
    return set(Step.select(Step.host).where(Step.state == "doing").scalars())


def _recover(core: Core, host: str) -> None:
    with alone(core, host):
        for step in list(Step.select().where(Step.state == "doing", Step.host == host)):
            take_back(core, step)


def take_back(core: Core, step: Step) -> None:
    host = core.host(step.host)
    for move in map(Move.load, reversed(step.moves)):
        if host.kind(move.folder):
            moves.take_back(HostGit(host, move.folder), move)
    step.delete_instance()
