"""Pushing an approved branch and opening its pull request, and withdrawing both."""

from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git.branches import Branches
from thurbox.git.command import HostGit
from thurbox.ops.core import Core
from thurbox.ops.review import pull_requests
from thurbox.ops.review.github import gh
from thurbox.ops.review.work import Work, hook_environment
from thurbox.store.review import Step
from thurbox.store.sessions import Session

PUSH_SECONDS = 600.0
_LONGEST_TITLE = 250


class Target(NamedTuple):
    work: Work
    branch: str
    remote: str
    wants_pr: bool


def target_of(core: Core, work: Work, how: str) -> Target:
    """Finds what would stop the push before anything is committed."""
    if not (branch := work.branch):
        raise ThurboxError(f"{work.git.folder} is on no branch; switch to one before pushing")
    known = Branches(work.git)
    chosen = (known.settings.get(k) for k in (f"branch.{branch}.pushremote", "remote.pushdefault"))
    if not (remote := next(filter(None, chosen), None) or known.remote_for(branch)):
        raise ThurboxError(f"{work.checkout.repo} has no remote; add one with `git remote add`")
    if how == "pr":
        if work.is_on_base or not work.base_branch:
            raise ThurboxError(f"a pull request needs two branches, and the base is {work.base[0]}")
        pull_requests.ask(core, work.git.host.name, work.git.folder, branch)
    return Target(work, branch, remote, how == "pr")


def publish(core: Core, step: Step, target: Target, commit: str, message: str) -> str | None:
    """Returns the pull request's address, if one is wanted."""
    try:
        _push(core, step, target, commit)
        return _propose(core, step, target, message) if target.wants_pr else None
    except ThurboxError as error:
        raise ThurboxError(f"the work is committed, but {error}; approve again to retry") from None


def withdraw(core: Core, session: Session, step: Step) -> None:
    """Only where the remote still is as the push left it. Safe to repeat."""
    host = core.host(step.host)
    pending = []
    for push in step.pushes:
        git = HostGit(host, push["folder"])
        tip = _remote_tip(git, push["remote"], push["ref"])
        if tip == push["old"] and not push["pr"]:
            continue
        where = f"{push['remote']}/{push['ref'].removeprefix('refs/heads/')}"
        if push["is_base"]:
            problem = f"{where} is shared, so a push to it is not taken back"
            raise ThurboxError(f"{problem}; use `git revert {push['new'][:12]}`")
        if tip not in (push["old"], push["new"]):
            raise ThurboxError(f"{where} has moved on since the push; use `git revert`")
        pending.append((git, push, tip))
    for git, push, tip in pending:
        if push["pr"]:
            gh(core, step.host, git.folder, "pr", "close", push["pr"])
        if tip != push["old"]:
            lease = f"--force-with-lease={push['ref']}:{tip}"
            _send(core, git, push["remote"], f"{push['old']}:{push['ref']}", lease)
    if any(push["pr"] for push in step.pushes):
        pull_requests.refresh(core, session)


def _push(core: Core, step: Step, target: Target, commit: str) -> None:
    work, git, ref = target.work, target.work.git, target.work.ref
    push = {"folder": work.git.folder, "remote": target.remote, "ref": ref, "pr": None}
    old = _remote_tip(git, target.remote, ref)
    # Recorded first, so that an undo finds it even if this process is killed.
    step.pushes = [*step.pushes, {**push, "old": old, "new": commit, "is_base": work.is_on_base}]
    step.save(only=[Step.pushes])
    _send(core, git, target.remote, f"{commit}:{ref}")
    if not git.config(f"branch.{target.branch}.merge", with_exceptions=False):
        git.config(f"branch.{target.branch}.remote", target.remote)
        git.config(f"branch.{target.branch}.merge", ref)


def _propose(core: Core, step: Step, target: Target, message: str) -> str:
    work = target.work
    found = pull_requests.ask(core, step.host, work.git.folder, target.branch)
    if found and found["state"] in pull_requests.OPEN:
        address = str(found["url"])
    else:
        title, _, body = message.partition("\n")
        words = (f"--title={title[:_LONGEST_TITLE]}", f"--body={body.strip()}")
        # gh finds a branch that is checked out by itself, in a fork too.
        head = [f"--head={target.branch}"] * (work.git.current_branch() != target.branch)
        options = (f"--base={work.base_branch}", *head, *words)
        created = gh(core, step.host, work.git.folder, "pr", "create", *options)
        address = created.strip().rpartition("\n")[2]
        step.pushes = [*step.pushes[:-1], {**step.pushes[-1], "pr": address}]
        step.save(only=[Step.pushes])
    if (row := work.checkout.row) and row.id:  # That of a box is not saved.
        pull_requests.refresh(core, Session.get_by_id(row.session_id))
    return address


def _remote_tip(git: HostGit, remote: str, ref: str) -> str:
    address = git.remote("get-url", "--push", "--", remote)
    listing = git.execute(["git", "ls-remote", "--", address, ref]).split("\n")
    return next((line.split("\t")[0] for line in listing if line.endswith(f"\t{ref}")), "")


def _send(core: Core, git: HostGit, remote: str, refspec: str, *options: str) -> None:
    command = ["git", "push", "--quiet", "--no-follow-tags", *options, "--", remote, refspec]
    git.execute(command, kill_after_timeout=PUSH_SECONDS, env=hook_environment(core, git))
