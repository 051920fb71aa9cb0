"""Adding one worktree to a repository, and taking it away again."""

import os
import posixpath
import re
import shlex

from thurbox.errors import ThurboxError, TimedOut
from thurbox.git.branches import made_for
from thurbox.git.invocation import ENVIRONMENT, GitError
from thurbox.git.layout import entry_of, linked_dir, registered_folder
from thurbox.git.repository import Repository

HOOK_SECONDS = 600.0
_LOG_TAIL_BYTES = 65536
_FIRST_WITH_HOOK_RUN = (2, 36)


def add_worktree(repository: Repository, folder: str, start: str, *, detach: bool) -> None:
    """Add a filled worktree in which filters such as git-crypt work. No post-checkout hook runs.

    `start` is a branch's short name, or with `detach` any commit. Do not hold the repository's
    lock, which this takes only while git registers the worktree.
    """
    with repository.lock().held():
        _register(repository, folder, start, detach=detach)
    _fill(repository, folder)


def copy_filter_keys(repository: Repository, folder: str, source: str | None = None) -> None:
    """Give a worktree the git-crypt keys of the repository, or else of the checkout `source`.

    git-crypt looks for them in each worktree's own entry. They are copies, since through a link
    `git-crypt lock` in the worktree would delete the user's key.
    """
    host = repository.host
    holders = [repository.git_dir, source and linked_dir(host, source)]
    places = (f"{holder}/git-crypt" for holder in holders if holder)
    if (keys := next(filter(host.kind, places), None)) and (entry := linked_dir(host, folder)):
        host.run(["cp", "-RLp", keys, entry])


def _register(repository: Repository, folder: str, start: str, *, detach: bool = False) -> None:
    options = ["--detach"] if detach else []
    repository.git.worktree("add", "--quiet", "--no-checkout", *options, "--", folder, start)


def _fill(repository: Repository, folder: str, source: str | None = None) -> None:
    """Check the files out, with the command that `git worktree add` itself runs for that."""
    copy_filter_keys(repository, folder, source)
    git = repository.git.at(folder)
    git.reset("--hard", "--quiet", "--no-recurse-submodules", kill_after_timeout=None)


class LinkedWorktree:
    """A folder, and the entry in the repository that holds its HEAD, index and submodules."""

    def __init__(self, repository: Repository, folder: str) -> None:
        self.repository = repository
        self.host = repository.host
        self.folder = folder
        self.name = posixpath.basename(folder)
        self.git = repository.git.at(folder)
        self.entry = entry_of(repository.git_dir, folder)

    def registered_folder(self) -> str | None:
        """Where git believes the worktree is; None if it does not know it."""
        return registered_folder(self.host, self.entry)

    def is_registered(self) -> bool:
        return self.registered_folder() == self.folder

    @property
    def repair_advice(self) -> str:
        return f"if it has moved, run `git worktree repair {shlex.quote(self.folder)}` in it"

    def moved_advice(self, elsewhere: str) -> str:
        command = shlex.join(["git", "worktree", "move", elsewhere, self.folder])
        return (
            f"the worktree was moved to {elsewhere}; start a new session there, "
            f"or move it back with `{command}`"
        )

    def last_commit(self) -> str | None:
        """Where HEAD last was, even if its branch has been deleted since."""
        log = os.fsdecode(self.host.read(f"{self.entry}/logs/HEAD", -_LOG_TAIL_BYTES) or b"")
        moves = re.findall(r"^([0-9a-f]{40,}) ([0-9a-f]{40,}) ", log, re.MULTILINE)
        return next(
            (name for name in reversed(moves[-1] if moves else ()) if name.strip("0")), None
        )

    def has_index(self) -> bool:
        return self.host.kind(f"{self.entry}/index") is not None

    def add(self, branch: str, commit: str, *, is_new: bool, upstream: str | None = None) -> None:
        """Register the worktree, with no files yet: only this short step needs the lock."""
        with self.repository.lock().held():
            self._remove_remains()
            if is_new:
                self._create_branch(branch, commit)
            try:
                _register(self.repository, self.folder, branch)
            except GitError:
                self.repository.refuse_if_held(branch)
                raise
            self._set_upstream(branch, upstream)

    def _set_upstream(self, branch: str, remote: str | None) -> None:
        if remote:
            self.repository.git.config(f"branch.{branch}.remote", remote)
            self.repository.git.config(f"branch.{branch}.merge", f"refs/heads/{branch}")

    def check_out(self, commit: str, source: str | None) -> list[str]:
        """Fill the worktree and run post-checkout, as `git worktree add` does. Gives notes."""
        _fill(self.repository, self.folder, source)
        return self.run_post_checkout(commit, source)

    def run_post_checkout(self, commit: str, source: str | None) -> list[str]:
        """Run the hooks as for a new worktree. Gives a note if they fail."""
        if not (hook := self._post_checkout_command(source)):
            return []
        # Output goes to a file, since a daemon that the hook starts would hold a pipe open.
        log = f"{self.entry}/post-checkout.log"
        logged = ["sh", "-c", 'cd "$1" && shift && exec "$@" >"$0" 2>&1', log, self.folder]
        argv = [*ENVIRONMENT, *logged, *hook, "0" * len(commit), commit, "1"]
        try:
            code = self.host.run(argv, timeout=HOOK_SECONDS, check=False).code
        except TimedOut:
            return [f"the post-checkout hook was stopped after {HOOK_SECONDS:g} s"]
        if not code:
            return []
        output = (self.host.read(log, -_LOG_TAIL_BYTES) or b"").decode(errors="replace")
        last_lines = " ".join(output.strip().split("\n")[-3:])
        return [f"the post-checkout hook failed: {last_lines or f'exit code {code}'}"]

    def _post_checkout_command(self, source: str | None) -> list[str] | None:
        """The command that runs the post-checkout hooks, less their arguments."""
        hooks, options = f"{self.repository.git_dir}/hooks", []
        if configured := self.git.config("--type=path", "core.hooksPath", with_exceptions=False):
            # As under `git worktree add`, a relative path starts at the checkout that it is run in.
            checkouts = (self.repository.git.folder, source or self.folder)
            places = [posixpath.join(checkout, configured) for checkout in checkouts]
            hooks = next(filter(self.host.kind, places), places[0])
            options = ["-c", f"core.hooksPath={hooks}"]
        if self.git.version_info >= _FIRST_WITH_HOOK_RUN:
            return ["git", *options, "hook", "run", "--ignore-missing", "post-checkout", "--"]
        file = f"{hooks}/post-checkout"  # An older git has hooks nowhere else.
        return None if self.host.run(["test", "-x", file], check=False).code else [file]

    def undo_add(self, branch: str, commit: str) -> None:
        """Remove the worktree, and its branch if it made that and nobody has used it since."""
        git = self.repository.git
        with self.repository.lock().held():
            self._remove_remains()
            if self._made_branch(branch) and not self.repository.holder(branch):
                git.update_ref("-d", f"refs/heads/{branch}", commit)
                git.config("--remove-section", f"branch.{branch}", with_exceptions=False)

    def _remove_remains(self) -> None:
        if self.host.kind(self.entry) or self.host.kind(self.folder):
            # The entry first: without its index, what is left never passes for a whole worktree.
            self.host.remove(f"{self.entry}/index", self.entry, self.folder)

    def _create_branch(self, branch: str, commit: str) -> None:
        git, ref = self.repository.git, f"refs/heads/{branch}"
        try:
            git.update_ref("--create-reflog", "-m", made_for(self.folder), ref, commit, "")
        except GitError:
            if self._made_branch(branch):
                return
            if not git.commit_of(ref):
                raise
            self.repository.refuse_if_held(branch)
            raise ThurboxError(
                f"branch {branch} was just made by someone else; try again"
            ) from None

    def _made_branch(self, branch: str) -> bool:
        """The branch's own log is the proof, because it is written in one step with the branch."""
        ref = f"refs/heads/{branch}"
        log = self.repository.git.log("-g", "--format=%gs", ref, "--", with_exceptions=False)
        return bool(log == made_for(self.folder))
