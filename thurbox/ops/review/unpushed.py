"""A local base that is ahead of its remote, as it is after a merge, and pushing it."""

from collections.abc import Sequence
from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.hooks import UserGit
from thurbox.git.invocation import GitError
from thurbox.git.layout import find_layout
from thurbox.ops.core import Core
from thurbox.ops.review.publishing import PUSH_SECONDS
from thurbox.ops.review.remotes import Remotes
from thurbox.ops.review.work import Work, read_commits
from thurbox.store.boxes import box_of
from thurbox.store.sessions import Session


class Unpushed(NamedTuple):
    host: str
    repo_path: str
    branch: str
    remote: str
    commit: str  # the local tip
    commits: int  # that the remote lacked when it was last heard from


def unpushed_bases(core: Core, session: Session, works: Sequence[Work]) -> list[Unpushed]:
    """Those bases of the works that are ahead of their remotes. It does not use the network."""
    box, found = box_of(session.id, session.host), []
    for number, work in enumerate(works):
        # A box's work lands in the user's repository.
        git = HostGit(core.host(), box.origins[number]["repo_path"]) if box else work.git
        if work.base_branch and (base := _unpushed(git, work.base_branch)):
            found.append(base)
    return found


def push_bases(core: Core, session: Session, seen: Sequence[str] = ()) -> list[Unpushed]:
    """Push the session's bases. With `seen`, only if their tips still are those commits."""
    works = read_commits(core, session)
    if not (bases := unpushed_bases(core, session, works)):
        names = " and ".join(dict.fromkeys(work.base[0] for work in works))
        raise ThurboxError(f"{names} is not ahead of a remote branch, so there is nothing to push")
    if moved := [base.branch for base in bases if seen and base.commit not in seen]:
        raise ThurboxError(f"{moved[0]} has moved since you looked, so nothing was pushed")
    for base in bases:
        _push(core, base)
    return bases


def _unpushed(git: HostGit, branch: str) -> Unpushed | None:
    if not git.run("for-each-ref", "--count=1", "refs/remotes"):
        return None
    remote = Remotes(git.host, git.folder).pushed_to(branch)
    refs = [f"refs/heads/{branch}", f"refs/remotes/{remote}/{branch}"]
    if not remote or len(set((tips := git.commits_of(refs)).values())) < len(refs):
        return None
    local, theirs = tips.values()
    if not (commits := int(git.rev_list("--count", local, "--not", theirs))):
        return None
    return Unpushed(git.host.name, find_layout(git).repo, branch, remote, local, commits)


def _push(core: Core, base: Unpushed) -> None:
    """Run `git push`, with the user's hooks. It is never forced."""
    user = UserGit(HostGit(core.host(base.host), base.repo_path), base.repo_path, core.terminal)
    refspec = f"{base.commit}:refs/heads/{base.branch}"
    try:
        words = ("push", "--quiet", "--no-follow-tags", "--", base.remote, refspec)
        user.run(*words, timeout=PUSH_SECONDS)
    except GitError as error:
        if "[rejected]" not in str(error):
            raise
        raise ThurboxError(
            f"{base.remote}/{base.branch} has commits that {base.branch} lacks; "
            f"bring them in with `git pull` in {base.repo_path}, and push again"
        ) from None
