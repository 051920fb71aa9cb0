"""The landing worktree, where git merges work before any checkout of the user's is touched."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from thurbox.git.branches import slug
from thurbox.git.command import without_hooks
from thurbox.git.hooks import Terminal, UserGit
from thurbox.git.invocation import GitError, fields
from thurbox.git.layout import entry_of, linked_dir
from thurbox.git.merging import Conflict, is_ancestor, scaffold
from thurbox.git.repository import Repository, digest
from thurbox.git.worktree import add_worktree, copy_filter_keys

_MERGE = ("merge", "--quiet", "--no-autostash")
# Either would reach beyond this worktree: into the stash, or to the session's own branch.
_CONTAINED = ("rebase.autoStash=false", "rebase.updateRefs=false")


class LandingWorktree:
    """A repository's landing worktree, whose HEAD is always detached. Hold `lock_name`.

    The spare one is for a sync while the merge queue has the other.
    """

    def __init__(
        self, repository: Repository, terminal: Terminal | None = None, *, is_spare: bool = False
    ) -> None:
        self.repository, self.host = repository, repository.host
        mark = digest(self.host.name, repository.git_dir)[:10]
        name = slug(posixpath.basename(repository.git.folder).removesuffix(".git"))[:20]
        kind = "syncing" if is_spare else "landing"
        self.folder = f"{self.host.data_dir}/landing/{kind}-{name}-{mark}"
        self.lock_name, self.log = f"{kind}-{mark}", f"{self.folder}.log"
        self.git = without_hooks(repository.git.at(self.folder))
        self.user = UserGit(
            self.git.at(self.folder), repository.git.folder, terminal, is_trial=True
        )
        self._entry = entry_of(repository.git_dir, self.folder)
        self.setup_mark = f"{self._entry}/thurbox-setup"  # It goes when the worktree does.

    def check_out(self, commit: str) -> None:
        """Put the worktree at a commit, whatever was left in it. Ignored files stay."""
        if linked_dir(self.host, self.folder):
            with suppress(GitError):
                return self._reset(commit)
        self.remove()
        self.host.make_dirs(posixpath.dirname(self.folder))
        add_worktree(self.repository, self.folder, commit, detach=True)
        return None

    def remove(self) -> None:
        with self.repository.lock().held():
            self.host.remove(self._entry, self.folder, self.log)

    def merge(
        self,
        onto: str,
        tip: str,
        branch: str,
        message: str,
        shared: Sequence[str] = (),
        *,
        is_wanted: bool = False,
    ) -> str:
        """Merge `tip` into `onto` as if that were checked out as `branch`. Returns the result.

        `shared` are commits of `tip` whose changes `onto` has under other names, as after a squash.
        With `is_wanted`, a merge commit is made even if git is set to only fast-forward.
        """
        # With HEAD detached, git looks for a branch's options under that name.
        options = f"branch.HEAD.mergeOptions={self._merge_options(branch)}"
        words = [*_MERGE, "--no-squash", "--no-edit", "-m", message]
        if is_wanted and self.repository.git.settings().get("merge.ff") == "only":
            words.append("--ff")
        if not shared:
            self._try(onto, *words, "--commit", tip, settings=[options])
            return self._head()
        self._try(self._claiming(onto, shared), *words, "--no-commit", "--no-ff", tip)
        self.git.update_ref("--no-deref", "HEAD", onto)
        self.user.run("commit", "--quiet", "--no-edit")
        return self._head()

    def squash(self, onto: str, tip: str, message: str, shared: Sequence[str] = ()) -> str:
        """Add what `tip` changed to `onto` as one commit, if it changed anything."""
        self._try(self._claiming(onto, shared), *_MERGE, "--squash", "--ff", tip)
        self.git.update_ref("--no-deref", "HEAD", onto)
        return self._commit_if_changed(message)

    def revert(self, onto: str, before: str, after: str, message: str) -> str:
        """Add to `onto` one commit that takes out what changed between two earlier ones."""
        change = scaffold(self.repository.git, f"{after}^{{tree}}", before)
        self._try(onto, "revert", "--no-commit", change)
        return self._commit_if_changed(message)

    def rebase(self, onto: str, tip: str, shared: Sequence[str] = ()) -> str:
        """Put copies of the commits of `tip` on top of `onto`. No branch moves."""
        upstream = self._claiming(onto, shared)
        self._try(tip, "rebase", "--quiet", "--onto", onto, upstream, settings=_CONTAINED)
        return self._head()

    def would_fast_forward(self, onto: str, tip: str, branch: str) -> bool:
        """Whether `merge` would give `tip` itself, which then needs no worktree to find out."""
        settings = self.repository.git.settings()
        is_plain = settings.get("merge.ff", "true") in ("true", "only") and not (
            settings.get("merge.verifysignatures") or self._merge_options(branch)
        )
        return is_plain and is_ancestor(self.repository.git, onto, tip)

    def _try(self, start: str, *words: str, settings: Sequence[str] = ()) -> None:
        """Run a merge or a rebase from a commit. After a failure nothing is left under way."""
        start_over = partial(self.check_out, start)
        start_over()
        try:
            self.user.run(*words, settings=settings, start_over=start_over)
        except GitError:
            listing = self.git.diff_files("-z", "--name-only", "--diff-filter=U")
            start_over()
            if conflicts := sorted(set(fields(listing))):
                raise Conflict(conflicts) from None
            raise

    def _commit_if_changed(self, message: str) -> str:
        if self.git.diff_index("--cached", "--name-only", "--ignore-submodules=none", "HEAD", "--"):
            self.user.commit(message)
        return self._head()

    def _reset(self, commit: str) -> None:
        copy_filter_keys(self.repository, self.folder)
        if any(name.startswith("rebase-") for name in self.host.list_dir(self._entry)):
            self.git.rebase("--quit")
        options = ("--quiet", "--force", "--detach", "--no-recurse-submodules")
        self.git.checkout(*options, commit, "--", kill_after_timeout=None)
        self.git.clean("-ffdq")

    def _claiming(self, onto: str, shared: Sequence[str]) -> str:
        """A stand-in for `onto` that also descends from `shared`, so git merges from there."""
        return scaffold(self.repository.git, f"{onto}^{{tree}}", onto, *shared) if shared else onto

    def _merge_options(self, branch: str) -> str:
        key = f"branch.{branch}.mergeOptions"
        return str(self.repository.git.config("--get", key, with_exceptions=False))

    def _head(self) -> str:
        return str(self.git.rev_parse("HEAD"))
