"""A step makes moves in several checkouts: all of them or none, even across a crash."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from thurbox.errors import ThurboxError
from thurbox.git import moves
from thurbox.git.command import HostGit
from thurbox.git.hooks import UserGit
from thurbox.git.layout import find_layout
from thurbox.git.moves import Move
from thurbox.git.object_store import ObjectStore
from thurbox.hosts.base import Host
from thurbox.hosts.local import LOCAL
from thurbox.model import EventKind
from thurbox.ops.checkouts import checkpoints, storage
from thurbox.ops.checkouts.checkouts import checkouts_of, working_in
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.refs import require_live
from thurbox.ops.sessions.running import exclusively
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.refresh import refresh
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.locks import FileLock
from thurbox.store.merge_queue import REVERSAL, TURNED_BACK
from thurbox.store.review import Step, set_finding
from thurbox.store.sessions import Session

_EVENTS = {
    "discard": EventKind.REVIEW_DISCARDED,
    "drop": EventKind.REVIEW_DISCARDED,
    "undo": EventKind.REVIEW_UNDONE,
    REVERSAL: EventKind.REVIEW_UNDONE,
    "sync": EventKind.REVIEW_SYNCED,
    "revert": EventKind.REVIEW_REVERTED,
}


class OpenStep:
    """A step that is under way. Each move is stored, with its record, before it is made."""

    def __init__(self, core: Core, session: Session, row: Step, locks: ExitStack) -> None:
        self.row, self.host = row, core.host(row.host)
        self.moves: list[Move] = []
        self._core, self._session, self._locks = core, session, locks
        self._held: set[str] = set()
        self._records = 0

    def hold(self, folder: str) -> None:
        """Keep other steps out of a checkout until this one has ended."""
        if folder not in self._held:
            self._held.add(folder)
            self._locks.enter_context(storage.moves_lock(self._core, self.host, folder).held())

    def new_record(self, folder: str) -> ObjectStore:
        """Hold a checkout, and make the record for a move in it."""
        self.hold(folder)
        self._records += 1
        path = f"{records_of(self.host, self.row)}/{self._records}"
        record = ObjectStore(HostGit(self.host, folder), path)
        self.host.make_dirs(records_of(self.host, self.row))
        record.create()
        return record

    def begin(self, move: Move) -> None:
        """Store a move that is about to be made."""
        self._store([*self.moves, move])

    def amend(self, move: Move) -> None:
        """Replace the last move with what is now known of it."""
        self._store([*self.moves[:-1], move])

    @contextmanager
    def making(self, record: ObjectStore, move: Move) -> Iterator[Move]:
        """Save what a move writes over, and afterwards note what the block really wrote."""
        self.begin(saved := moves.save(record, move))
        yield saved
        self.amend(moves.observe(record, saved))

    def finish(
        self, on_done: Callable[[], object] = lambda: None, *, is_announced: bool = True
    ) -> None:
        """Mark the step done. `on_done` runs in the same transaction."""
        kind, session = self.row.kind, self._session
        with db.atomic():
            on_done()
            Step.update(state="done").where(Step.id == self.row.id).execute()
            self.row.save()
            if is_announced:
                forget_turned_back(session.id)
                announce(session, kind)

    def _store(self, made: list[Move]) -> None:
        self.moves, self.row.moves = made, [move._asdict() for move in made]
        self.row.save()


@contextmanager
def acting(core: Core, session: Session) -> Iterator[Session]:
    """Give the session as it is now, and keep prompts from reaching it meanwhile."""
    with exclusively(core, session):
        refresh(core, [session])
        session = require_live(session)
        _recover_session(core, session.id, wait=True)
        recover_others(core, session.host)
        yield session


@contextmanager
def taking(
    core: Core, session: Session, kind: str, host_name: str | None = None
) -> Iterator[OpenStep]:
    """Open a step. Unless the block finishes it, all its moves are taken back."""
    with _lock_of(core, session.id).held(), ExitStack() as locks:
        row = Step.create(session_id=session.id, host=host_name or session.host, kind=kind)
        try:
            yield OpenStep(core, session, row, locks)
        finally:
            # The first error is the one to show. What cannot be taken back now, a tick takes back.
            with logged(core, f"taking back half a {kind}"):
                if unfinished := Step.get_or_none(Step.id == row.id, Step.state == "doing"):
                    take_back(core, unfinished)


def announce(session: Session, kind: str) -> None:
    """Emit the event for a step of this kind."""
    emit(_EVENTS.get(kind, EventKind.REVIEW_APPROVED), session.id, name=session.name, step=kind)


def forget_turned_back(session_id: str) -> None:
    """Stop showing that the merge queue turned the session's work back."""
    set_finding(session_id, TURNED_BACK, None)
    set_attention(session_id, TURNED_BACK, None)


def run_post_commit(core: Core, step: Step) -> list[str]:
    """Run the post-commit hook wherever a step has made a commit. Returns notes."""
    host, notes = core.host(step.host), []
    for move in (move for move in map(Move.load, step.moves) if host.kind(move.folder)):
        git = HostGit(host, move.folder)
        notes += UserGit(git, find_layout(git).repo).run_hook("post-commit")
    return notes


def refuse_in_mid_turn(core: Core, session: Session, action: str) -> None:
    """Refuse while an agent is in a turn in the session's folders: it may be writing a file."""
    folders = [checkout.folder for checkout in checkouts_of(core, session)]
    if busy := [s for s in working_in(session.host, folders) if s.id != core.caller_id]:
        advice = f"wait for its turn to end, or interrupt it, and then {action}"
        raise ThurboxError(f"{busy[0].name} is {busy[0].state} in that folder; {advice}")


@contextmanager
def in_timeline(
    core: Core, session: Session, kind: str, label: str, *, is_own: bool
) -> Iterator[int | None]:
    """Take checkpoints around a step that changes the session's files. Gives the first one's id."""
    before = checkpoints.record(core, session, "saved", f"before the {kind}")
    yield before.id if before else None
    with checkpoints.shown_if_missed(core, session):
        checkpoints.record(core, session, kind, label, is_own=is_own)


def recover(core: Core) -> None:
    """Take back every step whose process was killed."""
    for session_id in set(Step.select(Step.session_id).where(Step.state == "doing").scalars()):
        _recover_session(core, session_id, wait=False)


def recover_others(core: Core, host_name: str) -> None:
    """`recover`, for the steps that could be in the way of a new one on this host."""
    doing = (Step.state == "doing") & Step.host.in_([host_name, LOCAL])
    for session_id in set(Step.select(Step.session_id).where(doing).scalars()):
        with logged(core, "taking back half a step"):
            _recover_session(core, session_id, wait=False)


def take_back(core: Core, step: Step) -> None:
    """Take back a step's moves, and forget it. Hold their checkouts."""
    host = core.host(step.host)
    made = [move for move in map(Move.load, step.moves) if host.kind(move.folder)]
    while made:
        git = HostGit(host, made[-1].folder)
        if moves.is_built_on(git, made[-1]):
            # It is part of someone's history by now, so the step stands as far as it got.
            step.state, step.moves = "done", [move._asdict() for move in made]
            step.save()
            return
        if not (move := made.pop()).record and (move.files or move.staged):  # It is of format 8.
            move = move._replace(record=f"{records_of(host, step)}/scratch")
            ObjectStore(git, move.record).create()
        moves.take_back(git, move)
    host.remove(records_of(host, step))
    step.delete_instance()


def records_of(host: Host, step: Step) -> str:
    """The folder of a step's records."""
    return f"{storage.undo_folder(host, step.session_id)}/{step.id}"


def _lock_of(core: Core, session_id: str) -> FileLock:
    return core.lock(f"step-{session_id}")


def _recover_session(core: Core, session_id: str, *, wait: bool) -> None:
    with _lock_of(core, session_id).held(wait=wait) as is_abandoned:
        its = (Step.state == "doing") & (Step.session_id == session_id)
        for step in list(Step.select().where(its)) if is_abandoned else ():
            with ExitStack() as locks:
                for folder in dict.fromkeys(move["folder"] for move in step.moves):
                    lock = storage.moves_lock(core, core.host(step.host), folder)
                    locks.enter_context(lock.held())
                take_back(core, step)
