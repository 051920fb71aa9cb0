"""Swapping single files in a checkout or its index, and knowing beforehand what is in the way."""

import posixpath
from collections.abc import Collection, Iterable, Iterator

from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE
from thurbox.git.invocation import fields, privately, terminated
from thurbox.git.submodules import move_submodule

ABSENT = ""
BLOCKED = "blocked"
INTENDED = "intended"  # in place of a mode: the empty entry that `git add -N` leaves
# By path: what it is, and what it is to be. Each is "MODE OBJECT", or ABSENT.
Swaps = dict[str, tuple[str, str]]

_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
_RAW = ("-z", "--no-renames", "--ignore-submodules=none")
_FIND = """xargs -0 sh -c 'find "$@" $0 ! -type d -print0 2>/dev/null || :' "$1\""""
# Starting from the expected entries gives the line endings and modes that `git add` would.
_HASH = """git update-index -z --index-info; git ls-files -z >"$scratch/paths"
git update-index -z --info-only --remove --stdin <"$scratch/paths"; git ls-files -z --stage"""
_WRITE = "git update-index -z --index-info; git checkout-index --all --force"
_IGNORED = """for rule; do printf '%s\\0' "$rule"; done | git update-index -z --index-info
mkdir "$scratch/tree"; git checkout-index --all --prefix="$scratch/tree/"
repository=$(git rev-parse --absolute-git-dir); cd "$scratch/tree"
git --git-dir="$repository" --work-tree=. check-ignore -z --no-index --stdin || [ $? = 1 ]"""

# Checks out empty files of these names elsewhere, to see which of them git skips.
_SKIPPED = """[ "$(command git config --bool core.sparseCheckout)" = true ] || exit 0
empty=$(git hash-object -w /dev/null)
xargs -0 printf "100644 $empty\\t%s\\0" | git update-index -z --index-info
tree=$(git write-tree); rm "$GIT_INDEX_FILE"; mkdir "$scratch/tree"
git --work-tree="$scratch/tree" read-tree -mu "$tree"; git ls-files -z -t"""


def differences(git: HostGit, old: str, new: str) -> Swaps:
    """Between two trees or commits."""
    return _parse_raw(git.diff_tree("-r", *_RAW, old, new))


def index_differences(git: HostGit, staged: str, new: str) -> Swaps:
    """From the index, whose tree is `staged`, with the entries that no tree can hold."""
    swaps = differences(git, staged, new)
    listing = git.diff_index("--cached", "--ita-visible-in-index", *_RAW, staged, "--")
    for path, (_, entry) in _parse_raw(listing).items():
        swaps[path] = _as_intended(entry), swaps.get(path, (ABSENT, ABSENT))[1]
    return swaps


def reverse(swaps: Swaps) -> Swaps:
    return {path: (new, old) for path, (old, new) in swaps.items()}


def without_submodules(swaps: Swaps) -> Swaps:
    """Their folders are repositories of their own, which are never removed."""
    return {
        path: (old, new)
        for path, pair in swaps.items()
        for old, new in [[ABSENT if entry.startswith(SUBMODULE) else entry for entry in pair]]
        if old != new
    }


def submodules_to_move(git: HostGit, swaps: Swaps) -> Swaps:
    """Those that are filled, and that nobody has put at a commit of their own choice."""
    found = {}
    for path, (old, new) in swaps.items():
        if new.startswith(SUBMODULE) and git.host.kind(f"{git.folder}/{path}/.git"):
            now = f"{SUBMODULE} {git.at(f'{git.folder}/{path}').commit_of('HEAD')}"
            if now != new and old in (now, ABSENT):
                found[path] = now, new
    return found


def on_disk(git: HostGit, swaps: Swaps) -> dict[str, str]:
    """What each path is now; BLOCKED where writing it would take another file's place."""
    parents = {parent for path in swaps for parent in _parents(path)}
    found = _find(git, parents, "-prune") | _find(git, swaps, "")
    found -= {path for path in found if not found.isdisjoint(_parents(path))}
    seeds = {path: swaps[path][0] or swaps[path][1] for path in found & swaps.keys()}
    listing = privately(git.host, git.folder, _HASH, stdin=_index_info(seeds)) if seeds else ""
    state = dict.fromkeys(swaps, ABSENT) | {
        path: entry for entry, path in map(_parse_stage, fields(listing))
    }
    leaving = {path for path in seeds if (state[path], ABSENT) == swaps[path]}
    staying = found - leaving
    occupied = {parent for path in staying for parent in _parents(path)}
    # Where case does not count, a file that is renamed from A to a is found under both names.
    twins = {(path.casefold(), state[path]) for path in leaving}
    for path in (path for path, (_, new) in swaps.items() if new):
        if path in occupied or not staying.isdisjoint(_parents(path)):
            state[path] = BLOCKED
        elif (path.casefold(), state[path]) in twins and not swaps[path][0]:
            state[path] = ABSENT
    return state


def write_files(git: HostGit, swaps: Swaps) -> None:
    for path, pair in swaps.items():
        if pair[1].startswith(SUBMODULE):
            old, new = (entry.partition(" ")[2] for entry in pair)
            move_submodule(git, path, new)
            inner = differences(git.at(f"{git.folder}/{path}"), old, new)
            write_files(git, submodules_to_move(git, {f"{path}/{p}": inner[p] for p in inner}))
    swaps = without_submodules(swaps)
    if gone := [path for path, (_, new) in swaps.items() if not new]:
        privately(git.host, git.folder, "xargs -0 rm -f --", stdin=terminated(gone))
        _on_folders(git, "rmdir", {posixpath.dirname(path) for path in gone} - {""})
    if entries := {path: new for path, (_, new) in swaps.items() if new}:
        privately(git.host, git.folder, _WRITE, stdin=_index_info(entries))


def in_index(git: HostGit, swaps: Swaps) -> tuple[dict[str, str], set[str]]:
    """What each path is in the index, and those that a sparse checkout leaves out."""
    state, sparse = dict.fromkeys(swaps, ABSENT), set()
    for record in fields(git.ls_files("-z", "--stage", "-t")) if swaps else ():
        entry, path = _parse_stage(record[2:])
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
    return outside - _find(git, outside, "-prune")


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
    git.update_index("-z", "--index-info", istream=_index_info(entries))
    if present := terminated(f":(literal){path}" for path in _find(git, intended, "-prune")):
        git.add("-Nf", "--pathspec-from-file=-", "--pathspec-file-nul", istream=present)
    if sparse:
        git.update_index("-z", "--skip-worktree", "--stdin", istream=terminated(sparse))
    # A submodule without a folder would count as deleted.
    had, has = ({p for p, pair in swaps.items() if pair[n].startswith(SUBMODULE)} for n in (0, 1))
    _on_folders(git, "rmdir", had - has)
    _on_folders(git, "mkdir", has - had)
    git.update_index("-q", "--refresh", with_exceptions=False)


def ignored_in(git: HostGit, tree: str, paths: Collection[str]) -> set[str]:
    """Those that the tree's own rules ignore."""
    records = (record.split("\t", 1) for record in fields(git.ls_tree("-r", "-z", tree)))
    above = {".gitignore", *(f"{parent}/.gitignore" for path in paths for parent in _parents(path))}
    rules = [f"{facts}\t{path}" for facts, path in records if path in above]
    # The ./ keeps a name that starts with a colon from being read as a pathspec's magic.
    names = terminated(f"./{path}" for path in paths)
    return {p[2:] for p in fields(privately(git.host, git.folder, _IGNORED, *rules, stdin=names))}


def _on_folders(git: HostGit, command: str, folders: Collection[str]) -> None:
    """Make or remove them and their parents, as far as nothing is in the way."""
    if folders:
        script = 'xargs -0 "$1" -p -- 2>/dev/null || :'
        privately(git.host, git.folder, script, command, stdin=terminated(sorted(folders)))


def _find(git: HostGit, paths: Iterable[str], option: str) -> set[str]:
    if not (names := terminated(f"./{path}" for path in paths)):
        return set()
    return {p[2:] for p in fields(privately(git.host, git.folder, _FIND, option, stdin=names))}


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _parse_raw(listing: str) -> Swaps:
    words, swaps = fields(listing), {}
    for record, path in zip(words[::2], words[1::2], strict=True):
        old_mode, new_mode, old_object, new_object, _ = record[1:].split(" ")
        swaps[path] = _entry(old_mode, old_object), _entry(new_mode, new_object)
    return swaps


def _as_intended(entry: str) -> str:
    return f"{INTENDED} {entry.partition(' ')[2]}"


def _entry(mode: str, name: str) -> str:
    return ABSENT if mode == "000000" else f"{mode} {name}"


def _parse_stage(record: str) -> tuple[str, str]:
    facts, path = record.split("\t", 1)
    return facts[:-2] if facts.endswith(" 0") else BLOCKED, path


def _index_info(entries: dict[str, str]) -> str:
    return terminated(f"{entry}\t{path}" for path, entry in entries.items())
