"""Approving: committing what was seen, and then landing, pushing or proposing it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from thurbox.errors import NotFound, Requested, ThurboxError, UsageError
from thurbox.git import moves
from thurbox.git.merging import is_ancestor, tree_of
from thurbox.model import QueueStatus
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.checkouts.checkouts import require_checkouts
from thurbox.ops.core import Core
from thurbox.ops.plain_text import as_typed
from thurbox.ops.review import conflicts, publishing, steps
from thurbox.ops.review.check import check_of, run_check
from thurbox.ops.review.comments import comments_of
from thurbox.ops.review.committing import Outdated, commit
from thurbox.ops.review.messages import default_message
from thurbox.ops.review.queue import entries
from thurbox.ops.review.queue.parts import committed_work, part_for, refuse_without_base
from thurbox.ops.review.reading import LEFT_OUT, seen_kind
from thurbox.ops.review.signing import waiting_if_unsigned
from thurbox.ops.review.work import Work, fingerprint, read_work
from thurbox.ops.sessions.boxes.box_work import bring_back, send_base
from thurbox.store.boxes import box_of, is_box
from thurbox.store.merge_queue import REVERSAL, QueueEntry
from thurbox.store.review import APPROVALS, LANDINGS, Step, get_finding, set_finding
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task, mark_done
from thurbox.store.worktrees import Worktree

MAX_MESSAGE = 60_000
_QUOTED_LINES = 5


class Wish(NamedTuple):
    """How work is to be approved."""

    how: str = "commit"
    message: str | None = None  # by default, one that says what the session was for
    # The fingerprint of what was read; by default, of what was last shown, if any.
    seen: str | None = None
    include: Sequence[str] = ()  # files or folders that would stay apart
    pr_repo: str | None = None
    check: bool = True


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
    # In the merge queue. Work that is only committed or pushed has none.
    status: QueueStatus | None = None
    detail: str = ""
    entry_id: int | None = None

    @property
    def summary(self) -> str:
        if not self.approved:
            return f"{self.session_name}: {self.detail or self.status}"
        if self.status == QueueStatus.QUEUED:
            return f"{self.session_name} is in the merge queue."
        if self.how == REVERSAL:
            return f"Took {self.session_name} out of {self.repos[0].base_branch} with a new commit."
        first, name = self.repos[0], self.session_name
        if first.pr:
            return f"Proposed {name}: {' '.join(repo.pr or '' for repo in self.repos)}"
        if first.pushed:
            return f"Pushed {name} to {first.pushed}."
        if first.merged:
            done = {"merge": "Merged", "squash": "Squashed", "rebase": "Rebased"}[self.how]
            return (
                f"{done} {name} {'onto' if self.how == 'rebase' else 'into'} {first.base_branch}."
            )
        done = f"Committed {name}" if first.committed else f"Approved {name}"
        is_apart = first.branch != first.base_branch
        return f"{done}; it is not in {first.base_branch} yet." if is_apart else f"{done}."


def approve(core: Core, session: Session, *given: Any, wait: bool = True, **more: Any) -> Approval:
    """Commit a session's work, and land or publish it. The other arguments are those of Wish.

    Work that is to land joins the merge queue. With `wait`, this raises if it is turned back.
    """
    wish = _checked(Wish(*given, **more))
    with entries.attending(core, [session.id]):
        outcome = _begin(core, session, wish)
        return _decided(core, session, outcome) if wait else outcome


def approve_all(
    core: Core,
    sessions: Sequence[Session],
    wish: Wish,
    *,
    wait: bool = True,
    approve_one: Callable[..., Approval] = approve,
) -> list[Approval]:
    """`approve` for several sessions, which land as one batch. One's refusal stops no other."""
    wish, outcomes = _checked(wish), []
    if wish.seen or wish.include:
        raise UsageError("a fingerprint or a picked file is for one session at a time")
    with entries.attending(core, [session.id for session in sessions]):
        for session in sessions:
            try:
                outcomes.append(approve_one(core, session, **wish._asdict(), wait=False))
            except ThurboxError as error:
                status = None if isinstance(error, Requested) else QueueStatus.FAILED
                outcomes.append(Approval(session.id, session.name, wish.how, approved=False))
                outcomes[-1].status, outcomes[-1].detail = status, str(error)
        if wait:
            wait_for(core, outcomes)
    return outcomes


def wait_for(core: Core, outcomes: Sequence[Approval]) -> None:
    """Work on the merge queue until these approvals are decided, and bring them up to date."""
    queued = {outcome.entry_id: outcome for outcome in outcomes if outcome.entry_id}
    with entries.attending(core, [outcome.session_id for outcome in queued.values()]):
        decided = entries.wait_for(core, list(queued))
    for entry in decided:
        outcome = queued[entry.id]
        outcome.status, outcome.detail = entry.status, entry.detail
        outcome.approved = entry.status == QueueStatus.LANDED
        outcome.notes += entry.notes
        landed = {(part["repo"], part["tip"]): part for part in entry.parts if "merged" in part}
        for repo in outcome.repos:
            if part := landed.get((repo.repo_path, repo.commit)):
                repo.merged, repo.base_branch = part["merged"], part["base_branch"]


def reverse_landing(core: Core, session: Session, *, check: bool = True) -> Approval:
    """Take the session's last landing out of its base with a new commit, by the merge queue."""
    its = Step.select().where(Step.session_id == session.id, Step.state == "done")
    step = its.where(Step.kind.in_([*LANDINGS, REVERSAL])).order_by(Step.id.desc()).first()
    if step is None or step.kind == REVERSAL:
        raise ThurboxError(f"{session.name} has nothing in its base that could be reverted")
    box, parts = box_of(session.id, session.host), []
    outcome = Approval(session.id, session.name, REVERSAL, status=QueueStatus.QUEUED)
    for number, checkout in enumerate(require_checkouts(core, session)):
        if box:
            origin = Worktree(**box.origins[number])
            checkout = checkout._replace(repo=origin.repo_path, row=origin)
        if facts := step.approved.get(checkout.folder):
            work = committed_work(core, session, checkout, facts["tip"], None)
            for before, after in _landed_between(work, step, facts):
                parts.append(part_for(work, after, before=before))
                outcome.repos.append(Landing(checkout.repo, None, work.base[0], after, False))
    if not parts:
        raise ThurboxError(f"the {step.kind} of {session.name} changed nothing in its base")
    ranges = ", ".join(f"{part['before'][:12]}..{part['tip'][:12]}" for part in parts)
    landed = QueueEntry.select().where(QueueEntry.session_id == session.id)
    entry = landed.where(QueueEntry.status == QueueStatus.LANDED, QueueEntry.how != REVERSAL)
    messages = [each.message for each in entry.order_by(QueueEntry.id)] or [session.name]
    subject = messages[-1].partition("\n")[0]
    fields = {"message": f'Revert "{subject}"\n\nThis reverts {ranges}.', "wants_check": check}
    with entries.attending(core, [session.id]):
        outcome.entry_id = entries.enqueue(session, step.host, REVERSAL, parts, **fields).id
        return _decided(core, session, outcome)


def _landed_between(work: Work, step: Step, facts: dict[str, Any]) -> list[tuple[str, str]]:
    """The base's commits before and after a step landed this work, if it changed anything."""
    if "merged" in facts:
        return [(facts["onto"], facts["merged"])] * (facts["onto"] != facts["merged"])
    # A step of format 8 has only its moves, which may have brought the remote's commits along.
    start, found = work.checkout.row and work.checkout.row.start_commit, []
    for move in (move for move in step.moves if move["git_dir"] == work.repository.git_dir):
        is_later = start and (not move["old"] or is_ancestor(work.git, move["old"], start))
        found.append((str(start if is_later else move["old"]), move["new"]))
    return found


def _checked(wish: Wish) -> Wish:
    if wish.how not in APPROVALS:
        raise UsageError(f"no way to approve named {wish.how!r}; there are: {', '.join(APPROVALS)}")
    if wish.seen == "":
        raise UsageError("the fingerprint is empty; give that of a `review show`, or leave it out")
    if wish.pr_repo and wish.how != "pr":
        raise UsageError("a repository can be named only for a pull request")
    if wish.message is not None and not 0 < len(as_typed(wish.message).strip()) <= MAX_MESSAGE:
        raise UsageError(f"a commit message has 1 to {MAX_MESSAGE} characters")
    return wish


def _decided(core: Core, session: Session, outcome: Approval) -> Approval:
    """Wait for one approval, and raise why if it is turned back."""
    wait_for(core, [outcome])
    if outcome.approved:
        return outcome
    if outcome.status == QueueStatus.CONFLICT:
        raise conflicts.refusal(session, outcome.detail)
    if outcome.status == QueueStatus.CANCELLED:
        raise ThurboxError(f"{session.name} was taken out of the merge queue")
    if outcome.detail and (output := QueueEntry.get_by_id(outcome.entry_id).output):
        raise _failed_check(outcome.detail, output)
    raise ThurboxError(outcome.detail)


def _failed_check(problem: str, output: str) -> ThurboxError:
    last_lines = " ".join(" ".join(output.splitlines()[-_QUOTED_LINES:]).split())
    return ThurboxError(f"{problem}, so nothing landed (--no-check lands it anyway): {last_lines}")


def _begin(core: Core, session: Session, wish: Wish) -> Approval:
    """Commit the work, and then publish it or put it in the merge queue."""
    with steps.acting(core, session) as session:
        steps.refuse_in_mid_turn(core, session, "approve")
        checkpoints.catch_up(core, session)
        send_base(core, session)
        works, notes = _as_seen(core, session, wish.seen, wish.include)
        message = wish.message or default_message(core, session, works)
        message = as_typed(message).strip()[:MAX_MESSAGE]
        if comments_of(session.id):
            notes.append(f"your comments on {session.name} have not been sent back; they are kept")
        if session.guest_of:
            notes.append(f"{session.name} is a guest, so this is the work in {session.cwd}")
        if wish.check and any(work.is_on_base and work.has_uncommitted for work in works):
            _check_in_place(core, session)
        outcome = Approval(session.id, session.name, wish.how, notes=notes)
        with waiting_if_unsigned(session, "approve", {"how": wish.how, "message": message}):
            _Approving(core, session, works, wish._replace(message=message), outcome).run()
    return outcome


def _check_in_place(core: Core, session: Session) -> None:
    """Run the check in the session's folder, since a commit there moves the base at once."""
    files = fingerprint(read_work(core, session))
    if (check := check_of(core, session, files)) and check.status != "passed":
        check = run_check(core, session)
    if check and check.status != "passed":
        raise _failed_check(f"`{check.command}` fails", check.output)


class _Approving:
    """The steps of one approval, up to where the merge queue takes over."""

    def __init__(
        self, core: Core, session: Session, works: Sequence[Work], wish: Wish, outcome: Approval
    ) -> None:
        self._core, self._session, self._works = core, session, works
        self._wish, self._message, self._outcome = wish, str(wish.message), outcome
        self._targets: list[publishing.Target] = []

    def run(self) -> None:
        core, session, how = self._core, self._session, self._wish.how
        to_land = [work for work in self._works if how in LANDINGS and not work.is_on_base]
        if how in LANDINGS:
            on_base = (work for work in self._works if work not in to_land)
            self._outcome.notes += [f"the work is on {work.branch} already" for work in on_base]
        for work in to_land:
            refuse_without_base(work)
        if is_box(session.host):
            committed, step = self._run_in_box()
        elif to_land:
            committed = step = self._commit(self._works, "commit", partial(self._enqueue, to_land))
        else:
            committed = step = self._commit(self._works, how)
        if not self._outcome.entry_id:  # The queue runs it once the base has moved.
            self._outcome.notes += steps.run_post_commit(core, committed)
        for target, repo in zip(self._targets, self._outcome.repos, strict=False):
            repo.pr = publishing.publish(core, step, target, repo.commit, self._message)
            repo.pushed = target.remote

    def _run_in_box(self) -> tuple[Step, Step]:
        """Commit in the box, and go on in the user's repository on this machine."""
        core, session, how = self._core, self._session, self._wish.how
        goes_on = None if how == "commit" else lambda _: None
        committed = step = self._commit(self._works, "commit", goes_on)
        try:
            returned = {each.row.id: each[1:] for each in bring_back(core, session)}
            rows = ((work, work.checkout.row) for work in self._works if how != "commit")
            here = [work.out_of_its_box(*returned[row.id]) for work, row in rows if row]
            if how in LANDINGS:
                self._describe(here, [work.head for work in here])
                self._enqueue(here, committed)
            elif here:
                step = self._commit(here, how)
        except ThurboxError:
            steps.take_back(core, committed)
            with suppress(ThurboxError):
                bring_back(core, session)
            raise
        return committed, step

    def _commit(
        self, works: Sequence[Work], kind: str, then: Callable[[Step], None] | None = None
    ) -> Step:
        """Commit as one step. If the approval does not end with it, `then` is what follows."""
        core, session = self._core, self._session
        if kind in ("push", "pr"):
            self._targets = [publishing.target_of(core, w, kind, self._wish.pr_repo) for w in works]
        with steps.taking(core, session, kind, works[0].git.host.name) as step:
            tips = [commit(step, work, self._message) for work in works]
            self._describe(works, tips)
            step.row.approved = {
                work.folder: {
                    "tree": tree_of(work.git, tip),
                    "tip": tip,
                    "squash": None,
                    "included": sorted(work.included),
                }
                for work, tip in zip(works, tips, strict=True)
            }
            step.finish(lambda: (then or self._complete)(step.row), is_announced=not then)
        return step.row

    def _describe(self, works: Sequence[Work], tips: Sequence[str]) -> None:
        self._outcome.repos = [
            Landing(work.checkout.repo, work.branch, work.base[0], tip, tip != work.head)
            for work, tip in zip(works, tips, strict=True)
        ]

    def _enqueue(self, works: Sequence[Work], step: Step) -> None:
        parts = [part_for(work, **step.approved[work.folder]) for work in works]
        fields = {"message": self._message, "wants_check": self._wish.check, "commit_step": step.id}
        host_name = works[0].git.host.name
        entry = entries.enqueue(self._session, host_name, self._wish.how, parts, **fields)
        self._outcome.entry_id, self._outcome.status = entry.id, QueueStatus.QUEUED

    def _complete(self, step: Step) -> None:
        session = self._session
        set_finding(session.id, "conflict", None)
        if session.task_id is not None:
            step.task_status = Task.select(Task.status).where(Task.id == session.task_id).scalar()
            mark_done(session.task_id)


def _as_seen(
    core: Core, session: Session, seen: str | None, include: Sequence[str]
) -> tuple[list[Work], list[str]]:
    """The works that have something to approve, and notes."""
    works = read_work(core, session)
    seen = seen or (get_finding(session.id, seen_kind(core)) or {}).get("fingerprint")
    if seen not in (None, fingerprint(works)):
        raise Outdated(
            f"the files of {session.name} have changed since you looked, so nothing was approved; "
            "look again"
        )
    works = _with_picks(session, works, include)
    if committed := [w.checkout.shown(path) for w in works for path in w.committed_apart]:
        reason = next(reason for work in works for reason in work.committed_apart.values())
        advice = "pick it with `--include`, or take it out with `review drop`"
        raise ThurboxError(f"{moves.named(committed)} is {reason}; {advice}")
    notes = []
    for work in works:
        for reason in dict.fromkeys(work.apart.values()):
            paths = [work.checkout.shown(path) for path in work.apart if work.apart[path] == reason]
            notes.append(f"not committed, as {reason}: {moves.named(paths)}")
    if left_out := [work.checkout.shown(path) for work in works for path in work.left_out]:
        notes.append(f"{LEFT_OUT}: {moves.named(left_out)}")
    # On the base itself, an approved commit may still be waiting for its push.
    changed = [w for w in works if w.has_changes or (w.is_on_base and w.is_approved)]
    if not changed:
        notes += ["pick files with `--include`"] if any(work.apart for work in works) else []
        raise ThurboxError("; ".join([f"{session.name} has no changes to approve", *notes]))
    for work in changed:
        moves.refuse_if_under_way(work.git)
    return changed, notes


def _with_picks(session: Session, works: Sequence[Work], include: Sequence[str]) -> list[Work]:
    for name in include:
        if not any(w.paths_under(name, [*w.apart, *w.committed_apart, *w.paths]) for w in works):
            raise NotFound(f"{session.name} has no changed file {name!r}; see `review show`")
    return [
        work.including(
            [
                p
                for name in include
                for p in work.paths_under(name, [*work.apart, *work.committed_apart])
            ]
        )
        if include
        else work
        for work in works
    ]
