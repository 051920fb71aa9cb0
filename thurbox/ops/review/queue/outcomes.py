"""What becomes of a queue's entries: they land, with an undo each, or are turned back."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.git.hooks import NotSigned
from thurbox.git.invocation import GitError
from thurbox.git.landing import LandingWorktree
from thurbox.git.merging import Conflict, is_ancestor
from thurbox.git.moves import Move
from thurbox.git.object_store import ObjectStore
from thurbox.git.swaps import Swaps, changing, differences, is_exact, object_of
from thurbox.model import EventKind, QueueStatus
from thurbox.ops.checkouts import bases
from thurbox.ops.checkouts.storage import undo_folder
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.review import landing, steps, undo
from thurbox.ops.review.advancing import advance_branch
from thurbox.ops.review.conflicts import note_conflict
from thurbox.ops.review.queue.checking import Cancelled, Verdict
from thurbox.ops.review.queue.parts import Candidate, Line, line_of
from thurbox.ops.review.signing import note_unsigned
from thurbox.ops.review.work import Work, read_work
from thurbox.ops.sessions.boxes.box_work import send_base
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.turns import turns
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.merge_queue import (
    REVERSAL,
    TURNED_BACK,
    QueueEntry,
    are_all_open,
    update_entries,
)
from thurbox.store.review import Step, set_finding
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task, mark_done

# By line, a base's commit.
Tips = Mapping[Line, str]


def land(core: Core, batch: Sequence[Candidate], tips: Sequence[Tips]) -> None:
    """Move the bases once, from the first of `tips` to the last. The others lie in between."""
    last, entries = batch[-1], [each.entry for each in batch]
    holders: dict[Line, str | None] = {}
    with steps.taking(core, last.session, last.entry.how, last.entry.host) as step:
        for work in last.works:
            line = line_of(work)
            if tips[0][line] != tips[-1][line]:
                holders[line] = advance_branch(
                    step, work.repository, line.ref, tips[0][line], tips[-1][line]
                )
        shares = [
            _shares(core, batch, move, [each[line] for each in tips])
            for line, move in zip(holders, step.moves, strict=True)
        ]
        facts = [_facts(each, *pair) for each, pair in zip(batch, pairwise(tips), strict=True)]
        followers = [_followers(each) for each in batch]

        def record() -> None:
            if not are_all_open(entries):
                raise Cancelled
            for number, each in enumerate(batch):
                row = step.row if each is last else _new_step(each)
                row.moves = [share[number]._asdict() for share in shares]
                _record_landing(each, row, facts[number], followers[number], tips[number + 1])

        step.finish(record)
    for each in batch:
        with logged(core, f"following up the landing of {each.session.name}"):
            add_notes(each.entry, _run_post_commit(core, each.entry))
            send_base(core, each.session)
    with logged(core, "running the hooks that follow a merge"):
        for work in (work for work in last.works if line_of(work) in holders):
            line = line_of(work)
            add_notes(
                last.entry, _run_post_merge(work, last.entry.how, holders[line], tips[-1][line])
            )


def turn_back(
    core: Core,
    entry: QueueEntry,
    cause: ThurboxError | Verdict,
    *,
    work: Work | None = None,
    of_base: str | None = None,
) -> None:
    """Take an entry out of the queue, and tell the operator why.

    `work` is the one that failed. `of_base` words a failure that is the base's own.
    """
    session = Session.get_or_none(Session.id == entry.session_id)
    if session is None or not are_all_open([entry]):
        return
    status, detail, output = QueueStatus.FAILED, str(cause), ""
    finding: dict[str, Any] = {"turns": turns(session.id).started}
    withdraw_commit(core, entry)
    if isinstance(cause, Verdict):
        output = cause.output
        if of_base:
            detail = of_base
        else:
            detail = "the check fails with this work merged"
            finding |= {"command": cause.command, "output": output, "base": work and work.base[0]}
    elif isinstance(cause, Conflict) and work:
        status, detail = (
            QueueStatus.CONFLICT,
            note_conflict(session, work, cause, _now(core, session, work)),
        )
    elif isinstance(cause, GitError) and work:  # such as a hook's refusal
        finding["refusal"] = detail
    with db.atomic():
        if not update_entries([entry], status=status, detail=detail, output=output, log=None):
            return
        if isinstance(cause, NotSigned):
            wish = {"how": entry.how, "message": entry.message}
            detail = note_unsigned(session, "approve", cause, wish)
            QueueEntry.update(detail=detail).where(QueueEntry.id == entry.id).execute()
        else:
            set_finding(session.id, TURNED_BACK, finding)
            set_attention(session.id, TURNED_BACK, f"Not landed: {detail}")
        emit(
            EventKind.REVIEW_TURNED_BACK,
            session.id,
            name=session.name,
            status=status,
            detail=detail,
        )


def withdraw_commit(core: Core, entry: QueueEntry) -> None:
    """Take back the commit that approving made, unless the session has gone on from it."""
    if entry.commit_step and not undo.undo_if_untouched(core, entry.session_id, entry.commit_step):
        with logged(core, "running the post-commit hook"):
            add_notes(entry, _run_post_commit(core, entry))


def _now(core: Core, session: Session, approved: Work) -> Work:
    """The work as it is now in the session's folder, if that can still be read."""
    with suppress(ThurboxError):
        return next((w for w in read_work(core, session) if w.folder == approved.folder), approved)
    return approved


def _new_step(candidate: Candidate) -> Step:
    entry, session = candidate.entry, candidate.session
    steps.announce(session, entry.how)
    return Step(session_id=session.id, host=entry.host, kind=entry.how, state="done")


def _facts(candidate: Candidate, before: Tips, tips: Tips) -> dict[str, dict[str, Any]]:
    """What a landing's step says of each checkout."""
    facts = {}
    for work in candidate.works if candidate.entry.how != REVERSAL else ():
        tip = tips[line_of(work)]
        facts[work.folder] = {
            "tree": work.tree,
            "tip": work.head,
            "squash": None if is_ancestor(work.git, work.head, tip) else tip,
            "onto": landing.starting_point(work, before[line_of(work)]),
            "merged": tip,
            "included": candidate.part_of(work)["included"],
            "commit_step": candidate.entry.commit_step,
        }
    return facts


def _followers(candidate: Candidate) -> dict[Work, Any]:
    """For each work, the worktrees that are built on it, with where each left it."""
    return {
        work: bases.followers_of(work.git, row, work.branch or "", work.head)
        for work in candidate.works
        if (row := work.checkout.row) and row.id and candidate.entry.how != REVERSAL
    }


def _record_landing(
    candidate: Candidate, row: Step, facts: dict[str, Any], followers: dict[Work, Any], tips: Tips
) -> None:
    entry, session = candidate.entry, candidate.session
    for work, found in followers.items():
        moved = [bases.set_base(each, *work.base, at) for each, at in found.items()]
        facts[work.folder]["followers"] = moved
    row.approved = facts
    if session.task_id is not None and entry.how != REVERSAL:
        row.task_status = Task.select(Task.status).where(Task.id == session.task_id).scalar()
        mark_done(session.task_id)
    row.save()
    for work in candidate.works:
        candidate.part_of(work).update(merged=tips[line_of(work)], base_branch=work.base[0])
    detail = f"in {candidate.works[0].base_branch}"
    update_entries([entry], status=QueueStatus.LANDED, detail=detail, parts=entry.parts, log=None)
    set_finding(session.id, "conflict", None)


def _shares(core: Core, batch: Sequence[Candidate], move: Move, tips: Sequence[str]) -> list[Move]:
    """Divide a base's move into one for each entry, so that each can be undone in its turn."""
    if len(batch) == 1:
        return [move]
    host = core.host(batch[0].entry.host)
    git = batch[0].works[0].git.at(move.folder)
    # Where the base had no branch yet, the first entry's share is the making of it.
    has_checkout = bool(move.files or move.staged)
    changes = [differences(git, *pair) if has_checkout else {} for pair in pairwise(tips)]
    net = differences(git, tips[0], tips[-1]) if has_checkout else {}
    files, staged = (_divided(made, changes, net) for made in (move.files, move.staged))
    shares = []
    for number, (old, new) in enumerate(pairwise(tips)):
        share = move._replace(files=files[number], staged=staged[number], old=old, new=new)
        if number < len(batch) - 1:  # The last one keeps the record of the whole.
            saved = [object_of(was) for was, _ in share.files.values() if is_exact(was)]
            path = f"{undo_folder(host, batch[number].session.id)}/batch-{os.urandom(6).hex()}"
            if saved:
                ObjectStore(git, path).create_from(ObjectStore(git, move.record), saved)
            share = share._replace(record=path if saved else "")
        shares.append(share)
    return shares


def _divided(made: Swaps, changes: Sequence[Swaps], net: Swaps) -> list[Swaps]:
    """Each entry's changes, beginning and ending with what was really there."""
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for number, swaps in enumerate(changes):
        for path in swaps:
            first.setdefault(path, number)
            last[path] = number
    return [
        changing(
            {
                path: (
                    made[path][0] if path in made and first[path] == number else old,
                    made[path][1] if path in made and last[path] == number else new,
                )
                for path, (old, new) in swaps.items()
                # One that the base's move left alone was the user's own, and already right.
                if path in made or path not in net
            }
        )
        for number, swaps in enumerate(changes)
    ]


def _run_post_commit(core: Core, entry: QueueEntry) -> list[str]:
    step = Step.get_or_none(Step.id == entry.commit_step, Step.state == "done")
    return steps.run_post_commit(core, step) if step else []


def _run_post_merge(work: Work, how: str, holder: str | None, tip: str) -> list[str]:
    """Run the hooks that git would have, where the base is checked out."""
    hooks: dict[str, list[tuple[str, ...]]] = {
        "squash": [("post-merge", "1"), ("post-commit",)],
        REVERSAL: [("post-commit",)],
    }
    worktree = LandingWorktree(work.repository)
    if not holder:
        if not work.as_user().has_hook("post-merge", "post-commit"):
            return []
        worktree.check_out(tip)
    user = work.as_user(work.git.at(holder or worktree.folder))
    return [note for hook in hooks.get(how, [("post-merge", "0")]) for note in user.run_hook(*hook)]


def add_notes(entry: QueueEntry, notes: Sequence[str]) -> None:
    """Keep remarks for whoever approved the entry."""
    if notes:
        entry.notes = [*entry.notes, *notes]
        QueueEntry.update(notes=entry.notes, updated_at=now()).where(
            QueueEntry.id == entry.id
        ).execute()
