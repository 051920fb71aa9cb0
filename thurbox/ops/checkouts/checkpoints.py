"""Recording a session's files before each prompt and after each turn."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

from peewee import fn

from thurbox.errors import TimedOut
from thurbox.git.invocation import TIMEOUT
from thurbox.git.snapshot import Snapshot, pin_only
from thurbox.hosts.local import LOCAL
from thurbox.ops.checkouts.checkouts import Checkout, checkouts_of, own_worktrees, snapshot_of
from thurbox.ops.core import Core
from thurbox.ops.describe import worktrees_of
from thurbox.ops.log import logged
from thurbox.ops.state.turns import turns
from thurbox.store.boxes import box_of
from thurbox.store.database import db
from thurbox.store.prompts import Prompt
from thurbox.store.review import Checkpoint
from thurbox.store.sessions import Session

# A prompt or a launch goes ahead without its checkpoint after this long.
PATIENCE_SECONDS, REMOTE_PATIENCE_SECONDS = 2.0, 10.0
MOST_KEPT = 200
_LASTING = ("start", "move")
_LABEL_LENGTH = 80


def at_creation(core: Core, sessions: Sequence[Session], untouched: Collection[str] = ()) -> None:
    """`untouched` are the ids of those whose worktrees hold nothing but their HEAD."""
    sharing = defaultdict(list)
    for session in sessions:
        sharing[session.host, session.cwd].append(session)
    for group in sharing.values():
        first, ids = group[0], [session.id for session in group]
        with logged(core, f"taking the first checkpoint of {first.name}"):
            folders = {
                checkout.folder: _entry(
                    checkout,
                    snapshot_of(
                        core,
                        first,
                        checkout,
                        keep_for=list(map(_keeper, ids)),
                        is_untouched=checkout.is_own and first.id in untouched,
                        timeout=_patience(first),
                    ),
                )
                for checkout in checkouts_of(core, first)
            }
            rows = [{"session_id": id, "kind": "start", "folders": folders} for id in ids]
            if folders:
                Checkpoint.insert_many(rows).execute()


def before_prompt(core: Core, session: Session, prompt_id: int) -> float:
    """Never fails. Returns the seconds that it took."""
    started = time.monotonic()
    with logged(core, f"taking a checkpoint of {session.name}"):
        label = _first_words(Prompt.id == prompt_id)
        _record(core, session, "prompt", label, _patience(session))
    return time.monotonic() - started


def catch_up(core: Core, session: Session) -> None:
    """Record the end of a turn, unless that is done."""
    last, counted = latest(session.id), turns(session.id)
    if counted.ended > (last.turns_ended if last else 0):
        _record(core, session, "turn", "", TIMEOUT)


def at_turn_start(core: Core, session: Session) -> None:
    """Where others edit too, a prompt typed into the pane needs a checkpoint of its own, or
    what they did since the last turn would count as this session's."""
    last, counted = latest(session.id), turns(session.id)
    if not last or last.kind == "prompt" or counted.started == counted.ended:
        return
    if not _prompt_of(last) and not own_worktrees(session):
        _record(core, session, "prompt", "", TIMEOUT, is_own=False)


def record(
    core: Core, session: Session, kind: str, label: str, *, is_own: bool | None = None
) -> Checkpoint | None:
    """None for a folder without git. `is_own` by default says whether a turn was open."""
    return _record(core, session, kind, label, TIMEOUT, is_own)


def record_move(core: Core, session: Session, label: str) -> None:
    """Write in the timeline that the session now works elsewhere. Nothing reverts to before it."""
    with logged(core, f"taking a checkpoint of {session.name}"):
        if record(core, session, "move", label, is_own=False):
            return
    ended = turns(session.id).ended
    Checkpoint.create(session_id=session.id, kind="move", label=label, turns_ended=ended)


def latest(session_id: str) -> Checkpoint | None:
    query = Checkpoint.select().where(Checkpoint.session_id == session_id)
    found: Checkpoint | None = query.order_by(Checkpoint.id.desc()).first()
    return found


def first_in(session_id: str, folder: str) -> dict[str, Any] | None:
    """What the session's first checkpoint of a checkout says of it."""
    query = Checkpoint.select(Checkpoint.folders).where(Checkpoint.session_id == session_id)
    query = query.order_by(Checkpoint.id)
    rows = chain.from_iterable([query.limit(1), query.offset(1)])  # It is nearly always the first.
    return next((row.folders[folder] for row in rows if folder in row.folders), None)


def starts_of(session_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The folders of each one's first checkpoint, in one query."""
    theirs = Checkpoint.session_id.in_(session_ids) & (Checkpoint.kind == "start")
    query = Checkpoint.select(Checkpoint.session_id, Checkpoint.folders).where(theirs)
    return {row.session_id: row.folders for row in query}


def history(session_id: str) -> list[Checkpoint]:
    """Oldest first."""
    query = Checkpoint.select().where(Checkpoint.session_id == session_id)
    return list(query.order_by(Checkpoint.id))


def list_checkpoints(core: Core, session: Session) -> list[Checkpoint]:
    from thurbox.ops.state.refresh import refresh

    refresh(core, [session])
    catch_up(core, session)
    return history(session.id)


def checkpoint_object(row: Checkpoint) -> dict[str, Any]:
    def paths(key: str) -> list[str]:
        return [entry["prefix"] + path for entry in row.folders.values() for path in entry[key]]

    facts = {field: getattr(row, field) for field in ("id", "created_at", "kind", "label")}
    return {**facts, "files": paths("changed"), "left_out": paths("left_out")}


def prune(core: Core, session: Session) -> None:
    """Let git forget all that was kept for a session that is going for good."""
    repos = {entry["repo"] for row in history(session.id) for entry in row.folders.values()}
    repos |= {session.repo_path, *(row.repo_path for row in worktrees_of(session))}
    places = {(session.host, repo) for repo in repos}
    if box := box_of(session.id, session.host):
        places = {(LOCAL, origin["repo_path"]) for origin in box.origins}
    for host_name, repo in places:
        with logged(core, f"pruning the checkpoints of {session.name}"):
            host = core.host(host_name)
            if host.kind(f"{repo}/.git") or host.kind(f"{repo}/objects"):
                pin_only(host, repo, session.id)


def _patience(session: Session) -> float:
    return PATIENCE_SECONDS if session.host == LOCAL else REMOTE_PATIENCE_SECONDS


def _record(
    core: Core, session: Session, kind: str, label: str, timeout: float, is_own: bool | None = None
) -> Checkpoint | None:
    deadline = time.monotonic() + timeout
    if not (checkouts := checkouts_of(core, session)):
        return None
    with _alone(core, session, deadline):
        last, counted = latest(session.id), turns(session.id)
        has_ended = counted.ended > (last.turns_ended if last else 0) and kind != "move"
        if kind == "turn" and not has_ended:
            return last
        folders = _snapshots(core, session, checkouts, last.folders if last else {}, deadline)
        if is_own is False and kind == "prompt" and turns(session.id).ended > counted.ended:
            return last  # Too late to mark the turn's start: this may hold its work.
        if is_own is None:
            # A program that reports no turns is taken to be in one from its first prompt on.
            is_prompted = last and last.kind == "prompt" and session.state == "running"
            is_own = bool(last and (is_prompted or counted.started > last.turns_ended))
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
            _drop_oldest(core, session, checkouts)
        return row


def _drop_oldest(core: Core, session: Session, checkouts: Sequence[Checkout]) -> None:
    """Several at a time, so that few prompts wait for it."""
    ours = Checkpoint.session_id == session.id
    if Checkpoint.select().where(ours, Checkpoint.kind.not_in(_LASTING)).count() <= MOST_KEPT:
        return
    rows, kept = history(session.id), []
    passing = [row.id for row in rows if row.kind not in _LASTING]
    dropped = set(passing[: len(passing) - MOST_KEPT * 9 // 10])
    carried: dict[str, set[str]] = defaultdict(set)
    with db.atomic():
        for row in rows:
            if row.id in dropped:
                for folder, entry in row.folders.items():
                    carried[folder].update(entry["changed"])
                continue
            if carried:
                for folder, entry in row.folders.items():
                    entry["changed"] = sorted(carried[folder].union(entry["changed"]))
                # It now spans others' edits too, which a discard must leave alone.
                row.is_own = False
                row.save(only=[Checkpoint.folders, Checkpoint.is_own])
                carried.clear()
            kept.append(row)
        Checkpoint.delete().where(Checkpoint.id.in_(dropped)).execute()
    for checkout in checkouts:
        trees = [
            entry["tree"]
            for row in kept
            for folder, entry in row.folders.items()
            if checkout.folder == folder or checkout.repo == entry["repo"]
        ]
        pin_only(core.host(session.host), checkout.folder, _keeper(session.id), trees)


def _keeper(session_id: str) -> str:
    """Apart from what an undo needs, which outlasts the checkpoints."""
    return f"{session_id}/checkpoints"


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


def _snapshots(
    core: Core,
    session: Session,
    checkouts: Sequence[Checkout],
    before: Mapping[str, Any],
    deadline: float,
) -> dict[str, Any]:
    return {
        checkout.folder: _entry(
            checkout,
            snapshot_of(
                core,
                session,
                checkout,
                keep_for=[_keeper(session.id)],
                before=before.get(checkout.folder, {}).get("tree", ""),
                timeout=max(deadline - time.monotonic(), 0.1),
            ),
        )
        for checkout in checkouts
    }


def _entry(checkout: Checkout, snapshot: Snapshot) -> dict[str, Any]:
    facts = {name: getattr(snapshot, name) for name in ("tree", "head", "left_out", "changed")}
    return {"repo": checkout.repo, "prefix": checkout.prefix, **facts}


def _prompt_of(last: Checkpoint | None) -> str:
    """What began the turn that follows this checkpoint, where that is known."""
    if last and last.kind == "start":
        return _first_words((Prompt.session_id == last.session_id) & (Prompt.origin == "first"))
    return last.label if last and last.kind == "prompt" else ""


def _first_words(which: Any) -> str:
    text = Prompt.select(fn.substr(Prompt.text, 1, _LABEL_LENGTH * 4)).where(which).scalar()
    return " ".join((text or "").split())[:_LABEL_LENGTH]
