"""Choosing the commit that a worktree starts from."""

from functools import cache
from typing import NamedTuple

from thurbox.errors import NotFound, ThurboxError
from thurbox.git.branches import Branches, check_name, is_valid, obstacle
from thurbox.git.remotes import Remote
from thurbox.git.repository import Repository


class Base(NamedTuple):
    name: str
    commit: str
    refs: list[str]


class Start(NamedTuple):
    branch: str
    commit: str
    is_new: bool
    upstream_remote: str | None = None


class Chooser:
    """Remotes are asked only when they matter. What the user should know collects in `notes`."""

    def __init__(self, repository: Repository, checkout: str, asked_at: float | None) -> None:
        """Without `asked_at`, only what was fetched before is used."""
        self.notes: list[str] = []
        self._repository = repository
        self._git = repository.git.at(checkout)
        self._branches = Branches(self._git)
        self._asked_at = asked_at
        self._reachable = cache(self._reach)

    def base(self, name: str | None) -> Base:
        name = name or self._default_base()
        branch = name.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        found = self._branch_base(branch) if is_valid(branch) else None
        return found or self._fixed_base(name)

    def fetch_base(self, name: str) -> list[str]:
        """Returns notes on what could not be fetched."""
        self.base(name)
        return [note for note in self.notes if "could not fetch" in note]

    def start(self, branch: str, commit: str) -> Start:
        """Continue the branch if it exists here or on a remote, else begin it at `commit`."""
        named = self._branches.split_remote(branch)
        remote, branch = named or (self._branches.remote_for(branch), branch)
        check_name(branch)
        theirs = self._remote_tip(remote, branch, even_if_deleted=False)
        if ours := self._branches.local.get(branch):
            behind = theirs and self._counts(ours, theirs)[1]
            lag = f"; it is {behind} behind {remote}/{branch}" if behind else ""
            self.notes.append(f"branch {branch} already exists and is used as it is{lag}")
            return Start(branch, ours, is_new=False)
        if named and not theirs:
            raise NotFound(f"{remote} has no branch {branch}; to make it, leave out {remote}/")
        self._check_room(branch)
        if theirs:
            self.notes.append(f"branch {branch} continues {remote}/{branch}")
            return Start(branch, theirs, is_new=True, upstream_remote=remote)
        return Start(branch, commit, is_new=True)

    def fork(self, branch: str, checkout: str) -> Start:
        """Begin a new branch at another checkout's HEAD."""
        if branch in self._branches.local:
            raise ThurboxError(f"branch {branch} already exists; a fork needs a new name")
        self._check_room(branch)
        if not (commit := self._git.at(checkout).commit_of("HEAD")):
            raise ThurboxError(f"{checkout} has no commit to fork from; make one first")
        return Start(branch, commit, is_new=True)

    def _check_room(self, branch: str) -> None:
        remote, slash, rest = branch.partition("/")
        if slash and remote in ("origin", *self._branches.remotes):
            raise ThurboxError(f"a new branch {branch} would pass for a remote's; name it {rest}")
        if other := obstacle(branch, self._branches.local):
            raise ThurboxError(
                f"git cannot have a branch {branch} beside {other}; use another name"
            )

    def _default_base(self) -> str:
        remote = self._reachable(self._branches.remote_for())
        heard = remote.listing.default if remote else None
        return heard or self._repository.default_branch(self._branches)

    def _branch_base(self, name: str) -> Base | None:
        named = self._branches.split_remote(name)
        remote, branch = named or (self._branches.remote_for(name), name)
        ours = self._branches.local.get(name)
        if not ours and not named and self._git.commit_of(f"refs/tags/{name}"):
            return None
        theirs = self._remote_tip(remote, branch, even_if_deleted=not ours)
        refs = [] if named else [f"refs/heads/{branch}"]
        refs += [f"refs/remotes/{remote}/{branch}"] if remote else []
        if ours and theirs:
            ahead, behind = self._counts(ours, theirs)
            if ahead and behind:
                self.notes.append(
                    f"{branch} and {remote}/{branch} have diverged; starting from "
                    f"{remote}/{branch}, without {ahead} local commit{'s' * (ahead > 1)}"
                )
            return Base(name, theirs if behind else ours, refs)
        if commit := ours or theirs:
            return Base(name, commit, refs)
        elsewhere = [f"{other}/{name}" for other in self._branches.remotes if other != remote]
        known = [candidate for candidate in elsewhere if candidate in self._branches.tracking]
        return self._branch_base(known[0]) if len(known) == 1 else None

    def _fixed_base(self, name: str) -> Base:
        commit = self._git.commit_of(name) if name.isprintable() else None
        if (
            not commit
            and is_valid(name)
            and (remote := self._reachable(self._branches.remote_for()))
        ):
            remote.fetch_revision(name)
            commit = self._git.commit_of(name)
        if commit:
            return Base(commit[:12] if name == "HEAD" else name, commit, [commit])
        repo = self._git.folder
        if not self._branches.local and not self._branches.tracking:
            raise ThurboxError(f"{repo} has no commits yet; make one, or go without a worktree")
        advice = "; ".join([f"its default branch is {self._default_base()}", *self.notes])
        raise NotFound(f"{repo} has no branch, tag or commit {name!r} to start from; {advice}")

    def _remote_tip(self, name: str | None, branch: str, *, even_if_deleted: bool) -> str | None:
        last_fetched = self._branches.tracking.get(f"{name}/{branch}")
        if not (remote := self._reachable(name)):
            return last_fetched
        if branch not in remote.listing.heads:
            return last_fetched if even_if_deleted else None
        if remote.listing.heads[branch] == last_fetched:
            return last_fetched
        if failure := remote.fetch_branch(branch):
            problem = f"could not fetch {name}/{branch} ({failure})"
            if not last_fetched and branch not in self._branches.local:
                raise ThurboxError(f"{problem}; try again once `git fetch` works")
            self.notes.append(f"{problem}; using what was last fetched")
        return self._git.commit_of(f"refs/remotes/{name}/{branch}")

    def _reach(self, name: str | None) -> Remote | None:
        if not name or not self._asked_at:
            return None
        remote = self._repository.remote(name, self._asked_at)
        if failure := remote.listing.failure:
            self.notes.append(
                f"could not fetch from {name} ({failure}); going on offline, with what was last "
                "fetched"
            )
            return None
        return remote

    def _counts(self, ours: str, theirs: str) -> tuple[int, int]:
        """How many commits only ours has, and only theirs."""
        if ours == theirs:
            return 0, 0
        ahead, behind = self._git.rev_list("--left-right", "--count", f"{ours}...{theirs}").split()
        return int(ahead), int(behind)
