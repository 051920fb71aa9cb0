"""Keeping a worktree's record true when its branch is renamed or its repository is moved."""

import os
from collections.abc import Iterable
from contextlib import suppress

from thurbox.git.branches import made_for
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError
from thurbox.git.layout import entry_of, find_layout, linked_dir
from thurbox.hosts.local import LOCAL
from thurbox.ops.core import Core
from thurbox.store.boxes import is_box
from thurbox.store.database import db
from thurbox.store.sessions import Project, Session
from thurbox.store.trust import Trust
from thurbox.store.worktrees import Worktree

_ON_BRANCH = "ref: refs/heads/"


def follow_local_worktrees(core: Core, rows: Iterable[Worktree]) -> list[Worktree]:
    """Update the records of those on this machine, at the cost of one small read for each.

    Gives those that have a folder, but no entry in their repository.
    """
    host, unknown_to_git = core.host(), []
    for row in (row for row in rows if row.host == LOCAL):
        # One repository that cannot be read must not stop a listing.
        with suppress(OSError, GitError):
            head = os.fsdecode(host.read(f"{entry_of(row.git_dir, row.worktree_path)}/HEAD") or b"")
            if not head:
                follow_repository(core, row)
                if host.kind(row.worktree_path):
                    unknown_to_git.append(row)
            # A repository that keeps its refs in tables has ".invalid" here.
            elif head.startswith(_ON_BRANCH) and not head.startswith(f"{_ON_BRANCH}."):
                follow_branch(core, row, head.removeprefix(_ON_BRANCH).rstrip())
    return unknown_to_git


def follow_branch(core: Core, row: Worktree, branch: str | None) -> None:
    """Record the branch that is checked out now. A box has no say in which branch is its own."""
    if not branch or branch == row.branch or is_box(row.host) or not branch.isprintable():
        return
    git = HostGit(core.host(row.host), row.worktree_path)
    log = git.run("log", "-g", "--format=%gs", f"refs/heads/{branch}", "--", check=False)
    # Only a branch that thurbox made may ever be removed, whatever it is called by then.
    was_renamed = row.made_branch and f"renamed refs/heads/{row.branch} to " in log
    is_back = log.endswith(made_for(row.worktree_path)) and "Branch: copied " not in log
    row.branch, row.made_branch = branch, was_renamed or is_back
    row.save(only=[Worktree.branch, Worktree.made_branch])


def follow_repository(core: Core, row: Worktree) -> None:
    """Record where the repository has moved to, which `git worktree repair` tells a worktree."""
    host, folder = core.host(row.host), row.worktree_path
    if host.kind(entry_of(row.git_dir, folder)) or not (entry := linked_dir(host, folder)):
        return
    if entry != entry_of(git_dir := entry.rsplit("/", 2)[0], folder) or not host.kind(entry):
        return
    old, new = row.repo_path, find_layout(HostGit(host, git_dir)).repo
    moved = (Worktree.host == row.host) & (Worktree.repo_path == old)
    # If another repository has taken its place, the project and other worktrees may be that one's.
    if is_replaced := host.kind(row.git_dir):
        moved &= Worktree.id == row.id
    with db.atomic():
        owners = Session.id.in_(Worktree.select(Worktree.session_id).where(moved))
        Session.update(repo_path=new).where(owners, Session.repo_path == old).execute()
        Worktree.update(repo_path=new, git_dir=git_dir).where(moved).execute()
        if trust := Trust.get_or_none(host=row.host, repo_path=old):
            facts = {**trust.__data__, "id": None, "repo_path": new}
            Trust.insert(facts).on_conflict_ignore().execute()
        for project in (
            [] if is_replaced else list(Project.select().where(Project.host == row.host))
        ):
            if old in project.repos:
                project.repos = list(dict.fromkeys(new if r == old else r for r in project.repos))
                project.save()
    row.repo_path, row.git_dir = new, git_dir
