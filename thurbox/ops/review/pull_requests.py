"""Each worktree's pull request and its checks, as `gh` last told them."""

import time
from contextlib import suppress
from datetime import datetime
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.git.invocation import privately
from thurbox.ops.core import Core
from thurbox.ops.describe import worktrees_of
from thurbox.ops.review.github import gh_json
from thurbox.ops.state.attention import set_attention
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree

ATTENTION = "pull-request"
OPEN = ("open", "draft")
PENDING_SECONDS, OPEN_SECONDS, QUIET_SECONDS = 60, 300, 900
_MOST_IN_A_POLL = 3

_FIELDS = (
    "number,url,title,state,isDraft,closedAt,headRefOid,isCrossRepository,"
    "statusCheckRollup,reviewDecision,latestReviews"
)
_FAILURES = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE", "ACTION_REQUIRED")
_UNFINISHED = ("", "PENDING", "EXPECTED")
_BRANCH = """branch=$(git symbolic-ref -q HEAD) || exit 0; branch=${branch#refs/heads/}
printf '%s ' "$branch"; git for-each-ref --count=1 --format=pushed "refs/remotes/*/$branch\""""

_asked_at: dict[str, float] = {}  # by this process, for each worktree

PullRequest = dict[str, Any]


def ask(core: Core, host: str, folder: str, branch: str, since: int = 0) -> PullRequest | None:
    """The branch's open one, else the latest that was closed after `since`."""
    query = ("pr", "list", f"--head={branch}", "--state=all", "--limit=10", f"--json={_FIELDS}")
    candidates = [
        raw
        for raw in gh_json(core, host, folder, *query)
        # A branch's name may have been used before, or in a stranger's fork.
        if (raw["state"] == "OPEN" or _closed_at(raw) >= since - 1000)
        and not (raw.get("isCrossRepository") and not _has(core, host, folder, raw["headRefOid"]))
    ]
    candidates.sort(key=lambda raw: raw["state"] != "OPEN")
    return _summary(candidates[0]) if candidates else None


def refresh(core: Core, session: Session) -> None:
    """Where gh does not work, what was last heard stands."""
    for row in worktrees_of(session):
        _refresh(core, row, only_if_pushed=False)


def poll(core: Core) -> None:
    """Ask about the few that are most overdue."""
    live = Session.select(Session.id).where(
        Session.phase == Phase.LIVE, Session.state != "unreachable"
    )
    query = Worktree.select(Worktree.id, Worktree.worktree_path, Worktree.pr)
    rows = list(query.where(Worktree.session_id.in_(live)))
    for path in _asked_at.keys() - {row.worktree_path for row in rows}:
        del _asked_at[path]
    due = sorted(
        (when, row.id)
        for row in rows
        if (when := _due_at(row.worktree_path, row.pr)) <= time.monotonic()
    )
    for _, id in due[:_MOST_IN_A_POLL]:
        if row := Worktree.get_or_none(Worktree.id == id):
            _refresh(core, row, only_if_pushed=not row.pr and row.worktree_path in _asked_at)


def trouble_of(pr: PullRequest | None) -> str | None:
    """What the agent has not been told yet."""
    if not pr or pr["state"] not in OPEN or pr.get("handed") == signature(pr):
        return None
    failed = ", ".join(check["name"] for check in pr["failed"][:3])
    problems = [f"{failed} failed"] * bool(failed) + ["changes requested"] * bool(pr["objections"])
    return f"#{pr['number']}: {'; '.join(problems)}" if problems else None


def signature(pr: PullRequest) -> list[object]:
    # A request for changes stands until its author looks again, so a new push does not renew it.
    return [pr["failed"] and [pr["head"], pr["failed"]], pr["objections"]]


def store(row: Worktree, pr: PullRequest | None) -> None:
    with db.atomic():
        Worktree.update(pr=pr).where(Worktree.id == row.id).execute()
        every = Worktree.select().where(Worktree.session_id == row.session_id)
        troubles = filter(None, [trouble_of(other.pr) for other in every])
        is_live = Session.select().where(Session.id == row.session_id, Session.phase == Phase.LIVE)
        if is_live.exists():
            set_attention(row.session_id, ATTENTION, next(troubles, None))
        if pr and pr["state"] != (row.pr or {}).get("state"):
            emit(f"pr.{pr['state']}", row.session_id, number=pr["number"], url=pr["url"])
    row.pr = pr


def _refresh(core: Core, row: Worktree, *, only_if_pushed: bool) -> None:
    _asked_at[row.worktree_path] = time.monotonic()
    with suppress(ThurboxError):
        host = core.host(row.host)
        if host.is_local and not host.which(["gh"]):
            return
        branch, _, pushed = privately(host, row.worktree_path, _BRANCH).partition(" ")
        if only_if_pushed and not pushed:
            return
        since = Session.select(Session.created_at).where(Session.id == row.session_id).scalar()
        pr = ask(core, row.host, row.worktree_path, branch or row.branch, since or 0)
        row.pr = Worktree.select(Worktree.pr).where(Worktree.id == row.id).scalar()
        if pr and row.pr and (handed := row.pr.get("handed")):
            # What has been put right since is no news either.
            is_less = all(
                not now or now == then for now, then in zip(signature(pr), handed, strict=True)
            )
            pr["handed"] = signature(pr) if is_less else handed
        if pr != row.pr:
            store(row, pr)


def _due_at(path: str, pr: PullRequest | None) -> float:
    pause = QUIET_SECONDS
    if pr and pr["state"] in OPEN:
        pause = PENDING_SECONDS if pr["checks"] == "pending" else OPEN_SECONDS
    return _asked_at.get(path, float("-inf")) + pause


def _summary(raw: dict[str, Any]) -> PullRequest:
    # A check that was run again is listed once for each run.
    runs = sorted(raw.get("statusCheckRollup") or [], key=lambda run: run.get("startedAt") or "")
    checks = {(run.get("workflowName"), run.get("name") or run["context"]): run for run in runs}
    results = {key: run.get("conclusion") or run.get("state") or "" for key, run in checks.items()}
    failed = [
        {"name": key[1], "url": run.get("detailsUrl") or run.get("targetUrl") or ""}
        for key, run in checks.items()
        if results[key] in _FAILURES
    ]
    is_pending = any(result in _UNFINISHED for result in results.values())
    decision = raw.get("reviewDecision")
    objections = sorted(
        review.get("submittedAt") or ""
        for review in raw.get("latestReviews") or []
        if review["state"] == "CHANGES_REQUESTED"
    ) or [""] * (decision == "CHANGES_REQUESTED")
    approved = "approved" if decision == "APPROVED" else None
    return {
        **{key: raw[key] for key in ("number", "url", "title")},
        "state": "draft" if raw["state"] == "OPEN" and raw.get("isDraft") else raw["state"].lower(),
        "head": raw["headRefOid"],
        "checks": "failed" if failed else "pending" if is_pending else "passed" if checks else None,
        "failed": failed,
        "review": "changes_requested" if objections else approved,
        "objections": objections,
    }


def _closed_at(raw: dict[str, Any]) -> float:
    moment = raw.get("closedAt")
    return datetime.fromisoformat(moment).timestamp() * 1000 if moment else float("inf")


def _has(core: Core, host: str, folder: str, commit: str) -> bool:
    return bool(privately(core.host(host), folder, 'git cat-file -t -- "$1" || :', commit))
