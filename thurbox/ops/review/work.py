"""A session's work as it stands: for each checkout, its files against where it left its base."""

import copy
import posixpath
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

from thurbox.errors import NotFound, ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE, FileDiff, changed_files, sizes_of
from thurbox.git.hooks import UserGit
from thurbox.git.invocation import fields
from thurbox.git.layout import find_layout
from thurbox.git.merging import is_ancestor, joined, tree_of
from thurbox.git.object_store import ObjectStore
from thurbox.git.patches import TOO_LARGE
from thurbox.git.repository import Repository, digest
from thurbox.git.snapshot import Snapshot
from thurbox.git.start import Chooser
from thurbox.git.submodules import fill_submodules
from thurbox.git.swaps import Swaps, differences, index_info
from thurbox.ops.agents import agent_of
from thurbox.ops.checkouts import bases
from thurbox.ops.checkouts.checkouts import (
    Checkout,
    head_of,
    refuse_if_damaged,
    require_checkouts,
    snapshot_of,
)
from thurbox.ops.checkouts.checkpoints import first_in, latest
from thurbox.ops.checkouts.following import follow_repository
from thurbox.ops.checkouts.ownership import Ownership, SharedCheckout, copied_in
from thurbox.ops.checkouts.storage import objects_lock, store_of
from thurbox.ops.core import Core
from thurbox.ops.project_files import read_project_file
from thurbox.ops.sessions.boxes.box_work import send_base
from thurbox.ops.sessions.boxes.lifecycle import lend_pod
from thurbox.ops.state.turns import turns
from thurbox.store.boxes import is_box
from thurbox.store.review import approvals_in
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

# Why a file stays out of an approval unless it is picked.
COPIED = "copied in by thurbox"
NOT_ITS_OWN = "yours, not this session's"
BOTH = "not known to be this session's alone"
COMMITTED = ", but the agent has committed it"

_OF_THE_CHOICE = ("_ownership", "apart", "committed_apart", "tree", "large")


class Work:
    """A session's work in one checkout.

    The files are read at once, and the rest when it is first asked for. `git` is the checkout's
    own; `objects` can also read the trees that hold uncommitted files.
    """

    def __init__(
        self,
        core: Core,
        session: Session,
        checkout: Checkout,
        store: ObjectStore,
        snapshot: Snapshot,
        *,
        has_files: bool = True,
    ) -> None:
        self._core, self._session, self._snapshot = core, session, snapshot
        self._has_files = has_files
        self.checkout, self.folder, self.store = checkout, checkout.folder, store
        self.git = store.checkout.at(store.folder)
        self.objects = store.combined if has_files else self.git
        self.disk_tree, self.head, self.left_out = snapshot.tree, snapshot.head, snapshot.left_out
        self.head_tree = snapshot.head_tree or tree_of(self.git, "")
        self.branch = snapshot.branch
        self.ref = f"refs/heads/{self.branch}" if self.branch else "HEAD"
        self.included: frozenset[str] = frozenset()
        # These are shared with the other sessions in the checkout.
        self._by_first_head: dict[str, Work] = {}
        self._shared = SharedCheckout(self.objects, snapshot)
        self._tree_without = cache(self._build_tree_without)
        self.differences: Callable[[str, str], Swaps] = cache(partial(differences, self.objects))
        self._changed_files = cache(partial(changed_files, self.objects))

    @classmethod
    def read(
        cls, core: Core, session: Session, checkout: Checkout, *, has_files: bool = True
    ) -> "Work":
        """Read a checkout. Without `has_files`, as if nothing were uncommitted."""
        store = store_of(core.host(session.host), checkout.folder)
        with objects_lock(core, store.host, checkout.folder).held(shared=True):
            snapshot = (snapshot_of if has_files else head_of)(core, checkout, store)
        if not snapshot.head:
            refuse_if_damaged(core, checkout)
        if checkout.row:
            follow_repository(core, checkout.row)
            checkout = checkout._replace(repo=checkout.row.repo_path)
        return cls(core, session, checkout, store, snapshot, has_files=has_files)

    def seen_from(self, session: Session) -> "Work":
        """The work of another session in the checkout, from the same reading of its files."""
        first = self._head_when_joined(session)
        if first not in self._by_first_head:
            other = self._copy(_session=session, _first_head=first)
            for name in ("forks", "fork_tree"):
                other.__dict__.pop(name, None)
                getattr(other, name)  # Once, for all who began at that commit.
            self._by_first_head[first] = other
        return self._by_first_head[first]._copy(_session=session)

    def including(self, paths: Collection[str]) -> "Work":
        """The work with these files too, which would otherwise stay apart."""
        return self._copy(included=frozenset(paths))

    def at(self, head: str) -> "Work":
        """The work as if HEAD were another commit."""
        snapshot = self._snapshot._replace(head=head, head_tree=tree_of(self.git, head))
        where = (self._core, self._session, self.checkout, self.store)
        return Work(*where, snapshot, has_files=self._has_files)

    def out_of_its_box(self, origin: Worktree, branch: str, commit: str) -> "Work":
        """The same work, committed and fetched into the user's repository on this machine."""
        store = store_of(self._core.host(), origin.repo_path)
        tree = tree_of(store.checkout, commit)
        # Large files are in no tree until they are committed.
        if tree != (tree_of(self.git, "HEAD") if self.large else self.tree):
            raise ThurboxError("what came out of the box is not what was approved; look again")
        checkout = self.checkout._replace(repo=origin.repo_path, row=origin)
        snapshot = Snapshot(tree, commit, tree, branch, self.left_out)
        return Work(self._core, self._session, checkout, store, snapshot, has_files=False)

    def has_changed_since_read(self) -> bool:
        return Work.read(self._core, self._session, self.checkout).mark != self.mark

    def still_held(self, *trees: str) -> set[str]:
        """Those of the trees that still exist. One may have been borrowed from a deleted clone."""
        return set(sizes_of(self.objects, trees))

    def fill_new_submodules(self, staged: Swaps) -> list[str]:
        """Fill the submodules that a move has added to the index. Returns notes."""
        added = [p for p, (old, new) in staged.items() if new.startswith(SUBMODULE) and not old]
        source = self.checkout.row.source_path if self.checkout.row else None
        return fill_submodules(self.git, source, self.repository.lock(), added) if added else []

    @cached_property
    def repository(self) -> Repository:
        row = self.checkout.row
        git_dir = row.git_dir if row else find_layout(self.git).git_dir
        return Repository(self.git.host, self.checkout.repo, git_dir, self._core.paths.locks)

    def as_user(self, git: HostGit | None = None) -> UserGit:
        """git with the user's hooks, here or in another checkout of the repository."""
        return UserGit(git or self.git, self.checkout.repo, self._core.terminal)

    # Its base

    @cached_property
    def base(self) -> tuple[str, list[str]]:
        """The base's name, and the refs or the commit that it stands for."""
        if row := self.checkout.row:
            if row.id and not is_box(row.host):
                self._follow_base(row)
            return row.base_branch, row.base_refs
        named = read_project_file(self._core, self._session.host, self.checkout.repo).file.base
        with suppress(ThurboxError):  # There is no commit yet.
            found = Chooser(self.repository, self.folder, None).base(named)
            return found.name, found.refs
        return self.branch or "HEAD", [self.ref]

    @cached_property
    def base_branch(self) -> str | None:
        """The local branch to land on, which need not exist yet. None for a tag or a commit."""
        return _local_branch(self.base[1])

    @property
    def is_on_base(self) -> bool:
        return self.branch is not None and self.branch == self.base_branch

    @cached_property
    def base_tips(self) -> list[str]:
        """The commits that the base is at, here and on its remote."""
        refs = [f"refs/heads/{self.base_branch}"] * bool(self.base_branch) + self.base[1]
        others = [ref for ref in refs if not (self.is_on_base and ref == self.ref)]
        return list(dict.fromkeys(self.git.commits_of(others).values()))

    @cached_property
    def squashed(self) -> str | None:
        """The latest of its own commits that the base holds as a squash, or as rebased copies."""
        for approved in self._approvals:
            squash = approved["squash"] and self.git.commit_of(approved["squash"])
            if squash and any(is_ancestor(self.git, squash, tip) for tip in self.base_tips):
                return str(approved["tip"])
        return None

    @property
    def fork(self) -> str:
        """The commit that the work is counted from; empty if it is counted from nothing."""
        return self.forks[0]

    @cached_property
    def forks(self) -> list[str]:
        """Every commit that the work is counted from. There may be two after a merge."""
        points = [*self.base_tips, *filter(None, [self.squashed])]
        if self.checkout.row and self.checkout.row.own_since:
            points += self.git.commits_of([self.checkout.row.own_since]).values()
        if self.is_on_base:
            points += [approved["tip"] for approved in self._approvals[:1]]
        if self.is_on_base or not points:
            points += filter(None, [self._first_head])
        if not (self.head and points):
            return [""]
        if self.head in points:
            return [self.head]
        shared = partial(self.git.merge_base, "--all", self.head, with_exceptions=False)
        # After a shallow fetch, or a rewrite from its root, the base shares no commit with it.
        return str(shared(*points) or shared(self._first_head)).split() or [self.head]

    @cached_property
    def fork_tree(self) -> str:
        if self.forks == [self.head]:
            return self.head_tree
        return tree_of(self.git, joined(self.git, self.forks))

    def ahead_and_behind(self) -> tuple[int, int]:
        if not self.head:
            return 0, 0
        own = [self.head, "--not", *filter(None, [*self.forks, *self.base_tips])]
        missing = [*self.base_tips, "--not", self.head]
        ahead = int(self.git.rev_list("--count", *own))
        return ahead, int(self.git.rev_list("--count", *missing)) if self.base_tips else 0

    # What an approval would commit

    @cached_property
    def apart(self) -> dict[str, str]:
        """The uncommitted changes that stay out unless they are picked, each with the reason."""
        uncommitted = {*self.differences(self.head_tree, self.disk_tree), *self._snapshot.large}
        if not uncommitted:
            return {}
        own, foreign, _ = self._ownership
        reason = COPIED if self.checkout.row else NOT_ITS_OWN
        paths = sorted((uncommitted & foreign) - self.included)
        return {path: BOTH if path in own else reason for path in paths}

    @cached_property
    def committed_apart(self) -> dict[str, str]:
        """The files that would stay apart, had the agent not committed them."""
        if self.forks == [self.head] or not self.head:
            return {}
        if not (doubtful := self._ownership.committed - self.included):
            return {}
        # In any of its commits: one that was removed again would still be pushed.
        own = (self.head, "--not", *filter(None, self.forks), "--")
        log = self.git.log("-z", "--format=", "--name-only", "--no-renames", *own)
        touched = {*fields(log), *self.differences(self.fork_tree, self.head_tree)}
        reason = (COPIED if self.checkout.row else NOT_ITS_OWN) + COMMITTED
        return dict.fromkeys(sorted(doubtful & touched), reason)

    @cached_property
    def tree(self) -> str:
        """The files as an approval would commit them, but for the `large` ones."""
        if self.disk_tree == self.head_tree or not self.apart:
            return self.disk_tree
        return self._tree_without(frozenset(self.apart))

    @cached_property
    def large(self) -> dict[str, str]:
        """The work's changed files that are too large to be read before they are committed."""
        return {p: stamp for p, stamp in self._snapshot.large.items() if p not in self.apart}

    @property
    def all_large(self) -> Collection[str]:
        """`large`, with those that stay apart."""
        return self._snapshot.large.keys()

    @property
    def files(self) -> list[FileDiff]:
        """The changed files, without their patches."""
        return self.with_large(self._changed_files(self.fork_tree, self.tree), self.large)

    @property
    def paths(self) -> list[str]:
        """Every path that the work changes."""
        return [*self.differences(self.fork_tree, self.tree), *self.large]

    def paths_under(self, name: str, paths: Collection[str]) -> list[str]:
        """Those of the paths that a user's name for a file or a folder stands for."""
        name = posixpath.normpath(name)
        return [
            p for p in paths if name == "." or f"{self.checkout.shown(p)}/".startswith(f"{name}/")
        ]

    def with_large(self, files: Sequence[FileDiff], large: Collection[str]) -> list[FileDiff]:
        """These files, and an entry that names each large one."""
        known = sizes_of(self.objects, [f"{self.fork_tree}:{p}" for p in large if "\n" not in p])
        return [file for file in files if file.path not in large] + [
            FileDiff(
                p, "modified" if f"{self.fork_tree}:{p}" in known else "added", hidden=TOO_LARGE
            )
            for p in large
        ]

    @property
    def has_uncommitted(self) -> bool:
        """Whether an approval would make a commit."""
        return self.tree != self.head_tree or bool(self.large)

    @property
    def has_changes(self) -> bool:
        return self.tree != self.fork_tree or bool(self.large)

    @property
    def may_have_changes(self) -> bool:
        """Whether a file that stays apart has changes of the session's in it, or may have."""
        return BOTH in self.apart.values()

    @property
    def is_approved(self) -> bool:
        return not self.large and any(each["tree"] == self.tree for each in self._approvals[:1])

    @property
    def mark(self) -> str:
        """A text that changes when any file does."""
        return self.disk_tree + "".join(map("".join, sorted(self._snapshot.large.items())))

    @cached_property
    def _ownership(self) -> Ownership:
        picked = {path for each in self._approvals for path in each.get("included", ())}
        if not self._has_files:
            return Ownership(set(), set(), set())
        if row := self.checkout.row:
            copied = set(copied_in(self.git, row)) - picked
            return Ownership(set(), copied, copied)
        session, counted = self._session, turns(self._session.id)
        last = latest(session.id)
        found = self._shared.ownership(
            session.id,
            is_in_turn=bool(last and counted.started > last.turns_ended),
            reports_turns=bool(counted.started or agent_of(self._core, session).reports),
        )
        return found._replace(committed=found.committed - picked)

    def _build_tree_without(self, paths: frozenset[str]) -> str:
        uncommitted = self.differences(self.head_tree, self.disk_tree)
        chosen = {path: new for path, (_, new) in uncommitted.items() if path not in paths}
        return tree_with(self.store, self.head_tree, chosen)

    def _follow_base(self, row: Worktree) -> None:
        bases.follow_landed_base(self.repository, row)
        branch = _local_branch(row.base_refs)
        if branch and not self.git.commits_of([f"refs/heads/{branch}", *row.base_refs]):
            bases.follow_deleted_base(self.repository, row)

    def _copy(self, **changes: object) -> "Work":
        other = copy.copy(self)
        for name in _OF_THE_CHOICE:
            other.__dict__.pop(name, None)
        other.__dict__.update(changes)
        return other

    @cached_property
    def _approvals(self) -> list[dict[str, Any]]:
        return approvals_in(self._session.host, self.folder)

    @cached_property
    def _first_head(self) -> str:
        return self._head_when_joined(self._session)

    def _head_when_joined(self, session: Session) -> str:
        if self.checkout.row:
            return self.checkout.row.start_commit
        first = first_in(session.id, self.folder)
        return str(first["head"]) if first else self.head


def read_work(core: Core, session: Session) -> list[Work]:
    """Read a session's work in each of its checkouts."""
    lend_pod(core, session)
    return [Work.read(core, session, each) for each in require_checkouts(core, session)]


def read_commits(core: Core, session: Session) -> list[Work]:
    """`read_work`, as if nothing were uncommitted, which saves reading the files."""
    lend_pod(core, session)
    checkouts = require_checkouts(core, session)
    return [Work.read(core, session, each, has_files=False) for each in checkouts]


def fetch_bases(core: Core, session: Session, works: Sequence[Work], asked_at: float) -> list[str]:
    """Fetch the works' bases, and return notes. Call it before their `base_tips` are read."""
    if is_box(session.host):
        return send_base(core, session, asked_at)
    notes = []
    for work in (work for work in works if work.head and work.base_branch):
        try:
            notes += Chooser(work.repository, work.folder, asked_at).fetch_base(work.base[0])
        except NotFound:
            advice = "make it again, or name another with `session base`"
            raise ThurboxError(f"the base {work.base[0]} is gone; {advice}") from None
    return notes


def fingerprint(works: Sequence[Work]) -> str:
    """A short text that changes when any file does."""
    return digest(*(work.mark for work in works))[:16]


def tree_with(store: ObjectStore, tree: str, entries: dict[str, str]) -> str:
    """Write to the store a tree that differs from this one by these entries."""
    if not entries:
        return tree
    with store.scratch() as scratch:
        git = scratch.with_index(store.combined)
        commands = [
            git.command("read-tree", tree),
            git.command("update-index", "-z", "--index-info", stdin=index_info(entries, tree)),
            git.command("write-tree", "--missing-ok"),
        ]
        return store.run(commands)[-1]


def _local_branch(refs: Sequence[str]) -> str | None:
    if refs[0].startswith("refs/remotes/"):
        return refs[0].split("/", 3)[3]
    return refs[0].removeprefix("refs/heads/") if refs[0].startswith("refs/heads/") else None
