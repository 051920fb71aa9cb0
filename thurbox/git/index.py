"""Reading and restoring single entries of a checkout's index."""

from collections.abc import Collection, Iterable

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.invocation import fields, terminated
from thurbox.git.swaps import (
    ABSENT,
    OTHER,
    RAW,
    Swaps,
    index_info,
    object_of,
    parse_raw,
    parse_stage,
    reverse,
)
from thurbox.hosts.metadata import read_metadata

INTENDED = "intended"  # in place of a mode: the empty entry that `git add -N` leaves
_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


def staged_since(git: HostGit, tree: str) -> Swaps:
    """The swaps from a tree or commit to the index. Refuses an index that has a conflict."""
    swaps = parse_raw(git.diff_index("--cached", "--ita-visible-in-index", *RAW, tree, "--"))
    if conflicts := [path for path, (_, new) in swaps.items() if new == OTHER]:
        problem = f"{conflicts[0]} has a conflict; resolve it and `git add` it first"
        raise ThurboxError(git.host.located(problem))
    if empty := [path for path, (_, new) in swaps.items() if new.endswith(_EMPTY_BLOBS)]:
        real = parse_raw(git.diff_index("--cached", "--ita-invisible-in-index", *RAW, tree, "--"))
        for path in (path for path in empty if real.get(path) != swaps[path]):
            swaps[path] = swaps[path][0], _as_intended(swaps[path][1])
    return swaps


def changes_to(git: HostGit, tree: str) -> Swaps:
    """The swaps from the index to a tree or commit."""
    return reverse(staged_since(git, tree))


def unstaging(git: HostGit, head_tree: str, leaving: Swaps) -> Swaps:
    """The swaps that unstage what `leaving` takes off the disk, lest the next commit have it."""
    return {
        path: (staged, committed)
        for path, (staged, committed) in changes_to(git, head_tree).items()
        if path in leaving
        and (staged == leaving[path][0] or (staged.startswith(INTENDED) and not leaving[path][1]))
    }


def in_index(git: HostGit, swaps: Swaps) -> tuple[dict[str, str], set[str]]:
    """The entry that each path has in the index, and those that a sparse checkout leaves out."""
    state, skipped = dict.fromkeys(swaps, ABSENT), set()
    for record in fields(git.ls_files("-z", "--stage", "-t")) if swaps else ():
        if record.partition("\t")[2] not in swaps:
            continue
        path, entry = parse_stage(record[2:])
        if entry in swaps[path] or not entry.endswith(_EMPTY_BLOBS):
            state[path] = entry
        elif _as_intended(entry) in swaps[path]:
            state[path] = _as_intended(entry)
        if record[0] == "S":
            skipped.add(path)
    return state, skipped


def write_index(git: HostGit, swaps: Swaps, skipped: Collection[str] = ()) -> None:
    """Give each path its new entry. `skipped` are those that a sparse checkout leaves out."""
    if not swaps:
        return
    intended = {path for path, (_, new) in swaps.items() if new.startswith(INTENDED)}
    entries = {path: ABSENT if path in intended else new for path, (_, new) in swaps.items()}
    like = object_of(next(entry for pair in swaps.values() for entry in pair if " " in entry))
    git.update_index("-z", "--index-info", istream=index_info(entries, like))
    intend_to_add(git, read_metadata(git.host, git.folder, intended))
    if left_out := terminated(path for path in skipped if entries.get(path)):
        git.update_index("-z", "--skip-worktree", "--stdin", istream=left_out)
    git.update_index("-q", "--refresh", with_exceptions=False)


def intend_to_add(git: HostGit, paths: Iterable[str]) -> None:
    if pathspecs := terminated(f":(literal){path}" for path in paths):
        git.add("-Nf", "--pathspec-from-file=-", "--pathspec-file-nul", istream=pathspecs)


def _as_intended(entry: str) -> str:
    return f"{INTENDED} {object_of(entry)}"
