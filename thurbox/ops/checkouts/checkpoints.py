"""Recording a session's files before each prompt and after each turn."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import Any

from peewee import fn

from thurbox.errors import TimedOut
from thurbox.git.invocation import TIMEOUT
from thurbox.git.snapshot import Keeping, Snapshot, keeping_start
from thurbox.hosts.local import LOCAL
from thurbox.model import EventKind, PromptOrigin, State
from thurbox.ops.checkouts import thinning
from thurbox.ops.checkouts.checkouts import (
    Checkout,
    checkouts_of,
    head_of,
    own_worktrees,
    snapshot_of,
)
from thurbox.ops.checkouts.storage import objects_lock, store_of
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.turns import turns
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt
from thurbox.store.review import MISSED, Checkpoint
from thurbox.store.sessions import Session

# A prompt or a launch goes ahead without its checkpoint after this long.
PATIENCE_SECONDS, REMOTE_PATIENCE_SECONDS = 2.0, 10.0
_LABEL_LENGTH, _REASON_LENGTH = 80, 300


def at_creation(core: Core, sessions: Sequence[Session], untouched: Collection[str] = ()) -> None:
    """Take new sessions' first checkpoints.

    `untouched` are the ids of those whose worktrees hold nothing but their HEAD.
    """
    sharing = defaultdict(list)
    for session in sessions:
        sharing[session.host, session.cwd].append(session)
    for group in sharing.values():
        first, ids = group[0], [session.id for session in group]
        with shown_if_missed(core, *group), ExitStack() as locks:
            folders = {}
            for checkout in checkouts_of(core, first):
                store = store_of(core.host(first.host), checkout.folder)
                if checkout.is_own and first.id in untouched:
                    snapshot = head_of(core, checkout, store)
                    store.run([keeping_start(store.checkout, ids, snapshot.head)])
                else:
                    locks.enter_context(_writing_to(core, first, checkout))
                    snapshot = snapshot_of(core, checkout, store, Keeping(ids), _patience(first))
                folders[checkout.folder] = _entry(checkout, snapshot, {})
            rows = [{"session_id": id, "kind": "start", "folders": folders} for id in ids]
            if folders:
                Checkpoint.insert_many(rows).execute()


def before_prompt(core: Core, session: Session, prompt_id: int) -> float:
    """Take the checkpoint before a prompt, and return the seconds that it took. Never fails."""
    started = time.monotonic()
    with shown_if_missed(core, session):
        label = _first_words(Prompt.id == prompt_id)
        _record(core, session, "prompt", label, _patience(session))
    return time.monotonic() - started


@contextmanager
def shown_if_missed(core: Core, *sessions: Session) -> Iterator[None]:
    """Go on after a checkpoint fails, and put the reason in these sessions' timelines."""
    doing = f"taking a checkpoint of {sessions[0].name}"

    def show(message: str) -> None:
        reason = message.removeprefix(f"{doing}: ")[:_REASON_LENGTH]
        with logged(core, doing), db.atomic():
            for session in sessions:
                # A run of them is one entry, however long the cause lasts.
                last = latest(session.id)
                since = (Checkpoint.session_id == session.id) & (
                    Checkpoint.id > (last.id if last else 0)
                )
                Checkpoint.delete().where(since).execute()
                Checkpoint.create(session_id=session.id, kind=MISSED, label=reason)
                emit(EventKind.CHECKPOINT_MISSED, session.id, name=session.name, reason=reason)

    with logged(core, doing, show):
        yield


def recently_missed(session_id: str) -> Checkpoint | None:
    """The checkpoint that was missed before or after the session's last turn, if one was."""
    query = Checkpoint.select().where(Checkpoint.session_id == session_id)
    return next(
        (r for r in query.order_by(Checkpoint.id.desc()).limit(2) if r.kind == MISSED), None
    )


def catch_up(core: Core, session: Session) -> None:
    """Record the end of a turn, unless that is done."""
    last, counted = latest(session.id), turns(session.id)
    if counted.ended > (last.turns_ended if last else 0):
        _record(core, session, "turn", "", TIMEOUT)


def at_turn_start(core: Core, session: Session) -> None:
    """Record the start of a turn that was typed into the pane, in a folder that others use.

    Otherwise what they did since the last turn could not be told from this one's work.
    """
    last, counted = latest(session.id), turns(session.id)
    if not last or last.kind == "prompt" or counted.started == counted.ended:
        return
    if not _prompt_of(last) and not own_worktrees(session):
        _record(core, session, "prompt", "", TIMEOUT, is_own=False)


def record(
    core: Core, session: Session, kind: str, label: str, *, is_own: bool | None = None
) -> Checkpoint | None:
    """Take a checkpoint now, if the folder has git. `is_own` by default says if a turn was open."""
    return _record(core, session, kind, label, TIMEOUT, is_own)


def record_move(core: Core, session: Session, label: str) -> None:
    """Write in the timeline that the session now works elsewhere. Nothing reverts to before it."""
    with logged(core, f"taking a checkpoint of {session.name}"):
        if record(core, session, "move", label, is_own=False):
            return
    ended = turns(session.id).ended
    Checkpoint.create(session_id=session.id, kind="move", label=label, turns_ended=ended)


def latest(session_id: str) -> Checkpoint | None:
    """The last checkpoint that was taken."""
    found: Checkpoint | None = _taken(session_id).order_by(Checkpoint.id.desc()).first()
    return found


def first_in(session_id: str, folder: str) -> dict[str, Any] | None:
    """What the session's first checkpoint of a checkout says of it."""
    query = _taken(session_id).select(Checkpoint.folders).order_by(Checkpoint.id)
    rows = chain.from_iterable([query.limit(1), query.offset(1)])  # It is nearly always the first.
    return next((row.folders[folder] for row in rows if folder in row.folders), None)


def starts_of(session_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The folders of each session's first checkpoint, in one query."""
    theirs = Checkpoint.session_id.in_(session_ids) & (Checkpoint.kind == "start")
    query = Checkpoint.select(Checkpoint.session_id, Checkpoint.folders).where(theirs)
    return {row.session_id: row.folders for row in query}


def history(session_id: str) -> list[Checkpoint]:
    """The checkpoints that were taken, the oldest first."""
    return list(_taken(session_id).order_by(Checkpoint.id))


def timeline(session_id: str) -> list[Checkpoint]:
    """`history`, with the checkpoints that were missed."""
    query = Checkpoint.select().where(Checkpoint.session_id == session_id)
    return list(query.order_by(Checkpoint.id))


def list_checkpoints(core: Core, session: Session) -> list[Checkpoint]:
    """The timeline, brought up to date."""
    refresh(core, [session])
    with shown_if_missed(core, session):
        catch_up(core, session)
    return timeline(session.id)


def checkpoint_object(row: Checkpoint) -> dict[str, Any]:
    """A checkpoint as scripts get it."""

    def paths(key: str) -> list[str]:
        return [entry["prefix"] + path for entry in row.folders.values() for path in entry[key]]

    facts = {field: getattr(row, field) for field in ("id", "created_at", "kind", "label")}
    return {**facts, "files": paths("changed"), "left_out": paths("left_out")}


def _taken(session_id: str) -> Any:
    return Checkpoint.select().where(Checkpoint.session_id == session_id, Checkpoint.kind != MISSED)


def _patience(session: Session) -> float:
    return PATIENCE_SECONDS if session.host == LOCAL else REMOTE_PATIENCE_SECONDS


def _record(
    core: Core, session: Session, kind: str, label: str, timeout: float, is_own: bool | None = None
) -> Checkpoint | None:
    deadline, last = time.monotonic() + timeout, latest(session.id)
    known = last.folders if last and kind != "move" else None
    if not (checkouts := checkouts_of(core, session, known)):
        return None
    with _alone(core, session, deadline), ExitStack() as locks:
        last, counted = latest(session.id), turns(session.id)
        has_ended = counted.ended > (last.turns_ended if last else 0) and kind != "move"
        if kind == "turn" and not has_ended:
            return last
        folders, sizes = {}, {}
        for checkout in checkouts:
            locks.enter_context(_writing_to(core, session, checkout))
            before = last.folders.get(checkout.folder, {}) if last else {}
            snapshot = _snapshot(core, session, checkout, before, deadline)
            folders[checkout.folder] = _entry(checkout, snapshot, before)
            sizes[checkout.folder] = snapshot.store_bytes
        if is_own is False and kind == "prompt" and turns(session.id).ended > counted.ended:
            return last  # Too late to mark the turn's start: this may hold its work.
        is_in_turn = bool(last and counted.started > last.turns_ended)
        if is_in_turn and last and last.kind != "prompt" and not _prompt_of(last):
            # Nothing marks where the turn began, so others' edits from before it may be in here.
            folders = {folder: {**entry, "own": []} for folder, entry in folders.items()}
        if is_own is None:
            # A program that reports no turns is taken to be in one from its first prompt on.
            is_prompted = last and last.kind == "prompt" and session.state == State.RUNNING
            is_own = bool(is_prompted or is_in_turn)
        add = partial(Checkpoint.create, session_id=session.id, turns_ended=counted.ended)
        row: Checkpoint
        with db.atomic():
            if has_ended:
                row = add(kind="turn", label=_prompt_of(last), is_own=True, folders=folders)
                folders = {folder: {**entry, "changed": []} for folder, entry in folders.items()}
                is_own = False
            if kind != "turn":
                row = add(kind=kind, label=label, is_own=is_own, folders=folders)
    if kind in ("prompt", "turn"):
        with logged(core, f"thinning the checkpoints of {session.name}"):
            thinning.keep_within_bounds(core, session, sizes)
    return row


@contextmanager
def _alone(core: Core, session: Session, deadline: float) -> Iterator[None]:
    lock = core.lock(f"checkpoint-{session.id}")
    while not lock.acquire(wait=False):
        if time.monotonic() > deadline:
            raise TimedOut(f"another checkpoint of {session.name} is still being taken")
        time.sleep(0.005)
    try:
        yield
    finally:
        lock.release()


def _writing_to(core: Core, session: Session, checkout: Checkout) -> AbstractContextManager[bool]:
    return objects_lock(core, core.host(session.host), checkout.folder).held(shared=True)


def _snapshot(
    core: Core, session: Session, checkout: Checkout, before: Mapping[str, Any], deadline: float
) -> Snapshot:
    store = store_of(core.host(session.host), checkout.folder)
    keeping = Keeping([session.id], before.get("tree", ""), before.get("exact", ""))
    return snapshot_of(core, checkout, store, keeping, max(deadline - time.monotonic(), 0.1))


def _entry(checkout: Checkout, snapshot: Snapshot, before: Mapping[str, Any]) -> dict[str, Any]:
    was_large = before.get("large", {}).items()
    resized = (path for path, _ in snapshot.large.items() ^ was_large) if before else ()
    return {
        "repo": checkout.repo,
        "prefix": checkout.prefix,
        **{name: getattr(snapshot, name) for name in ("tree", "exact", "head", "large")},
        "left_out": sorted([*snapshot.left_out, *snapshot.large]),
        "changed": sorted({*snapshot.changed, *resized}),
    }


def _prompt_of(last: Checkpoint | None) -> str:
    """What began the turn that follows this checkpoint, where that is known."""
    if last and last.kind == "start":
        return _first_words(
            (Prompt.session_id == last.session_id) & (Prompt.origin == PromptOrigin.FIRST)
        )
    return last.label if last and last.kind == "prompt" else ""


def _first_words(which: Any) -> str:
    text = Prompt.select(fn.substr(Prompt.text, 1, _LABEL_LENGTH * 4)).where(which).scalar()
    return " ".join((text or "").split())[:_LABEL_LENGTH]
