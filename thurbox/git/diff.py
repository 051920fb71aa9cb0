"""The difference between two trees, as files and numbered lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from thurbox.git.command import HostGit
from thurbox.git.invocation import fields

LARGEST_SHOWN_BYTES = 2 * 1024 * 1024
# To tell whether a file was moved and edited, git loads it whole.
_LARGEST_COMPARED_BYTES = 32 * 1024 * 1024

SUBMODULE = "160000"
HUNK, CONTEXT, ADDED, REMOVED, NOTE = "@", " ", "+", "-", "\\"

_STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class DiffLine(NamedTuple):
    kind: str
    old: int  # 0 where it has no number on that side
    new: int
    text: str


class Hunk(NamedTuple):
    """The numbers of a hunk's lines on each side, context included."""

    old: range
    new: range

    def holds(self, line: DiffLine) -> bool:
        return line.new in self.new if line.new else line.old in self.old


class Side(NamedTuple):
    mode: str
    object: str


@dataclass
class FileDiff:
    path: str
    status: str  # added, deleted, modified or renamed
    old_path: str | None = None
    added: int = 0
    removed: int = 0
    hidden: str | None = None  # why it has no patch: binary, too large, or left out
    patch: str = ""  # from its first hunk on
    sides: tuple[Side | None, Side | None] = (None, None)
    apart: str | None = None  # why an approval leaves it out unless it is picked

    @property
    def modes(self) -> tuple[str, str] | None:
        """The old and the new mode, if they differ."""
        old, new = self.sides
        return (old.mode, new.mode) if old and new and old.mode != new.mode else None

    def hunks(self) -> list[Hunk]:
        return [Hunk(_numbers(*h[:2]), _numbers(*h[2:])) for h in _HUNK.findall(self.patch)]

    def lines(self) -> list[DiffLine]:
        lines: list[DiffLine] = []
        add, make, old, new = lines.append, tuple.__new__, 0, 0
        for line in self.patch.split("\n")[:-1]:
            kind = line[:1]
            if kind == ADDED:
                add(make(DiffLine, (kind, 0, new := new + 1, line[1:])))
            elif kind == REMOVED:
                add(make(DiffLine, (kind, old := old + 1, 0, line[1:])))
            elif kind == CONTEXT:
                add(make(DiffLine, (kind, old := old + 1, new := new + 1, line[1:])))
            elif header := _HUNK.match(line):
                old, new = int(header[1]) - 1, int(header[3]) - 1
                add(DiffLine(HUNK, 0, 0, line))
            else:
                add(DiffLine(NOTE, 0, 0, line[2:]))
        return lines


def changed_files(git: HostGit, old: str, new: str | None) -> list[FileDiff]:
    """The files that differ, without their patches. With no `new`, as they are on disk."""
    found = _listing(git, "-M100%", old, new)
    deleted = [file for file in found if file.status == "deleted"]
    if not (deleted and any(file.status == "added" for file in found)):
        return found
    sizes = sizes_of(git, [f.sides[0].object for f in deleted if f.hidden and f.sides[0]])
    is_affordable = all(size <= _LARGEST_COMPARED_BYTES for size in sizes.values())
    return _listing(git, "-M", old, new) if is_affordable else found


def sizes_of(git: HostGit, objects: Sequence[str]) -> dict[str, int]:
    """The sizes of those objects that the repository has."""
    if not objects:
        return {}
    sizes = git.cat_file(batch_check="%(objectsize)", istream="\n".join(objects)).split("\n")
    return {name: int(size) for name, size in zip(objects, sizes, strict=True) if size.isdigit()}


def _numbers(first: str, count: str) -> range:
    # A side without lines names the line before it.
    start = int(first) + (count == "0")
    return range(start, start + int(count or 1))


def _listing(git: HostGit, renames: str, old: str, new: str | None) -> list[FileDiff]:
    git = git.configured(f"core.bigFileThreshold={LARGEST_SHOWN_BYTES}")
    options = ("-z", "--raw", "--numstat", renames, "-l1000")
    if new:
        output = git.diff_tree("-r", *options, "--ignore-submodules=none", old, new)
    else:
        output = git.diff_index(*options, "--ignore-submodules=dirty", old, "--")
    words, listed, found = iter(fields(output)), {}, []
    for word in words:
        if word.startswith(":"):
            file = _parse_raw(word, words)
            listed[file.path] = file
            continue
        # A file that was only touched is listed, but not counted.
        added, removed, path = word.split("\t", 2)
        found.append(file := listed[path or [next(words), next(words)][1]])
        if added == "-":
            file.hidden = "binary"
        else:
            file.added, file.removed = int(added), int(removed)
    return found


def _parse_raw(record: str, words: Iterator[str]) -> FileDiff:
    old_mode, new_mode, old_object, new_object, status = record[1:].split(" ")
    old_path = next(words) if status[0] == "R" else None
    old = Side(old_mode, old_object) if int(old_mode) else None
    new = Side(new_mode, new_object) if int(new_mode) else None
    return FileDiff(next(words), _STATUSES.get(status[0], "modified"), old_path, sides=(old, new))
