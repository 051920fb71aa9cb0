"""Starting a session on a pull request's commits.

A fork's files are a stranger's: the project's `setup`, git's hooks and the agent itself would all
run what they find there. So nothing is fetched or made for one until the operator has chosen.
"""

from typing import NamedTuple

from msgspec.structs import replace

from thurbox.errors import Refused, ThurboxError, UsageError
from thurbox.ops import policy
from thurbox.ops.checkouts.repositories import free_branch_name
from thurbox.ops.core import Core
from thurbox.ops.names import as_name, names_in_use, unused
from thurbox.ops.review import pull_requests
from thurbox.ops.review.backlog import Backlog, OpenedPullRequest
from thurbox.ops.review.proposing import FETCH_SECONDS
from thurbox.ops.review.remotes import Repository
from thurbox.ops.sessions.drafting import Draft
from thurbox.ops.sessions.request import SessionRequest

SHORTEST_COMMIT = 12  # A fork's owner could make another commit with a shorter start.
FORK_RISK = (
    "Its files can run commands as you, through the project's setup, git's hooks and the agent's "
    "own settings, and can read the files that .worktreeinclude copies in."
)
_FETCH = ("--quiet", "--refmap=", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")


class UntrustedFork(Refused):
    """The pull request is from a fork, and the operator has not confirmed its commit."""

    def __init__(self, pr: OpenedPullRequest, *, has_moved: bool) -> None:
        news = "has changed since you confirmed it, and " * has_moved
        super().__init__(
            f"pull request {pr.number} {news}comes from {pr.fork}, by {pr.author}, so nothing was "
            f"started. {FORK_RISK} Read {pr.url}/files, and then use "
            f"`--trust-fork {pr.commit[:SHORTEST_COMMIT]}`; or use `--container` or `--vm`"
        )
        self.pr = pr


class Source(NamedTuple):
    """A pull request that may be started from, and the request for its session."""

    request: SessionRequest
    pr: OpenedPullRequest
    backlog: Backlog
    remote: str

    @property
    def ref(self) -> str:
        return f"refs/pull/{self.pr.number}/head"

    def settle(self, draft: Draft) -> None:
        """Make the planned branch of a fork's pull request start at the confirmed commit."""
        if not self.pr.fork:
            return
        git, row = self.backlog.remotes.git, draft.worktrees[0]
        fetch = ["git", "fetch", *_FETCH, "--", self.remote, self.ref]
        git.configured("fetch.fsckObjects=true").execute(fetch, kill_after_timeout=FETCH_SECONDS)
        if not git.commit_of(self.pr.commit):
            raise ThurboxError(f"pull request {self.pr.number} has just changed; try again")
        row.start_commit, row.own_since = self.pr.commit, None

    def follow(self, core: Core, draft: Draft) -> None:
        """Tie the new session's branch to the pull request, as `gh pr checkout` does."""
        for row in draft.worktrees[:1]:  # A box has none yet.
            if self.pr.fork:
                self.backlog.remotes.git.config(f"branch.{row.branch}.remote", self.remote)
                self.backlog.remotes.git.config(f"branch.{row.branch}.merge", self.ref)
            pull_requests.follow(core, row, self.pr.url)


def source_of(core: Core, request: SessionRequest) -> Source:
    """Read the request's pull request, and refuse it if it may not be started."""
    if request.worktree_branch or request.base_branch or request.checkout or request.add_repo:
        raise UsageError("--pr says which branch it works on; leave out the other such options")
    backlog = Backlog(core, request.host, request.repo_path)
    pr = backlog.pull_request(request.pr or "")
    repository = Repository.of_pull_request(pr.url)
    if not (remote := backlog.remotes.remote_of(repository)):
        advice = "add it with `git remote add`, or name its clone with --repo-path"
        raise ThurboxError(f"{backlog.where.repo} has no remote for {repository}; {advice}")
    if pr.state != "open":
        raise ThurboxError(f"pull request {pr.number} is {pr.state}; reopen it, or choose another")
    if pr.fork:
        require_consent(core, request, pr)
        branch = free_branch_name(core, request.host, [backlog.where.repo], f"pr-{pr.number}")
    else:
        branch = f"{remote}/{pr.branch}"
    is_usual_remote = remote == backlog.remotes.branches.remote_for(pr.base_branch)
    request = replace(
        request,
        pr=None,
        trust_fork=None,
        name=request.name or unused(as_name(f"#{pr.number} {pr.title}"), names_in_use()),
        worktree_branch=branch,
        base_branch=pr.base_branch if is_usual_remote else f"{remote}/{pr.base_branch}",
    )
    return Source(request, pr, backlog, remote)


def require_consent(core: Core, request: SessionRequest, pr: OpenedPullRequest) -> None:
    """Refuse a fork's pull request, unless the operator trusts its commit or asks for a box.

    A box protects nothing that goes into it, so one with a login needs that trust too.
    """
    policy.require(core, "session create --pr (from a fork)")
    trusted = (request.trust_fork or "").lower()
    if trusted and len(trusted) < SHORTEST_COMMIT:
        raise UsageError(f"--trust-fork takes at least {SHORTEST_COMMIT} characters of a commit")
    if request.share_login and not trusted:
        raise Refused(
            f"the files of pull request {pr.number} could read a login that is in their box; leave "
            f"the login out, or read {pr.url}/files and add --trust-fork "
            f"{pr.commit[:SHORTEST_COMMIT]}"
        )
    if not (pr.commit.startswith(trusted) if trusted else request.wants_box):
        raise UntrustedFork(pr, has_moved=bool(trusted))
