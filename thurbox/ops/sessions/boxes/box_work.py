"""Commits going into a box's clones, and coming back.

git on this machine only ever speaks its protocol to git in the box, and never opens a file that
the box can write.
"""

import posixpath
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git.branches import slug
from thurbox.git.command import HostGit
from thurbox.git.merging import is_ancestor
from thurbox.git.repository import Repository
from thurbox.git.start import Chooser
from thurbox.hosts.base import Host
from thurbox.ops.checkouts.worktrees import make
from thurbox.ops.core import Core
from thurbox.ops.names import unused
from thurbox.ops.sessions.boxes.lifecycle import folder_of, lend_pod
from thurbox.store.boxes import Box, is_box
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree, worktrees_of

TRANSFER_SECONDS = 3600.0
_FETCH = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
_PUSH = ("--quiet", "--force", "--no-verify", "--no-follow-tags", "--no-signed")


class Returned(NamedTuple):
    row: Worktree  # in the box
    origin: Worktree  # its repository and base on this machine; it has no folder, and is not saved
    branch: str  # on this machine
    commit: str


def make_clones(core: Core, box: Box) -> list[Worktree]:
    """Returns the rows, not yet saved, of the worktrees that it made. Safe to repeat."""
    host, rows = core.host(box.host), []
    for name, origin in _origins(box).items():
        here, clone = HostGit(core.host(), origin.repo_path), HostGit(host, _clone(host, name))
        host.make_dirs(clone.folder)
        clone.init("--quiet", "--bare", f"--object-format={here.rev_parse('--show-object-format')}")
        clone.config("receive.shallowUpdate", "true")
        for key in ("user.name", "user.email"):
            if value := here.config("--get", key, with_exceptions=False):
                clone.config("--", key, value)
        _push(core, box, name, origin, [f"{origin.start_commit}:refs/thurbox/start"])
        if not here.commit_of(f"refs/heads/{origin.branch}"):
            here.branch("--no-track", "--", origin.branch, origin.start_commit)  # Claims the name.
        moved = {
            **dict.fromkeys(("repo_path", "git_dir"), clone.folder),
            **dict.fromkeys(("source_path", "upstream_remote")),
            "host": box.host,
            "worktree_path": f"{host.home}/work/{name}",
            "made_branch": not clone.commit_of(f"refs/heads/{origin.branch}"),
        }
        rows.append(Worktree(**origin.__data__ | moved))
        for note in make(core, rows[-1]):
            print(note)
    return rows


def send_base(core: Core, session: Session, asked_at: float | None = None) -> list[str]:
    """Bring the base in the box up to date. With `asked_at`, its remote is fetched first.

    Returns notes.
    """
    notes = []
    for box, name, origin, _ in _members(core, session):
        if asked_at:
            chooser = Chooser(_repository(core, origin), origin.repo_path, asked_at)
            notes += chooser.fetch_base(origin.base_branch)
        _push(core, box, name, origin)
    return notes


def bring_back(core: Core, session: Session) -> list[Returned]:
    """Fetch the session's commits into the user's repositories. Nothing there is overwritten."""
    returned = []
    for box, name, origin, row in _members(core, session):
        repository, record = _repository(core, origin), f"refs/thurbox/boxes/{session.id}"
        inside = HostGit(core.host(box.host), row.worktree_path)
        # The agent may have changed branch. A worktree in the trash leaves only its own.
        tip = inside.rev_parse("--verify", "HEAD", with_exceptions=False)
        tip = tip or inside.at(row.git_dir).rev_parse("--verify", f"refs/heads/{row.branch}")
        inside.at(row.git_dir).update_ref("--", record, tip)
        git = repository.git.configured("protocol.ext.allow=always", "fetch.fsckObjects=true")
        before = git.commit_of(record) or row.start_commit
        fetch = ["git", "fetch", *_FETCH, _address(core, box, name), f"+{record}:{record}"]
        git.execute(fetch, kill_after_timeout=TRANSFER_SECONDS)
        commit = git.rev_parse("--verify", f"{record}^{{commit}}")
        names = (row.branch, f"{row.branch}-{session.id[:8]}")
        returned.append(Returned(row, origin, _place(repository, names, before, commit), commit))
    return returned


def send_commit(core: Core, session: Session, repo: str, commit: str | None) -> str:
    """Give the box's clone of a repository a commit of it, if any. Returns that clone's folder."""
    members = (each for each in _members(core, session) if each[2].repo_path == repo)
    box, name, origin, _ = next(members)
    if commit:
        _push(core, box, name, origin, [f"{commit}:refs/thurbox/landing"])
    return _clone(core.host(box.host), name)


def fetch_work(core: Core, session: Session) -> list[dict[str, str]]:
    if not is_box(session.host):
        raise ThurboxError(f"{session.name} is not in a box, so its branch needs no fetching")
    lend_pod(core, session)
    return [
        {"repo_path": work.origin.repo_path, "branch": work.branch, "commit": work.commit}
        for work in bring_back(core, session)
    ]


def origin_of(host_name: str, clone: str) -> str:
    """The repository on this machine that a clone in a box was made from, or else that clone."""
    origins = _origins(Box.get(Box.host == host_name))
    origin = origins.get(posixpath.basename(clone).removesuffix(".git"))
    return str(origin.repo_path) if origin else clone


def _place(repository: Repository, names: Sequence[str], before: str, commit: str) -> str:
    """Move the first of these branches that is not checked out, and has nobody else's commits."""
    git = repository.git
    with repository.lock().held():
        for name in names:
            now = git.commit_of(f"refs/heads/{name}")
            if now == commit:
                return name
            is_ours = now in (None, before) or is_ancestor(git, now or "", commit)
            if is_ours and not repository.holder(name):
                reason = ("-m", "thurbox: fetched from its box")
                git.update_ref(*reason, f"refs/heads/{name}", commit, now or "")
                return name
    raise ThurboxError(f"{' and '.join(names)} are in use; the box's work is commit {commit}")


def _members(core: Core, session: Session) -> list[tuple[Box, str, Worktree, Worktree]]:
    if not is_box(session.host):
        return []
    box, rows = Box.get(Box.host == session.host), worktrees_of(session)
    # By name alone: where its home is, is the box's word.
    by_clone = {f"{name}.git": (name, origin) for name, origin in _origins(box).items()}
    known = ((by_clone.get(posixpath.basename(row.git_dir)), row) for row in rows)
    return [(box, *found, row) for found, row in known if found]


def _origins(box: Box) -> dict[str, Worktree]:
    """By the name that each repository has in the box."""
    origins: dict[str, Worktree] = {}
    for fields in box.origins:
        name = slug(posixpath.basename(fields["repo_path"]).removesuffix(".git")) or "repo"
        origins[unused(name, set(origins))] = Worktree(**fields)
    return origins


def _repository(core: Core, origin: Worktree) -> Repository:
    return Repository(core.host(), origin.repo_path, origin.git_dir, core.paths.locks)


def _clone(host: Host, name: str) -> str:
    return f"{host.home}/repos/{name}.git"


def _push(core: Core, box: Box, name: str, origin: Worktree, more: Sequence[str] = ()) -> None:
    """The refs of the base, and `more`. Other branches stay on this machine."""
    git = HostGit(core.host(), origin.repo_path).configured("protocol.ext.allow=always")
    own = f"refs/heads/{origin.branch}"
    refspecs = [
        f"{commit}:{ref if ref.startswith('refs/') else 'refs/thurbox/base'}"
        for ref, commit in git.commits_of(origin.base_refs).items()
        if ref != own
    ]
    if refspecs or more:
        push = ["git", "push", *_PUSH, "--recurse-submodules=no", _address(core, box, name)]
        git.execute([*push, *refspecs, *more], kill_after_timeout=TRANSFER_SECONDS)


def _address(core: Core, box: Box, name: str) -> str:
    host, script = core.host(box.host), f"{folder_of(core, box)}/git-{name}"
    cases = (
        f"{service}) exec {shlex.join(host.wrap(['git', service, _clone(host, name)]))} ;;"
        for service in ("upload-pack", "receive-pack")
    )
    core.host().write(script, "\n".join(["case $1 in", *cases, "esac\n"]).encode())
    return f"ext::sh {script.replace('%', '%%').replace(' ', '% ')} %s"
