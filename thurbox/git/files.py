"""Comparing, saving and restoring single files of a checkout."""

import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from thurbox.git.command import HostGit
from thurbox.git.invocation import fields, terminated
from thurbox.git.object_store import ObjectStore
from thurbox.git.swaps import (
    ABSENT,
    OTHER,
    SAME_PERMISSIONS,
    UNREAD,
    Swaps,
    entries_of,
    index_info,
    is_exact,
    parents_of,
    parse_stage,
    without_permissions,
)
from thurbox.hosts.batch import Command, run_batch
from thurbox.hosts.metadata import Metadata, read_metadata

_LINK = "120000"
_SET_ENTRIES = ("update-index", "-z", "--index-info")
_LIST = ("ls-files", "-z", "--stage")


def compare(store: ObjectStore, swaps: Swaps) -> dict[str, str]:
    """Which of its two entries each path has on disk, the old one first; else OTHER or ABSENT.

    A path is also OTHER if writing it would take the place of a file that is to stay.
    """
    found = _files_at_or_around(store, swaps)
    present = [path for path in swaps if path in found]
    converted = _hash_converted(store, {path: swaps[path] for path in present})
    exact = hash_exact(store, [path for path in present if any(map(is_exact, swaps[path]))])

    def matches(path: str, entry: str) -> bool:
        hashes = exact if is_exact(entry) else converted
        return entry == UNREAD or hashes.get(path) == without_permissions(entry)

    state = dict.fromkeys(swaps, ABSENT)
    for path in present:
        state[path] = next((entry for entry in swaps[path] if matches(path, entry)), OTHER)
    leaving = {path for path in present if (state[path], ABSENT) == swaps[path]}
    staying = found - leaving
    occupied = {parent for path in staying for parent in parents_of(path)}
    # Where case does not count, a file that is renamed from A to a is found under both names.
    twins = {path.casefold() for path in leaving}
    is_one_file = bool(twins) and _ignores_case(store)
    for path in (path for path, (_, new) in swaps.items() if new):
        if path in occupied or not staying.isdisjoint(parents_of(path)):
            state[path] = OTHER
        elif is_one_file and path.casefold() in twins and not swaps[path][0]:
            state[path] = ABSENT
    return state


def hash_exact(store: ObjectStore, paths: Collection[str], *, save: bool = False) -> dict[str, str]:
    """The mode and object of these files, byte for byte. With `save`, the store keeps them."""
    if not paths:
        return {}
    with store.scratch() as scratch:
        git = scratch.exact(store.exact)
        # What is saved may be the only copy by the time that the power fails.
        durable = git.configured("core.fsync=loose-object", "core.fsyncMethod=batch")
        add = ("update-index", "-z", "--add", "--remove", *([] if save else ["--info-only"]))
        commands = [durable.command(*add, "--stdin", stdin=terminated(paths)), git.command(*_LIST)]
        return dict(map(parse_stage, fields(store.run(commands)[-1])))


def read_exact(store: ObjectStore, paths: Collection[str], *, save: bool) -> dict[str, str]:
    """The exact entries of these paths, permissions included; ABSENT where there is no file."""
    found = _reachable(store, paths)
    hashes = hash_exact(
        store, [p for p in paths if p in found and not found[p].is_folder], save=save
    )
    entries = {path: f"{hashes[path]} {stat.S_IMODE(found[path].mode):o}" for path in hashes}
    return dict.fromkeys(paths, ABSENT) | entries


def existing_folders(store: ObjectStore, paths: Collection[str]) -> list[str]:
    """Those of the paths, and of the folders above them, that are folders."""
    return sorted(path for path, facts in _reachable(store, paths).items() if facts.is_folder)


def write_files(store: ObjectStore, swaps: Swaps, sources: Sequence[str]) -> None:
    """Give each path its new entry. `sources` are the paths of other stores that hold them."""
    if not swaps:
        return
    permissions = _permissions(swaps)
    if gone := [path for path, (_, new) in swaps.items() if not new]:
        store.run([_for_each(store, ["rm", "-f"], gone)])
        on_folders(store, "rmdir", {posixpath.dirname(path) for path in gone} - {""})
    wanted = {path: new for path, (_, new) in swaps.items() if new}
    with store.scratch() as scratch:
        exact = scratch.exact(store.exact).configured(**store.borrowing(*sources))
        converting = scratch.with_index(store.reading_also(*sources))
        commands = []
        for git, kind in ((exact, True), (converting, False)):
            if entries := {p: entry for p, entry in wanted.items() if is_exact(entry) == kind}:
                commands.append(git.command(*_SET_ENTRIES, stdin=index_info(entries)))
                commands.append(git.command("checkout-index", "--all", "--force"))
        store.run(commands)
    store.run([_for_each(store, ["chmod", octal], paths) for octal, paths in permissions.items()])


def ignored_in(store: ObjectStore, git: HostGit, tree: str, paths: Collection[str]) -> set[str]:
    """Those of the paths that the tree's own rules ignore. `git` can read that tree."""
    above = {
        ".gitignore",
        *(f"{folder}/.gitignore" for path in paths for folder in parents_of(path)),
    }
    rules = {path: entry for path, entry in entries_of(git, tree).items() if path in above}
    with store.scratch() as scratch:
        folder, git = scratch.folder, scratch.converting(git)
        git_dir = posixpath.dirname(store.locations.index_file)
        store.run(
            [
                Command(["mkdir", folder]),
                git.command(*_SET_ENTRIES, stdin=index_info(rules)),
                git.command("checkout-index", "--all", f"--prefix={folder}/"),
            ]
        )
        there = git.at(folder, f"--git-dir={git_dir}", "--work-tree=.")
        # The ./ keeps a name that starts with a colon from being read as a pathspec's magic.
        names = terminated(f"./{path}" for path in paths)
        result = store.host.run(
            there.argv("check-ignore", "-z", "--no-index", "--stdin"),
            stdin=os.fsencode(names),
            check=False,
        )
    # It exits with 1 if none is ignored.
    return set() if result.code == 1 else {path[2:] for path in fields(there.output(result))}


def on_folders(store: ObjectStore, program: str, folders: Collection[str]) -> None:
    """Run `mkdir -p` or `rmdir -p` on these folders, as far as nothing is in the way."""
    if folders:
        # From the top of the checkout, so that rmdir never climbs above it.
        argv = ["sh", "-c", 'cd "$1" && xargs -0 "$2" -p --', "sh", store.folder, program]
        run_batch(store.host, [[Command(argv, terminated(sorted(folders)))]], timeout=None)


def _reachable(store: ObjectStore, paths: Collection[str]) -> dict[str, Metadata]:
    """What is at the paths and the folders above them, except behind a link."""
    parents = {parent for path in paths for parent in parents_of(path)}
    found = read_metadata(store.host, store.folder, {*paths, *parents})
    links = {parent for parent in parents if parent in found and not found[parent].is_folder}
    return {path: facts for path, facts in found.items() if links.isdisjoint(parents_of(path))}


def _files_at_or_around(store: ObjectStore, swaps: Swaps) -> set[str]:
    """The files at these paths, in place of a folder above one, or in a folder that is at one."""
    reachable = _reachable(store, swaps)
    found = {path for path, facts in reachable.items() if not facts.is_folder}
    top = f"{store.folder}/"
    folders = [top + path for path in swaps if path in reachable and path not in found]
    if folders:
        listing = store.host.run(["find", *folders, "!", "-type", "d", "-print0"], check=False)
        found.update(path.removeprefix(top) for path in fields(listing.text))
    return found


def _hash_converted(store: ObjectStore, swaps: Swaps) -> dict[str, str]:
    """The entries that `git add` would give those paths that are expected in git's own form."""
    # Starting from an expected entry gives the line endings and modes that `git add` would.
    seeds = {
        path: entry
        for path, pair in swaps.items()
        for entry in reversed(pair)
        if entry not in (ABSENT, UNREAD) and not is_exact(entry)
    }
    if not seeds:
        return {}
    with store.scratch() as scratch:
        git = scratch.converting(store.combined)
        read = ("update-index", "-z", "--info-only", "--remove", "--stdin")
        commands = [
            git.command(*_SET_ENTRIES, stdin=index_info(seeds)),
            git.command(*read, stdin=terminated(seeds)),
            git.command(*_LIST),
        ]
        return dict(map(parse_stage, fields(store.run(commands)[-1])))


def _ignores_case(store: ObjectStore) -> bool:
    return store.checkout.run("config", "--bool", "core.ignoreCase", check=False) == "true"


def _permissions(swaps: Swaps) -> Mapping[str, list[str]]:
    """By octal permissions, the files that are to have them. git knows only whether one runs."""
    wanted = defaultdict(list)
    for path, (old, new) in swaps.items():
        if not new or new.startswith(_LINK):
            continue
        if is_exact(new) and not new.endswith(SAME_PERMISSIONS):
            wanted[new.rpartition(" ")[2]].append(path)
        elif is_exact(old) and old[:6] == new[:6] and not old.endswith(SAME_PERMISSIONS):
            wanted[old.rpartition(" ")[2]].append(path)
    return wanted


def _for_each(store: ObjectStore, argv: Sequence[str], paths: Collection[str]) -> Command:
    return Command(["xargs", "-0", *argv], terminated(f"{store.folder}/{path}" for path in paths))
