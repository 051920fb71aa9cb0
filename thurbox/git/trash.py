"""A worktree's time in the trash. Every step can be repeated after a crash at any point."""

import os
import posixpath
from collections.abc import Callable
from contextlib import suppress

from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.git import parking
from thurbox.git.branches import numbered
from thurbox.git.caches import find_caches
from thurbox.git.command import HostGit
from thurbox.git.folders import can_rename
from thurbox.git.invocation import GitError
from thurbox.git.layout import linked_dir
from thurbox.git.parking import Entry, Rename
from thurbox.git.submodules import keep_submodule_commits
from thurbox.git.worktree import LinkedWorktree, copy_filter_keys

# In the entry, from when a lost folder is rebuilt until it has all that a new worktree gets.
_REBUILT_MARK = "thurbox-rebuilt"


class Trash:
    """`branch` is the session's own, and `start_commit` is where that began."""

    def __init__(self, tree: LinkedWorktree, branch: str, start_commit: str) -> None:
        self._tree, self._branch, self._start_commit = tree, branch, start_commit
        self._host = tree.host
        self._entry = Entry(tree, tree.name)
        self._usual = f"{tree.host.data_dir}/trash/{tree.name}"
        self._nearby = f"{posixpath.dirname(tree.folder)}/.trash-{tree.name}"
        self._scaffold = f"{posixpath.dirname(tree.folder)}/.restoring-{tree.name}"
        self._draft = f"{posixpath.dirname(tree.folder)}/.filling-{tree.name}"

    def put(self) -> None:
        tree, host = self._tree, self._host
        try:
            self.park_entries()
        except HostUnreachable:
            raise
        except (ThurboxError, OSError):
            # A full disk or a broken entry must not stop a deletion. A lock keeps everything too.
            for entry in parking.entries_of(tree):
                if entry.is_live:
                    entry.lock()
        if host.kind(tree.folder) and not self._stored():
            # Only a rename is instant, and all or nothing.
            is_near = can_rename(host, self._nearby, self._usual)
            host.move(tree.folder, self._usual if is_near else self._nearby)

    def park_entries(self) -> None:
        """Move the worktree's entries out of the repository, and leave its folder where it is."""
        commits: set[str] = set()
        for entry in parking.entries_of(self._tree):
            entry.park(self._branch, self._start_commit)
            commits |= entry.record().commits
        if commits:
            parking.unpin(self._tree, but=commits)

    def take(self, rename: Rename, furnish: Callable[[], list[str]]) -> list[str]:
        """Bring the worktree back. Gives notes.

        `rename` is told a branch's old and new name before the step counts as done. `furnish` is
        called if the folder had to be rebuilt, and gives notes too.
        """
        tree, host = self._tree, self._host
        elsewhere = tree.registered_folder()
        if elsewhere and elsewhere not in (tree.folder, f"{self._scaffold}/{tree.name}"):
            raise ThurboxError(tree.moved_advice(elsewhere))
        notes = self._bring_folder_back()
        if not host.kind(tree.repository.git_dir):
            return notes if self._is_own_repository() else [*notes, self._without_repository()]
        entries = parking.entries_of(tree)
        for entry in entries:
            if entry.is_from_last_release:
                entry.park(self._branch, self._start_commit)
            notes += entry.unpark(self._branch, self._start_commit, rename)
            entry.release()
        host.remove(parking.parked_entries_dir(tree), *parking.scratch_paths(tree))
        if not tree.is_registered():
            if self._is_own_repository():
                return notes
            self._register_again(rename)
            notes.append("git no longer knew the worktree, so it was added again from its branch")
        with suppress(GitError):  # A stale lock on the refs must not keep anyone from their work.
            parking.unpin(tree)
        notes += self._mend()
        if host.kind(mark := f"{tree.entry}/{_REBUILT_MARK}"):
            notes += furnish()
            host.remove(mark)
        return notes

    def has_files(self) -> bool:
        """Whether the worktree's folder is in the trash or at its own path."""
        return bool(self._stored() or self._host.kind(self._tree.folder))

    def git(self) -> HostGit:
        """git for reading the worktree, whether or not it is in the trash."""
        if not (stored := self._stored()) and not self._entry.is_parked:
            return self._tree.git
        if not (self._entry.is_parked or self._entry.is_live):
            raise GitError(self._host.located(f"git no longer knows {self._tree.folder}"))
        return self._entry.git(stored or self._tree.folder)

    def awaits_entry(self) -> bool:
        """Whether the folder is back without its entry, and the repository can now take that."""
        places = (self._entry.in_trash, self._tree.folder, self._tree.repository.git_dir)
        return all(map(self._host.kind, places)) and not self._stored()

    def drop_caches(self) -> bool:
        """Delete the trashed folder's dependency and cache folders. Gives whether it had any."""
        if not (stored := self._stored()) or not (self._entry.is_parked or self._entry.is_live):
            return False
        try:
            caches = find_caches(self._entry.git(stored))
        except GitError:
            return False  # Without its repository, nothing tells a cache from work.
        if caches:
            self._host.remove(*caches)
        return bool(caches)

    def size(self) -> int:
        paths = (self._stored(), parking.parked_entries_dir(self._tree))
        return sum(self._host.size(path) for path in paths if path)

    def purge(self) -> list[str]:
        """Destroy the folder and the entries. Gives notes on the commits that were kept."""
        tree, host, notes = self._tree, self._host, []
        # The files first: on a full disk, that makes room for the rest.
        host.remove(self._usual, self._nearby, self._draft)
        if self._entry.is_live and linked_dir(host, tree.folder) == tree.entry:
            return []  # It never went to the trash, and someone still works in it.
        in_repository, in_trash = parking.scratch_paths(tree)
        if host.kind(tree.repository.git_dir):
            for entry in parking.entries_of(tree):
                notes += self._purge_entry(entry)
            parking.unpin(tree)
        else:
            for entry in parking.entries_of(tree):
                notes += self._keep_submodule_commits(entry.in_trash)
        host.remove(in_repository, in_trash, parking.parked_entries_dir(tree))
        return notes

    def _purge_entry(self, entry: Entry) -> list[str]:
        tree, host = self._tree, self._host
        is_live = entry.is_live
        if is_live and entry.in_repository != tree.entry and host.kind(tree.folder):
            return []  # Whatever is at the old path by now is someone else's.
        notes = entry.keep_detached_commits(self._branch)
        notes += self._keep_submodule_commits(entry.in_repository if is_live else entry.in_trash)
        # Not `git worktree remove`, which would delete whatever is at the old path by now.
        with tree.repository.lock().held():
            entry.remove()
        return notes

    def _keep_submodule_commits(self, entry: str) -> list[str]:
        tree = self._tree
        return keep_submodule_commits(tree.git.at(entry), tree.repository.git_dir, tree.name)

    def _is_own_repository(self) -> bool:
        """Whether the agent has replaced the worktree's .git file by a repository."""
        return self._host.kind(f"{self._tree.folder}/.git") == "dir"

    def _stored(self) -> str | None:
        return next((path for path in (self._usual, self._nearby) if self._host.kind(path)), None)

    def _bring_folder_back(self) -> list[str]:
        folder, host, notes = self._tree.folder, self._host, []
        if stored := self._stored():
            # An editor that was left open may have made the folder again.
            if host.kind(folder) and host.run(["rmdir", folder], check=False).code:
                aside = next(path for path in numbered(f"{folder}-found") if not host.kind(path))
                host.move(folder, aside)
                notes.append(f"something else was at {folder}; it is now at {aside}")
            host.move(stored, folder)
        return notes

    def _without_repository(self) -> str:
        tree = self._tree
        problem = f"the repository {tree.repository.git.folder} is gone"
        if not self._host.kind(tree.folder):
            raise ThurboxError(f"{problem}, and so is the worktree; put the repository back first")
        return f"the files are back, but {problem}; {tree.repair_advice}"

    def _register_again(self, rename: Rename) -> None:
        """Add a new entry. git adds only new folders, so add another and point its entry here."""
        tree, repository = self._tree, self._tree.repository
        choices = [f"refs/heads/{self._branch}", self._start_commit, "HEAD"]
        tip = parking.first_commit(repository, choices)
        scaffold = self._scaffold
        with repository.lock().held():
            self._host.remove(scaffold, tree.entry)
            ref = parking.reclaim(repository, tree.folder, self._branch, tip, rename)
            place, branch = f"{scaffold}/{tree.name}", ref.removeprefix("refs/heads/")
            repository.git.worktree("add", "--quiet", "--no-checkout", "--", place, branch)
            copy_filter_keys(repository, place)
            self._host.write(f"{tree.entry}/gitdir", os.fsencode(f"{tree.folder}/.git\n"), 0o644)
            self._host.remove(scaffold)

    def _mend(self) -> list[str]:
        """Put back what the agent removed: the index, the .git file or the whole folder."""
        tree, host = self._tree, self._host
        link = os.fsencode(f"gitdir: {tree.entry}\n")
        if not tree.has_index():
            self._entry.git().read_tree("HEAD", with_exceptions=False)
        if host.kind(tree.folder):
            if not self._is_own_repository() and linked_dir(host, tree.folder) != tree.entry:
                host.write(f"{tree.folder}/.git", link, 0o644)
            return []
        notes = ["the worktree's folder had been removed; what git held of it is back"]
        # Filled under another name, so that a crash leaves no half-filled worktree.
        host.write(f"{self._draft}/.git", link, 0o644)
        try:
            self._entry.git(self._draft).checkout_index("--all", "--force", kill_after_timeout=None)
        except GitError as error:
            notes.append(f"some files could not be written ({error})")
        host.write(f"{tree.entry}/{_REBUILT_MARK}", b"")
        host.move(self._draft, tree.folder)
        return notes
