"""A session's work as it stands: for each checkout, its files against where it left its base."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from thurbox.errors import NotFound, ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE, FileDiff, changed_files, sizes_of
from thurbox.git.invocation import TIMEOUT
from thurbox.git.layout import find_layout
from thurbox.git.merging import is_ancestor, joined, tree_of
from thurbox.git.moves import Move
from thurbox.git.repository import Repository, digest
from thurbox.git.snapshot import Snapshot
from thurbox.git.start import Chooser
from thurbox.git.submodules import fill_submodules
from thurbox.ops.checkouts.checkouts import (
    Checkout,
    refuse_if_damaged,
    require_checkouts,
    snapshot_of,
)
from thurbox.ops.checkouts.checkpoints import first_in
from thurbox.ops.checkouts.following import follow_repository
from thurbox.ops.checkouts.project_files import read_project_file
from thurbox.ops.core import Core
from thurbox.ops.sessions.commands import run_in_folder
from thurbox.store.boxes import is_box
from thurbox.store.review import approvals_in
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree


class Work:
    """In one checkout. The files are read at once, and the rest when it is first asked for."""

    def __init__(
        self, core: Core, session: Session, checkout: Checkout, git: HostGit, snapshot: Snapshot
    ) -> None:
        self._core, self._session, self._snapshot = core, session, snapshot
        self._by_first_head: dict[str, Work] = {}
        self.checkout, self.folder, self.git = checkout, checkout.folder, git
        self.tree, self.head, self.left_out = snapshot.tree, snapshot.head, snapshot.left_out
        self.head_tree = snapshot.head_tree or tree_of(git, "")
        self.branch = snapshot.branch
        self.ref = f"refs/heads/{self.branch}" if self.branch else "HEAD"

    @classmethod
    def read(cls, core: Core, session: Session, checkout: Checkout, **options: Any) -> "Work":
        snapshot = snapshot_of(core, session, checkout, **options)
        if not snapshot.head:
            refuse_if_damaged(core, checkout)
        if checkout.row:
            follow_repository(core, checkout.row)
            checkout = checkout._replace(repo=checkout.row.repo_path)
        git = HostGit(core.host(session.host), checkout.folder)
        return cls(core, session, checkout, git, snapshot)

    def seen_from(self, session: Session) -> "Work":
        """For another session in the checkout. Those that began at one commit share the reading."""
        other = Work(self._core, session, self.checkout, self.git, self._snapshot)
        return self._by_first_head.setdefault(other._first_head, other)

    def at(self, head: str) -> "Work":
        """As if HEAD were another commit."""
        snapshot = self._snapshot._replace(head=head, head_tree=tree_of(self.git, head))
        return Work(self._core, self._session, self.checkout, self.git, snapshot)

    def still_held(self, *trees: str) -> set[str]:
        """A repository that was cloned anew has lost what was kept in the old one."""
        return set(sizes_of(self.git, trees))

    def fill_new_submodules(self, move: Move) -> list[str]:
        """After the move. Returns notes."""
        added = [
            p for p, (old, new) in move.staged.items() if new.startswith(SUBMODULE) and not old
        ]
        source = self.checkout.row.source_path if self.checkout.row else None
        return fill_submodules(self.git, source, self.repository.lock(), added) if added else []

    def out_of_its_box(self, origin: Worktree, branch: str, commit: str) -> "Work":
        """The same work, committed and fetched into the user's repository on this machine."""
        git = HostGit(self._core.host(), origin.repo_path)
        if tree_of(git, commit) != self.tree:
            raise ThurboxError("what came out of the box is not what was approved; look again")
        checkout = self.checkout._replace(repo=origin.repo_path, row=origin)
        snapshot = Snapshot(self.tree, commit, self.tree, branch, self.left_out, [])
        return Work(self._core, self._session, checkout, git, snapshot)

    @cached_property
    def repository(self) -> Repository:
        row = self.checkout.row
        git_dir = row.git_dir if row else find_layout(self.git).git_dir
        return Repository(self.git.host, self.checkout.repo, git_dir, self._core.paths.locks)

    @cached_property
    def base(self) -> tuple[str, list[str]]:
        """Its name, and the refs or the commit that it stands for."""
        if row := self.checkout.row:
            return row.base_branch, row.base_refs
        named = read_project_file(self._core, self._session.host, self.checkout.repo).file.base
        with suppress(ThurboxError):  # There is no commit yet.
            found = Chooser(self.repository, self.folder, None).base(named)
            return found.name, found.refs
        return self.branch or "HEAD", [self.ref]

    @cached_property
    def base_branch(self) -> str | None:
        """The local branch to land on, which need not exist yet. None for a tag or a commit."""
        ref = self.base[1][0]
        if ref.startswith("refs/remotes/"):
            return ref.split("/", 3)[3]
        return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None

    @property
    def is_on_base(self) -> bool:
        return self.branch is not None and self.branch == self.base_branch

    @cached_property
    def base_tips(self) -> list[str]:
        refs = [f"refs/heads/{self.base_branch}"] * bool(self.base_branch) + self.base[1]
        others = [ref for ref in refs if not (self.is_on_base and ref == self.ref)]
        return list(dict.fromkeys(self.git.commits_of(others).values()))

    @cached_property
    def squashed(self) -> str | None:
        """The latest of its own commits that the base holds as a squash."""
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
        points = [*self.base_tips, *filter(None, [self.squashed])]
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

    @cached_property
    def files(self) -> list[FileDiff]:
        """Without their patches."""
        return changed_files(self.git, self.fork_tree, self.tree)

    @property
    def has_changes(self) -> bool:
        return self.tree != self.fork_tree

    @property
    def is_approved(self) -> bool:
        return any(approved["tree"] == self.tree for approved in self._approvals[:1])

    def ahead_and_behind(self) -> tuple[int, int]:
        if not self.head:
            return 0, 0
        own = [self.head, "--not", *filter(None, [self.fork, *self.base_tips])]
        missing = [*self.base_tips, "--not", self.head]
        ahead = int(self.git.rev_list("--count", *own))
        return ahead, int(self.git.rev_list("--count", *missing)) if self.base_tips else 0

    @cached_property
    def _approvals(self) -> list[dict[str, Any]]:
        return approvals_in(self._session.host, self.folder)

    @cached_property
    def _first_head(self) -> str:
        if self.checkout.row:
            return self.checkout.row.start_commit
        first = first_in(self._session.id, self.folder)
        return str(first["head"]) if first else self.head


def read_work(core: Core, session: Session, *, keep: bool = False) -> list[Work]:
    """`keep` saves the files from `git gc` for as long as the session is kept."""
    checkouts = require_checkouts(core, session)
    return [Work.read(core, session, each, keep_for=[session.id] * keep) for each in checkouts]


def read_commits(core: Core, session: Session) -> list[Work]:
    """As if nothing were uncommitted, which saves reading the files."""
    checkouts = require_checkouts(core, session)
    return [Work.read(core, session, each, is_untouched=True) for each in checkouts]


def fetch_bases(core: Core, session: Session, works: Sequence[Work], asked_at: float) -> list[str]:
    """Call before the works' `base_tips` are read. Returns notes."""
    if is_box(session.host):
        from thurbox.ops.sessions.boxes.box_work import send_base

        return send_base(core, session, asked_at)
    notes = []
    for work in (work for work in works if work.head and work.base_branch):
        try:
            notes += Chooser(work.repository, work.folder, asked_at).fetch_base(work.base[0])
        except NotFound:
            advice = f"make it again with `git branch {shlex.quote(work.base[0])} COMMIT`"
            raise ThurboxError(f"the base {work.base[0]} is gone; {advice}") from None
    return notes


def hook_environment(core: Core, git: HostGit) -> dict[str, str]:
    """On another host, git's hooks need the PATH of a login there."""
    if git.host.is_local:
        return {}
    printed = run_in_folder(core, git.host.name, git.folder, ["printenv", "PATH"], {}, TIMEOUT).text
    return {"PATH": printed.splitlines()[-1]} if printed else {}


def fingerprint(works: Sequence[Work]) -> str:
    """Changes when any file does."""
    return digest(*(work.tree for work in works))[:16]
