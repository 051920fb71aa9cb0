"""Filling and moving a checkout's submodules, from another that has them where there is one."""

from collections.abc import Collection
from contextlib import suppress

from thurbox.errors import ThurboxError, TimedOut
from thurbox.git.branches import numbered
from thurbox.git.command import HostGit, without_hooks
from thurbox.git.invocation import GitError, fields
from thurbox.git.layout import checkouts
from thurbox.hosts.base import Host
from thurbox.store.locks import FileLock

CLONE_SECONDS = 600.0


def fill_submodules(
    git: HostGit, source: str | None, lock: FileLock, only: Collection[str] | None = None
) -> list[str]:
    """Check out the submodules, recursively. Gives a note for each one that stays empty."""
    if not git.host.kind(f"{git.folder}/.gitmodules"):
        return []
    try:
        declared = git.settings("--file", ".gitmodules")
    except GitError as error:
        return [f"submodules were left empty: {error}"]
    names = {path: key[:-5] for key, path in declared.items() if key.endswith(".path")}
    # Only what the index holds: .gitmodules may be stale, or name a path outside the checkout.
    entries = (entry.split("\t", 1) for entry in fields(git.ls_files("-z", "-t", "--stage")))
    paths = [path for facts, path in entries if facts.startswith("H 160000") and path in names]
    notes = []
    for path in (path for path in paths if only is None or path in only):
        module = git.at(f"{git.folder}/{path}")
        local = f"{source}/{path}" if source and git.host.kind(f"{source}/{path}/.git") else None
        try:
            with lock.held():  # It writes to the configuration that all worktrees share.
                git.submodule("--quiet", "init", "--", f":(literal){path}")
            if local and not git.host.kind(f"{module.folder}/.git"):
                _clone_nearby(git, names[path], path, local)
            _update(git, path)
        except (GitError, TimedOut) as error:
            notes.append(f"submodule {path} was not filled ({error}); run `git submodule update`")
        else:
            notes += fill_submodules(module, local, lock)
    return notes


def move_submodule(git: HostGit, path: str, commit: str) -> None:
    """Check out another commit in a submodule. Its uncommitted work stays, or stops the move."""
    module = without_hooks(git.at(f"{git.folder}/{path}")).configured("protocol.version=2")
    try:
        if not module.commit_of(commit):
            copies = (f"{folder}/{path}" for folder in checkouts(git))
            filled = (copy for copy in copies if git.host.kind(f"{copy}/.git"))
            nearby = next((copy for copy in filled if git.at(copy).commit_of(commit)), None)
            fetcher = module.configured("protocol.file.allow=always") if nearby else module
            fetcher.fetch("-q", "--no-tags", "--no-recurse-submodules", nearby or "origin", commit)
        # An undo puts it back on the branch that it was on.
        is_back = module.rev_parse("-q", "--verify", "@{-1}", with_exceptions=False) == commit
        module.checkout("-q", "--no-overwrite-ignore", "@{-1}" if is_back else commit, "--")
    except GitError as error:
        raise GitError(f"submodule {path} cannot follow to {commit[:12]}: {error}") from None


def _update(git: HostGit, path: str) -> None:
    git.submodule("--quiet", "update", "--", f":(literal){path}", kill_after_timeout=CLONE_SECONDS)


def _clone_nearby(git: HostGit, section: str, path: str, local: str) -> None:
    """Clone a submodule from a local copy, which needs no network and has the unpushed commits."""
    url = git.config(f"{section}.url")
    with suppress(GitError):  # The commit may be newer than this copy; the real remote is next.
        _update(git.configured(f"{section}.url={local}", "protocol.file.allow=always"), path)
    module = git.at(f"{git.folder}/{path}").configured("protocol.file.allow=always")
    if git.host.kind(f"{module.folder}/.git"):
        module.config("remote.origin.url", url)
        theirs = "+refs/remotes/origin/*:refs/remotes/origin/*"
        module.fetch("--quiet", "--prune", "--no-tags", local, theirs, with_exceptions=False)


def keep_submodule_commits(entry: HostGit, git_dir: str, name: str) -> list[str]:
    """Save the unpushed commits of a worktree's submodules before its entry goes. Gives notes.

    The worktree's branch outlives it, and may point at these commits. They go to the main
    checkout's copies of the submodules or, if those cannot take them, to the data folder.
    """
    host = entry.host
    modules = _submodule_repositories(host, entry.folder)
    stranded = [module for module in modules if _has_unpushed_commits(entry, module)]
    if host.kind(git_dir):
        stranded = _hand_over(entry, modules, stranded, git_dir, name)
    if not stranded:
        return []
    refuge = next(path for path in numbered(f"{host.data_dir}/kept/{name}") if not host.kind(path))
    host.move(f"{entry.folder}/modules", refuge)
    return [
        "the repository could not take a submodule's unpushed commits; "
        f"`git fetch` them from {refuge}/{module.removeprefix('modules/')}"
        for module in stranded
    ]


def _has_unpushed_commits(entry: HostGit, module: str) -> bool:
    git = _git_of(entry, module)
    # Its files are gone, and git would refuse to run. A broken submodule must not stop a purge.
    git.config("--unset", "core.worktree", with_exceptions=False)
    return bool(git.rev_list("HEAD", "--branches", "--not", "--remotes", with_exceptions=False))


def _hand_over(
    entry: HostGit, modules: list[str], unpushed: list[str], git_dir: str, name: str
) -> list[str]:
    """Give the main checkout the commits of the `unpushed` modules. Gives those that failed.

    Where the main checkout has no copy it inherits the worktree's, which `git submodule update`
    then uses.
    """
    lacking = [module for module in modules if not entry.host.kind(f"{git_dir}/{module}")]
    kept = f"refs/thurbox/kept/{name}"
    refspecs = (f"+HEAD:{kept}/HEAD", f"+refs/heads/*:{kept}/heads/*")
    options = ("--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
    failed, inherited = [], set()
    for module in unpushed:
        git = _git_of(entry, module).configured("protocol.file.allow=always")
        heir = f"{entry.folder if module in lacking else git_dir}/{module}"
        try:
            git.push(*options, heir, *refspecs)
        except GitError:
            failed.append(module)
        around = [outer for outer in lacking if f"{module}/".startswith(f"{outer}/")]
        inherited.update(around[:1])
    for module in inherited:
        try:
            entry.host.move(f"{entry.folder}/{module}", f"{git_dir}/{module}")
        except (ThurboxError, OSError):
            failed += [inner for inner in unpushed if f"{inner}/".startswith(f"{module}/")]
    return sorted({module for module in failed if entry.host.kind(f"{entry.folder}/{module}")})


def _git_of(entry: HostGit, module: str) -> HostGit:
    return entry.at("/", f"--git-dir={entry.folder}/{module}", "--work-tree=/")


def _submodule_repositories(host: Host, entry: str) -> list[str]:
    """The repositories below the entry's `modules`, as paths from the entry, outer ones first."""
    if not host.kind(f"{entry}/modules"):
        return []
    search = ["find", f"{entry}/modules", "-type", "d", "-name", "objects", "-prune", "-print0"]
    found = fields(host.run(search, timeout=None, check=False).text)
    folders = (path.removesuffix("/objects") for path in found)
    return sorted(path.removeprefix(f"{entry}/") for path in folders if host.kind(f"{path}/HEAD"))
