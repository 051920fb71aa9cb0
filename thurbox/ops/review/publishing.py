"""Pushing an approved branch and opening its pull request, and withdrawing both."""

from contextlib import suppress
from typing import Any, NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.hooks import UserGit
from thurbox.git.invocation import GitError
from thurbox.git.layout import find_layout
from thurbox.ops.core import Core
from thurbox.ops.review import proposing, pull_requests
from thurbox.ops.review.backlog import closing_line
from thurbox.ops.review.github import Gh
from thurbox.ops.review.proposing import Proposal
from thurbox.ops.review.remotes import Remotes, Repository, without_credentials
from thurbox.ops.review.work import Work
from thurbox.store.review import Step
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task

PUSH_SECONDS = 600.0


class Destination(NamedTuple):
    """Where a push and a pull request would go, fit to be shown."""

    remote: str
    url: str
    branch: str
    base_branch: str | None
    repository: str | None  # OWNER/NAME; None while there are choices, or an obstacle
    choices: list[str]  # the repositories that the user must choose from, if any
    pr: str | None  # the address of the pull request that was open when GitHub was last asked
    obstacle: str | None  # why there can be no pull request

    @property
    def push_words(self) -> str:
        place = self.url if self.remote == self.url else f"{self.remote} ({self.url})"
        return f"is pushed to {place}"

    @property
    def pr_words(self) -> str:
        if self.obstacle:
            return f"cannot be proposed: {self.obstacle}"
        if self.pr:
            return f"{self.push_words}, which updates {self.pr}"
        repository = self.repository or " or ".join(self.choices)
        return f"{self.push_words}, and proposed for {self.base_branch} of {repository}"


class Target(NamedTuple):
    """A push, and perhaps a pull request, that nothing is known to stand in the way of."""

    work: Work
    branch: str
    remote: str  # its name, or its URL without credentials
    remotes: Remotes
    proposal: Proposal | None


def destination_of(work: Work, git: HostGit | None = None) -> Destination:
    """Where the work would go, without use of the network.

    For work in a box, `git` is in the user's repository, from which it is pushed.
    """
    git = git or work.git
    remotes = Remotes(git.host, git.folder)
    branch, remote = _branch_and_remote(work, remotes)
    url = ", ".join(map(without_credentials, remotes.urls(remote)))
    names, pr, obstacle = [], None, None
    try:
        head = _head(work, remotes, remote)
        names = [str(each) for each in _candidates(work, remotes, head)]
        pr = _open_pull_request(work, head)
    except ThurboxError as error:
        obstacle = str(error)
    return Destination(
        remote=without_credentials(remote),
        url=url,
        branch=branch,
        base_branch=work.base_branch,
        repository=names[0] if len(names) == 1 else None,
        choices=names if len(names) > 1 else [],
        pr=pr,
        obstacle=obstacle,
    )


def target_of(core: Core, work: Work, how: str, repo: str | None = None) -> Target:
    """Find what would stop the push or the pull request, before anything is committed.

    `repo` is the OWNER/NAME that the user chose for the pull request.
    """
    remotes = Remotes(work.git.host, work.git.folder)
    branch, remote = _branch_and_remote(work, remotes)
    proposal = None
    if how == "pr":
        gh, head = Gh(core, work.git.host.name, work.git.folder), _head(work, remotes, remote)
        candidates, base = _candidates(work, remotes, head), str(work.base_branch)
        proposal = proposing.plan(gh, remotes, head, branch, base, candidates, repo)
    _rehearse_push(core, work, remote)
    return Target(work, branch, without_credentials(remote), remotes, proposal)


def publish(core: Core, step: Step, target: Target, commit: str, message: str) -> str | None:
    """Push the commit. Returns the pull request's address, if one is wanted."""
    proposal = target.proposal
    try:
        if proposal and proposal.is_new_default:
            target.remotes.set_default(proposal.repository)
        _push(core, step, target, commit)
        return _propose(core, step, target.work, proposal, message) if proposal else None
    except ThurboxError as error:
        raise ThurboxError(f"the work is committed, but {error}; approve again to retry") from None


def withdraw(core: Core, session: Session, step: Step) -> None:
    """Take back a step's pushes, if each remote still is as it was left. Safe to repeat."""
    host = core.host(step.host)
    pending = []
    for push in step.pushes:
        git = HostGit(host, push["folder"])
        remote = _usable(git, push["remote"])
        tip = _remote_tip(git, remote, push["ref"])
        if push["old"] not in (tip, push["new"]):
            _refuse_if_built_on(push, tip)
        pending.append((git, remote, push, tip))
    # First, because gh refuses to close one that has been merged.
    for git, _, push, _ in pending:
        if push["pr"]:
            Gh(core, step.host, git.folder).run("pr", "close", push["pr"])
    for git, remote, push, tip in pending:
        if push["old"] not in (tip, push["new"]):
            lease = f"--force-with-lease={push['ref']}:{tip}"
            _push_refspec(core, git, remote, f"{push['old']}:{push['ref']}", lease)
        if push.get("set_upstream"):
            git.branch("--unset-upstream", "--", _short(push["ref"]), with_exceptions=False)
    if any(push["pr"] for push in step.pushes):
        pull_requests.refresh(core, session)


def _branch_and_remote(work: Work, remotes: Remotes) -> tuple[str, str]:
    if not (branch := work.branch):
        raise ThurboxError(f"{work.git.folder} is on no branch; switch to one before pushing")
    if not (remote := remotes.pushed_to(branch)):
        raise ThurboxError(f"{remotes.git.folder} has no remote; add one with `git remote add`")
    return branch, remote


def _head(work: Work, remotes: Remotes, remote: str) -> Repository:
    """The repository that the pull request would come from."""
    if work.is_on_base or not work.base_branch:
        raise ThurboxError(f"a pull request needs two branches, and the base is {work.base[0]}")
    if not (head := remotes.repository(remote)):
        url = without_credentials(remotes.urls(remote)[0])
        raise ThurboxError(f"{work.branch} is pushed to {url}, which is not a GitHub repository")
    return head


def _candidates(work: Work, remotes: Remotes, head: Repository) -> list[Repository]:
    """The repositories that the pull request could go to."""
    address = _open_pull_request(work, head)
    return [Repository.of_pull_request(address)] if address else remotes.candidates(head)


def _open_pull_request(work: Work, head: Repository) -> str | None:
    """The address of the one that a push would update, as far as was last heard."""
    pr = (work.checkout.row and work.checkout.row.pr) or {}
    source = (pr.get("head_repository") or "").lower(), pr.get("head_branch")
    is_updated = source == (str(head).lower(), work.branch) and pr["state"] in pull_requests.OPEN
    return str(pr["url"]) if is_updated else None


def _rehearse_push(core: Core, work: Work, remote: str) -> None:
    """Fail as the push would if the remote is out of reach, read-only or ahead."""
    if not work.git.commit_of(work.ref):  # The first commit is yet to be made.
        _remote_tip(work.git, remote, work.ref)
        return
    try:
        _push_refspec(core, work.git, remote, f"{work.ref}:{work.ref}", "--dry-run", "--no-verify")
    except GitError as error:
        if "[rejected]" not in str(error):
            raise
        shown = without_credentials(remote)
        problem = f"{shown}/{work.branch} has commits that {work.branch} lacks"
        advice = f"`git pull {shown} {work.branch}`, or force the push yourself"
        raise ThurboxError(f"{problem}; bring them in with {advice}") from None


def _push(core: Core, step: Step, target: Target, commit: str) -> None:
    work, git, ref = target.work, target.work.git, target.work.ref
    _, remote = _branch_and_remote(work, target.remotes)
    sets_upstream = f"branch.{target.branch}.merge" not in target.remotes.settings
    push = {
        "folder": git.folder,
        "remote": target.remote,
        "ref": ref,
        "pr": None,
        "old": _remote_tip(git, remote, ref),
        "new": commit,
        "is_base": work.is_on_base,
        "set_upstream": sets_upstream,
    }
    # Recorded first, so that an undo finds it even if this process is killed.
    _record(step, [*step.pushes, push])
    try:
        _push_refspec(core, git, remote, f"{commit}:{ref}")
    except GitError:
        # Or whatever others push later would stand in the way of undoing the commit.
        with suppress(ThurboxError):
            if _remote_tip(git, remote, ref) == push["old"]:
                _record(step, step.pushes[:-1])
        raise
    if sets_upstream:
        git.config(f"branch.{target.branch}.remote", remote)
        git.config(f"branch.{target.branch}.merge", ref)


def _propose(core: Core, step: Step, work: Work, proposal: Proposal, message: str) -> str:
    if not (address := proposal.address):
        message += _link_to_issue(step.session_id, proposal.repository)
        address = proposing.create(Gh(core, step.host, work.git.folder), proposal, message)
        _record(step, [*step.pushes[:-1], {**step.pushes[-1], "pr": address}])
    if (row := work.checkout.row) and row.id:  # That of a box is not saved.
        pull_requests.follow(core, row, address)
    return address


def _link_to_issue(session_id: str, repository: Repository) -> str:
    """What a pull request's text ends with, if the session's task was made from an issue."""
    started_it = Session.select(Session.task_id).where(Session.id == session_id)
    its = Task.id.in_(started_it) | ((Task.session_id == session_id) & (Task.status != "todo"))
    issues = Task.select(Task.issue).where(its, Task.issue.is_null(False)).order_by(Task.id)
    there = (
        u for u in issues.scalars() if Repository.of_pull_request(u).server == repository.server
    )
    return "".join(f"\n\n{closing_line(url)}" for url in there)


def _record(step: Step, pushes: list[dict[str, Any]]) -> None:
    step.pushes = pushes
    step.save(only=[Step.pushes])


def _refuse_if_built_on(push: dict[str, Any], tip: str) -> None:
    where = f"{push['remote']}/{_short(push['ref'])}"
    if push["is_base"]:
        problem = f"{where} is shared, so a push to it is not taken back"
        raise ThurboxError(f"{problem}; use `git revert {push['new'][:12]}`")
    if tip != push["new"]:
        raise ThurboxError(f"{where} has moved on since the push; use `git revert`")


def _usable(git: HostGit, recorded: str) -> str:
    """A recorded remote. If it is a URL, it gets back the credentials that were not recorded."""
    configured = git.settings().values()
    return next((each for each in configured if without_credentials(each) == recorded), recorded)


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/")


def _remote_tip(git: HostGit, remote: str, ref: str) -> str:
    """The commit that the remote has for a ref, or an empty text."""
    address = git.remote("get-url", "--push", "--", remote, with_exceptions=False) or remote
    listing = git.execute(["git", "ls-remote", "--", address, ref]).split("\n")
    return next((line.split("\t")[0] for line in listing if line.endswith(f"\t{ref}")), "")


def _push_refspec(core: Core, git: HostGit, remote: str, refspec: str, *options: str) -> None:
    """Run `git push`, and with it the user's pre-push hook, by which git-lfs uploads."""
    words = ("push", "--quiet", "--no-follow-tags", *options, "--", remote, refspec)
    UserGit(git, find_layout(git).repo, core.terminal).run(*words, timeout=PUSH_SECONDS)
