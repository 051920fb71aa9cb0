"""A move is what one step changes in a checkout: files, index entries and a branch.

Before it is made, all that it will write over is saved in a record, which is an object store of
its own. Taking it back restores those paths from the record.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git import files, index, lfs
from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE
from thurbox.git.gitlinks import move_submodules, submodules_to_move
from thurbox.git.merging import is_ancestor
from thurbox.git.object_store import ObjectStore
from thurbox.git.swaps import (
    ABSENT,
    UNREAD,
    Swaps,
    changing,
    differences,
    object_of,
    reverse,
    without_submodules,
)

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_MOST_NAMED = 5


class InTheWay(ThurboxError):
    """A move would overwrite someone's changes to these paths."""

    def __init__(self, message: str, paths: Sequence[str]) -> None:
        super().__init__(message)
        self.paths = paths


class Move(NamedTuple):
    folder: str
    files: Swaps
    staged: Swaps
    ref: str | None = None
    old: str = ""  # empty where the ref does not exist
    new: str = ""  # UNREAD until git has made the commit
    # Set for a ref that is not the session's own branch, and may be checked out anywhere.
    git_dir: str | None = None
    record: str = ""  # the path of its object store
    # As it was before: what a sparse checkout left out, and the folders around the paths.
    skipped: Sequence[str] = ()
    folders: Sequence[str] = ()
    had_own_changes: bool = False  # to paths that the new commit changes too

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "Move":
        swaps = {
            kind: {path: (old, new) for path, (old, new) in stored[kind].items()}
            for kind in ("files", "staged")
        }
        return cls(**{**stored, **swaps})

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.staged) and self.old == self.new

    def reversed(self) -> "Move":
        swaps = {"files": reverse(self.files), "staged": reverse(self.staged)}
        return Move(**{**self._asdict(), **swaps, "old": self.new, "new": self.old})


def named(paths: Sequence[str]) -> str:
    """The first few paths, for a message."""
    others = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + f" and {others} more" * (others > 0)


def refuse_if_under_way(git: HostGit) -> None:
    """Refuse a checkout that is in the middle of a merge, a rebase or the like."""
    marks = git.host.list_dir(git.run("rev-parse", "--absolute-git-dir"))
    if operation := next((name for mark, name in _UNDER_WAY.items() if mark in marks), None):
        problem = f"a {operation} is under way in {git.folder}; finish or abort it first"
        raise ThurboxError(git.host.located(problem))


def feasible(record: ObjectStore, move: Move) -> tuple[Move, list[str]]:
    """The part of a move that is still to do and overwrites nothing, and the paths in its way."""
    staged, skipped = index.in_index(record.checkout, {**move.files, **move.staged})
    swaps = without_submodules(move.files)
    state = files.compare(record, swaps)
    swaps = {path: pair for path, pair in swaps.items() if state[path] or path not in skipped}
    obstacles = {path for path, pair in swaps.items() if state[path] not in pair}
    obstacles |= {path for path, pair in move.staged.items() if staged[path] not in pair}
    to_do = move._replace(
        files=_still_at_old(swaps, state) | submodules_to_move(record.checkout, move.files),
        staged=_still_at_old(move.staged, staged),
        skipped=sorted(skipped),
    )
    return to_do, sorted(obstacles)


def whole(record: ObjectStore, move: Move) -> Move:
    """`feasible`, for a move that must be made in full or not at all."""
    move, obstacles = feasible(record, move)
    if obstacles:
        problem = f"this would overwrite changes to {named(obstacles)} in {record.folder}"
        advice = "commit, stash or move them first"
        raise InTheWay(record.host.located(f"{problem}; {advice}"), obstacles)
    return move


def save(record: ObjectStore, move: Move) -> Move:
    """Copy into the record all that the move will write over. Its old entries become exact."""
    swaps = without_submodules(move.files)
    exact = files.read_exact(record, [path for path, (old, _) in swaps.items() if old], save=True)
    save_objects(record, move)
    return move._replace(
        files=move.files | {path: (entry, move.files[path][1]) for path, entry in exact.items()},
        record=record.path,
        folders=files.existing_folders(record, swaps),
    )


def save_objects(record: ObjectStore, move: Move, *more: str) -> None:
    """Copy into the record the staged files and the commits that the move lets go of."""
    git = record.checkout
    head = git.commit_of("HEAD") if move.staged else None
    uncommitted = index.staged_since(git, head) if head else move.staged
    revisions = _objects_in([old for path, (old, _) in move.staged.items() if path in uncommitted])
    if move.old and move.new not in (move.old, UNREAD):
        newer = [f"^{move.new}"] if move.new else []
        revisions += [move.old, *newer] if git.rev_list("-1", move.old, *newer, "--") else []
    if revisions := [*revisions, *more]:
        record.run([record.copying_in(revisions, as_pack=True)])
        listing = record.alone.cat_file("--batch-all-objects", batch_check="%(objectname)")
        lfs.keep(git, listing.split(), record.lfs_folder)


def observe(record: ObjectStore, move: Move) -> Move:
    """The move as it was really made, with the exact entries that its files have now."""
    now = files.read_exact(record, without_submodules(move.files), save=False)
    swaps = {
        path: (old, new if new.startswith(SUBMODULE) else now.get(path, new))
        for path, (old, new) in move.files.items()
    }
    return move._replace(files=changing(swaps), staged=changing(move.staged))


def write(record: ObjectStore, move: Move, sources: Sequence[str] = ()) -> None:
    """Write the move's files and index entries, from its record or the stores at `sources`."""
    write_files(record, move.files, sources)
    index.write_index(record.checkout, move.staged, move.skipped)
    # A submodule without a folder would count as deleted.
    had, has = (
        {path for path, pair in move.staged.items() if pair[side].startswith(SUBMODULE)}
        for side in (0, 1)
    )
    files.on_folders(record, "rmdir", had - has)
    files.on_folders(record, "mkdir", has - had)


def write_files(record: ObjectStore, swaps: Swaps, sources: Sequence[str] = ()) -> None:
    """Write files, and move submodules."""
    move_submodules(record.checkout, swaps)
    files.write_files(record, without_submodules(swaps), sources)


def restore_objects(git: HostGit, move: Move) -> None:
    """Give the repository back the objects that `save_objects` took from it."""
    if not (move.record and git.host.list_dir(f"{move.record}/objects/pack")):
        return
    record = ObjectStore(git, move.record)
    revisions = _objects_in([old for old, _ in move.staged.values()])
    if move.old and move.new not in (move.old, UNREAD):
        revisions += [move.old, *([f"^{move.new}"] if move.new else [])]
    record.copy_out(revisions)
    lfs.put_back(git, record.lfs_folder)


def restore(record: ObjectStore, back: Move, made: Move) -> None:
    """Write `back`, which is all or part of the reverse of a move that was made."""
    write(
        record, back._replace(skipped=[*back.skipped, *made.skipped]), [made.record or record.path]
    )
    files.on_folders(record, "mkdir", made.folders)


def set_ref(git: HostGit, move: Move, reason: str) -> None:
    """Move the ref, if it is still where the move expects it."""
    if move.ref and move.old != move.new:
        change = (move.ref, move.new) if move.new else ("-d", move.ref)
        git.update_ref("-m", f"thurbox: {reason}", *change, move.old)


def is_built_on(git: HostGit, move: Move) -> bool:
    """Whether the move was made in full, and someone has committed on top of it."""
    if not move.ref or move.new in (move.old, UNREAD, ""):
        return False
    now = git.commit_of(move.ref)
    if now in (None, move.old, move.new) or not is_ancestor(git, move.new, now):
        return False
    is_rewind = bool(move.old) and is_ancestor(git, move.new, move.old)
    return not (is_rewind and is_ancestor(git, move.old, now))


def take_back(git: HostGit, move: Move) -> None:
    """Undo a move that failed or was killed at any point. What was edited since is left alone."""
    back, committed = move.reversed(), set[str]()
    restore_objects(git, move)
    if move.ref and move.old != move.new:
        now = git.commit_of(move.ref) or ""
        if now == move.new or (move.new == UNREAD and _is_our_commit(git, move, now)):
            set_ref(git, back._replace(old=now), "taken back")
        elif now and move.old and now != move.old:
            # Someone has committed meanwhile, perhaps with the very files that were moving.
            committed = set(differences(git, move.old, now))
    if not (move.files or move.staged):
        return
    record = ObjectStore(git, move.record)
    swaps = {path: pair for path, pair in back.files.items() if path not in committed}
    # git removes a file before it writes the new one.
    state = files.compare(record, without_submodules(swaps))
    swaps |= {path: (ABSENT, swaps[path][1]) for path in state if not state[path]}
    to_do, edited = feasible(record, back._replace(files=swaps, staged={}))
    untouched = committed.union(edited)
    restore(record, to_do._replace(staged=_not_yet_back(git, back.staged, untouched)), move)


def _is_our_commit(git: HostGit, move: Move, now: str) -> bool:
    if not now or now == move.old:
        return False
    parents, _, reason = git.log("-g", "-1", "--format=%P%n%gs", move.ref, "--").partition("\n")
    return bool(parents == move.old and reason.startswith("thurbox: "))


def _not_yet_back(git: HostGit, swaps: Swaps, untouched: Collection[str]) -> Swaps:
    """Whatever they have now, since git and its hooks stage other entries on the way."""
    state = index.in_index(git, swaps)[0]
    return {
        path: (state[path], wanted)
        for path, (_, wanted) in swaps.items()
        if state[path] != wanted and path not in untouched
    }


def _objects_in(entries: Sequence[str]) -> list[str]:
    return [object_of(e) for e in entries if e and not e.startswith((SUBMODULE, index.INTENDED))]


def _still_at_old(swaps: Swaps, state: Mapping[str, str]) -> Swaps:
    return {path: pair for path, pair in swaps.items() if state[path] == pair[0] != pair[1]}
