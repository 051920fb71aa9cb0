"""Moving a worktree's entry out of its repository into the trash, and back.

The entry is git's folder `worktrees/NAME`, which holds the worktree's HEAD, index and submodules.
It takes along packs of the objects that only it needs. The repository keeps two things: refs to
the commits that were checked out, and a placeholder that git does not list. The placeholder
reserves the name, and lets `git worktree repair` tell where a repository has moved to.
"""

import json
import os
import posixpath
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git import lfs, packs
from thurbox.git.branches import Branches, numbered, obstacle
from thurbox.git.command import HostGit
from thurbox.git.folders import move_whole, remove_whole
from thurbox.git.invocation import fields, terminated
from thurbox.git.layout import registered_folder
from thurbox.git.repository import Repository
from thurbox.git.worktree import LinkedWorktree

Rename = Callable[[str, str], None]

_LOCK_REASON = b"in the trash of thurbox"
# In a parked entry, the folder of its record, its packs and its LFS content.
_SAVED = "thurbox-trash"
# The last release left entries in the repository, with this record and some files renamed.
_RELEASED_RECORD, _RELEASED_PREFIX = "thurbox-parked.json", "parked-"

_REBASES = ("rebase-merge", "rebase-apply")
_PSEUDO_REFS = ("ORIG_HEAD", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")
_OWN_REFS = ("refs/bisect", "refs/rewritten", "refs/worktree")
_READ_FILES_THAT_NAME_COMMITS = """cd "$1" && cat MERGE_HEAD sequencer/todo sequencer/head \
    rebase-*/autostash rebase-*/orig-head rebase-*/onto rebase-*/git-rebase-todo"""
_FILES_THAT_NAME_NO_COMMIT = (
    *("HEAD", "commondir", "gitdir", "locked", "config.worktree"),
    *("info", "modules", "git-crypt", "reftable", "autostash.patch", _SAVED),
)
_SUBMODULE_MODE, _DELETED_MODE = "160000", "000000"


class Record(NamedTuple):
    folder: str
    branch: str | None  # checked out, or being rebased
    rebase: str | None  # the folder of that rebase
    head: str | None
    tips: dict[str, str]  # of that branch and of the session's own
    staged: list[str]  # "MODE OBJECT\tPATH" for each difference between HEAD and the index

    @property
    def commits(self) -> set[str]:
        return {commit for commit in (self.head, *self.tips.values()) if commit}


class Entry:
    """The entry of a session's worktree, or of a worktree that was added inside that one."""

    def __init__(self, tree: LinkedWorktree, name: str) -> None:
        self._tree, self._host, self._repository = tree, tree.host, tree.repository
        self.in_repository = f"{tree.repository.git_dir}/worktrees/{name}"
        self.in_trash = f"{parked_entries_dir(tree)}/{name}"

    @property
    def is_parked(self) -> bool:
        return self._host.kind(self.in_trash) is not None

    @property
    def is_live(self) -> bool:
        """Whether the repository has it. That copy counts, even if a kill left one in the trash."""
        folder = registered_folder(self._host, self.in_repository)
        return f"{folder}/".startswith(f"{self._tree.folder}/")

    @property
    def is_from_last_release(self) -> bool:
        return self._host.kind(f"{self.in_repository}/{_RELEASED_RECORD}") is not None

    def git(self, folder: str = "/") -> HostGit:
        """git for this entry, wherever it is, with its files in `folder`."""
        path = self.in_repository
        if not self.is_live:
            path = self.in_trash
            self._write(f"{path}/commondir", self._repository.git_dir)
        return self._git_at(path, folder)

    def record(self) -> Record:
        return Record(**json.loads(self._host.read(f"{self.in_trash}/{_SAVED}/record") or b""))

    def lock(self) -> None:
        """Keep an entry that could not be parked from `git worktree prune`."""
        self._host.remove(f"{self.in_repository}/{_SAVED}")
        if not self._host.kind(lock := f"{self.in_repository}/locked"):
            self._host.run(["touch", lock])  # An empty file locks too, and fits on a full disk.
            with suppress(ThurboxError, OSError):
                self._host.write(lock, _LOCK_REASON, 0o644)

    # Into the trash

    def park(self, own_branch: str, start_commit: str) -> None:
        host = self._host
        if self.is_live:
            git, saved = self._git_at(self.in_repository), f"{self.in_repository}/{_SAVED}"
            # The socket of git's file watcher cannot be copied.
            host.remove(saved, f"{self.in_repository}/fsmonitor--daemon.ipc")
            record = self._survey(git, own_branch)
            self._save_objects(git, record, saved, start_commit)
            host.write(f"{saved}/record", json.dumps(record._asdict()).encode())
            pins = (f"update {_pins(self._tree)}/{c} {c}\n" for c in record.commits)
            git.update_ref("--stdin", istream="".join(pins))
            in_repository, in_trash = scratch_paths(self._tree)
            with self._repository.lock().held():
                remove_whole(host, self.in_trash, in_trash)
                move_whole(host, self.in_repository, self.in_trash, (in_repository, in_trash))
        if host.kind(self._repository.git_dir) and not host.kind(self.in_repository):
            host.write(f"{self.in_repository}/locked", _LOCK_REASON, 0o644)

    def _survey(self, git: HostGit, own_branch: str) -> Record:
        host, entry = self._host, self.in_repository
        for name in host.list_dir(entry):
            if name.startswith(_RELEASED_PREFIX):
                original = f"{entry}/{name.removeprefix(_RELEASED_PREFIX)}"
                if not host.kind(original):
                    host.move(f"{entry}/{name}", original)
        head = git.commit_of("HEAD")
        if released := host.read(f"{entry}/{_RELEASED_RECORD}"):
            branch, rebase, tips = json.loads(released)
            if head and branch in tips and not rebase:
                tips[branch] = head  # Work may have gone on after a restore that was not finished.
        else:
            branch, rebase = self._branch_and_rebase(git)
            found = git.commits_of([f"refs/heads/{name}" for name in (branch, own_branch) if name])
            tips = {ref.removeprefix("refs/heads/"): commit for ref, commit in found.items()}
        folder = str(registered_folder(host, entry))
        return Record(folder, branch, rebase, head, tips, _staged_changes(git, head))

    def _branch_and_rebase(self, git: HostGit) -> tuple[str | None, str | None]:
        if branch := git.current_branch():
            return branch, None
        for rebase in _REBASES:
            ref = os.fsdecode(self._host.read(f"{self.in_repository}/{rebase}/head-name") or b"")
            if ref.startswith("refs/heads/"):
                return ref.removeprefix("refs/heads/").strip(), rebase
        return None, None

    def _save_objects(self, git: HostGit, record: Record, saved: str, start_commit: str) -> None:
        """Save what the entry needs, and the refs to its commits will not keep."""
        changes = (change.split(maxsplit=2) for change in record.staged)
        staged = {
            blob for mode, blob, *_ in changes if mode not in (_SUBMODULE_MODE, _DELETED_MODE)
        }
        others = set(packs.list_objects(git, self._named_commits(git), but=record.commits)) - staged
        packs.pack(git, staged, f"{saved}/staged")
        packs.pack(git, others, f"{saved}/others")
        self._save_autostash_as_patch(git, saved)
        if lfs.has_content(git):
            # `git lfs prune` keeps the content of branches, but not of other refs.
            start = git.commits_of([start_commit]).values()
            committed = packs.list_objects(git, record.commits, but=start)
            lfs.keep(git, {*staged, *others, *committed}, f"{saved}/lfs")

    def _named_commits(self, git: HostGit) -> set[str]:
        """The commits in the entry's log, its own refs, and a merge or rebase in progress."""
        files = self._host.sh(_READ_FILES_THAT_NAME_COMMITS, self.in_repository, check=False).text
        in_files = re.findall(r"^(?:[a-z]+ (?:-[Cc] )?)?([0-9a-f]{7,})\b", files, re.MULTILINE)
        logged = git.rev_list("--walk-reflogs", "HEAD", "--", with_exceptions=False).split()
        own_refs = git.for_each_ref(*_OWN_REFS, format="%(objectname)").split()
        return set(git.commits_of([*_PSEUDO_REFS, *in_files, *logged, *own_refs]).values())

    def _save_autostash_as_patch(self, git: HostGit, saved: str) -> None:
        """A stash is of no use once the commit that it was made on is gone, but a patch is."""
        files = (self._host.read(f"{self.in_repository}/{name}/autostash") for name in _REBASES)
        names = [os.fsdecode(content).strip() for content in files if content]
        for stash in git.commits_of([*names, "MERGE_AUTOSTASH"]).values():
            self._host.make_dirs(saved)
            git.diff_tree("--binary", f"--output={saved}/autostash.patch", f"{stash}^", stash)

    # Out of the trash

    def unpark(self, own_branch: str, start_commit: str, rename: Rename) -> list[str]:
        """Put the entry back. `rename` is told first if a branch comes back under a new name."""
        host, notes = self._host, []
        in_repository, in_trash = scratch_paths(self._tree)
        if not self.is_live:
            if host.kind(f"{self.in_repository}/HEAD"):
                problem = f"another worktree now has {self.in_repository}"
                raise ThurboxError(f"{problem}; remove that one with `git worktree remove`")
            git, record = self.git(self.in_trash), self.record()
            has_history = len(git.commits_of(list(record.commits))) == len(record.commits)
            self._return_objects(git, ("staged", "others") if has_history else ("staged",))
            with self._repository.lock().held():
                if has_history:
                    self._take_branches(git, record, own_branch, rename)
                else:
                    notes = self._start_afresh(git, record, start_commit, rename)
                self._write(f"{self.in_trash}/gitdir", f"{record.folder}/.git")
                self._write(f"{self.in_trash}/commondir", "../..")
                host.remove(self.in_repository, f"{self.in_trash}/{_RELEASED_RECORD}")
                move_whole(host, self.in_trash, self.in_repository, (in_trash, in_repository))
        remove_whole(host, self.in_trash, in_trash)
        return notes

    def release(self) -> None:
        """Remove what the trash left in an entry that is back."""
        lock, saved = f"{self.in_repository}/locked", f"{self.in_repository}/{_SAVED}"
        reason = self._host.read(lock)
        if reason == _LOCK_REASON or (reason == b"" and not self._host.kind(saved)):
            self._host.remove(lock)
        self._host.remove(saved)

    def _return_objects(self, git: HostGit, kinds: tuple[str, ...]) -> None:
        saved = f"{self.in_trash}/{_SAVED}"
        for kind in kinds:
            packs.unpack(git, f"{saved}/{kind}")
        lfs.put_back(git, f"{saved}/lfs")

    def _take_branches(self, git: HostGit, record: Record, own_branch: str, rename: Rename) -> None:
        if record.branch and (tip := record.tips.get(record.branch)):
            ref = reclaim(self._repository, record.folder, record.branch, tip, rename)
            if record.rebase:
                self._write(f"{self.in_trash}/{record.rebase}/head-name", ref)
            else:
                git.symbolic_ref("HEAD", ref)
        if own_branch != record.branch and (tip := record.tips.get(own_branch)):
            git.update_ref(f"refs/heads/{own_branch}", tip, "", with_exceptions=False)

    def _start_afresh(
        self, git: HostGit, record: Record, start_commit: str, rename: Rename
    ) -> list[str]:
        """Move the entry from commits that are gone to what has taken their place."""
        host, entry = self._host, self.in_trash
        old = record.tips.get(record.branch or "") or record.head
        # A tool that rewrites history moves every ref, and so the one that is named for `old`.
        choices = [f"{_pins(self._tree)}/{old}", f"refs/heads/{record.branch or ''}"]
        tip = first_commit(self._repository, [*choices, start_commit, "HEAD"])
        stale = [name for name in host.list_dir(entry) if name not in _FILES_THAT_NAME_NO_COMMIT]
        stale += [f"reftable/{name}" for name in host.list_dir(f"{entry}/reftable")]
        host.remove(*(f"{entry}/{name}" for name in stale))
        if record.branch:
            ref = reclaim(self._repository, record.folder, record.branch, tip, rename)
            git.symbolic_ref("HEAD", ref)
        else:
            git.update_ref("--no-deref", "HEAD", tip)
        git.reflog("expire", "--expire=all", "HEAD", with_exceptions=False)
        git.reset("--quiet", kill_after_timeout=None)
        git.update_index("-z", "--index-info", istream=terminated(record.staged))
        notes = [
            f"the repository no longer has the commits of {record.folder}, so its files and "
            f"staged changes are back on top of {tip[:12]}"
        ]
        if host.kind(patch := f"{entry}/{_SAVED}/autostash.patch"):
            host.run(["cp", patch, entry])
            place = f"{self.in_repository}/autostash.patch"
            notes.append(f"the edits that its merge or rebase had stashed are in {place}")
        return notes

    # For good

    def keep_detached_commits(self, own_branch: str) -> list[str]:
        """Give a branch to commits that were made on a detached HEAD. Gives a note if it does."""
        git = self._repository.git
        head = self._detached_head()
        found = git.commits_of([f"{_pins(self._tree)}/{head}", head]) if head else {}
        tip = next(iter(found.values()), None)
        if not tip or not git.rev_list("-1", tip, "--not", "--branches", "--remotes", "--tags"):
            return []
        local = Branches(git).local
        names = numbered(f"{_unshadowed(own_branch, local)}-detached")
        name = next(name for name in names if name not in local and not obstacle(name, local))
        git.update_ref("-m", "branch: Kept by thurbox", f"refs/heads/{name}", tip, "")
        return [f"the commits made on a detached HEAD are on the new branch {name}"]

    def _detached_head(self) -> str | None:
        if not self.is_live:
            record = self.record()
            return None if record.branch and not record.rebase else record.head
        if released := self._host.read(f"{self.in_repository}/{_RELEASED_RECORD}"):
            branch, rebase, _ = json.loads(released)
            if branch and not rebase:
                return None  # That release detached every HEAD.
        git = self._git_at(self.in_repository)
        if git.current_branch():
            return None
        # A broken entry has no HEAD to keep, and must not stop a purge.
        return git.rev_parse("--verify", "HEAD^{commit}", with_exceptions=False) or None

    def remove(self) -> None:
        """Delete the entry and its placeholder, but not another worktree's of the same name."""
        in_repository, in_trash = scratch_paths(self._tree)
        if self.is_live or not self._host.kind(f"{self.in_repository}/HEAD"):
            remove_whole(self._host, self.in_repository, in_repository)
        remove_whole(self._host, self.in_trash, in_trash)

    def _git_at(self, entry: str, folder: str = "/") -> HostGit:
        options = ("--no-replace-objects", f"--git-dir={entry}", f"--work-tree={folder}")
        return self._repository.git.at(folder, *options)

    def _write(self, path: str, line: str) -> None:
        self._host.write(path, os.fsencode(f"{line}\n"), 0o644)


def parked_entries_dir(tree: LinkedWorktree) -> str:
    return f"{tree.host.data_dir}/trash/{tree.name}.git"


def scratch_paths(tree: LinkedWorktree) -> tuple[str, str]:
    """Where a half copied or half deleted entry lies: in the repository, and in the trash."""
    return (
        f"{tree.repository.git_dir}/thurbox-moving-{tree.name}",
        f"{tree.host.data_dir}/trash/{tree.name}.moving",
    )


def entries_of(tree: LinkedWorktree) -> list[Entry]:
    """The worktree's own entry and those of worktrees inside it, parked or not."""
    search = 'cd "$1/worktrees" && grep -lF -e "/$2/" -- */gitdir'
    found = tree.host.sh(search, tree.repository.git_dir, tree.name, check=False).text
    names = {posixpath.dirname(line) for line in found.splitlines()}
    names.update(tree.host.list_dir(parked_entries_dir(tree)))
    entries = (Entry(tree, name) for name in sorted(names))
    return [entry for entry in entries if entry.is_parked or entry.is_live]


def unpin(tree: LinkedWorktree, but: Collection[str] = ()) -> None:
    """Delete the refs that keep the worktree's commits from `git gc`."""
    git = tree.repository.git
    refs = git.for_each_ref(_pins(tree), format="%(refname)", with_exceptions=False).split()
    if commands := [f"delete {ref}\n" for ref in refs if posixpath.basename(ref) not in but]:
        git.update_ref("--stdin", istream="".join(commands))


def first_commit(repository: Repository, revisions: list[str]) -> str:
    """The commit that the first of these revisions names."""
    for commit in repository.git.commits_of(revisions).values():
        return commit
    raise ThurboxError(f"{repository.git.folder} no longer has any commit to restore onto")


def reclaim(repository: Repository, folder: str, branch: str, tip: str, rename: Rename) -> str:
    """The ref of a branch at `tip` that no other folder has: this one, or else a new one."""
    local = Branches(repository.git).local

    def is_usable(name: str) -> bool:
        if name in local:
            return local[name] == tip and repository.holder(name) in (None, folder)
        return not obstacle(name, local)

    others = numbered(f"{_unshadowed(branch, local)}-restored")
    name = next(filter(is_usable, chain([branch], others)))
    ref = f"refs/heads/{name}"
    if name not in local:
        repository.git.update_ref("-m", "branch: Restored by thurbox", ref, tip, "")
    if name != branch:
        rename(branch, name)
    return ref


def _unshadowed(branch: str, local: dict[str, str]) -> str:
    """A name like the branch's that can be extended. Beside a branch `a`, none below a/ can."""
    is_shadowed = any(branch.startswith(f"{other}/") for other in local)
    return branch.replace("/", "-") if is_shadowed else branch


def _staged_changes(git: HostGit, head: str | None) -> list[str]:
    """In the form that `update-index --index-info` reads. Paths in conflict are left out."""
    base = head or git.hash_object("-t", "tree", "--stdin")
    options = ("--cached", "-z", "--no-renames", "--diff-filter=u", "--ita-invisible-in-index")
    output = fields(git.diff_index(*options, base, "--"))
    changes = []
    for facts, path in zip(output[::2], output[1::2], strict=True):
        _, mode, _, blob, _ = facts.split()
        changes.append(f"{mode} {blob}\t{path}")
    return changes


def _pins(tree: LinkedWorktree) -> str:
    return f"refs/thurbox/trash/{tree.name}"
