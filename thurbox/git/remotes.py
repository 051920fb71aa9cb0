"""Asking a remote for its branches and fetching them, once for all who want it at a time."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from thurbox.config.atomic import replace_file
from thurbox.errors import TimedOut
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError
from thurbox.store.locks import FileLock

ANSWER_SECONDS = 10.0
FETCH_SECONDS = 120.0

# Nothing changes but the one ref that is asked for, whatever the user's settings.
_FETCH_OPTIONS = (
    "--quiet",
    "--refmap=",
    "--no-tags",
    "--no-prune",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
)


@dataclass
class Listing:
    """A remote's last answer, kept in a file so that other processes can share it."""

    # It answers requests made up to this time.
    good_until: float = 0.0
    default: str | None = None
    heads: dict[str, str] = field(default_factory=dict)
    failure: str | None = None
    fetch_failures: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Listing":
        try:
            return cls(**json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError):
            return cls()

    def save(self, path: Path) -> None:
        replace_file(path, json.dumps(asdict(self)).encode())


class Remote:
    def __init__(
        self, git: HostGit, name: str, record: Path, repo_lock: FileLock, asked_at: float
    ) -> None:
        self.name = name
        self._git = git
        self._record = record
        self._repo_lock = repo_lock
        self._turn = FileLock(record.with_suffix(".lock"))
        with self._turn.held():
            self.listing = Listing.load(record)
            # An answer from the future means that the clock was set back.
            if not asked_at <= self.listing.good_until <= time.time():
                self.listing = self._ask(self.listing.default)
                self.listing.save(record)

    def fetch_branch(self, branch: str) -> str | None:
        """Bring the remote-tracking branch up to date. Gives the reason if that failed."""
        ref = f"refs/remotes/{self.name}/{branch}"
        with self._turn.held():
            shared = Listing.load(self._record)
            known = self._git.commit_of(ref)
            if branch in shared.fetch_failures or (known and known == shared.heads.get(branch)):
                return shared.fetch_failures.get(branch)
            if failure := self._fetch(f"+refs/heads/{branch}:{ref}"):
                shared.fetch_failures[branch] = failure
            else:
                shared.heads[branch] = self._git.rev_parse(ref)
            shared.save(self._record)
            return failure

    def fetch_revision(self, name: str) -> None:
        """Try for a tag, or a commit given in full, that only the remote has."""
        is_commit = len(name) in (40, 64) and not name.strip("0123456789abcdef")
        with self._turn.held():
            self._fetch(name if is_commit else f"refs/tags/{name}:refs/tags/{name}")

    def _ask(self, last_default: str | None) -> Listing:
        listing = Listing(good_until=time.time())
        try:
            # Not `ls_remote`, whose checks are for URLs: this is the name of a configured remote.
            question = ["git", "ls-remote", "--symref", "--", self.name, "HEAD", "refs/heads/*"]
            answer = self._git.execute(question, kill_after_timeout=ANSWER_SECONDS)
        except (GitError, TimedOut) as error:
            # Whoever waited for this failure need not wait for another.
            return Listing(time.time(), last_default, failure=_cause(error, ANSWER_SECONDS))
        for line in answer.split("\n"):
            value, _, ref = line.partition("\t")
            if ref == "HEAD" and value.startswith("ref: refs/heads/"):
                listing.default = value.removeprefix("ref: refs/heads/")
            elif ref.startswith("refs/heads/") and not value.startswith("ref: "):
                listing.heads[ref.removeprefix("refs/heads/")] = value
        if listing.default not in listing.heads:
            listing.default = None
        return listing

    def _fetch(self, refspec: str) -> str | None:
        def fetch() -> None:
            self._git.fetch(
                *_FETCH_OPTIONS, "--", self.name, refspec, kill_after_timeout=FETCH_SECONDS
            )

        try:
            self._with_retries(fetch)
        except (GitError, TimedOut) as error:
            return _cause(error, FETCH_SECONDS)
        return None

    def _with_retries(self, fetch: Callable[[], None]) -> None:
        """A fetch fails beside an agent's own fetch, or a worktree that is half added."""
        try:
            fetch()
        except GitError:
            time.sleep(0.1)
            with self._repo_lock.held():
                fetch()


def _cause(error: Exception, seconds: float) -> str:
    if isinstance(error, TimedOut):
        return f"no answer in {seconds:g} s"
    return str(error).partition("git ")[2].partition(": ")[2].split("; ")[0]
