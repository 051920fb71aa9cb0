"""Taking back a session's last step, by restoring what was recorded before it."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from thurbox.errors import ThurboxError
from thurbox.git import moves
from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE
from thurbox.git.moves import Move
from thurbox.git.object_store import ObjectStore
from thurbox.git.repository import Repository
from thurbox.git.submodules import fill_submodules
from thurbox.git.swaps import differences
from thurbox.model import QueueStatus
from thurbox.ops.checkouts import bases
from thurbox.ops.core import Core
from thurbox.ops.review import publishing, steps
from thurbox.ops.review.advancing import holder_of
from thurbox.ops.review.steps import OpenStep
from thurbox.ops.review.survey import last_step
from thurbox.ops.sessions.boxes.box_work import bring_back, send_base
from thurbox.store.database import now
from thurbox.store.merge_queue import REVERSAL, open_entries, update_entries
from thurbox.store.review import APPROVALS, LANDINGS, Step
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task

_OF_BRANCHES = (*APPROVALS, REVERSAL)  # the steps that change none of the session's files


class BuiltOn(ThurboxError):
    """A step cannot be undone, because its commit is part of later history."""

    def __init__(self, step: str, problem: str, way_out: str) -> None:
        super().__init__(f"{problem}; {way_out}")
        self.step, self.problem = step, problem


@dataclass
class Undone:
    session_id: str
    session_name: str
    step: str
    undone: bool = True
    notes: list[str] = field(default_factory=list)


def undo(core: Core, session: Session) -> Undone:
    """Undo the last step in full, or not at all if something has been built on it or edited."""
    with steps.acting(core, session) as session:
        if not (step := last_step(session.id)):
            raise ThurboxError(f"{session.name} has no approval, discard, sync or revert to undo")
        outcome = Undone(session.id, session.name, step.kind)
        _undo(core, session, step)
        # Work is committed in one step and landed in another, and so is a box's push.
        commits = {each.get("commit_step") for each in step.approved.values()}
        is_from_box = step.host != session.host and step.kind != REVERSAL
        if (before := last_step(session.id)) and (before.id in commits or is_from_box):
            try:
                _undo(core, session, before, is_announced=False)
            except ThurboxError as error:
                outcome.notes.append(f"the commit stays on the session's branch, as {error}")
        if step.kind in _OF_BRANCHES:
            send_base(core, session)
            bring_back(core, session)
    return outcome


def undo_if_untouched(core: Core, session_id: str, step_id: int) -> bool:
    """Undo a step if it is the session's last, and its agent has not gone on from there."""
    with suppress(ThurboxError), steps.acting(core, Session.get_by_id(session_id)) as session:
        steps.refuse_in_mid_turn(core, session, "undo")
        if (step := last_step(session_id)) and step.id == step_id:
            _undo(core, session, step, is_announced=False)
            bring_back(core, session)
    return not Step.select().where(Step.id == step_id, Step.state == "done").exists()


def _undo(core: Core, session: Session, step: Step, *, is_announced: bool = True) -> None:
    changes_files = step.kind not in _OF_BRANCHES
    if changes_files:
        steps.refuse_in_mid_turn(core, session, "undo")
    label, is_own = f"of the {step.kind}", step.kind != "sync"
    timeline = steps.in_timeline(core, session, "undo", label, is_own=is_own)
    with steps.taking(core, session, "undo", step.host) as undoing:
        # In the step's own order, as another step would take these locks.
        planned = [_plan(core, undoing, step, move) for move in map(Move.load, step.moves)]
        # The remote is touched only now that the rest is known to follow.
        publishing.withdraw(core, session, step)
        with timeline if changes_files else nullcontext():
            for record, back, made in reversed(planned):
                moves.restore_objects(record.checkout, made)
                with undoing.making(record, back) as saved:
                    moves.restore(record, saved, made)
                    moves.set_ref(record.checkout.at(record.folder), saved, "undo")
            undoing.finish(lambda: _finish(session, step, is_announced), is_announced=is_announced)
    for record, _, made in planned:
        _fill_removed_submodules(core, record.checkout.at(record.folder), made)
    records = [steps.records_of(undoing.host, each) for each in (step, undoing.row)]
    undoing.host.remove(*records, *filter(None, (move.get("record") for move in step.moves)))


def _plan(core: Core, undoing: OpenStep, step: Step, made: Move) -> tuple[ObjectStore, Move, Move]:
    """A record for taking a move back, the part of that which is still to do, and the move."""
    host = undoing.host
    git = HostGit(host, made.folder)
    if made.git_dir and not host.kind(made.folder):
        git = git.at(made.git_dir)
    if made.ref and made.old != made.new:
        _refuse_if_built_on(git, step, made, made.ref)
    if made.git_dir and made.ref:
        repository = Repository(host, git.folder, made.git_dir, core.paths.locks)
        made = _where_it_is_now(git, made, holder_of(repository, made.ref))
    else:
        branch = git.current_branch()
        if made.ref not in (None, f"refs/heads/{branch}" if branch else "HEAD"):
            raise ThurboxError(f"{made.folder} is no longer on {_short(made.ref)}; switch back")
    record, back = undoing.new_record(made.folder), made.reversed()
    if made.git_dir and not (back.files or back.staged):
        return record, back, made
    moves.refuse_if_under_way(record.checkout)
    if step.kind not in _OF_BRANCHES:  # The submodules that it added were filled afterwards.
        added = (
            p for p, (old, new) in back.staged.items() if old.startswith(SUBMODULE) and not new
        )
        back.files.update({path: back.staged[path] for path in added})
    return record, moves.whole(record, back), made


def _where_it_is_now(git: HostGit, made: Move, holder: str | None) -> Move:
    """A move of a base, for the checkout that has that branch now."""
    had_checkout = bool(made.files or made.staged)
    if had_checkout and holder == made.folder:
        return made
    if made.had_own_changes:
        raise ThurboxError(f"{made.folder} is no longer on {_short(made.ref)}; switch back")
    if holder and not made.old:
        raise ThurboxError(git.host.located(f"{made.ref} is checked out in {holder}; switch away"))
    swaps = differences(git, made.old, made.new) if holder else {}
    return Move(holder or git.folder, swaps, swaps, made.ref, made.old, made.new, made.git_dir)


def _refuse_if_built_on(git: HostGit, step: Step, move: Move, ref: str) -> None:
    name, way_out = _short(ref), f"`git revert` can still take {move.new[:12]} out"
    if step.kind in LANDINGS and move.git_dir:
        way_out = "`review undo --revert` takes it out with a new commit"
    if (tip := git.commit_of(ref) or "") != move.new:
        later = Step.select().where(Step.state == "done", Step.kind != "undo")
        for other in later.order_by(Step.id.desc()):
            if any((each["ref"], each["new"]) == (ref, tip) for each in other.moves):
                owner = Session.get_by_id(other.session_id).name
                way_out = f"undo the {other.kind} of {owner} first; or {way_out}"
                break
        raise BuiltOn(step.kind, f"{name} has moved on since the {step.kind}", way_out)
    is_withdrawn = any(push["new"] == move.new for push in step.pushes)
    if move.new and not is_withdrawn:
        remotes = git.for_each_ref(f"refs/remotes/*/{name}", contains=move.new, format="%(refname)")
        # A sync that only caught up with the remote has published nothing.
        if remotes and step.kind in _OF_BRANCHES:
            raise BuiltOn(step.kind, f"{name} has been pushed since the {step.kind}", way_out)


def _fill_removed_submodules(core: Core, git: HostGit, made: Move) -> None:
    paths = [p for p, (old, new) in made.files.items() if old.startswith(SUBMODULE) and not new]
    if paths:
        git_dir = git.rev_parse("--path-format=absolute", "--git-common-dir")
        fill_submodules(
            git, None, Repository(git.host, git.folder, git_dir, core.paths.locks).lock(), paths
        )


def _finish(session: Session, step: Step, cancels: bool) -> None:
    """Mark a step undone. `cancels` takes the work that it committed out of the merge queue."""
    if last_step(session.id) != step:
        raise ThurboxError(f"the work of {session.name} has just landed; undo again")
    if cancels:
        waiting = [entry for entry in open_entries() if entry.commit_step == step.id]
        update_entries(waiting, status=QueueStatus.CANCELLED, detail="undone", log=None)
    Step.update(state="undone").where(Step.id == step.id).execute()
    for approved in step.approved.values():
        bases.put_back(approved.get("followers", ()))
    if step.task_status:
        marked = (Task.id == session.task_id) & (Task.status == "done")
        Task.update(status=step.task_status, updated_at=now()).where(marked).execute()


def _short(ref: str | None) -> str:
    return (ref or "").removeprefix("refs/heads/")
