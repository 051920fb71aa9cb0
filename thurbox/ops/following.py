"""Keeping a worktree's record true when its branch is renamed or its repository is moved."""

import os
import posixpath
from collections.abc import Iterable

from thurbox.hosts.local import LOCAL
from thurbox.ops.core import Core
from thurbox.store.boxes import is_box
from thurbox.store.database import db
from thurbox.store.worktrees import Worktree

_ON_BRANCH = "ref: refs/heads/"


def glance_at(core: Core, rows: Iterable[Worktree]) -> None:
    """Follow those on this machine, at the cost of reading one small file for each."""
    host = core.host()
    for row in (row for row in rows if row.host == LOCAL):
        name = posixpath.basename(row.worktree_path)
        try:
            head = os.fsdecode(host.read(f"{row.git_dir}/worktrees/{name}/HEAD") or b"")
        except OSError:
            continue  # One unreadable repository must not stop a listing.
        if not head:
            follow_repository(core, row)
        elif head.startswith(_ON_BRANCH) and not head.startswith(f"{_ON_BRANCH}."):
            follow_branch(core, row, head.removeprefix(_ON_BRANCH).rstrip())


def follow_branch(core: Core, row: Worktree, branch: str | None) -> None:
    """`branch` is what is checked out now. A box has no say in which of the user's is its own."""
    if not branch or branch == row.branch or is_box(row.host) or not branch.isprintable():
        return
    from thurbox.git.branches import made_for
    from thurbox.git.invocation import privately

    script = 'git log -g --format=%gs "refs/heads/$1" -- 2>/dev/null || :'
    host = core.host(row.host)
    log = privately(host, row.worktree_path, script, branch) if host.kind(row.worktree_path) else ""
    # Only a branch that thurbox made may ever be removed, whatever it is called by then.
    was_renamed = row.made_branch and f"renamed refs/heads/{row.branch} to " in log
    is_back = log.endswith(made_for(row.worktree_path)) and "Branch: copied " not in log
    row.branch, row.made_branch = branch, was_renamed or is_back
    row.save(only=[Worktree.branch, Worktree.made_branch])


def follow_repository(core: Core, row: Worktree) -> None:
    """After `git worktree repair`, a worktree names the place that its repository has moved to."""
    host = core.host(row.host)
    if host.kind(row.git_dir) or not host.kind(f"{row.worktree_path}/.git"):
        return
    from thurbox.git.command import HostGit
    from thurbox.git.invocation import GitError
    from thurbox.git.layout import find_layout

    try:
        layout = find_layout(HostGit(host, row.worktree_path))
    except GitError:
        return
    if layout.repo != row.worktree_path:  # Else someone has run `git init` in it.
        _rehome(row.host, row.repo_path, layout.repo, layout.git_dir)
        row.repo_path, row.git_dir = layout.repo, layout.git_dir


def _rehome(host: str, old: str, new: str, git_dir: str) -> None:
    from thurbox.store.sessions import Project, Session
    from thurbox.store.trust import Trust

    with db.atomic():
        there = (Worktree.host == host) & (Worktree.repo_path == old)
        owners = Session.id.in_(Worktree.select(Worktree.session_id).where(there))
        Session.update(repo_path=new).where(owners, Session.repo_path == old).execute()
        Worktree.update(repo_path=new, git_dir=git_dir).where(there).execute()
        trusts = Trust.select().where(Trust.host == host)
        if not trusts.where(Trust.repo_path == new).exists():
            Trust.update(repo_path=new).where(Trust.host == host, Trust.repo_path == old).execute()
        for project in list(Project.select().where(Project.host == host)):
            if old in project.repos:
                project.repos = list(dict.fromkeys(new if r == old else r for r in project.repos))
                project.save(only=[Project.repos])
