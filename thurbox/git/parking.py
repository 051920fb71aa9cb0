"""Keeping a worktree's git state safe, and its branch free, while its folder is in the trash.

The entry stays in the repository, locked, so that `git worktree prune` and `git gc` keep its
index and its commits.
"""

import json
import os
from itertools import chain
from typing import NamedTuple

from thurbox.git.branches import Branches, numbered, obstacle
from thurbox.git.invocation import fields
from thurbox.git.worktree import LinkedWorktree

_LOCK_REASON = "in the trash of thurbox"
_RECORD = "thurbox-parked.json"
_REBASES = ("rebase-merge", "rebase-apply")
# While these exist, git counts the branch they name as checked out.
_CLAIMS = (*_REBASES, "BISECT_LOG", "BISECT_START")
_PSEUDO_REFS = ("ORIG_HEAD", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")
# Files that name commits which nothing else may keep from `git gc`.
_MENTIONED = """
cat MERGE_HEAD rebase-*/autostash rebase-*/orig-head rebase-*/onto 2>/dev/null
cat rebase-merge/git-rebase-todo sequencer/todo | sed -n 's/^[a-z]* \\([0-9a-f]*\\) .*/\\1/p'
"""
# The entries of worktrees that were added inside this one.
_NESTED = """for link in "$1"/worktrees/*/gitdir; do
    IFS= read -r at <"$link" && case $at in "$2"/*/.git) printf '%s\\0' "${link%/*}" ;; esac
done 2>/dev/null; :"""
_RENAME = """from=$1 to=$2; shift 2
for name; do [ ! -e "$from$name" ] || [ -e "$to$name" ] || mv "$from$name" "$to$name" || exit; done
"""


class Parked(NamedTuple):
    branch: str | None  # checked out, or being rebased
    rebase: str | None  # the folder of that rebase
    tips: dict[str, str]  # of that branch and of the session's own


def lock_entry(tree: LinkedWorktree) -> None:
    # On a full disk the file stays empty, which locks just as well.
    script = '[ -e "$1" ] || { : >"$1" && { printf %s "$2" >"$1" || :; }; }'
    for entry in (tree.entry, *nested_entries(tree)):
        tree.host.sh(script, f"{entry}/locked", _LOCK_REASON)


def nested_entries(tree: LinkedWorktree) -> list[str]:
    return fields(tree.host.sh(_NESTED, tree.repository.git_dir, tree.folder).text)


def park(tree: LinkedWorktree, own_branch: str) -> None:
    git = tree.entry_git()
    if not (parked := _read(tree)):
        parked = _survey(tree, own_branch)
        mentioned = git.at(tree.entry).script(_MENTIONED).text.split()
        commits = git.commits_of(["HEAD", *_PSEUDO_REFS, *mentioned, *parked.tips.values()])
        pins = (f"update {_pins(tree)}/{commit} {commit}\n" for commit in set(commits.values()))
        git.update_ref("--stdin", istream="".join(pins))
        tree.host.write(f"{tree.entry}/{_RECORD}", json.dumps(parked).encode())
    if head := git.commit_of("HEAD"):
        git.update_ref("--no-deref", "-m", "thurbox: moved to the trash", "HEAD", head)
    tree.host.sh(_RENAME, f"{tree.entry}/", f"{tree.entry}/parked-", *_CLAIMS)


def unpark(tree: LinkedWorktree, own_branch: str) -> tuple[str, str] | None:
    """Gives the old and new name of the branch, if the old one could not be had back."""
    git, renamed = tree.entry_git(), None
    if parked := _read(tree):
        if parked.branch and parked.branch in parked.tips:
            # HEAD is past the tip if work went on after a restore that could not be finished.
            head = None if parked.rebase else git.commit_of("HEAD")
            name = reclaim(tree, parked.branch, head or parked.tips[parked.branch])
            ref = f"refs/heads/{name}"
            if not parked.rebase:
                git.symbolic_ref("HEAD", ref)
            elif tree.host.kind(state := f"{tree.entry}/parked-{parked.rebase}"):
                tree.host.write(f"{state}/head-name", os.fsencode(f"{ref}\n"), 0o644)
            renamed = (parked.branch, name) if name != parked.branch else None
        if own_branch != parked.branch and (tip := parked.tips.get(own_branch)):
            git.update_ref(f"refs/heads/{own_branch}", tip, "", with_exceptions=False)
        tree.host.sh(_RENAME, f"{tree.entry}/parked-", f"{tree.entry}/", *_CLAIMS)
    return renamed


def release(tree: LinkedWorktree) -> None:
    """Drop what `park` and `lock_entry` left, once the worktree is back."""
    locks = (f"{entry}/locked" for entry in (tree.entry, *nested_entries(tree)))
    ours = [lock for lock in locks if tree.host.read(lock) in (b"", _LOCK_REASON.encode())]
    tree.host.remove(f"{tree.entry}/{_RECORD}", *ours)
    unpin(tree)


def unpin(tree: LinkedWorktree) -> None:
    git = tree.repository.git
    if commands := git.for_each_ref(_pins(tree), format="delete %(refname)", with_exceptions=False):
        git.update_ref("--stdin", istream=f"{commands}\n", with_exceptions=False)


def reclaim(tree: LinkedWorktree, branch: str, tip: str) -> str:
    """A branch at `tip` that no other folder has: this one if possible, else a new one."""
    repository = tree.repository
    local = Branches(repository.git).local

    def is_usable(name: str) -> bool:
        if name in local:
            return local[name] == tip and repository.holder(name) in (None, tree.folder)
        return not obstacle(name, local)

    # If `a` has since become a branch, no name below a/ will do.
    is_shadowed = any(branch.startswith(f"{other}/") for other in local)
    stem = branch.replace("/", "-") if is_shadowed else branch
    name = next(filter(is_usable, chain([branch], numbered(f"{stem}-restored"))))
    if name not in local:
        repository.git.update_ref(
            "-m", "branch: Restored by thurbox", f"refs/heads/{name}", tip, ""
        )
    return name


def _survey(tree: LinkedWorktree, own_branch: str) -> Parked:
    git = tree.entry_git()
    branch, rebase = git.current_branch(), None
    for folder in () if branch else _REBASES:
        ref = os.fsdecode(tree.host.read(f"{tree.entry}/{folder}/head-name") or b"").strip()
        if ref.startswith("refs/heads/"):
            branch, rebase = ref.removeprefix("refs/heads/"), folder
    tips = git.commits_of([f"refs/heads/{name}" for name in (branch, own_branch) if name])
    return Parked(branch, rebase, {r.removeprefix("refs/heads/"): c for r, c in tips.items()})


def _read(tree: LinkedWorktree) -> Parked | None:
    content = tree.host.read(f"{tree.entry}/{_RECORD}")
    return Parked(*json.loads(content)) if content else None


def _pins(tree: LinkedWorktree) -> str:
    return f"refs/thurbox/trash/{tree.name}"
