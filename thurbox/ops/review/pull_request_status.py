"""Finding a branch's pull request on GitHub, and reading its checks and reviews as gh does."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from thurbox.ops.review.github import Gh, Node
from thurbox.ops.review.remotes import Repository

PullRequest = dict[str, Any]  # as it is stored, and shown in `worktrees[].pr`

# What `is_trusted` needs of a comment. A review is asked for `authorCanPushToRepository` too.
AUTHOR = "author { __typename login } authorAssociation viewerDidAuthor"

_OF_A_BRANCH = """query($owner: String!, $name: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    pullRequests(headRefName: $branch, first: 100, orderBy: {field: CREATED_AT, direction: DESC}) {
      nodes { number url state closedAt isCrossRepository headRepository { nameWithOwner } }
    }
  }
}"""
_PRESENT_NAME = """query($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { nameWithOwner }
}"""
# `gh pr list --json` gives neither a check's event nor any check past the hundredth.
_STATUS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    number url title state isDraft reviewDecision
    headRefOid headRefName headRepository { nameWithOwner }
    latestOpinionatedReviews(first: 100) {
      nodes { state submittedAt authorCanPushToRepository AUTHOR }
    }
    commits(last: 1) { nodes { commit { statusCheckRollup { contexts(first: 100, after: $after) {
      nodes {
        ... on StatusContext { context state targetUrl }
        ... on CheckRun {
          name status conclusion startedAt detailsUrl
          checkSuite { workflowRun { event workflow { name } } }
        }
      }
      pageInfo { hasNextPage endCursor }
    } } } } }
  } }
}""".replace("AUTHOR", AUTHOR)

# Any other result is pending. gh calls a STARTUP_FAILURE pending too, but it never ends.
_PASSED = ("SUCCESS", "SKIPPED", "NEUTRAL")
_FAILED = ("FAILURE", "ERROR", "CANCELLED", "TIMED_OUT", "ACTION_REQUIRED", "STARTUP_FAILURE")
_TAKING_PART = ("OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR")


def proposals(gh: Gh, base: Repository, head: Repository, branch: str) -> list[Node]:
    """The pull requests in `base` that come from this branch of `head`, the newest first."""
    listed = gh.query(base, _OF_A_BRANCH, branch=branch)["pullRequests"]["nodes"]
    if base.is_same(head):
        return [each for each in listed if not each["isCrossRepository"]]
    # Other forks have branches of that name too, and a remote's URL outlives a rename.
    name = listed and gh.query(head, _PRESENT_NAME)["nameWithOwner"]
    return [each for each in listed if (each["headRepository"] or {}).get("nameWithOwner") == name]


def current(found: Sequence[Node], since: float) -> Node | None:
    """The open one, else the newest that was closed after `since`, in milliseconds."""
    still_open = [each for each in found if each["state"] == "OPEN"]
    # The branch's name may have been used before. GitHub's times are in whole seconds.
    closed = [each for each in found if each["closedAt"] and _closed_at(each) >= since - 1000]
    return next(iter(still_open + closed), None)


def read_status(gh: Gh, repository: Repository, number: int) -> PullRequest:
    pages = [page["pullRequest"] for page in gh.every_page(repository, _STATUS, number=number)]
    pr = pages[0]
    # After a push between two pages, the later ones are of another commit.
    runs = [run for page in pages if page["headRefOid"] == pr["headRefOid"] for run in _runs(page)]
    checks = _latest_of_each(runs)
    failed = [
        {
            "name": check.get("name") or check["context"],
            "url": check.get("detailsUrl") or check.get("targetUrl") or "",
        }
        for check in checks
        if _result(check) in _FAILED
    ]
    is_pending = pages[-1]["headRefOid"] != pr["headRefOid"] or any(
        _result(check) not in _PASSED for check in checks
    )
    objections = _objections(pr)
    approved = "approved" if pr["reviewDecision"] == "APPROVED" else None
    return {
        **{key: pr[key] for key in ("number", "url", "title")},
        "state": "draft" if pr["state"] == "OPEN" and pr["isDraft"] else pr["state"].lower(),
        "head": pr["headRefOid"],
        "head_branch": pr["headRefName"],
        "head_repository": (pr["headRepository"] or {}).get("nameWithOwner"),
        "checks": "failed" if failed else "pending" if is_pending else "passed" if checks else None,
        "failed": failed,
        "review": "changes_requested" if objections else approved,
        "objections": objections,
    }


def is_trusted(remark: Node) -> bool:
    """Whether an agent may be given a comment or review. In public, anyone can write one."""
    # An app has no association, but can only write where an owner has installed it.
    is_app = (remark["author"] or {}).get("__typename") == "Bot"
    has_a_say = remark["viewerDidAuthor"] or remark.get("authorCanPushToRepository")
    return bool(is_app or has_a_say or remark["authorAssociation"] in _TAKING_PART)


def _objections(pr: Node) -> list[str]:
    """When each standing request for changes was made."""
    times = sorted(
        review["submittedAt"] or ""
        for review in (pr["latestOpinionatedReviews"] or {}).get("nodes", [])
        if review["state"] == "CHANGES_REQUESTED" and is_trusted(review)
    )
    return times or [""] * (pr["reviewDecision"] == "CHANGES_REQUESTED")


def _runs(pr: Node) -> list[Node]:
    rollups = (each["commit"]["statusCheckRollup"] for each in pr["commits"]["nodes"])
    return [run for rollup in rollups if rollup for run in rollup["contexts"]["nodes"]]


def _latest_of_each(runs: list[Node]) -> list[Node]:
    """A job that was run again counts once. One that ran for two events counts twice."""
    latest = {}
    for run in sorted(runs, key=lambda run: run.get("startedAt") or ""):
        started_by = (run.get("checkSuite") or {}).get("workflowRun") or {}
        workflow = started_by.get("workflow", {}).get("name")
        latest[run.get("context"), run.get("name"), workflow, started_by.get("event")] = run
    return list(latest.values())


def _result(check: Node) -> str:
    if "state" in check:
        return str(check["state"])
    return str(check["conclusion"] if check["status"] == "COMPLETED" else check["status"])


def _closed_at(pr: Node) -> float:
    return datetime.fromisoformat(pr["closedAt"]).timestamp() * 1000
