"""A worktree's time in the trash. Every step can be repeated after a crash at any point."""

import os
import posixpath
from collections.abc import Callable
from contextlib import suppress

from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.git import parking
from thurbox.git.branches import numbered
from thurbox.git.caches import find_caches
from thurbox.git.invocation import GitError
from thurbox.git.layout import linked_dir
from thurbox.git.submodules import fill_submodules, keep_submodule_commits
from thurbox.git.worktree import LinkedWorktree, copy_filter_keys

# Only a rename is instant and all-or-nothing, and it works only where a hard link does.
_CAN_RENAME = """
umask 077; mkdir -p "${2%/*}" && true >"$1.probe" && ln -f "$1.probe" "$2.probe"; code=$?
rm -f "$1.probe" "$2.probe"; exit $code
"""


class Trash:
    def __init__(self, tree: LinkedWorktree) -> None:
        self._tree = tree
        self._host = tree.host
        self._usual = f"{tree.host.data_dir}/trash/{tree.name}"
        self._nearby = f"{posixpath.dirname(tree.folder)}/.trash-{tree.name}"

    def put(self, branch: str) -> None:
        tree, host = self._tree, self._host
        if tree.is_registered():
            parking.lock_entry(tree)
            try:
                parking.park(tree, branch)
            except HostUnreachable:
                raise
            except (ThurboxError, OSError):
                # A full disk or a broken entry. The lock keeps all; the branch just stays taken.
                pass
        if host.kind(tree.folder) and not self._stored():
            can_rename = not host.sh(_CAN_RENAME, self._nearby, self._usual, check=False).code
            host.move(tree.folder, self._usual if can_rename else self._nearby)

    def take(self, branch: str, commit: str, rename: Callable[[str, str], None]) -> list[str]:
        """`rename` is told a branch's old and new name before the step counts as done."""
        tree, host = self._tree, self._host
        notes = self._bring_folder_back()
        if not tree.is_registered():
            if host.kind(f"{tree.folder}/.git") == "dir":
                return notes
            if elsewhere := tree.registered_folder():
                raise ThurboxError(tree.moved_advice(elsewhere))
            if not host.kind(tree.repository.git_dir):
                return [*notes, self._without_repository()]
            self._register_again(branch, commit, rename)
            notes.append("git no longer knew the worktree, so it was added again from its branch")
        with tree.repository.lock().held():
            if renamed := parking.unpark(tree, branch):
                rename(*renamed)
        notes += self._mend()
        parking.release(tree)
        return notes

    def drop_caches(self) -> bool:
        if not (stored := self._stored()):
            return False
        try:
            caches = find_caches(self._tree.entry_git(stored))
        except GitError:
            return False  # Without its repository, nothing tells a cache from work.
        if caches:
            self._host.remove(*caches)
        return bool(caches)

    def size(self) -> int:
        stored = self._stored()
        return self._host.size(stored) + self._host.size(self._tree.entry) if stored else 0

    def purge(self) -> None:
        tree = self._tree
        # The files first: on a full disk, that makes room for the rest.
        self._host.remove(self._usual, self._nearby)
        if linked_dir(tree.host, tree.folder) == tree.entry:
            return  # It never went to the trash, and someone still works in it.
        # Not `git worktree remove`, which would delete whatever is at the old path by now.
        if tree.registered_folder() in (tree.folder, None):
            keep_submodule_commits(tree.git.at(tree.entry), tree.repository.git_dir, tree.name)
            with tree.repository.lock().held():
                nested = [] if self._host.kind(tree.folder) else parking.nested_entries(tree)
                self._host.remove(*nested, tree.entry)
        parking.unpin(tree)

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

    def _register_again(self, branch: str, commit: str, rename: Callable[[str, str], None]) -> None:
        """git adds only a new folder, so add one of the same name and point its entry here."""
        tree, git = self._tree, self._tree.repository.git
        known = git.commits_of([f"refs/heads/{branch}", commit, "HEAD"])
        if not known:
            raise ThurboxError(f"{git.folder} no longer has branch {branch}, nor any commit")
        tip = next(iter(known.values()))
        scaffold = f"{posixpath.dirname(tree.folder)}/.restoring-{tree.name}"
        with tree.repository.lock().held():
            self._host.remove(scaffold)
            if (name := parking.reclaim(tree, branch, tip)) != branch:
                rename(branch, name)
            git.worktree("add", "--quiet", "--no-checkout", "--", f"{scaffold}/{tree.name}", name)
            self._host.write(f"{tree.entry}/gitdir", os.fsencode(f"{tree.folder}/.git\n"), 0o644)
            self._host.remove(scaffold)

    def _mend(self) -> list[str]:
        """Put back what the agent removed: the index, the .git file or the whole folder."""
        tree, host = self._tree, self._host
        link = os.fsencode(f"gitdir: {tree.entry}\n")
        if not tree.has_index():
            tree.entry_git().read_tree("HEAD", with_exceptions=False)
        if host.kind(tree.folder):
            if (
                host.kind(f"{tree.folder}/.git") != "dir"
                and linked_dir(tree.host, tree.folder) != tree.entry
            ):
                host.write(f"{tree.folder}/.git", link, 0o644)
            return []
        # Filled under another name, so that a crash leaves no half-filled worktree.
        draft = f"{posixpath.dirname(tree.folder)}/.filling-{tree.name}"
        host.write(f"{draft}/.git", link, 0o644)
        copy_filter_keys(tree.repository, draft)
        with suppress(GitError):  # It fails for paths in conflict, but writes all others.
            tree.entry_git(draft).checkout_index("--all", "--force", kill_after_timeout=None)
        host.move(draft, tree.folder)
        notes = fill_submodules(tree.git, None, tree.repository.lock())
        return ["the worktree's folder had been removed; what git held of it is back", *notes]
