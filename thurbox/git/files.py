"""Swapping single files in a checkout, and knowing beforehand what is in the way."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping

from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE
from thurbox.git.invocation import fields, privately, terminated
from thurbox.git.submodules import move_submodule
from thurbox.git.swaps import (
    ABSENT,
    BLOCKED,
    Swaps,
    differences,
    index_info,
    parse_stage,
    without_submodules,
)

_FIND = """xargs -0 sh -c 'find "$@" $0 ! -type d -print0 2>/dev/null || :' "$1\""""
# Starting from the expected entries gives the line endings and modes that `git add` would.
_HASH = """git update-index -z --index-info; git ls-files -z >"$scratch/paths"
git update-index -z --info-only --remove --stdin <"$scratch/paths"; git ls-files -z --stage"""
_WRITE = "git update-index -z --index-info; git checkout-index --all --force"
_IGNORED = """for rule; do printf '%s\\0' "$rule"; done | git update-index -z --index-info
mkdir "$scratch/tree"; git checkout-index --all --prefix="$scratch/tree/"
repository=$(git rev-parse --absolute-git-dir); cd "$scratch/tree"
git --git-dir="$repository" --work-tree=. check-ignore -z --no-index --stdin || [ $? = 1 ]"""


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
    found = find(git, parents, "-prune") | find(git, swaps, "")
    found -= {path for path in found if not found.isdisjoint(_parents(path))}
    seeds = {path: swaps[path][0] or swaps[path][1] for path in found & swaps.keys()}
    listing = privately(git.host, git.folder, _HASH, stdin=index_info(seeds)) if seeds else ""
    state = dict.fromkeys(swaps, ABSENT) | {
        path: entry for entry, path in map(parse_stage, fields(listing))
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
        on_folders(git, "rmdir", {posixpath.dirname(path) for path in gone} - {""})
    if entries := {path: new for path, (_, new) in swaps.items() if new}:
        privately(git.host, git.folder, _WRITE, stdin=index_info(entries))


def keep_verbatim(git: HostGit, swaps: Swaps) -> dict[str, str]:
    """Stores the bytes of files that git would change on their way in, as by their line endings."""
    paths = [path for path, (old, _) in swaps.items() if old.startswith("100")]
    script = "xargs -0 git hash-object -w --no-filters --"
    blobs = privately(git.host, git.folder, script, stdin=terminated(paths)) if paths else ""
    found = zip(paths, blobs.split(), strict=True)
    return {path: blob for path, blob in found if not swaps[path][0].endswith(blob)}


def write_verbatim(git: HostGit, blobs: Mapping[str, str]) -> None:
    if pairs := terminated(word for pair in blobs.items() for word in pair):
        script = """xargs -0 -n 2 sh -c 'git cat-file blob "$1" >"./$0"'"""
        privately(git.host, git.folder, script, stdin=pairs)


def ignored_in(git: HostGit, tree: str, paths: Collection[str]) -> set[str]:
    """Those that the tree's own rules ignore."""
    records = (record.split("\t", 1) for record in fields(git.ls_tree("-r", "-z", tree)))
    above = {".gitignore", *(f"{parent}/.gitignore" for path in paths for parent in _parents(path))}
    rules = [f"{facts}\t{path}" for facts, path in records if path in above]
    # The ./ keeps a name that starts with a colon from being read as a pathspec's magic.
    names = terminated(f"./{path}" for path in paths)
    return {p[2:] for p in fields(privately(git.host, git.folder, _IGNORED, *rules, stdin=names))}


def on_folders(git: HostGit, command: str, folders: Collection[str]) -> None:
    """Make or remove them and their parents, as far as nothing is in the way."""
    if folders:
        script = 'xargs -0 "$1" -p -- 2>/dev/null || :'
        privately(git.host, git.folder, script, command, stdin=terminated(sorted(folders)))


def find(git: HostGit, paths: Iterable[str], option: str) -> set[str]:
    if not (names := terminated(f"./{path}" for path in paths)):
        return set()
    return {p[2:] for p in fields(privately(git.host, git.folder, _FIND, option, stdin=names))}


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
