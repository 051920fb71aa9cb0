"""Approving: committing what was seen, and then merging, squashing, pushing or proposing it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from thurbox.errors import ThurboxError, UsageError
from thurbox.git import index, merging, moves
from thurbox.git.merging import is_ancestor
from thurbox.git.moves import Move
from thurbox.git.snapshot import index_tree, pin
from thurbox.ops.checkouts.checkpoints import history
from thurbox.ops.core import Core
from thurbox.ops.prompts.prompts import as_typed
from thurbox.ops.review import publishing, steps
from thurbox.ops.review.comments import comments_of
from thurbox.ops.review.conflicts import conflicts_noted
from thurbox.ops.review.reading import LEFT_OUT, seen_kind
from thurbox.ops.review.work import Work, fingerprint, hook_environment, read_work
from thurbox.ops.sessions.boxes.box_work import bring_back, send_base
from thurbox.ops.tasks.task_list import mark_done
from thurbox.store.boxes import is_box
from thurbox.store.review import APPROVALS, Step, get_finding, set_finding
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task

MAX_MESSAGE = 60_000


class Outdated(ThurboxError):
    pass


@dataclass
class Landing:
    repo_path: str
    branch: str | None
    base_branch: str | None
    commit: str
    committed: bool
    merged: str | None = None  # the base's new tip
    pushed: str | None = None  # the remote
    pr: str | None = None  # its address


@dataclass
class Approval:
    session_id: str
    session_name: str
    how: str
    approved: bool = True
    repos: list[Landing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        first, name = self.repos[0], self.session_name
        if first.pr:
            return f"Proposed {name}: {' '.join(repo.pr or '' for repo in self.repos)}"
        if first.pushed:
            return f"Pushed {name} to {first.pushed}."
        if first.merged:
            done = "Merged" if self.how == "merge" else "Squashed"
            return f"{done} {name} into {first.base_branch}."
        done = f"Committed {name}" if first.committed else f"Approved {name}"
        is_apart = first.branch != first.base_branch
        return f"{done}; it is not in {first.base_branch} yet." if is_apart else f"{done}."


def default_message(session: Session) -> str:
    """Its task's title, else its conversation's, else how its first prompt began."""
    task = Task.get_or_none(Task.id == session.task_id)
    prompts = (row.label for row in history(session.id) if row.kind == "turn" and row.label)
    return str(task.title if task else session.title or next(prompts, session.name))


def approve(
    core: Core,
    session: Session,
    how: str = "commit",
    message: str | None = None,
    seen: str | None = None,
) -> Approval:
    """`seen` is the fingerprint of what was read; by default, of what was last shown, if any."""
    if how not in APPROVALS:
        raise UsageError(f"no way to approve named {how!r}; there are: {', '.join(APPROVALS)}")
    if seen == "":
        raise UsageError("the fingerprint is empty; give that of a `review show`, or leave it out")
    message = as_typed(default_message(session) if message is None else message).strip()
    if not 0 < len(message) <= MAX_MESSAGE:
        raise UsageError(f"a commit message has 1 to {MAX_MESSAGE} characters")
    with steps.acting(core, session) as session:
        send_base(core, session)
        works, notes = _as_seen(core, session, seen)
        if comments_of(session.id):
            notes.append(f"your comments on {session.name} have not been sent back; they are kept")
        if session.guest_of:
            notes.append(f"{session.name} is a guest, so this is the work in {session.cwd}")
        outcome = Approval(session.id, session.name, how, notes=notes)
        if is_box(session.host):
            step, targets = _settle_from_box(core, session, works, message, outcome)
        else:
            step, targets = _settle(core, session, works, message, outcome)
        for target, landing in zip(targets, outcome.repos, strict=False):
            landing.pr = publishing.publish(core, step, target, landing.commit, message)
            landing.pushed = target.remote
    return outcome


def _settle(
    core: Core,
    session: Session,
    works: Sequence[Work],
    message: str,
    outcome: Approval,
    *,
    is_last: bool = True,
) -> tuple[Step, list[publishing.Target]]:
    """All that happens in the repositories themselves, as one step."""
    how, host = outcome.how, works[0].git.host.name
    targets = [publishing.target_of(core, work, how) for work in works if how in ("push", "pr")]
    planned = [_commit(core, session, work, message) for work in works]
    approved: dict[str, Any] = {}
    with steps.alone(core, host):
        for work, commit in zip(works, planned[:], strict=True):
            is_new = commit.old != commit.new
            landing = Landing(work.checkout.repo, work.branch, work.base[0], commit.new, is_new)
            if how in ("merge", "squash") and work.is_on_base:
                outcome.notes.append(f"the work is on {work.branch} already")
            elif how in ("merge", "squash"):
                with conflicts_noted(session, work):
                    planned.append(_land(work, commit.new, how, message))
                landing.merged = planned[-1].new
            squash = landing.merged if how == "squash" else None
            approved[work.folder] = {"tree": work.tree, "tip": commit.new, "squash": squash}
            outcome.repos.append(landing)
        status = Task.select(Task.status).where(Task.id == session.task_id).scalar()
        facts = {"approved": approved, "task_status": status}
        finish = partial(_finish, session) if is_last else lambda: None
        step = steps.perform(core, session, how, planned, finish, host, **facts)
    return step, targets


def _settle_from_box(
    core: Core, session: Session, works: Sequence[Work], message: str, outcome: Approval
) -> tuple[Step, list[publishing.Target]]:
    """It is committed in the box, and lands in the user's repository on this machine."""
    only_commits = outcome.how == "commit"
    inside = outcome if only_commits else Approval(session.id, session.name, "commit")
    step, targets = _settle(core, session, works, message, inside, is_last=only_commits)
    try:
        returned = {each.row.id: each[1:] for each in bring_back(core, session)}
        if not only_commits:
            here = [w.out_of_its_box(*returned[w.checkout.row.id]) for w in works if w.checkout.row]
            step, targets = _settle(core, session, here, message, outcome)
    except ThurboxError:
        steps.take_back(core, step)
        with suppress(ThurboxError):
            bring_back(core, session)
        raise
    send_base(core, session)
    return step, targets


def _as_seen(core: Core, session: Session, seen: str | None) -> tuple[list[Work], list[str]]:
    """Those with something to approve, and notes."""
    works = read_work(core, session, keep=True)
    seen = seen or (get_finding(session.id, seen_kind(core)) or {}).get("fingerprint")
    if seen not in (None, fingerprint(works)):
        raise Outdated(
            f"the files of {session.name} have changed since you looked, so nothing was approved; "
            "look again"
        )
    left_out = [work.checkout.shown(path) for work in works for path in work.left_out]
    notes = [f"{LEFT_OUT}: {moves.named(left_out)}"] if left_out else []
    # On the base itself, an approved commit may still be waiting for its push.
    works = [w for w in works if w.has_changes or (w.is_on_base and w.is_approved)]
    if not works:
        raise ThurboxError("; ".join([f"{session.name} has no changes to approve", *notes]))
    for work in works:
        moves.refuse_if_under_way(work.git)
    return works, notes


def _commit(core: Core, session: Session, work: Work, message: str) -> Move:
    git, tip = work.git, work.head
    if work.tree == work.head_tree:
        return Move(git.folder, {}, {}, work.ref, tip, tip)
    staged = index_tree(git.host, work.folder)
    pin(git.host, work.folder, session.id, [staged])
    message = merging.pass_commit_hooks(git, work.tree, message, hook_environment(core, git))
    tip = merging.make_commit(git, work.tree, [work.head], message)
    swaps = index.changes_to(git, staged, work.tree)
    return moves.whole(git, Move(work.folder, {}, swaps, work.ref, work.head, tip))


def _land(work: Work, tip: str, how: str, message: str) -> Move:
    git, ref = work.git, f"refs/heads/{work.base_branch}"
    if not (work.base_branch and work.base_tips):
        advice = "approve it without a merge, and merge it where it belongs"
        raise ThurboxError(f"its base {work.base[0]} is not a branch, or no longer one; {advice}")
    old = git.commit_of(ref) or ""
    onto = old or work.base_tips[0]
    # The work began from the remote's newer tip, whose commits must not end up in a squash.
    shared = git.merge_base(tip, *work.base_tips, with_exceptions=False)
    if shared and is_ancestor(git, onto, shared):
        onto = shared
    if how == "merge" and is_ancestor(git, onto, tip):
        return moves.branch_move(work.repository, ref, old, tip)
    if how == "squash" or work.fork == work.squashed:
        tree = merging.merge_trees(git, work.fork_tree, onto, tip)
    else:
        tree = merging.merge_commits(git, onto, tip)
    if how == "merge":
        subject = f"Merge branch '{work.branch}'" if work.branch else f"Merge commit '{tip[:12]}'"
        new = merging.make_commit(git, tree, [onto, tip], f"{subject} into {work.base_branch}")
    elif tree == merging.tree_of(git, onto):
        new = onto
    else:
        new = merging.make_commit(git, tree, [onto], message)
    return moves.branch_move(work.repository, ref, old, new)


def _finish(session: Session) -> None:
    set_finding(session.id, "conflict", None)
    if session.task_id is not None:
        mark_done(session.task_id)
