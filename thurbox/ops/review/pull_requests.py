"""Following each worktree's pull request: when GitHub is asked, and what is kept of it."""

import re
import time
from contextlib import suppress

from thurbox.errors import NotFound, ThurboxError
from thurbox.model import EventKind, State
from thurbox.ops.core import Core
from thurbox.ops.review.github import Gh, Node
from thurbox.ops.review.pull_request_status import PullRequest, current, proposals, read_status
from thurbox.ops.review.remotes import Remotes, Repository, distinct
from thurbox.ops.state.attention import set_attention
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree, worktrees_of

_EVENTS = {
    "open": EventKind.PR_OPEN,
    "draft": EventKind.PR_DRAFT,
    "merged": EventKind.PR_MERGED,
    "closed": EventKind.PR_CLOSED,
}
ATTENTION = "pull-request"
OPEN = ("open", "draft")
PENDING_SECONDS, OPEN_SECONDS, QUIET_SECONDS = 60, 300, 900
_MOST_IN_A_POLL = 3
_MOST_REPOSITORIES = 5  # that are searched for a branch; gh looks at as many remotes

_asked_at: dict[str, float] = {}  # by this process, for each worktree


def refresh(core: Core, session: Session) -> None:
    """Ask GitHub about each worktree. Where gh does not work, what was last heard stands."""
    for row in worktrees_of(session):
        _refresh(core, row, only_if_pushed=False)


def follow(core: Core, row: Worktree, address: str) -> None:
    """Take this as the worktree's pull request, in whichever repository it is."""
    with suppress(ThurboxError):
        _keep(row, _status_at(Gh(core, row.host, row.worktree_path), address))


def search(gh: Gh, bases: list[Repository], head: Repository, branch: str) -> list[Node]:
    """The branch's pull requests in any of these repositories, of which one must exist."""
    bases = distinct(bases)[:_MOST_REPOSITORIES]
    found, missing = [], []
    for base in bases:
        try:
            found += proposals(gh, base, head, branch)
        except NotFound as error:  # A remote may outlive its repository.
            missing.append(error)
    if len(missing) == len(bases):
        raise missing[0]
    return found


def poll(core: Core) -> None:
    """Ask about the few that are most overdue."""
    live = Session.select(Session.id).where(
        Session.phase == Phase.LIVE, Session.state != State.UNREACHABLE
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
    """The failed checks and requested changes, unless the agent has been told of them."""
    if not pr or pr["state"] not in OPEN or pr.get("handed") == signature(pr):
        return None
    failed = ", ".join(list(dict.fromkeys(check["name"] for check in pr["failed"]))[:3])
    problems = [f"{failed} failed"] * bool(failed) + ["changes requested"] * bool(pr["objections"])
    return f"#{pr['number']}: {'; '.join(problems)}" if problems else None


def signature(pr: PullRequest) -> list[object]:
    """Changes when there is new trouble."""
    # A request for changes stands until its author looks again, so a new push does not renew it.
    return [pr["failed"] and [pr["head"], pr["failed"]], pr["objections"]]


def store(row: Worktree, pr: PullRequest | None) -> None:
    """Save it, with the attention and the event that follow from it."""
    with db.atomic():
        Worktree.update(pr=pr).where(Worktree.id == row.id).execute()
        every = Worktree.select().where(Worktree.session_id == row.session_id)
        troubles = filter(None, [trouble_of(other.pr) for other in every])
        is_live = Session.select().where(Session.id == row.session_id, Session.phase == Phase.LIVE)
        if is_live.exists():
            set_attention(row.session_id, ATTENTION, next(troubles, None))
        if pr and pr["state"] != (row.pr or {}).get("state"):
            kind = _EVENTS[pr["state"]]
            emit(kind, row.session_id, number=pr["number"], url=pr["url"])
    row.pr = pr


def _refresh(core: Core, row: Worktree, *, only_if_pushed: bool) -> None:
    _asked_at[row.worktree_path] = time.monotonic()
    with suppress(ThurboxError):
        host = core.host(row.host)
        if host.is_local and not host.which(["gh"]):
            return
        remotes = Remotes(host, row.worktree_path)
        branch = remotes.branches.current or row.branch
        if only_if_pushed and not _may_be_pushed(remotes, branch):
            return
        gh = Gh(core, row.host, row.worktree_path)
        address = _find(gh, remotes, row, branch)
        _keep(row, _status_at(gh, address) if address else None)


def _find(gh: Gh, remotes: Remotes, row: Worktree, branch: str) -> str | None:
    """The address of the branch's pull request."""
    tracked = remotes.settings.get(f"branch.{branch}.merge", "")
    remote = remotes.settings.get(f"branch.{branch}.remote", "")
    source = remotes.repository(remote, "fetch")
    # For a branch in a fork, `gh pr checkout` leaves such a ref, or else the fork's URL.
    if source and (numbered := re.fullmatch(r"refs/pull/(\d+)/head", tracked)):
        return f"https://{source.server}/{source}/pull/{numbered[1]}"
    heads = [(remotes.repository(remotes.pushed_to(branch) or ""), branch)]
    other_name = tracked.removeprefix("refs/heads/")
    is_url = remote not in remotes.branches.remotes
    pushes_to_tracked = remotes.settings.get("push.default") in ("upstream", "tracking")
    if other_name != branch and (is_url or (pushes_to_tracked and not _is_base(row, other_name))):
        heads.append((source, other_name))
    last = [Repository.of_pull_request(row.pr["url"])] if row.pr else []
    found = []
    for head, name in heads:
        if head:
            found += search(gh, [*last, *remotes.candidates(head)], head, name)
    since = Session.select(Session.created_at).where(Session.id == row.session_id).scalar()
    chosen = current(found, since or 0)
    return str(chosen["url"]) if chosen else None


def _is_base(row: Worktree, branch: str) -> bool:
    return any(ref.endswith(f"/{branch}") for ref in row.base_refs)


def _may_be_pushed(remotes: Remotes, branch: str) -> bool:
    remote = remotes.pushed_to(branch)
    # A push leaves no trace in a shallow or single-branch clone.
    tracks_all = "*" in remotes.settings.get(f"remote.{remote}.fetch", "")
    return not tracks_all or f"{remote}/{branch}" in remotes.branches.tracking


def _status_at(gh: Gh, address: str) -> PullRequest:
    return read_status(gh, Repository.of_pull_request(address), int(address.rpartition("/")[2]))


def _keep(row: Worktree, pr: PullRequest | None) -> None:
    """Store an answer, without forgetting what the agent has been told."""
    row.pr = Worktree.select(Worktree.pr).where(Worktree.id == row.id).scalar()
    if pr and row.pr and row.pr["url"] == pr["url"] and (handed := row.pr.get("handed")):
        # What has been put right since is no news either.
        pairs = zip(signature(pr), handed, strict=True)
        is_less = all(not now or now == then for now, then in pairs)
        pr["handed"] = signature(pr) if is_less else handed
    if pr != row.pr:
        store(row, pr)


def _due_at(path: str, pr: PullRequest | None) -> float:
    pause = QUIET_SECONDS
    if pr and pr["state"] in OPEN:
        pause = PENDING_SECONDS if pr["checks"] == "pending" else OPEN_SECONDS
    return _asked_at.get(path, float("-inf")) + pause
