"""Where a change lies, by which to tell that most pairs of changes need no trial merge."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from thurbox.git.command import HostGit
from thurbox.git.diff import LARGEST_SHOWN_BYTES
from thurbox.git.invocation import fields, terminated
from thurbox.git.repository import digest
from thurbox.git.swaps import Swaps, differences, object_of, parents_of

# Of a change to more files, each counts as changed all over.
_MOST_READ = 500
_EVERY_LINE = -1
_HEADER = re.compile(r"^(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? )", re.MULTILINE)

Ranges = list[list[int]]  # each a first line and a count


class Footprint:
    """`files` has, by path, the old and the new entry, and the old lines around the changes.

    It is fit for JSON. A file without ranges counts as changed all over.
    """

    def __init__(self, files: dict[str, Any]) -> None:
        self.files = files

    @cached_property
    def signature(self) -> str:
        """A short text that is the same for the same change, whatever else the trees hold."""
        return digest(ascii(sorted(self.files.items())))[:16]

    def may_conflict_with(self, other: "Footprint") -> bool:
        """False only if git is sure to merge the two."""
        if self._folders_added_to & other._no_longer_folders:
            return True
        if other._folders_added_to & self._no_longer_folders:
            return True
        for path in self.files.keys() & other.files.keys():
            (old, new, _), (their_old, their_new, _) = self.files[path], other.files[path]
            # A file that both removed may have been moved to two places.
            is_same = new and new == their_new
            if not is_same and (old != their_old or self._lines[path] & other._lines[path]):
                return True
        return False

    @cached_property
    def _lines(self) -> dict[str, int]:
        """By path, a bit for each line."""
        return {path: _as_bits(ranges) for path, (_, _, ranges) in self.files.items()}

    @cached_property
    def _folders_added_to(self) -> set[str]:
        added = (path for path, (old, _, _) in self.files.items() if not old)
        return {folder for path in added for folder in parents_of(path)}

    @cached_property
    def _no_longer_folders(self) -> set[str]:
        """The new files, and the folders that may have been moved."""
        added = {path for path, (old, _, _) in self.files.items() if not old}
        removed = (path for path, (_, new, _) in self.files.items() if added and not new)
        return added.union(*map(parents_of, removed))


def footprint_of(git: HostGit, old: str, new: str) -> Footprint:
    """The footprint of the change from one tree or commit to another."""
    swaps = differences(git, old, new)
    edited = {path: pair for path, pair in swaps.items() if all(e[:3] == "100" for e in pair)}
    ranges = _ranges_in(git, old, new, edited) if 0 < len(edited) <= _MOST_READ else {}
    return Footprint({path: [*pair, ranges.get(path)] for path, pair in swaps.items()})


def _ranges_in(git: HostGit, old: str, new: str, edited: Swaps) -> dict[str, Ranges | None]:
    """The hunks of those files that git merges by lines, found the way a merge finds them."""
    options = ("-r", "-U3", "--full-index", "--diff-filter=M", "--no-renames")
    bounded = git.configured(f"core.bigFileThreshold={LARGEST_SHOWN_BYTES}")
    patch = bounded.run("diff-tree", *options, "--histogram", "--no-indent-heuristic", old, new)
    by_blobs: dict[tuple[str, ...], Ranges] = {}
    ranges: Ranges = []
    for old_blob, new_blob, first, count in _HEADER.findall(patch):
        if old_blob:
            ranges = by_blobs[old_blob, new_blob] = []
        else:
            ranges.append([int(first), int(count or 1)])
    drivers = fields(git.run("check-attr", "-z", "--stdin", "merge", stdin=terminated(edited)))
    return {
        path: by_blobs.get(tuple(map(object_of, edited[path])))
        for path, driver in zip(drivers[::3], drivers[2::3], strict=True)
        if driver == "unspecified"
    }


def _as_bits(ranges: Sequence[Sequence[int]] | None) -> int:
    if not ranges:
        return _EVERY_LINE
    bits = 0
    for first, count in ranges:
        bits |= ((1 << max(count, 1)) - 1) << first
    return bits
