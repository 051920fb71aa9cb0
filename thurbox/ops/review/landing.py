"""Making a work's merge commits in a landing worktree, which is set up as the project says."""

from collections.abc import Iterator
from contextlib import contextmanager

from thurbox.config.project import ProjectFile
from thurbox.errors import ThurboxError
from thurbox.git.copying import copy_included
from thurbox.git.invocation import GitError
from thurbox.git.landing import LandingWorktree
from thurbox.git.merging import is_ancestor
from thurbox.git.submodules import fill_submodules
from thurbox.ops.core import Core
from thurbox.ops.environment import inherited, port_variables
from thurbox.ops.project_files import last_trusted
from thurbox.ops.review.work import Work
from thurbox.ops.sessions.commands import output_tail, run_in_folder, shell_command
from thurbox.ops.sessions.ports import landing_ports
from thurbox.ops.sessions.programs import use_venv

SETUP_SECONDS = 1800.0
_MERGE_HOOKS = ("pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg")


def merge(
    core: Core, worktree: LandingWorktree, work: Work, how: str, base: str, message: str
) -> str:
    """The commit that the base would be at with the work's HEAD merged, squashed or rebased."""
    git, tip, name = work.git, work.head, str(work.base_branch)
    onto = starting_point(work, base)
    # What the work is counted from, as far as this commit's history does not have it.
    shared = [fork for fork in work.forks if fork and not is_ancestor(git, fork, onto)]
    # A merge may bring the remote's commits along, but not again what has landed as copies.
    is_plain = how == "merge" and not (shared and _only_copied(work))
    if is_plain and worktree.would_fast_forward(onto, tip, name):
        return tip
    _set_up_for_hooks(core, worktree, work)
    if how == "squash":
        return worktree.squash(onto, tip, message, shared)
    if not is_plain:
        tip = worktree.rebase(onto, tip, shared)
    if how == "rebase":
        return tip
    subject = f"Merge branch '{work.branch}'" if work.branch else f"Merge commit '{tip[:12]}'"
    try:
        return worktree.merge(onto, tip, name, f"{subject} into {name}")
    except GitError as error:
        if "Not possible to fast-forward" not in str(error):
            raise
        problem = f"{name} has moved on, and git is set to only fast-forward"
        raise ThurboxError(f"{problem}; approve it as a rebase or a squash") from None


def reverse(
    core: Core,
    worktree: LandingWorktree,
    work: Work,
    base: str,
    change: tuple[str, str],
    message: str,
) -> str:
    """The commit that the base would be at with the change between two commits taken out."""
    _set_up_for_hooks(core, worktree, work)
    return worktree.revert(base, *change, message)


def merge_into_branch(core: Core, work: Work, tip: str, theirs: str) -> str:
    """The commit that merging a tip of the base into the work's own `tip` gives."""
    branch = work.branch or "HEAD"
    if LandingWorktree(work.repository).would_fast_forward(tip, theirs, branch):
        return theirs
    with _free_worktree(core, work) as worktree:
        _set_up_for_hooks(core, worktree, work)
        subject = f"Merge {work.base[0]} into {branch}"
        return worktree.merge(tip, theirs, branch, subject, _only_copied(work), is_wanted=True)


def starting_point(work: Work, base: str) -> str:
    """The base's commit, or the remote's newer one that the work began from."""
    onto = base or work.base_tips[0]
    shared = work.git.merge_base(work.head, *work.base_tips, with_exceptions=False)
    return str(shared if shared and is_ancestor(work.git, onto, shared) else onto)


def furnish(worktree: LandingWorktree, commit: str) -> None:
    """Check a commit out, with its submodules and the files of .worktreeinclude."""
    worktree.check_out(commit)
    main, lock = worktree.repository.git, worktree.repository.lock()
    has_files = worktree.host.kind(f"{main.folder}/.git") is not None
    fill_submodules(worktree.git.at(worktree.folder), main.folder if has_files else None, lock)
    if has_files:
        copy_included(main, worktree.git.at(worktree.folder))


def variables_for(core: Core, worktree: LandingWorktree, project: ProjectFile) -> dict[str, str]:
    """The environment of the project's commands in a landing worktree."""
    return {
        **inherited(core, worktree.host, worktree.folder, worktree.repository.git.folder),
        # By this their processes are found, and to thurbox they are no operator.
        "THURBOX_SESSION": worktree.lock_name,
        "THURBOX_WORKTREE": worktree.folder,
        "THURBOX_BRANCH": worktree.lock_name,
        **port_variables(landing_ports(worktree.lock_name, project.ports)),
        **project.variables,
    }


@contextmanager
def _free_worktree(core: Core, work: Work) -> Iterator[LandingWorktree]:
    """The landing worktree, or a spare one while the queue is using that."""
    for is_spare in (False, True):
        worktree = LandingWorktree(work.repository, core.terminal, is_spare=is_spare)
        with core.lock(worktree.lock_name).held(wait=is_spare) as is_free:
            if is_free:
                yield worktree
                return


def _only_copied(work: Work) -> list[str]:
    """The commits that the work is counted from although the base has only their changes."""
    forks = filter(None, work.forks)
    return [f for f in forks if not any(is_ancestor(work.git, f, tip) for tip in work.base_tips)]


def _set_up_for_hooks(core: Core, worktree: LandingWorktree, work: Work) -> None:
    """Run the project's setup once, on the base: a hook may need the tools that it installs."""
    host, project = worktree.host, last_trusted(worktree.host.name, work.checkout.repo)
    mark = "\n".join(project.install_commands).encode()
    if not mark or host.read(worktree.setup_mark) == mark:
        return
    if not work.as_user().has_hook(*_MERGE_HOOKS):
        return
    furnish(worktree, work.base_tips[0])
    variables = variables_for(core, worktree, project)
    for argv in map(shell_command, project.install_commands):
        result = run_in_folder(
            core,
            host.name,
            worktree.folder,
            argv,
            variables,
            SETUP_SECONDS,
            use_venv([worktree.folder]),
        )
        if result.code:
            raise ThurboxError(f"setup failed in {worktree.folder}: {output_tail(result, 500)}")
    host.write(worktree.setup_mark, mark)
