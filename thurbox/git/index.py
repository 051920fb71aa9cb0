"""Swapping single entries in a checkout's index."""

from collections.abc import Iterable

from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE
from thurbox.git.files import find, on_folders
from thurbox.git.invocation import fields, privately, terminated
from thurbox.git.swaps import ABSENT, RAW, Swaps, differences, index_info, parse_raw, parse_stage

INTENDED = "intended"  # in place of a mode: the empty entry that `git add -N` leaves
_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
# Checks out empty files of these names elsewhere, to see which of them git skips.
_SKIPPED = """[ "$(env git config --bool core.sparseCheckout)" = true ] || exit 0
empty=$(git hash-object -w /dev/null)
xargs -0 printf "100644 $empty\\t%s\\0" | git update-index -z --index-info
tree=$(git write-tree); rm "$GIT_INDEX_FILE"; mkdir "$scratch/tree"
git --work-tree="$scratch/tree" read-tree -mu "$tree"; git ls-files -z -t"""


def changes_to(git: HostGit, staged: str, new: str) -> Swaps:
    """From the index, whose tree is `staged`, with the entries that no tree can hold."""
    swaps = differences(git, staged, new)
    for path, (_, entry) in _changes_from(git, staged).items():
        swaps[path] = _as_intended(entry), swaps.get(path, (ABSENT, ABSENT))[1]
    return swaps


def unstaging(git: HostGit, head_tree: str, leaving: Swaps) -> Swaps:
    """Takes out of the index what these swaps take off the disk, or the next commit has it."""
    swaps = {}
    for path, (committed, staged) in _changes_from(git, head_tree).items():
        if path in leaving and staged == leaving[path][0]:
            swaps[path] = staged, committed
        elif path in leaving and staged.endswith(_EMPTY_BLOBS) and not leaving[path][1]:
            swaps[path] = _as_intended(staged), committed
    return swaps


def in_index(git: HostGit, swaps: Swaps) -> tuple[dict[str, str], set[str]]:
    """What each path is in the index, and those that a sparse checkout leaves out."""
    state, sparse = dict.fromkeys(swaps, ABSENT), set()
    for record in fields(git.ls_files("-z", "--stage", "-t")) if swaps else ():
        entry, path = parse_stage(record[2:])
        if path not in swaps:
            continue
        if entry in swaps[path] or not entry.endswith(_EMPTY_BLOBS):
            state[path] = entry
        elif _as_intended(entry) in swaps[path]:
            state[path] = _as_intended(entry)
        if record[0] == "S":
            sparse.add(path)
    return state, sparse


def outside_sparse_patterns(git: HostGit, swaps: Swaps) -> set[str]:
    """The new paths that a sparse checkout leaves out, unless a file is there all the same."""
    added = terminated(path for path, (old, _) in swaps.items() if not old)
    listing = privately(git.host, git.folder, _SKIPPED, stdin=added) if added else ""
    outside = {record[2:] for record in fields(listing) if record[0] == "S"}
    return outside - find(git, outside, "-prune")


def write_index(git: HostGit, swaps: Swaps) -> None:
    if not swaps:
        return
    sparse = [path for path in in_index(git, swaps)[1] if swaps[path][1]]
    sparse += outside_sparse_patterns(git, swaps)
    intended = {path for path, (_, new) in swaps.items() if new.startswith(INTENDED)}
    added = {path: new for path, (_, new) in swaps.items() if new and path not in intended}
    gone = {path: f"0 {old.partition(' ')[2]}" for path, (old, _) in swaps.items() if old}
    # Removals first, since a file may take the place of a folder.
    entries = {path: gone[path] for path in gone if path not in added} | added
    git.update_index("-z", "--index-info", istream=index_info(entries))
    intend_to_add(git, find(git, intended, "-prune"))
    if sparse:
        git.update_index("-z", "--skip-worktree", "--stdin", istream=terminated(sparse))
    # A submodule without a folder would count as deleted.
    had, has = ({p for p, pair in swaps.items() if pair[n].startswith(SUBMODULE)} for n in (0, 1))
    on_folders(git, "rmdir", had - has)
    on_folders(git, "mkdir", has - had)
    git.update_index("-q", "--refresh", with_exceptions=False)


def intend_to_add(git: HostGit, paths: Iterable[str]) -> None:
    if pathspecs := terminated(f":(literal){path}" for path in paths):
        git.add("-Nf", "--pathspec-from-file=-", "--pathspec-file-nul", istream=pathspecs)


def _changes_from(git: HostGit, tree: str) -> Swaps:
    return parse_raw(git.diff_index("--cached", "--ita-visible-in-index", *RAW, tree, "--"))


def _as_intended(entry: str) -> str:
    return f"{INTENDED} {entry.partition(' ')[2]}"
