"""Going back to a checkpoint, and discarding. Neither changes a file that no checkpoint holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from thurbox.errors import NotFound, ThurboxError
from thurbox.git import files, index, moves
from thurbox.git.merging import Conflict, merge_trees, tree_of
from thurbox.git.moves import Move
from thurbox.git.snapshot import index_tree, pin
from thurbox.git.swaps import ABSENT, Swaps, differences
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.review import steps
from thurbox.ops.review.authorship import before_catching_up, brought_in, came_with
from thurbox.ops.review.work import Work, read_work
from thurbox.store.review import APPROVALS, Checkpoint, Step, set_finding
from thurbox.store.sessions import Session


@dataclass
class Reverted:
    session_id: str
    session_name: str
    files: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    saved_checkpoint: int | None = None  # the files as they were just before
    notes: list[str] = field(default_factory=list)

    def add(self, work: Work, move: Move, kept: Sequence[str]) -> Move:
        self.files += map(work.checkout.shown, move.files)
        if kept := [work.checkout.shown(path) for path in sorted(set(kept))]:
            self.kept += kept
            why = "no checkpoint holds it" if work.checkout.is_own else "it is not this session's"
            self.notes.append(f"left as it is, since {why}: {moves.named(kept)}")
        return move


def revert(core: Core, session: Session, checkpoint_id: int) -> Reverted:
    """No commit changes. In a folder that others use, only what its own turns changed."""
    outcome = Reverted(session.id, session.name)
    with steps.acting(core, session) as session:
        _since(session, checkpoint_id)
        steps.refuse_in_mid_turn(core, session, "revert")
        label = f"to checkpoint {checkpoint_id}"
        with (
            steps.alone(core, session.host),
            steps.in_timeline(core, session, "revert", label, is_own=True) as saved,
        ):
            rows = _since(session, checkpoint_id)
            planned = [
                outcome.add(work, *_back_to(session, work, rows))
                for work in read_work(core, session, keep=True)
                if work.folder in rows[0].folders
            ]
            steps.perform(core, session, "revert", planned)
            outcome.saved_checkpoint = saved
    return outcome


def discard(core: Core, session: Session) -> Reverted:
    """Its own worktree goes back to where it left its base, commits and all. In a folder that
    others use, what its own turns changed since the last approval is reverted."""
    outcome = Reverted(session.id, session.name)
    with steps.acting(core, session) as session:
        steps.refuse_in_mid_turn(core, session, "discard")
        with (
            steps.alone(core, session.host),
            steps.in_timeline(core, session, "discard", "", is_own=True) as saved,
        ):
            works = read_work(core, session, keep=True)
            planned = [outcome.add(work, *_discarded(session, work)) for work in works]
            if all(move.is_empty for move in planned):
                nothing = f"{session.name} has no changes of its own to discard"
                raise ThurboxError("; ".join([nothing, *outcome.notes]))
            steps.perform(core, session, "discard", planned)
            set_finding(session.id, "conflict", None)
            outcome.saved_checkpoint = saved
    for work, move in zip(works, planned, strict=True):
        outcome.notes += work.fill_new_submodules(move)
    return outcome


def _since(session: Session, checkpoint_id: int) -> list[Checkpoint]:
    """That checkpoint and all later ones, if it can be reverted to."""
    rows = checkpoints.history(session.id)
    if checkpoint_id not in (row.id for row in rows if row.folders):
        advice = "see `session checkpoints`"
        raise NotFound(f"{session.name} has no checkpoint {checkpoint_id}; {advice}")
    if moved := [row for row in rows if row.kind == "move" and row.id > checkpoint_id]:
        raise ThurboxError(
            f"{session.name} has moved to another checkout since; revert to checkpoint "
            f"{moved[-1].id} or a later one"
        )
    return [row for row in rows if row.id >= checkpoint_id]


def _discarded(session: Session, work: Work) -> tuple[Move, list[str]]:
    git, row = work.git, work.checkout.row
    if not (row and work.checkout.is_own):
        return _back_to(session, work, _since_approval(session, work))
    moves.refuse_if_under_way(git)
    target = came_with(work, row) or work.fork
    staged, tree = index_tree(git.host, work.folder), tree_of(git, target)
    pin(git.host, work.folder, session.id, [staged])
    swaps = differences(git, work.tree, tree)
    move, kept = _harmless(work, swaps, tree, [])
    unstage = index.changes_to(git, staged, tree)
    return move._replace(staged=unstage, ref=work.ref, old=work.head, new=target), kept


def _since_approval(session: Session, work: Work) -> list[Checkpoint]:
    approvals = (Step.session_id == session.id) & (Step.state == "done") & Step.kind.in_(APPROVALS)
    approved_at = max(Step.select(Step.created_at).where(approvals).scalars(), default=0)
    rows = [row for row in checkpoints.history(session.id) if work.folder in row.folders]
    ends = (i for i, row in enumerate(rows) if row.kind == "move" or row.created_at <= approved_at)
    return _intact(work, rows[max(ends, default=0) :])


def _intact(work: Work, rows: Sequence[Checkpoint]) -> list[Checkpoint]:
    """Those after the last one whose files are lost."""
    trees = [row.folders[work.folder]["tree"] for row in rows]
    held = work.still_held(*trees)
    return list(rows[max((i + 1 for i, t in enumerate(trees) if t not in held), default=0) :])


def _back_to(session: Session, work: Work, rows: Sequence[Checkpoint]) -> tuple[Move, list[str]]:
    """`rows` run from the target to now."""
    moves.refuse_if_under_way(work.git)
    if _intact(work, rows) != rows:
        problem = f"{work.checkout.repo} no longer has the files of checkpoint {rows[0].id}"
        raise ThurboxError(f"{problem}, as when it is cloned anew; choose a later one")
    target = rows[0].folders[work.folder]
    if not work.checkout.is_own:
        swaps, edited = _own_changes_undone(session, work, rows)
        left_out = [path for row in rows for path in row.folders[work.folder]["left_out"]]
        move, kept = _harmless(work, swaps, target["tree"], left_out)
        kept += edited
    else:
        tree = _caught_up(session, work, rows[0])
        swaps = differences(work.git, work.tree, tree)
        move, kept = _harmless(work, swaps, tree, target["left_out"])
    unstage = Move(work.folder, {}, index.unstaging(work.git, work.head_tree, move.files))
    return move._replace(staged=moves.feasible(work.git, unstage)[0].staged), kept


def _own_changes_undone(
    session: Session, work: Work, rows: Sequence[Checkpoint]
) -> tuple[Swaps, list[str]]:
    """Newest first, each file as far back as nobody else has touched it."""
    since = (Checkpoint.id > rows[0].id) & (Checkpoint.session_id != session.id)
    others = list(Checkpoint.select().where(since, Checkpoint.is_own))
    swaps: Swaps = {}
    stuck: set[str] = set()
    for before, after in reversed(list(pairwise(rows))):
        old, new = before.folders[work.folder], after.folders[work.folder]
        if not (after.is_own and new["changed"]):
            continue
        meanwhile = (r.folders.get(work.folder) for r in others if before.id < r.id < after.id)
        theirs = {path for entry in meanwhile if entry for path in entry["changed"]}
        theirs |= brought_in(work, old["head"], new["head"])
        for path, (made, was) in differences(work.git, new["tree"], old["tree"]).items():
            now, wanted = swaps.get(path, (made, made))
            if path in stuck or path in theirs or wanted != made:
                stuck.add(path)
            else:
                swaps[path] = now, was
    return {path: pair for path, pair in swaps.items() if pair[0] != pair[1]}, [*stuck]


def _caught_up(session: Session, work: Work, target: Checkpoint) -> str:
    """Its files with what has come in from the base since, or the revert would pass for work that
    undoes the base's commits."""
    tree, head = (str(target.folders[work.folder][key]) for key in ("tree", "head"))
    if earlier := before_catching_up(work, head):
        changes = [(earlier.fork_tree, work.fork_tree)]
    else:
        later = (Step.session_id == session.id) & (Step.created_at > target.created_at)
        syncs = Step.select().where(later, Step.kind == "sync", Step.state == "done")
        made = (Move.load(move) for step in syncs.order_by(Step.id) for move in step.moves)
        changes = [(move.old, move.new) for move in made if move.folder == work.folder]
    try:
        for old, new in changes:
            tree = merge_trees(work.git, old, tree, new)
    except Conflict as conflict:
        raise ThurboxError(
            f"checkpoint {target.id} conflicts with what came from the base later, in {conflict}; "
            f"take a sync back with `review undo`, or another merge with `git reset {head[:12]}`"
        ) from None
    pin(work.git.host, work.folder, session.id, [tree])
    return tree


def _harmless(
    work: Work, swaps: Swaps, target: str, left_out: Sequence[str]
) -> tuple[Move, list[str]]:
    """Without the files that the target, or the present, does not hold."""
    unheld = {*left_out, *work.left_out}
    removed = [path for path, (_, new) in swaps.items() if new == ABSENT]
    if removed:
        unheld |= files.ignored_in(work.git, target, removed)
    wanted = {path: pair for path, pair in swaps.items() if path not in unheld}
    move, obstacles = moves.feasible(work.git, Move(work.folder, wanted, {}))
    uncommitted = differences(work.git, work.head_tree, work.tree)
    only_here = {path: pair for path, pair in move.files.items() if path in uncommitted}
    move = move._replace(old_bytes=files.keep_verbatim(work.git, only_here))
    return move, [*obstacles, *(unheld & swaps.keys())]
