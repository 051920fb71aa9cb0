"""Changing a worktree's base: by hand, or because the branch that was its base has landed."""

from collections.abc import Mapping, Sequence
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.merging import contains
from thurbox.git.repository import Repository
from thurbox.git.start import Base, Chooser
from thurbox.model import EventKind
from thurbox.ops.checkouts.branch_history import is_in_base
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.worktrees import Worktree

_FIELDS = ("base_branch", "base_refs", "own_since")


def set_base(
    row: Worktree, name: str, refs: Sequence[str], own_since: str | None
) -> dict[str, Any]:
    """Store another base. Returns what `put_back` needs to take that back."""
    former = {"id": row.id, "became": name, **{field: getattr(row, field) for field in _FIELDS}}
    row.base_branch, row.base_refs, row.own_since = name, list(refs), own_since
    with db.atomic():
        row.save(only=list(_FIELDS))
        emit(
            EventKind.SESSION_BASE_CHANGED, row.session_id, base_branch=name, path=row.worktree_path
        )
    return former


def put_back(formers: Sequence[Mapping[str, Any]]) -> None:
    """Give worktrees their former bases again, unless they have been given others since."""
    for former in formers:
        if row := Worktree.get_or_none(id=former["id"], base_branch=former["became"]):
            set_base(row, *(former[field] for field in _FIELDS))


def followers_of(git: HostGit, row: Worktree, branch: str, tip: str) -> dict[Worktree, str | None]:
    """The worktrees whose base is a branch that thurbox made, with where each left its `tip`."""
    if not (row.made_branch and branch == row.branch):
        return {}
    there = (Worktree.host == row.host) & (Worktree.git_dir == row.git_dir)
    rows = Worktree.select().where(there, Worktree.base_branch == branch, Worktree.id != row.id)
    return {follower: _left_at(git, follower, tip) for follower in rows}


def follow_landed_base(repository: Repository, row: Worktree) -> None:
    """Follow the session that this one is built on, if that has landed by whatever way."""
    there = (Worktree.host == row.host) & (Worktree.git_dir == row.git_dir) & Worktree.made_branch
    passed = {row.id}
    while below := Worktree.get_or_none(there, Worktree.branch == row.base_branch):
        ref = f"refs/heads/{below.branch}"
        tip = repository.git.commit_of(ref)
        if below.id in passed or not (tip and is_in_base(repository.git, below, ref, tip)):
            return
        passed.add(below.id)
        set_base(row, below.base_branch, below.base_refs, _left_at(repository.git, row, tip))


def follow_deleted_base(repository: Repository, row: Worktree) -> bool:
    """Go over to the default branch, if it has all that the deleted base had given the worktree."""
    try:
        default: Base = Chooser(repository, repository.git.folder, None).base(None)
        is_there = contains(repository.git, default.commit, row.start_commit)
    except ThurboxError:
        return False
    if is_there := is_there and default.name not in (row.branch, row.base_branch):
        set_base(row, default.name, default.refs, row.start_commit)
    return is_there


def _left_at(git: HostGit, row: Worktree, tip: str) -> str | None:
    return git.merge_base(f"refs/heads/{row.branch}", tip, with_exceptions=False) or None
