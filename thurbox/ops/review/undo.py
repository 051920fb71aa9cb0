"""Taking back a session's last approval, discard, sync or revert."""

from contextlib import nullcontext
from dataclasses import dataclass

from thurbox.errors import ThurboxError
from thurbox.git import moves
from thurbox.git.command import HostGit
from thurbox.git.moves import Move
from thurbox.git.repository import Repository
from thurbox.ops.access import callers
from thurbox.ops.core import Core
from thurbox.ops.review import publishing, steps
from thurbox.ops.review.survey import last_step
from thurbox.ops.sessions.boxes.box_work import bring_back, send_base
from thurbox.store.database import now
from thurbox.store.review import APPROVALS, Step
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task


@dataclass
class Undone:
    session_id: str
    session_name: str
    step: str
    undone: bool = True


def undo(core: Core, session: Session) -> Undone:
    """In full, or not at all if something has been built on the step or edited since."""
    with steps.acting(core, session) as session:
        if not (step := last_step(session.id)):
            raise ThurboxError(f"{session.name} has no approval, discard, sync or revert to undo")
        if step.kind in APPROVALS:
            callers.require_full(core, "undoing an approval")
        _undo(core, session, step)
        # A box's work was committed in one step, and landed on this machine in another.
        if step.host != session.host and (commit := last_step(session.id)):
            _undo(core, session, commit)
        if step.kind in APPROVALS:
            send_base(core, session)
            bring_back(core, session)
    return Undone(session.id, session.name, step.kind)


def _undo(core: Core, session: Session, step: Step) -> None:
    changes_files = step.kind not in APPROVALS
    if changes_files:
        steps.refuse_in_mid_turn(core, session, "undo")
    if step.pushes:
        _plan(core, step)  # The remote is not touched if the rest cannot follow.
        publishing.withdraw(core, session, step)
    label, is_own = f"of the {step.kind}", step.kind != "sync"
    timeline = steps.in_timeline(core, session, "undo", label, is_own=is_own)
    with steps.alone(core, step.host):
        planned = _plan(core, step)
        with timeline if changes_files else nullcontext():
            steps.perform(core, session, "undo", planned, lambda: _finish(session, step), step.host)


def _plan(core: Core, step: Step) -> list[Move]:
    host, planned = core.host(step.host), []
    for move in map(Move.load, reversed(step.moves)):
        git, back = HostGit(host, move.folder), move.reversed()
        if move.git_dir:
            git = git.at(git.folder if host.kind(git.folder) else move.git_dir)
        if move.ref:
            _refuse_if_built_on(git, step, move, move.ref)
        if move.git_dir and move.ref:
            repository = Repository(host, git.folder, move.git_dir, core.paths.locks)
            planned.append(moves.branch_move(repository, move.ref, back.old, back.new))
            continue
        moves.refuse_if_under_way(git)
        branch = git.current_branch()
        if move.ref not in (None, f"refs/heads/{branch}" if branch else "HEAD"):
            raise ThurboxError(f"{move.folder} is no longer on {_short(move.ref)}; switch back")
        planned.append(moves.whole(git, back))
    return planned


def _refuse_if_built_on(git: HostGit, step: Step, move: Move, ref: str) -> None:
    name, way_out = _short(ref), f"`git revert` can still take {move.new[:12]} out"
    if (tip := git.commit_of(ref) or "") != move.new:
        later = Step.select().where(Step.id > step.id, Step.state == "done", Step.kind != "undo")
        for other in later.order_by(Step.id.desc()):
            if any((m.ref, m.new) == (ref, tip) for m in map(Move.load, other.moves)):
                way_out = (
                    f"undo the {other.kind} of {Session.get_by_id(other.session_id).name} first"
                )
                break
        raise ThurboxError(f"{name} has moved on since the {step.kind}; {way_out}")
    is_withdrawn = any(push["new"] == move.new for push in step.pushes)
    if move.new and not is_withdrawn:
        remotes = git.for_each_ref(f"refs/remotes/*/{name}", contains=move.new, format="%(refname)")
        # A sync that only caught up with the remote has published nothing.
        if remotes and step.kind in APPROVALS:
            raise ThurboxError(f"{name} has been pushed since the {step.kind}; {way_out}")


def _finish(session: Session, step: Step) -> None:
    Step.update(state="undone").where(Step.id == step.id).execute()
    if step.task_status:
        marked = (Task.id == session.task_id) & (Task.status == "done")
        Task.update(status=step.task_status, updated_at=now()).where(marked).execute()


def _short(ref: str | None) -> str:
    return (ref or "").removeprefix("refs/heads/")
