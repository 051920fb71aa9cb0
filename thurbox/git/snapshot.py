"""Reading a checkout's tracked and untracked files into a tree, without changing the checkout.

All that is written goes to an object store of thurbox's. A snapshot takes four round trips at
most: list what has changed, look at those files, write the trees, and keep them.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from thurbox.git.command import HostGit
from thurbox.git.invocation import TIMEOUT, GitError, fields, terminated
from thurbox.git.object_store import LOCATIONS, Locations, ObjectStore, Scratch, bytes_in
from thurbox.git.swaps import parents_of
from thurbox.hosts.base import Result
from thurbox.hosts.batch import Command, run_batch
from thurbox.hosts.metadata import read_metadata

LARGEST_FILE_MIB = 10
MOST_UNTRACKED = 20_000

FORMAT_8_REFS = "refs/thurbox/sessions"
_STARTS = "refs/thurbox/starts"
_HEAD = ("rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--")
_ADD = ("update-index", "-z", "--add", "--remove", "--replace", "--stdin")
_REMOVE = ("update-index", "-z", "--force-remove", "--stdin")


class Snapshot(NamedTuple):
    tree: str  # as git would commit the files
    head: str  # empty before the first commit, as is its tree
    head_tree: str
    branch: str | None
    left_out: Sequence[str] = ()  # unreadable, or uncommitted in a repository of its own
    # Changed files that are too large to read each time, with their size and time. The tree has
    # them as they are staged.
    large: Mapping[str, str] = {}
    # The rest is known only of one that is kept.
    exact: str = ""  # a tree of the files that have changed since the first, byte for byte
    changed: Sequence[str] = ()  # since the one before
    store_bytes: int = 0


class Keeping(NamedTuple):
    """How to keep a snapshot, so that nothing that happens to the user's repository harms it."""

    sessions: Sequence[str]
    # Of the one that was kept before it, if any.
    tree: str = ""
    exact: str = ""


class _Listing(NamedTuple):
    snapshot: Snapshot  # of HEAD
    has_store: bool
    untracked: list[str]
    edited: list[str]
    deleted: set[str]
    staged: list[str] | None  # against the tree before, or else HEAD; None if that is not there


class _Sorted(NamedTuple):
    files: list[str]  # and links
    missing: list[str]
    replaced: list[str]  # by a folder, or now behind a link
    submodules: list[str]
    large: dict[str, str]
    left_out: list[str]


def take_snapshot(
    store: ObjectStore,
    creating: AbstractContextManager[object],
    keeping: Keeping | None = None,
    timeout: float = TIMEOUT,
) -> Snapshot:
    """Read the files of the store's checkout. `creating` is held if the store has to be made."""
    listing = _list(store, keeping.tree if keeping else "", timeout)
    if keeping and keeping.tree and listing.staged is None:  # The repository was cloned anew.
        return take_snapshot(store, creating, Keeping(keeping.sessions), timeout)
    snapshot = listing.snapshot
    if keeping and keeping.tree:
        snapshot = snapshot._replace(tree=keeping.tree, exact=keeping.exact)
    with nullcontext() if listing.has_store else creating:
        if listing.untracked or listing.edited or listing.deleted or listing.staged != []:
            snapshot = _write(store, listing, keeping, timeout)
        elif not listing.has_store:
            store.create()
    return _keep(store, snapshot, keeping, timeout) if keeping else snapshot


def read_head(git: HostGit) -> Snapshot:
    """A snapshot of HEAD alone, which reads no file."""
    return _parse_head(git, git.host.run(git.argv(*_HEAD), check=False))


def keeping_start(git: HostGit, sessions: Iterable[str], commit: str) -> Command:
    """The command that keeps a commit from `git gc`, since checkpoints borrow its files."""
    updates = "".join(f"update {_STARTS}/{session}/{commit} {commit}\n" for session in sessions)
    return git.command("update-ref", "--stdin", stdin=updates)


def keeping_tree(store: ObjectStore, tree: str, kept: str) -> Command:
    """The command that copies into the store what a tree borrows beyond the tree `kept`."""
    largest = f"--filter=blob:limit={LARGEST_FILE_MIB * 1024 * 1024 + 1}"
    return store.copying_in([tree, *([f"^{kept}"] if kept else [])], largest)


def release_starts(git: HostGit, session: str) -> None:
    """Delete the refs that keep commits for a session's checkpoints."""
    delete_refs(git, f"{_STARTS}/{session}/", f"{FORMAT_8_REFS}/{session}/")


def delete_refs(git: HostGit, *prefixes: str) -> None:
    if deletions := git.for_each_ref(*prefixes, format="delete %(refname)"):
        git.update_ref("--stdin", istream=f"{deletions}\n")


def _list(store: ObjectStore, before: str, timeout: float) -> _Listing:
    scratch = store.new_scratch()
    git = scratch.without_lfs_copies(store.checkout)
    # By times and sizes alone. To compare a file, `git diff` would load both versions whole.
    unstaged = ("diff-files", "-z", "--name-status")
    since = ("diff-index", "-z", "--name-only", "--cached", "--ignore-submodules=none")
    chains = [
        [git.command("ls-files", "-z", "--others", "--exclude-standard")],
        [git.command(*unstaged, "--ignore-submodules=none")],
        [
            git.command(*LOCATIONS),
            git.command(*_HEAD),
            Command(["test", "-f", store.marker]),
            store.from_checkout.command(*since, before or "HEAD", "--"),
        ],
    ]
    results = run_batch(store.host, chains, [[_removal(scratch)]], timeout=timeout)
    others, changes, locations, head, marker, staged, _ = results
    store.locations = Locations(*store.outputs([locations])[0].split("\n"))
    if len(untracked := fields(*store.outputs([others]))) > MOST_UNTRACKED:
        problem = f"{store.folder} has over {MOST_UNTRACKED} untracked files"
        raise GitError(store.host.located(f"{problem}; list what is generated in .gitignore"))
    # It fails if a submodule has lost its repository.
    listed = git.run(*unstaged, "--ignore-submodules=dirty") if changes.code else changes.text
    words = fields(listed)
    statuses = dict(zip(words[1::2], words[::2], strict=True))
    return _Listing(
        snapshot=_parse_head(git, head),
        has_store=not marker.code,
        untracked=untracked,
        edited=[path for path, status in statuses.items() if status != "D"],
        deleted={path for path, status in statuses.items() if status == "D"},
        staged=None if staged.code else fields(staged.text),
    )


def _parse_head(git: HostGit, result: Result) -> Snapshot:
    if result.code:  # There is no commit yet.
        head, tree, ref = "", "", git.run("symbolic-ref", "-q", "HEAD")
    else:
        head, tree, ref, *_ = result.text.split("\n")
    branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
    return Snapshot(tree, head, tree, branch)


def _sort(store: ObjectStore, listing: _Listing, paths: Collection[str]) -> _Sorted:
    parents = {parent for path in paths for parent in parents_of(path.rstrip("/"))}
    found = read_metadata(store.host, store.folder, {*paths, *parents})
    blocked = {parent for parent in parents if parent in found and not found[parent].is_folder}
    kinds = _Sorted([], [], [], [], {}, [])
    for path in paths:
        facts = found.get(path)
        if blocked and not blocked.isdisjoint(parents_of(path)):
            kinds.replaced.append(path)
        elif not facts:
            kinds.missing.append(path)
        elif facts.is_folder and path in listing.deleted:
            kinds.replaced.append(path)
        elif facts.is_folder and not path.endswith("/"):
            kinds.submodules.append(path)
        elif not (facts.is_link or (facts.is_file and facts.is_readable)):
            kinds.left_out.append(path)
        elif facts.size > LARGEST_FILE_MIB * 1024 * 1024:
            kinds.large[path] = f"{facts.size} {facts.modified}"
        else:
            kinds.files.append(path)
    return kinds


def _write(
    store: ObjectStore, listing: _Listing, keeping: Keeping | None, timeout: float
) -> Snapshot:
    unstaged = {*listing.untracked, *listing.edited, *listing.deleted}
    touched = unstaged.union(listing.staged or ()) if keeping else unstaged
    kinds, scratch = _sort(store, listing, sorted(touched)), store.new_scratch()
    git = scratch.converting(store.combined)

    def only_unstaged(*groups: Iterable[str]) -> list[str]:
        return [path for group in groups for path in group if path in unstaged]

    # With its time, or an edit in the same second as the last `git add` would be missed.
    steps = {"copy": Command(["cp", "-p", store.locations.index_file, scratch.index_file])}
    if replaced := only_unstaged(kinds.replaced):
        steps["remove"] = git.command(*_REMOVE, stdin=terminated(replaced))
    if updated := only_unstaged(kinds.missing, kinds.files, kinds.submodules):
        # Version 4 is the smallest, and the index is about to be written twice.
        smaller = (_ADD[0], "--index-version=4", *_ADD[1:])
        steps["add"] = git.command(*smaller, stdin=terminated(updated))
    steps["tree"] = git.command("write-tree", "--missing-ok")
    if submodules := only_unstaged(kinds.submodules):
        dirty = ("diff-files", "-z", "--name-only", "--ignore-submodules=none")
        steps["dirty"] = git.command("--literal-pathspecs", *dirty, "--", *submodules)
    if doubtful := set(listing.edited).intersection(kinds.large):
        streaming = git.configured("core.bigFileThreshold=1m", "core.compression=0")
        modified = ("--literal-pathspecs", "ls-files", "-z", "--modified", "--", *doubtful)
        steps["modified"] = streaming.command(*modified)
    exact = _writing_exact(scratch.exact(store.exact), keeping, touched, kinds) if keeping else []
    creation = [] if listing.has_store else store.creation()
    chains = [[*steps.values()], exact]
    results = run_batch(store.host, [creation], chains, [[_removal(scratch)]], timeout=timeout)
    store.outputs(results[: len(creation)])
    named = dict(zip(steps, results[len(creation) :], strict=False))
    if not listing.snapshot.head:
        del named["copy"]  # A new repository has no index.
    printed = dict(zip(named, store.outputs(named.values()), strict=True))
    only_touched = doubtful.difference(fields(printed.get("modified", "")))
    return listing.snapshot._replace(
        tree=printed["tree"],
        left_out=sorted(only_unstaged(kinds.left_out) + fields(printed.get("dirty", ""))),
        large={p: kinds.large[p] for p in only_unstaged(kinds.large) if p not in only_touched},
        exact=store.outputs(results[-3:-1])[-1] if exact else "",
    )


def _writing_exact(
    git: HostGit, keeping: Keeping, touched: set[str], kinds: _Sorted
) -> list[Command]:
    commands = []
    if keeping.exact:
        commands.append(git.command("read-tree", keeping.exact))
        if gone := touched.difference(kinds.files):
            commands.append(git.command(*_REMOVE, stdin=terminated(p.rstrip("/") for p in gone)))
    return [*commands, git.command(*_ADD, stdin=terminated(kinds.files)), git.command("write-tree")]


def _keep(store: ObjectStore, snapshot: Snapshot, keeping: Keeping, timeout: float) -> Snapshot:
    kept, steps = keeping.tree or snapshot.head_tree, {}
    if snapshot.head and not keeping.tree:
        steps["start"] = keeping_start(store.checkout, keeping.sessions, snapshot.head)
    if snapshot.tree != kept:
        steps["copy"] = keeping_tree(store, snapshot.tree, kept)
    if keeping.tree and snapshot.tree != kept:
        changes = ("diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none")
        steps["changed"] = store.combined.command(*changes, kept, snapshot.tree)
    if snapshot.tree != kept or snapshot.exact != keeping.exact:
        steps["size"] = store.measuring()
    results = run_batch(store.host, [[command] for command in steps.values()], timeout=timeout)
    named = dict(zip(steps, results, strict=True))
    # du fails if one of git's temporary files goes while it looks, and is near enough then too.
    size = bytes_in(named.pop("size").text) if "size" in named else 0
    printed = dict(zip(named, store.outputs(named.values()), strict=True))
    return snapshot._replace(changed=fields(printed.get("changed", "")), store_bytes=size)


def _removal(scratch: Scratch) -> Command:
    return Command(["rm", "-rf", "--", *scratch.paths])
