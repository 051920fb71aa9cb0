"""A session's worktrees, from plan to purge. Every step is safe to repeat after a crash."""

import posixpath
import shlex
import time
from typing import NamedTuple

from thurbox.errors import HostUnreachable, NotFound, ThurboxError
from thurbox.git.branches import check_name, slug
from thurbox.git.command import HostGit
from thurbox.git.copying import carry, copy_included
from thurbox.git.invocation import GitError
from thurbox.git.layout import Layout, checkouts, find_layout
from thurbox.git.repository import Repository, digest
from thurbox.git.snapshot import take_snapshot
from thurbox.git.start import Chooser
from thurbox.git.submodules import fill_submodules
from thurbox.git.trash import Trash
from thurbox.git.worktree import LinkedWorktree
from thurbox.hosts.base import Host
from thurbox.ops.checkouts import storage
from thurbox.ops.checkouts.following import follow_repository
from thurbox.ops.checkouts.ownership import SharedCheckout, copied_in, note_copied
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.store.sessions import Phase, Session
from thurbox.store.spares import Spare
from thurbox.store.worktrees import Worktree


class Planned(NamedTuple):
    row: Worktree
    notes: list[str]


def plan(
    core: Core,
    host_name: str,
    session_id: str,
    repo: str,
    branch: str,
    base: str | None,
    *,
    start_at: str | None = None,
    asked_at: float | None = None,
) -> Planned:
    """Decide everything, and change nothing but remote-tracking branches.

    `start_at` is a checkout whose HEAD the branch begins at. `asked_at` is the `time.time()` of
    the request: a remote's answer since then is used again, so a batch asks it once.
    """
    asked_at = asked_at or time.time()
    check_name(branch)
    host = core.host(host_name)
    if source := start_at and Worktree.get_or_none(host=host_name, worktree_path=start_at):
        refuse_if_damaged(core, source)
    layout = _layout(core, host, repo)
    repository = Repository(host, layout.repo, layout.git_dir, core.paths.locks)
    chooser = Chooser(repository, layout.checkout or layout.repo, None if start_at else asked_at)
    try:
        chosen = chooser.base(base)
    except NotFound:
        if not start_at:
            raise
        chosen = chooser.base(None)
        chooser.notes.append(f"the base {base} is gone, so the fork's base is {chosen.name}")
    start = chooser.fork(branch, start_at) if start_at else chooser.start(branch, chosen.commit)
    if not start.is_new:
        with repository.lock().held():
            repository.refuse_if_held(start.branch)
    row = Worktree(
        session_id=session_id,
        host=host_name,
        repo_path=layout.repo,
        git_dir=layout.git_dir,
        source_path=start_at or layout.checkout or some_checkout(repository, chosen.name),
        worktree_path=free_folder(host, session_id, layout.repo, start.branch),
        branch=start.branch,
        base_branch=chosen.name,
        base_refs=chosen.refs,
        start_commit=start.commit,
        own_since=chosen.commit if start.commit == chosen.commit else None,
        made_branch=start.is_new,
        upstream_remote=start.upstream_remote,
    )
    return Planned(row, chooser.notes)


def make(core: Core, row: Worktree) -> list[str]:
    """Make the planned worktree. Gives notes for the user."""
    tree, notes = _tree(core, row), []
    if not tree.has_index():
        tree.add(row.branch, row.start_commit, is_new=row.made_branch, upstream=row.upstream_remote)
        notes += tree.check_out(row.start_commit, row.source_path)
    return notes + _furnish(tree, row)


def _furnish(tree: LinkedWorktree, row: Worktree) -> list[str]:
    """Give a fresh checkout its submodules and the files of .worktreeinclude. Gives notes."""
    source = row.source_path if row.source_path and tree.host.kind(row.source_path) else None
    notes = fill_submodules(tree.git, source, tree.repository.lock())
    note_copied(row, copy_included(tree.git.at(source), tree.git) if source else [])
    return notes


def unmake(core: Core, row: Worktree) -> None:
    """Roll back a `make` that failed or was interrupted."""
    _tree(core, row).undo_add(row.branch, row.start_commit)


def carry_work(core: Core, host_name: str, source_checkout: str, row: Worktree) -> None:
    """Copy a checkout's uncommitted work into a worktree that was just made at its HEAD."""
    source = HostGit(core.host(host_name), source_checkout)
    target = source.at(row.worktree_path)
    # The source's agent may have committed since the plan.
    if (head := source.rev_parse("HEAD")) != target.rev_parse("HEAD"):
        target.reset("--hard", "--quiet", head, kill_after_timeout=None)
    carried = carry(source, target)
    note_copied(row, _not_a_sessions_work(core, source).intersection(carried) if carried else [])


def _not_a_sessions_work(core: Core, checkout: HostGit) -> set[str]:
    """The files that an approval would leave out in a checkout, and so must in a fork of it."""
    host, folder = checkout.host, checkout.folder
    if row := Worktree.get_or_none(host=host.name, worktree_path=folder):
        return set(copied_in(checkout, row))
    store = storage.store_of(host, folder)
    with storage.objects_lock(core, host, folder).held(shared=True):
        snapshot = take_snapshot(store, storage.creation_lock(core, host, folder).held())
        return SharedCheckout(store.combined, snapshot).changed_by_no_session()


def refuse_if_damaged(core: Core, row: Worktree) -> None:
    finish_restore(core, row)
    if problem := damage(core, row):
        raise ThurboxError(core.host(row.host).located(problem))


def damage(core: Core, row: Worktree) -> str | None:
    """What has been done to a live worktree behind thurbox's back, and the way out."""
    tree, folder = _tree(core, row), row.worktree_path
    host, registered = tree.host, tree.registered_folder()
    anew = "`session delete --force` and `session restore`"
    if not host.kind(row.git_dir):
        return f"the repository {row.repo_path} is gone; put it back, or {tree.repair_advice}"
    if registered not in (None, folder):
        return tree.moved_advice(str(registered))
    if not host.kind(folder):
        return f"{folder} is gone; put it back, or rebuild it from its branch with {anew}"
    if not (registered and host.kind(f"{folder}/.git")):
        return f"git no longer knows {folder}; mend it with {anew}, which keep its files"
    if not tree.git.commit_of("HEAD") and (branch := tree.git.current_branch()):
        command = shlex.join(
            ["git", "branch", branch, (tree.last_commit() or row.start_commit)[:12]]
        )
        return f"the branch {branch} is gone; make it again with `{command}` in {folder}"
    if not _can_read_index(tree.git):
        return f"git cannot read {tree.entry}/index; remove it, and run `git reset` in {folder}"
    return None


def _can_read_index(git: HostGit) -> bool:
    try:
        git.ls_files("--unmerged")
    except GitError:
        return False
    return True


def put_in_trash(core: Core, row: Worktree) -> None:
    _trash(core, row).put()


def park_entries(core: Core, row: Worktree) -> None:
    """Move to the trash what the repository still has of a worktree that lies there."""
    _trash(core, row).park_entries()


def take_from_trash(core: Core, row: Worktree) -> list[str]:
    """Bring a trashed worktree back. Gives notes for the user."""
    tree, notes = _tree(core, row), []

    def rename(old: str, new: str) -> None:
        notes.append(f"branch {old} has moved on or is in use, so the work is back on {new}")
        if old == row.branch:
            row.branch, row.made_branch = new, True
            row.save()

    def furnish() -> list[str]:
        head = tree.git.commit_of("HEAD")
        said = tree.run_post_checkout(head, row.source_path) if head else []
        try:
            return said + _furnish(tree, row)
        except HostUnreachable:
            raise
        except ThurboxError as error:  # It must not keep anyone from their work.
            return [*said, str(error)]

    return Trash(tree, row.branch, row.start_commit).take(rename, furnish) + notes


def needs_rebuilding(core: Core, row: Worktree) -> bool:
    """Whether its folder is lost, so that a restore has only what git holds."""
    return not _trash(core, row).has_files()


def finish_restore(core: Core, row: Worktree) -> None:
    """Bring back the entry of a worktree that was restored while its repository was away."""
    if not _trash(core, row).awaits_entry():
        return
    with core.lock(f"session-{row.session_id}").held(wait=False) as is_free:
        is_live = (Session.id == row.session_id) & (Session.phase == Phase.LIVE)
        if is_free and Session.select().where(is_live).exists():
            take_from_trash(core, row)


def drop_caches(core: Core, row: Worktree) -> bool:
    """Delete the trashed worktree's ignored dependency and cache folders, if it has any."""
    return _trash(core, row).drop_caches()


def git_wherever(core: Core, row: Worktree) -> HostGit:
    """git for reading a worktree, whether or not it is in the trash."""
    return _trash(core, row).git()


def trash_size(core: Core, row: Worktree) -> int:
    return _trash(core, row).size()


def purge(core: Core, row: Worktree) -> list[str]:
    """Destroy a trashed worktree. Its branch stays. Gives notes for the user."""
    return _trash(core, row).purge()


def _trash(core: Core, row: Worktree) -> Trash:
    return Trash(_tree(core, row), row.branch, row.start_commit)


def _tree(core: Core, row: Worktree) -> LinkedWorktree:
    follow_repository(core, row)
    repository = Repository(core.host(row.host), row.repo_path, row.git_dir, core.paths.locks)
    return LinkedWorktree(repository, row.worktree_path)


def _layout(core: Core, host: Host, path: str) -> Layout:
    location = locate(core, host.name, path)
    if not location.is_git and not host.kind(f"{location.folder}/.git"):
        problem = f"{location.folder} is not a git repository, so it cannot have a worktree"
        raise ThurboxError(host.located(f"{problem}; leave the branch out, or run `git init`"))
    return find_layout(HostGit(host, location.folder))


def some_checkout(repository: Repository, base: str) -> str | None:
    """A bare repository has no main checkout; the user's worktree of the base stands in."""
    with repository.lock().held():
        found = checkouts(repository.git)
    ours = {row.worktree_path for row in Worktree.select(Worktree.worktree_path)}
    ours.update(Spare.select(Spare.path).scalars())
    theirs = [path for path in found if path not in ours and path != repository.git_dir]
    theirs.sort(key=lambda path: found[path] != base)
    return next((path for path in theirs if repository.host.kind(f"{path}/.git")), None)


def free_folder(host: Host, session_id: str, repo: str, branch: str) -> str:
    """A path for a new worktree that nothing else has."""
    # git records physical paths.
    if not (parent := host.resolve(host.worktrees_dir)):
        host.make_dirs(host.worktrees_dir)
        parent = host.resolve(host.worktrees_dir)
    words = slug(posixpath.basename(repo).removesuffix(".git"))[:20].rstrip("-"), slug(branch)
    mark = digest(session_id, repo)
    while True:
        folder = f"{parent}/{'-'.join(filter(None, (*words, mark[:6])))}"
        is_known = Worktree.select().where(Worktree.worktree_path == folder).exists()
        if not is_known and not host.kind(folder):
            return folder
        mark = digest(mark)
