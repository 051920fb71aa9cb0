"""Moving a branch forward, and the checkout that has it, by git's own fast-forward."""

from collections.abc import Sequence

from thurbox.errors import ThurboxError
from thurbox.git import index, moves
from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE
from thurbox.git.hooks import UserGit
from thurbox.git.moves import Move
from thurbox.git.repository import Repository
from thurbox.git.swaps import Swaps, changing, differences
from thurbox.ops.review.steps import OpenStep

_FAST_FORWARD = (
    *("merge", "--quiet", "--ff-only", "--no-squash", "--no-verify-signatures"),
    # With merge.autoStash, even a fast-forward can leave conflict markers.
    *("--no-autostash", "--no-overwrite-ignore"),
)


class BranchMoved(ThurboxError):
    """The branch is no longer where the step found it."""


def holder_of(repository: Repository, ref: str) -> str | None:
    """The checkout that has this branch, if there is one."""
    with repository.lock().held():
        folder = repository.holder(ref.removeprefix("refs/heads/"))
    if not folder or repository.host.kind(f"{folder}/.git"):
        return folder
    if repository.host.kind(f"{folder}/HEAD"):  # git keeps no note of where its files are.
        problem = f"{ref} is checked out in the main checkout of {folder}, which cannot be found"
        raise ThurboxError(repository.host.located(f"{problem}; merge it there yourself"))
    return None


def advance_branch(
    step: OpenStep, repository: Repository, ref: str, old: str, new: str
) -> str | None:
    """Move any branch from `old` to `new`. Returns the checkout that moved with it, if any."""
    git = repository.git
    move = Move(git.folder, {}, {}, ref, old, new, repository.git_dir)
    if not (folder := holder_of(repository, ref)):
        step.begin(move)
        moves.set_ref(git, move, step.row.kind)
        return None
    if not old:
        raise ThurboxError(git.host.located(f"{ref} is checked out in {folder}; switch away first"))
    swaps = differences(git, old, new)
    user = UserGit(git.at(folder), git.folder)
    fast_forward(step, user, move._replace(folder=folder, files=swaps, staged=swaps), swaps)
    return folder


def fast_forward(
    step: OpenStep, user: UserGit, move: Move, incoming: Swaps, sources: Sequence[str] = ()
) -> None:
    """Make a move that takes a checkout to a later commit, which changes `incoming`.

    git refuses a path that has uncommitted changes, even the very ones that are coming. Where the
    move says what such a path is to be, it is written from `sources`, and git finds it done.
    """
    git, record = user.git, step.new_record(move.folder)
    moves.refuse_if_under_way(git)
    _refuse_if_moved(git, move)
    move = moves.whole(record, move)
    submodules = {path: pair for path, pair in move.files.items() if _has_submodule(pair)}
    uncommitted = {
        path
        for path in {*incoming, *move.files, *move.staged}.difference(move.skipped, submodules)
        if not _has_submodule(incoming.get(path, ()))
        and not incoming.get(path) == move.files.get(path) == move.staged.get(path)
    }
    now = index.in_index(
        git, {p: move.staged.get(p) or incoming.get(p, ("", "")) for p in uncommitted}
    )[0]
    final = {path: move.staged.get(path, (now[path], now[path])) for path in uncommitted}
    move = move._replace(staged=move.staged | final, had_own_changes=bool(uncommitted))
    with step.making(record, move) as saved:
        own = {path: saved.files[path] for path in uncommitted if path in saved.files}
        moves.write_files(record, own | submodules, sources)
        passing = {path: (now[path], incoming[path][1]) for path in uncommitted if path in incoming}
        index.write_index(record.checkout, changing(passing))
        _refuse_if_moved(git, move)
        # The branch's own options were for the merge that made this commit.
        branch = (move.ref or "").removeprefix("refs/heads/")
        blank = [f"branch.{branch}.mergeOptions="] if "=" not in branch else []
        user.run(*_FAST_FORWARD, move.new, reason=step.row.kind, settings=blank)
        after = {p: (passing.get(p, final[p][:1] * 2)[1], final[p][1]) for p in uncommitted}
        index.write_index(record.checkout, changing(after))


def _refuse_if_moved(git: HostGit, move: Move) -> None:
    now = git.rev_parse("HEAD", "--symbolic-full-name", "HEAD").split("\n")
    if now != [move.old, move.ref]:
        name = (move.ref or "").removeprefix("refs/heads/")
        raise BranchMoved(git.host.located(f"{name} has just changed in {git.folder}; try again"))


def _has_submodule(entries: Sequence[str]) -> bool:
    return any(entry.startswith(SUBMODULE) for entry in entries)
