"""Taking work away: going back to a checkpoint, discarding all of it, or dropping a part."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from thurbox.errors import NotFound, ThurboxError
from thurbox.git import files, index, lfs, moves
from thurbox.git.diff import FileDiff, Hunk, sizes_of
from thurbox.git.merging import Conflict, is_ancestor, merge_trees, tree_of
from thurbox.git.moves import Move
from thurbox.git.object_store import ObjectStore
from thurbox.git.patches import read_diff, without_hunk
from thurbox.git.swaps import ABSENT, SAME_PERMISSIONS, UNREAD, Swaps, entries_of, object_of
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.review import steps
from thurbox.ops.review.authorship import before_catching_up, brought_in, came_with
from thurbox.ops.review.committing import Outdated
from thurbox.ops.review.steps import OpenStep
from thurbox.ops.review.work import Work, fingerprint, read_work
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


@dataclass
class _Plan:
    """What is to change in one checkout, before it is known what is in the way."""

    files: Swaps
    kept: list[str] = field(default_factory=list)
    reset_to: str | None = None  # a commit for the branch and the index
    unstaged: Swaps | None = None  # by default, the staged versions of the files that go


def revert(core: Core, session: Session, checkpoint_id: int) -> Reverted:
    """Put the files back as a checkpoint has them. No commit changes.

    In a folder that others use, only what the session's own turns changed is put back.
    """

    def go_back(step: OpenStep, work: Work, outcome: Reverted) -> None:
        rows = _since(session, checkpoint_id)
        if work.folder in rows[0].folders:
            plan = _back_to(session, work, rows)
            # No checkpoint would hold what a large file is now, so this could not be reverted.
            plan.kept += [path for path in work.all_large if plan.files.pop(path, None)]
            _carry_out(step, work, plan, outcome)

    _since(session, checkpoint_id)
    return _take_away(core, session, "revert", f"to checkpoint {checkpoint_id}", go_back)


def discard(core: Core, session: Session) -> Reverted:
    """Put the session's worktree back where it left its base, commits and all.

    In a folder that others use, what its own turns changed since the last approval is reverted.
    """

    def throw_away(step: OpenStep, work: Work, outcome: Reverted) -> None:
        if not (work.checkout.row and work.checkout.is_own):
            rows = _since_approval(session, work)
            return _carry_out(step, work, _back_to(session, work, rows), outcome)
        target = came_with(work, work.checkout.row) or work.fork
        tree = tree_of(work.git, target)
        swaps = _swaps_to(work, tree)
        # These first, since which other files count as changed depends on them.
        if rules := {p: swaps[p] for p in swaps if posixpath.basename(p) == ".gitattributes"}:
            _carry_out(step, work, _Plan(rules, unstaged={}), outcome)
            work = Work.read(core, session, work.checkout)
            swaps = {p: pair for p, pair in _swaps_to(work, tree).items() if p not in rules}
        plan = _sparing_ignored(work, swaps, tree, _copied(work))
        plan.reset_to = target
        return _carry_out(step, work, plan, outcome)

    outcome = _take_away(core, session, "discard", "", throw_away)
    set_finding(session.id, "conflict", None)
    return outcome


def drop(core: Core, session: Session, names: Sequence[str]) -> Reverted:
    """Take files or folders out of the work. Each goes back to how the base had it."""

    def take_out(step: OpenStep, work: Work, outcome: Reverted) -> None:
        chosen = {path for name in names for path in _droppable(work, name)}
        if committed := chosen.intersection(work.committed_apart):
            _uncommit(step, work, committed, outcome)
            work = Work.read(core, session, work.checkout)
        moved = (f.old_path for f in work.files if f.path in chosen and f.old_path)
        paths = chosen.union(moved) - committed
        swaps = {p: pair for p, pair in _swaps_to(work, work.fork_tree).items() if p in paths}
        staged = {
            p: pair for p, pair in index.changes_to(work.git, work.fork_tree).items() if p in paths
        }
        _carry_out(step, work, _Plan(swaps, unstaged=staged), outcome)

    works = read_work(core, session)
    for name in names:
        if any(work.paths_under(name, work.apart) for work in works):
            if not any(_droppable(work, name) for work in works):
                raise ThurboxError(f"{name} is no part of the work, and stays out unless picked")
        elif not any(_droppable(work, name) for work in works):
            raise NotFound(f"{session.name} has no changed file {name!r}; see `review show`")
    return _take_away(core, session, "drop", moves.named(names), take_out)


def drop_hunk(
    core: Core, session: Session, name: str, line: int, seen: str | None = None
) -> Reverted:
    """Take out of the work the hunk that holds a line, by its number in the file as it is now.

    With `seen`, only if the files still have that fingerprint.
    """

    def take_out(step: OpenStep, work: Work, outcome: Reverted) -> None:
        if work.folder == chosen.folder:
            # A file that has changed since it was read is in the way, and so stays.
            _carry_out(step, work, _Plan({file.path: (before, after)}), outcome)

    works = read_work(core, session)
    if seen not in (None, fingerprint(works)):
        raise Outdated(f"the files of {session.name} have changed since you looked; look again")
    chosen, file, hunk = _find_hunk(session, works, name, line)
    old, new = file.sides
    if not (old and new and old.mode[:3] == new.mode[:3] == "100"):
        return drop(core, session, [name])  # The hunk is the whole file.
    blob = without_hunk(chosen.objects, old.object, new.object, hunk)
    before, after = f"{new.mode} {new.object}", f"{new.mode} {blob}"
    return _take_away(core, session, "drop", f"a hunk of {name}", take_out)


def _find_hunk(
    session: Session, works: Sequence[Work], name: str, line: int
) -> tuple[Work, FileDiff, Hunk]:
    path = posixpath.normpath(name)
    for work in (work for work in works if path.startswith(work.checkout.prefix)):
        for file in read_diff(work.objects, work.fork_tree, work.tree):
            if work.checkout.shown(file.path) != path:
                continue
            if file.path in work.committed_apart or not (hunks := file.hunks()):
                raise ThurboxError(f"{name} can only be dropped whole")
            if found := [hunk for hunk in hunks if line in (hunk.new or [hunk.new.start])]:
                return work, file, found[0]
            starts = moves.named([str(hunk.new.start) for hunk in hunks])
            raise NotFound(f"line {line} of {name} is in no hunk; hunks start at {starts}")
    raise NotFound(f"{session.name} has no changed file {name!r}; see `review show`")


def _take_away(
    core: Core,
    session: Session,
    kind: str,
    label: str,
    change: Callable[[OpenStep, Work, Reverted], None],
) -> Reverted:
    """Apply `change` to each of the session's checkouts, as one step."""
    outcome = Reverted(session.id, session.name)
    with steps.acting(core, session) as session:
        steps.refuse_in_mid_turn(core, session, kind)
        with (
            steps.in_timeline(core, session, kind, label, is_own=True) as outcome.saved_checkpoint,
            steps.taking(core, session, kind) as step,
        ):
            for work in (works := read_work(core, session)):
                moves.refuse_if_under_way(work.git)
                change(step, work, outcome)
            if kind != "revert" and not step.moves:
                nothing = f"{session.name} has no changes of its own to {kind}"
                raise ThurboxError("; ".join([nothing, *outcome.notes]))
            step.finish()
    for work in works:
        for move in (move for move in step.moves if move.folder == work.folder):
            outcome.notes += work.fill_new_submodules(move.staged)
    return outcome


def _carry_out(step: OpenStep, work: Work, plan: _Plan, outcome: Reverted) -> None:
    """Make a plan's move, less the files that have changed meanwhile or are in the way."""
    record = step.new_record(work.folder)
    move, obstacles = moves.feasible(record, Move(work.folder, plan.files, {}))
    if plan.reset_to is not None:
        staged = index.changes_to(work.git, tree_of(work.git, plan.reset_to))
        move = move._replace(ref=work.ref, old=work.head, new=plan.reset_to)
    elif plan.unstaged is not None:
        staged = plan.unstaged
    else:
        staged = index.unstaging(work.git, work.head_tree, move.files)
    in_index = moves.feasible(record, Move(work.folder, {}, staged))[0]
    move = move._replace(staged=in_index.staged, skipped=[*move.skipped, *in_index.skipped])
    if not move.is_empty:
        with step.making(record, move) as saved:
            _make(step, record, work, saved)
    outcome.files += sorted(map(work.checkout.shown, move.files))
    if kept := sorted({work.checkout.shown(path) for path in (*plan.kept, *obstacles)}):
        outcome.kept += kept
        why = "no checkpoint holds it" if work.checkout.is_own else "it is not this session's"
        outcome.notes.append(f"left as it is, since {why}: {moves.named(kept)}")


def _make(step: OpenStep, record: ObjectStore, work: Work, move: Move) -> None:
    lfs.put_back(work.git, work.store.lfs_folder)
    if move.ref:
        work.as_user().run("reset", "--quiet", "--mixed", move.new, "--", reason=step.row.kind)
    moves.write(record, move._replace(staged={}) if move.ref else move, [work.store.path])


def _uncommit(step: OpenStep, work: Work, paths: Collection[str], outcome: Reverted) -> None:
    """Take the branch back to before these files were first committed. No file changes."""
    own = (work.head, "--not", *filter(None, work.forks))
    literal = [f":(literal){path}" for path in paths]
    first = work.git.rev_list("--reverse", "--topo-order", "--full-history", *own, "--", *literal)
    target = work.git.commit_of(f"{first.split()[0]}^") if first else None
    if not (target and all(is_ancestor(work.git, fork, target) for fork in work.forks)):
        target = work.fork
    if not target:
        raise ThurboxError(f"{moves.named(sorted(paths))} is in the repository's first commit")
    count = work.git.rev_list("--count", work.head, "--not", target, *filter(None, work.forks))
    record = step.new_record(work.folder)
    staged = {p: pair for p, pair in index.changes_to(work.git, target).items() if p in paths}
    with step.making(record, Move(work.folder, {}, staged, work.ref, work.head, target)) as move:
        work.as_user().run("reset", "--quiet", "--soft", target, "--", reason="drop")
        moves.write(record, move)
    outcome.files += sorted(map(work.checkout.shown, paths))
    commits = "commit is" if count == "1" else f"{count} commits are"
    outcome.notes.append(
        f"the last {commits} undone, to keep that out of the history; its other changes are staged"
    )


def _droppable(work: Work, name: str) -> list[str]:
    return work.paths_under(name, {*work.paths}.difference(work.apart).union(work.committed_apart))


def _copied(work: Work) -> list[str]:
    """The files that thurbox copied in and that no approval has made part of the work."""
    return [*work.apart, *work.committed_apart]


def _swaps_to(work: Work, tree: str) -> Swaps:
    """The swaps from the files as they are, large ones included, to a tree."""
    swaps = dict(work.differences(work.disk_tree, tree))
    if work.all_large:
        wanted = entries_of(work.objects, tree)
        swaps |= {path: (UNREAD, wanted.get(path, ABSENT)) for path in work.all_large}
    return swaps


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


def _since_approval(session: Session, work: Work) -> list[Checkpoint]:
    approvals = (Step.session_id == session.id) & (Step.state == "done") & Step.kind.in_(APPROVALS)
    approved_at = max(Step.select(Step.created_at).where(approvals).scalars(), default=0)
    rows = [row for row in checkpoints.history(session.id) if work.folder in row.folders]
    ends = (i for i, row in enumerate(rows) if row.kind == "move" or row.created_at <= approved_at)
    return _intact(work, rows[max(ends, default=0) :])


def _intact(work: Work, rows: Sequence[Checkpoint]) -> list[Checkpoint]:
    """The checkpoints after the last one whose files are lost."""
    trees = [row.folders[work.folder]["tree"] for row in rows]
    held = work.still_held(*trees)
    return list(rows[max((i + 1 for i, t in enumerate(trees) if t not in held), default=0) :])


def _back_to(session: Session, work: Work, rows: Sequence[Checkpoint]) -> _Plan:
    """The plan for going back to the first of these checkpoints. The last is of now."""
    lost = f"{work.checkout.repo} no longer has the files of checkpoint {rows[0].id}"
    lost += ", as when it is cloned anew; choose a later one"
    if _intact(work, rows) != rows:
        raise ThurboxError(lost)
    target = rows[0].folders[work.folder]
    if work.checkout.is_own:
        tree, edited = _caught_up(session, work, rows[0]), list[str]()
        swaps = _swaps_to(work, tree) | _converted_alike(work, rows, tree)
        swaps |= _exact_versions(work, target, swaps, tree)
        unheld = target["left_out"]
    else:
        tree, unheld = target["tree"], []
        swaps, edited = _own_changes_undone(session, work, rows)
    plan = _sparing_ignored(work, swaps, tree, [], unheld)
    plan.kept += edited
    borrowed = [object_of(new) for _, new in plan.files.values() if new.startswith("100")]
    if len(sizes_of(work.objects, borrowed)) < len(set(borrowed)):
        raise ThurboxError(lost)
    return plan


def _exact_versions(work: Work, entry: dict[str, str], swaps: Swaps, tree: str) -> Swaps:
    """The swaps to the very bytes that a checkpoint saw, where `tree` has its version of a file."""
    if not (swaps and entry.get("exact")):
        return {}
    exact, merged = entries_of(work.objects, entry["exact"]), work.differences(entry["tree"], tree)
    return {
        path: (old, f"{new.partition(' ')[0]} {object_of(exact[path])} {SAME_PERMISSIONS}")
        for path, (old, new) in swaps.items()
        if new and path in exact and path not in merged
    }


def _converted_alike(work: Work, rows: Sequence[Checkpoint], tree: str) -> Swaps:
    """The files whose bytes have changed, though a filter makes them the same to git."""
    then, now = (rows[n].folders[work.folder].get("exact") for n in (0, -1))
    if not (then and now):
        return {}
    paths = {path for path, pair in work.differences(then, now).items() if all(pair)}
    if not (paths := paths.difference(work.differences(work.disk_tree, tree))):
        return {}
    return {p: (entry, entry) for p, entry in entries_of(work.objects, tree).items() if p in paths}


def _own_changes_undone(
    session: Session, work: Work, rows: Sequence[Checkpoint]
) -> tuple[Swaps, list[str]]:
    """The swaps that undo the session's turns, and the paths that someone else has touched.

    It goes from the newest turn back, for each file as far as nobody else has touched it.
    """
    since = (Checkpoint.id > rows[0].id) & (Checkpoint.session_id != session.id)
    others = list(Checkpoint.select().where(since, Checkpoint.is_own))
    swaps: Swaps = {}
    stuck: set[str] = set()
    sources: dict[str, Checkpoint] = {}
    for before, after in reversed(list(pairwise(rows))):
        old, new = before.folders[work.folder], after.folders[work.folder]
        if not after.is_own:
            stuck.update(set(work.all_large).intersection(new["changed"]).difference(swaps))
        if not (after.is_own and new["changed"]):
            continue
        meanwhile = (r.folders.get(work.folder) for r in others if before.id < r.id < after.id)
        theirs = {path for entry in meanwhile if entry for path in entry["changed"]}
        theirs |= brought_in(work, old["head"], new["head"]) | set(old["left_out"])
        changes = dict(work.differences(new["tree"], old["tree"]))
        if large := set(new.get("large", ())).intersection(new["changed"], work.all_large):
            entries = entries_of(work.objects, old["tree"])
            changes |= {path: (UNREAD, entries.get(path, ABSENT)) for path in large}
        for path, (made, was) in changes.items():
            now, wanted = swaps.get(path, (made, made))
            if path in stuck or path in theirs or wanted != made:
                stuck.add(path)
            else:
                swaps[path], sources[path] = (now, was), before
    swaps = {path: pair for path, pair in swaps.items() if pair[0] != pair[1]}
    for row in set(sources.values()):
        entry = row.folders[work.folder]
        its = {path: pair for path, pair in swaps.items() if sources[path] is row}
        swaps |= _exact_versions(work, entry, its, entry["tree"])
    return swaps, [*stuck]


def _caught_up(session: Session, work: Work, target: Checkpoint) -> str:
    """A checkpoint's tree, with what has come in from the base since.

    Without that, the revert would pass for work that undoes the base's commits.
    """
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
            tree = merge_trees(work.objects, old, tree, new)
    except Conflict as conflict:
        raise ThurboxError(
            f"checkpoint {target.id} conflicts with what came from the base later, in {conflict}; "
            f"take a sync back with `review undo`, or another merge with `git reset {head[:12]}`"
        ) from None
    return tree


def _sparing_ignored(
    work: Work, swaps: Swaps, tree: str, copied: Collection[str], unheld: Collection[str] = ()
) -> _Plan:
    """The plan for these swaps, less the files that `tree` ignores or that nothing holds."""
    spared = {*unheld, *work.left_out}
    if removed := [path for path, (_, new) in swaps.items() if new == ABSENT]:
        spared |= files.ignored_in(work.store, work.objects, tree, removed)
    staying = spared.union(copied)
    wanted = {path: pair for path, pair in swaps.items() if path not in staying}
    return _Plan(wanted, kept=[*(spared & swaps.keys())])
