"""Giving a new session a spare worktree. ops.sessions.spare_upkeep makes them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from thurbox.config.project import ProjectFile
from thurbox.git.command import HostGit
from thurbox.git.copying import included_digest
from thurbox.git.layout import entry_of
from thurbox.git.repository import Repository, digest
from thurbox.git.spare import SpareWorktree
from thurbox.hosts.base import Host
from thurbox.ops.core import Core
from thurbox.store.locks import FileLock
from thurbox.store.spares import Spare, SparePool, spares_of
from thurbox.store.worktrees import Worktree


def recipe_of(project: ProjectFile) -> str:
    """A digest of how a project prepares a worktree."""
    return digest(project.prepare, json.dumps(project.variables, sort_keys=True))


def prepared_mark(row: Worktree) -> str:
    """The file that holds the recipe by which a worktree was prepared before its session began."""
    return f"{entry_of(row.git_dir, row.worktree_path)}/thurbox-prepared"


def is_prepared(host: Host, row: Worktree, project: ProjectFile) -> bool:
    return host.read(prepared_mark(row)) == recipe_of(project).encode()


def spare_lock(core: Core, spare: Spare) -> FileLock:
    """Held by whoever works on a spare, or is about to take it."""
    return core.lock(f"spare-{spare.id}")


def tree_of(core: Core, pool: SparePool, spare: Spare) -> SpareWorktree:
    repository = Repository(core.host(pool.host), pool.repo_path, spare.git_dir, core.paths.locks)
    return SpareWorktree(repository, spare.path)


@contextmanager
def reserved(core: Core, row: Worktree) -> Iterator[Spare | None]:
    """Keep a ready spare for a planned worktree, if there is one.

    To take it, delete its row in the transaction that stores the worktree's.
    """
    if not (pool := SparePool.get_or_none(host=row.host, repo_path=row.repo_path)):
        yield None
        return
    candidates = [spare for spare in spares_of(pool) if spare.is_ready]
    for candidate in sorted(candidates, key=lambda spare: spare.commit != row.start_commit):
        lock = spare_lock(core, candidate)
        with lock.held(wait=False) as is_free:
            spare = is_free and Spare.get_or_none(path=candidate.path, is_ready=True)
            if spare and spare.git_dir == row.git_dir and is_usable(core, pool, spare):
                tree = tree_of(core, pool, spare)
                # One that is not fresh is reset, which must not undo what someone did in it.
                if _is_fresh(tree, row, spare) or not tree.is_edited():
                    yield spare
                    return
    yield None


def is_usable(core: Core, pool: SparePool, spare: Spare) -> bool:
    """Whether a spare is still where it was left, and nobody has begun to work in it."""
    tree = tree_of(core, pool, spare)
    return tree.is_whole() and tree.is_detached_at(spare.commit)


def has_its_install(host: Host, spare: Spare) -> bool:
    """False once a cleaner of disks has taken what `prepare` made."""
    return all(host.kinds([f"{spare.path}/{name}" for name in spare.installed]))


def adopt(core: Core, row: Worktree, spare: Spare) -> list[str]:
    """Bring a spare that was taken to its session's commit and branch. Gives notes for the user.

    It counts as prepared only if all its files are those that `prepare` saw.
    """
    host = core.host(row.host)
    repository = Repository(host, row.repo_path, row.git_dir, core.paths.locks)
    tree = SpareWorktree(repository, spare.path)
    if _is_fresh(tree, row, spare):
        host.write(prepared_mark(row), spare.recipe.encode())
    else:
        remove_copies(host, spare)
        tree.move_to(row.start_commit, in_background=False)
    tree.put_on_branch(
        row.branch, row.start_commit, is_new=row.made_branch, upstream=row.upstream_remote
    )
    return tree.run_post_checkout(row.start_commit, row.source_path)


def included_now(git: HostGit, source: str | None) -> str:
    """A digest of the files that .worktreeinclude would copy into a spare now."""
    if not (source and git.host.kind(source)):
        return ""
    return included_digest(git.at(source), git)


def remove_copies(host: Host, spare: Spare) -> None:
    """Delete what .worktreeinclude brought, since copying never replaces a file."""
    if names := "".join(f"{spare.path}/{name}\0" for name in spare.copied):
        host.run(["xargs", "-0", "rm", "-rf"], stdin=os.fsencode(names), timeout=None)


def _is_fresh(tree: SpareWorktree, row: Worktree, spare: Spare) -> bool:
    return (
        spare.commit == row.start_commit
        and spare.included == included_now(tree.git, row.source_path)
        and has_its_install(tree.host, spare)
    )
