"""Opening a pull request: choosing its repository, finding what would stop it, and creating it."""

import os
from typing import NamedTuple

from thurbox.errors import Ambiguous, ThurboxError, UsageError
from thurbox.ops.review import pull_requests
from thurbox.ops.review.github import Gh, Node
from thurbox.ops.review.remotes import Remotes, Repository

FETCH_SECONDS = 600.0
_LONGEST_TITLE = 250

_REPOSITORY = """query($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    nameWithOwner isArchived parent { nameWithOwner } ref(qualifiedName: $ref) { target { oid } }
  }
}"""


class Proposal(NamedTuple):
    """A pull request that can be opened, or that is open."""

    repository: Repository
    base_branch: str
    head: str  # BRANCH, or OWNER:BRANCH in a fork
    address: str | None = None  # if it is open
    is_new_default: bool = False


def plan(
    gh: Gh,
    remotes: Remotes,
    head: Repository,
    branch: str,
    base_branch: str,
    candidates: list[Repository],
    chosen: str | None,
) -> Proposal:
    """Settle where a branch of `head` is proposed, and refuse now what GitHub would later."""
    if chosen is not None:
        if not (named := Repository.named(head.server, chosen)):
            raise UsageError(f"--pr-repo takes OWNER/NAME, not {chosen!r}")
        candidates = [named]
    is_new_default = chosen is not None and not remotes.default(head.server)
    for found in pull_requests.search(gh, candidates, head, branch):
        if found["state"] == "OPEN":
            repository = Repository.of_pull_request(found["url"])
            return Proposal(repository, base_branch, branch, found["url"], is_new_default)
    if len(candidates) > 1:
        choices = " or ".join(map(str, candidates))
        raise Ambiguous(f"the pull request could go to {choices}; choose once with `--pr-repo`")

    base, ref = candidates[0], f"refs/heads/{base_branch}"
    theirs = gh.query(base, _REPOSITORY, ref=ref)
    ours = theirs if base.is_same(head) else gh.query(head, _REPOSITORY, ref=ref)
    is_parent = (ours["parent"] or {}).get("nameWithOwner") == theirs["nameWithOwner"]
    if chosen and not (is_parent or ours is theirs or remotes.remote_of(base)):
        raise ThurboxError(f"{base} is neither a remote's repository nor the parent of {head}")
    if theirs["isArchived"]:
        raise ThurboxError(f"{base} is archived, and takes no pull requests")
    label = _head_label(ours, theirs, branch)
    _refuse_unpushed_base(remotes, base, base_branch, branch, theirs["ref"])
    return Proposal(base, base_branch, label, None, is_new_default)


def create(gh: Gh, proposal: Proposal, message: str) -> str:
    """Open it, with the message's first line as its title. Returns its address."""
    title, _, body = message.partition("\n")
    if len(title) > _LONGEST_TITLE:
        title, body = title[:_LONGEST_TITLE], message
    # A long body would not fit in an argument.
    body_file = f"{gh.host.data_dir}/launch/pull-request-{os.urandom(4).hex()}"
    gh.host.write(body_file, body.strip().encode(errors="replace"))
    try:
        printed = gh.run(
            *("pr", "create", f"--repo={proposal.repository.server}/{proposal.repository}"),
            # Without --head, gh needs a remote-tracking branch, which a shallow clone never gets.
            *(f"--base={proposal.base_branch}", f"--head={proposal.head}"),
            *(f"--title={title}", f"--body-file={body_file}"),
        )
    finally:
        gh.host.run(["rm", "-f", "--", body_file], check=False)
    return printed.strip().rpartition("\n")[2]


def _head_label(ours: Node, theirs: Node, branch: str) -> str:
    """How gh is told the branch, by the names that the repositories have today."""
    head, base = ours["nameWithOwner"], theirs["nameWithOwner"]
    if head == base:
        return branch
    if not (ours["parent"] or theirs["parent"]):
        raise ThurboxError(f"{branch} is pushed to {head}, which is not a fork of {base}")
    owner = head.partition("/")[0]
    if base.startswith(f"{owner}/"):
        problem = f"gh cannot propose from {head} to {base}, which has the same owner"
        raise ThurboxError(f"{problem}; push it, and open the pull request on GitHub")
    return f"{owner}:{branch}"


def _refuse_unpushed_base(
    remotes: Remotes, base: Repository, base_branch: str, branch: str, on_github: Node | None
) -> None:
    """Refuse a base that GitHub lacks, or whose own commits would be published with the work."""
    git, remote, ref = remotes.git, remotes.remote_of(base), f"refs/heads/{base_branch}"
    advice = f"push it first, with `git push {remote} {base_branch}`" if remote else "push it first"
    if not on_github:
        raise ThurboxError(f"the base {base_branch} is not a branch of {base}; {advice}")
    if not (shared := git.merge_base(ref, f"refs/heads/{branch}", with_exceptions=False)):
        return
    tip = on_github["target"]["oid"]
    copies = [f"refs/remotes/{name}/{base_branch}" for name in remotes.repositories_on(base.server)]
    count = ("rev-list", "--count", "--ignore-missing", shared, "--not", tip, *copies, "--")
    unpushed = int(git.execute(["git", *count]))
    if unpushed and remote and not git.commit_of(tip):  # They may have been pushed from elsewhere.
        fetch = ["git", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", remote, ref]
        git.execute(fetch, kill_after_timeout=FETCH_SECONDS)
        unpushed = int(git.execute(["git", *count]))
    if unpushed:
        commits = "a commit" if unpushed == 1 else f"{unpushed} commits"
        problem = f"the base {base_branch} has {commits} that {base} lacks"
        raise ThurboxError(f"{problem}, which the pull request would publish too; {advice}")
