"""Keeping a project's spare worktrees checked out, prepared and at its base."""

import os
import time
from contextlib import suppress

from thurbox.config.project import ProjectFile
from thurbox.errors import HostUnreachable, NotFound, ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.copying import copy_included
from thurbox.git.layout import find_layout
from thurbox.git.repository import Repository, digest
from thurbox.git.spare import LOW_PRIORITY, SpareWorktree
from thurbox.git.start import Base, Chooser
from thurbox.git.submodules import fill_submodules
from thurbox.hosts.base import Result
from thurbox.hosts.processes import end_processes, mark_command
from thurbox.ops.checkouts import spares
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.checkouts.worktrees import free_folder, some_checkout
from thurbox.ops.core import Core
from thurbox.ops.environment import inherited
from thurbox.ops.project_files import read_project_file
from thurbox.ops.sessions.commands import output_tail, run_in_folder
from thurbox.ops.sessions.held.changed_files import changed_files
from thurbox.ops.sessions.programs import use_venv
from thurbox.ops.sessions.trash import LOW_DISK_BYTES
from thurbox.store.database import DAY, now
from thurbox.store.sessions import Project
from thurbox.store.spares import Spare, SparePool, spares_of
from thurbox.store.worktrees import Worktree

UNUSED_AFTER = 7 * DAY
FETCH_EVERY = 5 * 60 * 1000
PREPARE_SECONDS = 3600
_MOST_INSTALLED = 100
# Output goes to a file, since a daemon that the command starts would hold a pipe open.
_TO_LOG = 'exec /bin/sh -c "$1" >"$2" 2>&1'


def tend(core: Core, pool_id: int) -> None:
    """Make, renew or remove spares until a pool is as its project wants it."""
    with core.lock(f"spares-{pool_id}").held(wait=False) as is_free:
        if not (is_free and (pool := SparePool.get_or_none(id=pool_id))):
            return
        try:
            with suppress(HostUnreachable):
                _tend(core, pool)
        finally:
            # Also after a failure, which would otherwise be repeated for ever.
            if pool.answered != pool.asked:
                _update(pool, answered=pool.asked)


def _tend(core: Core, pool: SparePool) -> None:
    if pool.host not in core.host_names():
        Spare.delete().where(Spare.pool_id == pool.id).execute()
        pool.delete_instance()
        return
    host = core.host(pool.host)
    if _is_unused(pool) or not _is_repository(core, pool):
        _close(core, pool)
        return
    found = read_project_file(core, pool.host, pool.repo_path)
    if not found.file.spares_wanted:
        _close(core, pool)
    elif host.free_bytes(host.worktrees_dir if spares_of(pool) else host.home) < LOW_DISK_BYTES:
        _keep_at_most(core, pool, 0)
    elif found.trusted:
        _keep_at_most(core, pool, found.file.spares_wanted)
        _Filler(core, pool, found.file).fill()


def _is_unused(pool: SparePool) -> bool:
    projects = Project.select().where(Project.host == pool.host)
    own = [project for project in projects if pool.repo_path in project.repos]
    is_deleted = bool(own) and all(project.deleted_at for project in own)
    return is_deleted or bool(now() - pool.used_at > UNUSED_AFTER)


def _is_repository(core: Core, pool: SparePool) -> bool:
    try:
        where = locate(core, pool.host, pool.repo_path)
    except NotFound:
        return False
    return where.is_git and where.repo == pool.repo_path


def _close(core: Core, pool: SparePool) -> None:
    _keep_at_most(core, pool, 0)
    if not spares_of(pool):
        SparePool.delete().where(SparePool.id == pool.id, SparePool.asked == pool.asked).execute()


def _keep_at_most(core: Core, pool: SparePool, count: int) -> None:
    for spare in sorted(spares_of(pool), key=lambda spare: not spare.is_ready)[count:]:
        with spares.spare_lock(core, spare).held(wait=False) as is_free:
            if is_free and Spare.get_or_none(path=spare.path):
                _remove(core, pool, spare)


def _remove(core: Core, pool: SparePool, spare: Spare) -> None:
    """Delete a spare whose lock the caller holds. One that someone works in is left to them."""
    tree = spares.tree_of(core, pool, spare)
    if not _is_adopted_by_hand(tree, spare):
        _set_unready(spare)
        end_processes(tree.host, tree.name)
        tree.remove()
    spare.delete_instance()


def _is_adopted_by_hand(tree: SpareWorktree, spare: Spare) -> bool:
    if not (spare.is_ready and tree.is_whole()):
        return False
    return not tree.is_detached_at(spare.commit) or tree.is_edited()


def _set_unready(spare: Spare) -> None:
    spare.is_ready = False
    spare.save(only=[Spare.is_ready])


def _update(pool: SparePool, **values: object) -> None:
    SparePool.update(**values).where(SparePool.id == pool.id).execute()
    pool.__data__.update(values)


class _Filler:
    """Brings one pool's spares to its base, one at a time, so that the others can be taken."""

    def __init__(self, core: Core, pool: SparePool, project: ProjectFile) -> None:
        self._core, self._pool, self._project = core, pool, project
        self._host = core.host(pool.host)
        layout = find_layout(HostGit(self._host, pool.repo_path))
        self._repository = Repository(self._host, layout.repo, layout.git_dir, core.paths.locks)
        self._base = self._find_base()
        self._source = layout.checkout or some_checkout(self._repository, self._base.name)
        self._recipe = spares.recipe_of(project)
        self._included = spares.included_now(self._repository.git, self._source)
        self._inputs = digest(self._base.commit, self._recipe, self._included)

    def fill(self) -> None:
        if self._pool.failed_on == self._inputs:
            return
        for spare in spares_of(self._pool):
            if not self._is_current(spare) and self._may_run_unasked():
                self._renew(spare)
        while len(spares_of(self._pool)) < self._project.spares_wanted:
            path = free_folder(self._host, os.urandom(8).hex(), self._pool.repo_path, "")
            if not (self._has_room() and self._may_run_unasked()):
                return
            git_dir = self._repository.git_dir
            self._renew(Spare.create(pool_id=self._pool.id, git_dir=git_dir, path=path))

    def _find_base(self) -> Base:
        """The commit that a new session would start from. An idle project's remote is let be."""
        pool, asked_at = self._pool, None
        if now() - pool.used_at < DAY and abs(now() - pool.fetched_at) > FETCH_EVERY:
            asked_at = time.time()
            _update(pool, fetched_at=now())
        return Chooser(self._repository, pool.repo_path, asked_at).base(self._project.base)

    def _is_current(self, spare: Spare) -> bool:
        return (
            bool(spare.is_ready)
            and digest(spare.commit, spare.recipe, spare.included) == self._inputs
            and spares.is_usable(self._core, self._pool, spare)
            and spares.has_its_install(self._host, spare)
        )

    def _has_room(self) -> bool:
        # With a margin, or the new spare would be removed again at once.
        needed = LOW_DISK_BYTES + 2 * int(self._pool.spare_bytes)
        return self._host.free_bytes(self._host.worktrees_dir) >= needed

    def _may_run_unasked(self) -> bool:
        """False where `prepare` might run an agent's work. A session's own start asks about it."""
        pool, project = self._pool, self._project
        if Worktree.get_or_none(host=pool.host, repo_path=pool.repo_path, branch=self._base.name):
            return False
        return not changed_files(
            self._core, pool.host, pool.repo_path, project.prepare, project.variables
        )

    def _renew(self, spare: Spare) -> None:
        with spares.spare_lock(self._core, spare).held(wait=False) as is_free:
            if not (is_free and Spare.get_or_none(path=spare.path)):
                return  # A session is taking it.
            tree = spares.tree_of(self._core, self._pool, spare)
            if spare.git_dir != self._repository.git_dir or _is_adopted_by_hand(tree, spare):
                _remove(self._core, self._pool, spare)
                return
            try:
                self._check_out(tree, spare)
                self._prepare(tree)
                tree.note_files()
            except HostUnreachable:
                raise
            except ThurboxError:
                _update(self._pool, failed_on=self._inputs)
                _remove(self._core, self._pool, spare)
                raise
            _update(self._pool, spare_bytes=self._host.size(spare.path))
            installed = sorted(tree.ignored(), key=len)[:_MOST_INSTALLED]
            kinds = self._host.kinds([f"{spare.path}/{name}" for name in installed])
            spare.installed = [name for name, kind in zip(installed, kinds, strict=True) if kind]
            spare.commit, spare.recipe = self._base.commit, self._recipe
            spare.included, spare.is_ready = self._included, True
            spare.save()

    def _check_out(self, tree: SpareWorktree, spare: Spare) -> None:
        # Half an install, or one by another recipe, is nothing to build on.
        is_reusable = spare.is_ready and spare.recipe == self._recipe and tree.is_whole()
        _set_unready(spare)
        if is_reusable:
            spares.remove_copies(self._host, spare)
        else:
            end_processes(self._host, tree.name)  # A killed thurbox may have left it running.
            tree.register(self._base.commit, self._source)
        tree.move_to(self._base.commit, in_background=True)
        if notes := fill_submodules(tree.git, self._source, self._repository.lock()):
            raise ThurboxError(notes[0])
        spare.copied = copy_included(tree.git.at(self._source), tree.git) if self._source else []

    def _prepare(self, tree: SpareWorktree) -> None:
        own = {"THURBOX_SESSION": tree.name, "THURBOX_WORKTREE": tree.folder}
        variables = inherited(self._core, self._host, tree.folder, self._pool.repo_path)
        variables |= self._project.variables | own
        script = f"{mark_command(tree.name)}\n{_TO_LOG}"
        argv = [*LOW_PRIORITY, "/bin/sh", "-c", script, "sh", self._project.prepare, tree.log]
        result = run_in_folder(
            self._core,
            self._host.name,
            tree.folder,
            argv,
            variables,
            PREPARE_SECONDS,
            use_venv([tree.folder]),
        )
        # A build daemon that stayed would go on to serve the agent at low priority.
        end_processes(self._host, tree.name)
        if result.code:
            printed = Result(result.code, self._host.read(tree.log, -2000) or b"", result.stderr)
            cause = output_tail(printed, 500) or f"exit code {result.code}"
            raise ThurboxError(f"prepare failed: {cause}")
