"""Adding one worktree to a repository, and taking it away again."""

import os
import posixpath
import re
import shlex

from thurbox.errors import ThurboxError, TimedOut
from thurbox.git.branches import made_for
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError
from thurbox.git.layout import entry_of
from thurbox.git.repository import Repository

HOOK_SECONDS = 600.0
_LOG_TAIL_BYTES = 65536

# Output goes to a file, since a daemon that the hook starts would hold a pipe open for ever.
_POST_CHECKOUT = """
hook=$(git rev-parse --git-path hooks/post-checkout) && [ -x "$hook" ] || exit 0
log=$1/post-checkout.log; shift
"$hook" "$@" >"$log" 2>&1 || { code=$?; tail -n 3 "$log" >&2; exit $code; }
"""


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
        link = os.fsdecode(self.host.read(f"{self.entry}/gitdir") or b"").rstrip("\n")
        return (
            posixpath.dirname(posixpath.normpath(posixpath.join(self.entry, link)))
            if link
            else None
        )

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

    def entry_git(self, folder: str = "/") -> HostGit:
        """git for this worktree, wherever its files are and whatever became of its .git file."""
        return self.git.at(folder, f"--git-dir={self.entry}", f"--work-tree={folder}")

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
        git = self.repository.git
        with self.repository.lock().held():
            self._remove_remains()
            if is_new:
                self._create_branch(branch, commit)
            try:
                git.worktree("add", "--quiet", "--no-checkout", "--", self.folder, branch)
            except GitError:
                self.repository.refuse_if_held(branch)
                raise
            if upstream:
                git.config(f"branch.{branch}.remote", upstream)
                git.config(f"branch.{branch}.merge", f"refs/heads/{branch}")

    def check_out(self, commit: str) -> list[str]:
        """The rest of what `git worktree add` does."""
        self.git.reset("--hard", "--quiet", "--no-recurse-submodules", kill_after_timeout=None)
        arguments = (self.entry, "0" * len(commit), commit, "1")
        try:
            result = self.git.script(_POST_CHECKOUT, *arguments, timeout=HOOK_SECONDS)
        except TimedOut:
            return [f"the post-checkout hook was stopped after {HOOK_SECONDS:g} s"]
        return [f"the post-checkout hook failed: {result.complaint}"] if result.code else []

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
