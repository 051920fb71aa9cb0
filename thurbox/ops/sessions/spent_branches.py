"""Deleting, at a session's purge, the branches that thurbox made for it and nobody needs."""

from thurbox.git.branches import made_for
from thurbox.git.command import HostGit
from thurbox.git.merging import is_ancestor
from thurbox.git.repository import Repository
from thurbox.ops.checkouts.branch_history import base_commits, is_in_base
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.store.boxes import box_of
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree, worktrees_of


def delete_spent_branches(core: Core, session: Session) -> None:
    """Delete those that have landed or have no commit of their own. Its worktrees must be gone."""
    box = box_of(session.id, session.host)
    rows = [Worktree(**origin) for origin in box.origins] if box else worktrees_of(session)
    for row in rows:
        host = core.host(row.host)
        if not host.kind(row.git_dir):
            continue
        repository = Repository(host, row.repo_path, row.git_dir, core.paths.locks)
        with logged(core, f"removing the branch {row.branch}"), repository.lock().held():
            made = {row.branch} if row.made_branch else set()
            for branch in made | _untouched_branches(repository.git, row):
                _delete_if_spent(repository, row, branch)


def _untouched_branches(git: HostGit, row: Worktree) -> set[str]:
    """The branch that was made for the worktree, if the agent only ever worked on another."""
    log = git.log("-g", "--branches", "--format=%gD %gs", "--", with_exceptions=False)
    newest = f"@{{0}} {made_for(row.worktree_path)}"
    lines = (line for line in log.split("\n") if line.endswith(newest))
    return {line.removesuffix(newest).removeprefix("refs/heads/") for line in lines}


def _delete_if_spent(repository: Repository, row: Worktree, branch: str) -> None:
    git, ref = repository.git, f"refs/heads/{branch}"
    if not (tip := git.commit_of(ref)) or repository.holder(branch):
        return
    has_landed = branch == row.branch and is_in_base(git, row, ref, tip)
    if has_landed or (_is_empty(git, row, branch, tip) and not _is_wanted(row, branch)):
        git.update_ref("-d", ref, tip)
        git.config("--remove-section", f"branch.{branch}", with_exceptions=False)


def _is_empty(git: HostGit, row: Worktree, branch: str, tip: str) -> bool:
    """Whether it has nothing but what it began with or took from its base, and others have that."""
    bases = base_commits(git, row)
    if tip != row.start_commit and not any(is_ancestor(git, tip, base) for base in bases):
        return False
    others = (f"--exclude={branch}", "--branches", "--remotes", "--tags")
    return not git.rev_list("-1", tip, "--not", *others)


def _is_wanted(row: Worktree, branch: str) -> bool:
    """Whether another session has it as its branch or its base."""
    same_repository = (Worktree.host == row.host) & (Worktree.git_dir == row.git_dir)
    others = Worktree.select().where(same_repository, Worktree.session_id != row.session_id)
    return any(branch == o.branch or f"refs/heads/{branch}" in o.base_refs for o in others)
