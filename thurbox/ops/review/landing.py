"""Bringing committed work into its base: merged in the landing worktree, then fast-forwarded."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git.copying import copy_included
from thurbox.git.hooks import UserGit
from thurbox.git.invocation import GitError, Locked
from thurbox.git.landing import LandingWorktree
from thurbox.git.merging import is_ancestor
from thurbox.ops.core import Core
from thurbox.ops.environment import inherited
from thurbox.ops.project_files import last_trusted
from thurbox.ops.review import steps
from thurbox.ops.review.advancing import BranchMoved, advance_branch
from thurbox.ops.review.steps import OpenStep
from thurbox.ops.review.work import Work
from thurbox.ops.sessions.commands import output_tail, run_in_folder, shell_command

SETUP_SECONDS = 1800.0
# Long enough for the user's own `git commit` or `git status` to let go of the index.
_RETRY_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)
_MERGE_HOOKS = ("pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg")


class Landed(NamedTuple):
    tip: str  # of the base
    has_copies: bool  # It holds the work under other commits than the session's.
    # The hooks that are due once the step is done, with their arguments, and where they run.
    hooks: Sequence[tuple[str, ...]]
    user: UserGit

    def run_hooks(self) -> list[str]:
        return [note for hook in self.hooks for note in self.user.run_hook(*hook)]


@contextmanager
def holding(core: Core, works: Sequence[Work]) -> Iterator[None]:
    """Hold the landing worktrees of these works' repositories."""
    with ExitStack() as locks:
        for name in sorted({LandingWorktree(work.repository).lock_name for work in works}):
            locks.enter_context(core.lock(name).held())
        # Whoever had them before may have been killed with a base half moved.
        steps.recover_others(core, works[0].git.host.name)
        yield


def land(core: Core, step: OpenStep, work: Work, tip: str, message: str) -> Landed:
    """Land a commit in the way that the step is named for. A base that moves is tried again."""
    if not (work.base_branch and work.base_tips):
        advice = "name another with `session base`, or approve it without a merge"
        raise ThurboxError(f"its base {work.base[0]} is not a branch, or no longer one; {advice}")
    ref, made, pauses = f"refs/heads/{work.base_branch}", len(step.moves), list(_RETRY_PAUSES)
    landing = LandingWorktree(work.repository, core.terminal)
    old = new = onto = None
    while True:
        if old != (now := work.git.commit_of(ref) or "") or new is None or onto is None:
            old, onto = now, _starting_point(work, now, tip)
            new = _merged(core, landing, work, step.row.kind, onto, tip, message)
        try:
            folder = advance_branch(step, work.repository, ref, now, new) if new != now else None
            break
        except ThurboxError as error:
            has_moved = (work.git.commit_of(ref) or "") not in (now, new)
            if not (pauses and (has_moved or isinstance(error, Locked | BranchMoved))):
                raise
            time.sleep(pauses.pop(0))
            try:
                step.take_back_to(made)
            except Locked:
                raise error from None
    is_squash = step.row.kind == "squash"
    hooks = [("post-merge", "1"), ("post-commit",)] if is_squash else [("post-merge", "0")]
    user = work.as_user(work.git.at(folder or landing.folder))
    if new == now or not (folder or work.as_user().has_hook("post-merge", "post-commit")):
        hooks = []
    elif not folder:
        landing.check_out(new)
    return Landed(new, not is_ancestor(work.git, tip, new), hooks, user)


def merge_into_branch(core: Core, work: Work, tip: str, theirs: str) -> str:
    """The commit that merging a tip of the base into the work's own `tip` gives."""
    landing, branch = LandingWorktree(work.repository, core.terminal), work.branch or "HEAD"
    if landing.would_fast_forward(tip, theirs, branch):
        return theirs
    _set_up_for_hooks(core, landing, work, theirs)
    subject = f"Merge {work.base[0]} into {branch}"
    return landing.merge(tip, theirs, branch, subject, _only_copied(work), is_wanted=True)


def _starting_point(work: Work, local: str, tip: str) -> str:
    """The local base, or the remote's newer commit that the work began from."""
    onto = local or work.base_tips[0]
    shared = work.git.merge_base(tip, *work.base_tips, with_exceptions=False)
    return str(shared if shared and is_ancestor(work.git, onto, shared) else onto)


def _merged(
    core: Core, landing: LandingWorktree, work: Work, how: str, onto: str, tip: str, message: str
) -> str:
    git, base = work.git, str(work.base_branch)
    # What the work is counted from, as far as this commit's history does not have it.
    shared = [fork for fork in work.forks if fork and not is_ancestor(git, fork, onto)]
    # A merge may bring the remote's commits along, but not again what has landed as copies.
    is_plain = how == "merge" and not (shared and _only_copied(work))
    if is_plain and landing.would_fast_forward(onto, tip, base):
        return tip
    _set_up_for_hooks(core, landing, work, onto)
    if how == "squash":
        return landing.squash(onto, tip, message, shared)
    if not is_plain:
        tip = landing.rebase(onto, tip, shared)
    if how == "rebase":
        return tip
    subject = f"Merge branch '{work.branch}'" if work.branch else f"Merge commit '{tip[:12]}'"
    try:
        return landing.merge(onto, tip, base, f"{subject} into {base}")
    except GitError as error:
        if "Not possible to fast-forward" not in str(error):
            raise
        problem = f"{base} has moved on, and git is set to only fast-forward"
        raise ThurboxError(f"{problem}; approve it as a rebase or a squash") from None


def _only_copied(work: Work) -> list[str]:
    """The commits that the work is counted from although the base has only their changes."""
    forks = filter(None, work.forks)
    return [f for f in forks if not any(is_ancestor(work.git, f, tip) for tip in work.base_tips)]


def _set_up_for_hooks(core: Core, landing: LandingWorktree, work: Work, base: str) -> None:
    """Run the project's setup once, on the base: a hook may need the tools that it installs."""
    host, project = landing.host, last_trusted(landing.host.name, work.checkout.repo)
    if not project.setup or host.read(landing.setup_mark) == project.setup.encode():
        return
    if not work.as_user().has_hook(*_MERGE_HOOKS):
        return
    landing.check_out(base)
    if host.kind(f"{work.checkout.repo}/.git"):
        copy_included(work.repository.git, landing.git)
    variables = inherited(core, host) | project.variables | {"THURBOX_WORKTREE": landing.folder}
    argv = shell_command(project.setup)
    result = run_in_folder(core, host.name, landing.folder, argv, variables, SETUP_SECONDS)
    if result.code:
        raise ThurboxError(f"setup failed in {landing.folder}: {output_tail(result, 500)}")
    host.write(landing.setup_mark, project.setup.encode())
