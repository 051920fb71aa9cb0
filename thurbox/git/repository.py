"""A repository on a host, with the locks and records that thurbox's processes share for it."""

import hashlib
import os
from pathlib import Path

from thurbox.errors import ThurboxError
from thurbox.git.branches import Branches
from thurbox.git.command import HostGit
from thurbox.git.layout import holder
from thurbox.git.remotes import Listing, Remote
from thurbox.hosts.base import Host
from thurbox.store.locks import FileLock


class Repository:
    def __init__(self, host: Host, folder: str, git_dir: str, locks: Path) -> None:
        self.host = host
        self.git = HostGit(host, folder)
        self.git_dir = git_dir
        self._locks = locks

    def lock(self) -> FileLock:
        """Held to list, add or remove worktrees: git trips over one that is half there."""
        return FileLock(self._shared_file("repo"))

    def remote(self, name: str, asked_at: float) -> Remote:
        return Remote(self.git, name, self._shared_file("remote", name), self.lock(), asked_at)

    def default_branch(self, branches: Branches) -> str:
        """Without the network. The remote's last answer beats origin/HEAD, which goes stale."""
        remote = branches.remote_for()
        answer = Listing.load(self._shared_file("remote", remote)).default if remote else None
        return branches.default(answer)

    def holder(self, branch: str) -> str | None:
        return holder(self.git, self.git_dir, branch)

    def refuse_if_held(self, branch: str) -> None:
        if folder := self.holder(branch):
            advice = "choose another branch, or start the session there without a worktree"
            if not self.host.kind(folder):
                advice = "that folder is gone, so run `git worktree prune` to free the branch"
            problem = f"branch {branch} is already checked out in {folder}; {advice}"
            raise ThurboxError(self.host.located(problem))

    def _shared_file(self, kind: str, *names: str) -> Path:
        return self._locks / f"{kind}-{digest(self.host.name, self.git_dir, *names)[:16]}"


def digest(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()
