"""Reading a repository's issues and pull requests, to start work from."""

from thurbox.hosts.local import LOCAL
from thurbox.ops.actions.framework import action
from thurbox.ops.core import Core
from thurbox.ops.review.backlog import Backlog, Issue, OpenedPullRequest
from thurbox.ops.sessions.request import SessionRequest
from thurbox.store.sessions import Session


@action("task create (its issue)")
def get_issue(
    core: Core, ref: str, request: SessionRequest, session: Session | None = None
) -> Issue:
    """Read the issue with this URL, or with this number where a task would be worked on."""
    host, folder = (session.host, session.cwd) if session else (request.host, request.repo_path)
    return Backlog(core, host, folder).issue(ref)


@action("dashboard issues")
def list_issues(core: Core, repo_path: str, *, host: str = LOCAL) -> list[Issue]:
    return Backlog(core, host, repo_path).open_issues()


@action("dashboard pull requests")
def list_pull_requests(core: Core, repo_path: str, *, host: str = LOCAL) -> list[OpenedPullRequest]:
    return Backlog(core, host, repo_path).open_pull_requests()
