"""Approving: committing what was seen, and then landing, pushing or proposing it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.git import moves
from thurbox.git.hooks import NotSigned
from thurbox.git.merging import tree_of
from thurbox.ops.checkouts import bases, checkpoints
from thurbox.ops.core import Core
from thurbox.ops.plain_text import as_typed
from thurbox.ops.review import landing, publishing, steps
from thurbox.ops.review.comments import comments_of
from thurbox.ops.review.committing import Outdated, commit
from thurbox.ops.review.conflicts import conflicts_noted
from thurbox.ops.review.reading import LEFT_OUT, seen_kind
from thurbox.ops.review.work import Work, fingerprint, read_work
from thurbox.ops.sessions.boxes.box_work import bring_back, send_base
from thurbox.ops.state.attention import set_attention
from thurbox.store.boxes import is_box
from thurbox.store.review import APPROVALS, LANDINGS, Step, get_finding, set_finding
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task, mark_done

MAX_MESSAGE = 60_000
SIGNING = "signing"  # a source of attention, and the finding that holds what was being approved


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
            done = {"merge": "Merged", "squash": "Squashed", "rebase": "Rebased"}[self.how]
            return (
                f"{done} {name} {'onto' if self.how == 'rebase' else 'into'} {first.base_branch}."
            )
        done = f"Committed {name}" if first.committed else f"Approved {name}"
        is_apart = first.branch != first.base_branch
        return f"{done}; it is not in {first.base_branch} yet." if is_apart else f"{done}."


@dataclass
class _Settled:
    """A step that is done in the repositories, and what is still to follow it."""

    step: Step
    targets: list[publishing.Target]
    hooks: list[Callable[[], list[str]]]


def default_message(session: Session) -> str:
    """The session's task's title, else its conversation's, else how its first prompt began."""
    task = Task.get_or_none(Task.id == session.task_id)
    rows = checkpoints.history(session.id)
    prompts = (row.label for row in rows if row.kind == "turn" and row.label)
    return str(task.title if task else session.title or next(prompts, session.name))


def approve(
    core: Core,
    session: Session,
    how: str = "commit",
    message: str | None = None,
    seen: str | None = None,
    *,
    include: Sequence[str] = (),
    pr_repo: str | None = None,
) -> Approval:
    """Commit a session's work, and land or publish it as `how` says.

    `seen` is the fingerprint of what was read; by default, of what was last shown, if any.
    `include` picks files or folders that would stay apart.
    """
    if how not in APPROVALS:
        raise UsageError(f"no way to approve named {how!r}; there are: {', '.join(APPROVALS)}")
    if seen == "":
        raise UsageError("the fingerprint is empty; give that of a `review show`, or leave it out")
    if pr_repo and how != "pr":
        raise UsageError("a repository can be named only for a pull request")
    message = as_typed(default_message(session) if message is None else message).strip()
    if not 0 < len(message) <= MAX_MESSAGE:
        raise UsageError(f"a commit message has 1 to {MAX_MESSAGE} characters")
    with steps.acting(core, session) as session:
        steps.refuse_in_mid_turn(core, session, "approve")
        checkpoints.catch_up(core, session)
        send_base(core, session)
        works, notes = _as_seen(core, session, seen, include)
        if comments_of(session.id):
            notes.append(f"your comments on {session.name} have not been sent back; they are kept")
        if session.guest_of:
            notes.append(f"{session.name} is a guest, so this is the work in {session.cwd}")
        outcome = Approval(session.id, session.name, how, notes=notes)
        settle = _settle_from_box if is_box(session.host) else _settle
        with waiting_if_unsigned(session, "approve", {"how": how, "message": message}):
            settled = settle(core, session, works, message, outcome, pr_repo)
        outcome.notes += [note for run_hooks in settled.hooks for note in run_hooks()]
        for target, repo in zip(settled.targets, outcome.repos, strict=False):
            repo.pr = publishing.publish(core, settled.step, target, repo.commit, message)
            repo.pushed = target.remote
    return outcome


def unsigned_wish(session_id: str) -> dict[str, Any] | None:
    """The `how` and `message` of an approval that is waiting for a passphrase."""
    wish: dict[str, Any] | None = get_finding(session_id, SIGNING)
    return wish


@contextmanager
def waiting_if_unsigned(session: Session, verb: str, wish: object = None) -> Iterator[None]:
    """Put the session under Needs you if a commit cannot be signed, until a later try succeeds."""
    try:
        yield
    except NotSigned as error:
        advice = f"{verb} it in the dashboard or at a terminal, to type the key's passphrase"
        set_finding(session.id, SIGNING, wish)
        set_attention(session.id, SIGNING, f"Its commit could not be signed; {advice}")
        raise ThurboxError(f"{error}. Nothing was changed; {advice}") from None
    set_finding(session.id, SIGNING, None)
    set_attention(session.id, SIGNING, None)


def _settle(
    core: Core,
    session: Session,
    works: Sequence[Work],
    message: str,
    outcome: Approval,
    pr_repo: str | None,
    *,
    is_last: bool = True,
) -> _Settled:
    """Do all that happens in the repositories themselves, as one step."""
    how, lands = outcome.how, outcome.how in LANDINGS
    targets = [publishing.target_of(core, w, how, pr_repo) for w in works if how in ("push", "pr")]
    hooks: list[Callable[[], list[str]]] = []
    followers: list[Callable[[], object]] = []
    approved: dict[str, Any] = {}
    with (
        landing.holding(core, works) if lands else nullcontext(),
        steps.taking(core, session, how, works[0].git.host.name) as step,
    ):
        tips = [commit(step, work, message) for work in works]
        for work, tip in zip(works, tips, strict=True):
            repo = Landing(work.checkout.repo, work.branch, work.base[0], tip, tip != work.head)
            outcome.repos.append(repo)
            if repo.committed:
                hooks.append(partial(work.as_user().run_hook, "post-commit"))
            facts: dict[str, Any] = {"tree": tree_of(work.git, tip), "tip": tip, "squash": None}
            facts["included"], approved[work.folder] = sorted(work.included), facts
            if lands and work.is_on_base:
                outcome.notes.append(f"the work is on {work.branch} already")
            elif lands:
                with conflicts_noted(session, work):
                    landed = landing.land(core, step, work, tip, message)
                repo.merged, facts["squash"] = landed.tip, landed.tip if landed.has_copies else None
                hooks.append(landed.run_hooks)
                followers.append(_taking_followers_along(work, tip, facts))
        step.row.approved = approved
        step.row.task_status = Task.select(Task.status).where(Task.id == session.task_id).scalar()
        step.finish(partial(_finish, session, followers) if is_last else lambda: None)
    return _Settled(step.row, targets, hooks)


def _settle_from_box(
    core: Core,
    session: Session,
    works: Sequence[Work],
    message: str,
    outcome: Approval,
    pr_repo: str | None,
) -> _Settled:
    """Commit in the box, and land in the user's repository on this machine."""
    only_commits = outcome.how == "commit"
    inside = outcome if only_commits else Approval(session.id, session.name, "commit")
    settled = committed = _settle(core, session, works, message, inside, None, is_last=only_commits)
    try:
        returned = {each.row.id: each[1:] for each in bring_back(core, session)}
        if not only_commits:
            here = [w.out_of_its_box(*returned[w.checkout.row.id]) for w in works if w.checkout.row]
            settled = _settle(core, session, here, message, outcome, pr_repo)
            settled.hooks[:0] = committed.hooks
    except ThurboxError:
        steps.take_back(core, committed.step)
        with suppress(ThurboxError):
            bring_back(core, session)
        raise
    send_base(core, session)
    return settled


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
        advice = "pick it with --include, or take it out with `review drop`"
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
        notes += ["pick files with --include"] if any(work.apart for work in works) else []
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


def _taking_followers_along(work: Work, tip: str, facts: dict[str, Any]) -> Callable[[], None]:
    """Find the sessions that are built on this work. Gives what makes its base theirs."""
    row = work.checkout.row
    found = bases.followers_of(work.git, row, work.branch or "", tip) if row and row.id else {}

    def move_them() -> None:
        facts["followers"] = [bases.set_base(each, *work.base, at) for each, at in found.items()]

    return move_them


def _finish(session: Session, followers: Sequence[Callable[[], object]]) -> None:
    set_finding(session.id, "conflict", None)
    for move_them in followers:
        move_them()
    if session.task_id is not None:
        mark_done(session.task_id)
