"""A move changes a checkout's files, its index and a branch together, and can be taken back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git import files, index
from thurbox.git.command import HostGit
from thurbox.git.merging import is_ancestor
from thurbox.git.repository import Repository
from thurbox.git.swaps import ABSENT, Swaps, differences, reverse, without_submodules

_UNDER_WAY = """cd "$(git rev-parse --git-dir)" || exit
for mark in MERGE_HEAD:merge rebase-merge:rebase rebase-apply:rebase \
    CHERRY_PICK_HEAD:cherry-pick REVERT_HEAD:revert BISECT_LOG:bisect; do
    [ ! -e "${mark%:*}" ] || { printf %s "${mark#*:}"; exit; }
done"""
_MOST_NAMED = 5


class Move(NamedTuple):
    folder: str
    files: Swaps
    staged: Swaps
    ref: str | None = None
    old: str = ""  # empty where the ref does not exist
    new: str = ""
    # Set for a ref that is not the session's own branch, and may be checked out anywhere.
    git_dir: str | None = None
    # By path, the exact bytes before and after, where git's own copy of a file differs from them.
    old_bytes: Mapping[str, str] = {}
    new_bytes: Mapping[str, str] = {}

    @classmethod
    def load(cls, stored: Sequence[Any]) -> "Move":
        folder, *swaps = stored[:3]
        on_disk, staged = ({path: (old, new) for path, (old, new) in s.items()} for s in swaps)
        return cls(folder, on_disk, staged, *stored[3:])

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.staged) and self.old == self.new

    def reversed(self) -> "Move":
        on_disk, staged = reverse(self.files), reverse(self.staged)
        back = self._replace(files=on_disk, staged=staged, old=self.new, new=self.old)
        return back._replace(old_bytes=self.new_bytes, new_bytes=self.old_bytes)


def named(paths: Sequence[str]) -> str:
    others = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + f" and {others} more" * (others > 0)


def refuse_if_under_way(git: HostGit) -> None:
    if operation := git.script(_UNDER_WAY).text:
        problem = f"a {operation} is under way in {git.folder}; finish or abort it first"
        raise ThurboxError(git.host.located(problem))


def feasible(git: HostGit, move: Move) -> tuple[Move, list[str]]:
    """The part that overwrites nothing and is still to do, and the paths that are in the way."""
    staged, sparse = index.in_index(git, move.staged)
    swaps = without_submodules(move.files)
    state = files.on_disk(git, swaps)
    swaps = {path: pair for path, pair in swaps.items() if state[path] or path not in sparse}
    obstacles = {path for path, pair in swaps.items() if state[path] not in pair}
    obstacles |= {path for path, pair in move.staged.items() if staged[path] not in pair}
    swaps = _still_at_old(swaps, state) | files.submodules_to_move(git, move.files)
    return move._replace(files=swaps, staged=_still_at_old(move.staged, staged)), sorted(obstacles)


def whole(git: HostGit, move: Move) -> Move:
    """`feasible`, for a move that must be made in full or not at all."""
    move, obstacles = feasible(git, move)
    if obstacles:
        problem = f"this would overwrite changes to {named(obstacles)} in {git.folder}"
        raise ThurboxError(git.host.located(f"{problem}; commit, stash or move them first"))
    return move


def update(git: HostGit, move: Move) -> Move:
    """`whole`, for a move that brings commits in: a sparse checkout gets only its share."""
    outside = index.outside_sparse_patterns(git, move.staged)
    swaps = {path: pair for path, pair in move.files.items() if path not in outside}
    return whole(git, move._replace(files=swaps))


def branch_move(repository: Repository, ref: str, old: str, new: str) -> Move:
    """For any branch: a checkout that has it moves along with it."""
    git = repository.git
    with repository.lock().held():
        folder = repository.holder(ref.removeprefix("refs/heads/"))
    move = Move(git.folder, {}, {}, ref, old, new, repository.git_dir)
    if not folder or not git.host.kind(f"{folder}/.git"):
        return move
    if not (old and new):
        raise ThurboxError(git.host.located(f"{ref} is checked out in {folder}; switch away first"))
    refuse_if_under_way(git := git.at(folder))
    swaps = differences(git, old, new)
    return update(git, move._replace(folder=folder, files=swaps, staged=swaps))


def make(git: HostGit, move: Move, reason: str) -> None:
    _write(git, move)
    _set_ref(git, move, reason)


def take_back(git: HostGit, move: Move) -> None:
    """After `make` failed or was killed at any point. What was edited since is left alone."""
    back = move.reversed()
    if move.ref and move.old != move.new:
        now = git.commit_of(move.ref) or ""
        if now == move.new:
            _set_ref(git, back, "taken back")
        elif now and now != move.old and _builds_on(git, now, move):
            return
    swaps = without_submodules(back.files)
    # git removes a file before it writes the new one.
    state = files.on_disk(git, swaps)
    missing = {path: (ABSENT, new) for path, (_, new) in swaps.items() if new and not state[path]}
    _write(git, feasible(git, back._replace(files=back.files | missing))[0])


def _write(git: HostGit, move: Move) -> None:
    files.write_files(git, move.files)
    files.write_verbatim(git, {p: blob for p, blob in move.new_bytes.items() if p in move.files})
    index.write_index(git, move.staged)


def _builds_on(git: HostGit, commit: str, move: Move) -> bool:
    """Whether the move was made in full, and someone has committed on top of it."""
    if not (move.new and is_ancestor(git, move.new, commit)):
        return False
    is_rewind = bool(move.old) and is_ancestor(git, move.new, move.old)
    return not (is_rewind and is_ancestor(git, move.old, commit))


def _set_ref(git: HostGit, move: Move, reason: str) -> None:
    if move.ref and move.old != move.new:
        change = (move.ref, move.new) if move.new else ("-d", move.ref)
        git.update_ref("-m", f"thurbox: {reason}", *change, move.old)


def _still_at_old(swaps: Swaps, state: Mapping[str, str]) -> Swaps:
    return {path: pair for path, pair in swaps.items() if state[path] == pair[0]}
