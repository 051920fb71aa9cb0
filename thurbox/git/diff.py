"""The difference between two trees, as files and numbered lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from thurbox.git.command import HostGit

LARGEST_SHOWN_BYTES = 2 * 1024 * 1024
MOST_LINES_IN_FILE = 50_000
MOST_LINES = 200_000
_MOST_NAMED_FILES = 1000

HUNK, CONTEXT, ADDED, REMOVED, NOTE = "@", " ", "+", "-", "\\"

_STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_OPTIONS = ("-r", "-z", "--raw", "-M", "-l1000", "--ignore-submodules=none")


class DiffLine(NamedTuple):
    kind: str
    old: int  # 0 where it has no number on that side
    new: int
    text: str


@dataclass
class FileDiff:
    path: str
    status: str  # added, deleted, modified or renamed
    old_path: str | None = None
    modes: tuple[str, str] | None = None  # if they differ
    added: int = 0
    removed: int = 0
    hidden: str | None = None  # why it has no patch: binary, too large, or left out
    patch: str = ""  # from its first hunk on
    objects: tuple[str, ...] = field(default=(), repr=False)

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
                old, new = int(header[1]) - 1, int(header[2]) - 1
                add(DiffLine(HUNK, 0, 0, line))
            else:
                add(DiffLine(NOTE, 0, 0, line[2:]))
        return lines


def changed_files(git: HostGit, old: str, new: str) -> list[FileDiff]:
    """Without their patches."""
    words = iter(_diff(git, "--numstat", old, new).split("\0")[:-1])
    found: list[FileDiff] = []
    counted = 0
    for word in words:
        if word.startswith(":"):
            found.append(_parse_raw(word, words))
            continue
        added, removed, path = word.split("\t", 2)
        if not path:
            next(words), next(words)  # A rename's two names.
        file, counted = found[counted], counted + 1
        if added == "-":
            file.hidden = "binary"
        else:
            file.added, file.removed = int(added), int(removed)
    return found


def read_diff(git: HostGit, old: str, new: str) -> list[FileDiff]:
    found = changed_files(git, old, new)
    _tell_large_from_binary(git, [file for file in found if file.hidden])
    room, shown = MOST_LINES, []
    for file in (file for file in found if not file.hidden):
        if file.added + file.removed > min(room, MOST_LINES_IN_FILE):
            file.hidden = "too large"
        else:
            room -= file.added + file.removed
            shown.append(file)
    if all(file.added + file.removed == 0 for file in found if file.hidden):
        _fill(shown, _diff(git, "-p", old, new))
        return found
    for start in range(0, len(shown), _MOST_NAMED_FILES):
        batch = shown[start : start + _MOST_NAMED_FILES]
        names = [f":(literal){p}" for file in batch for p in (file.path, file.old_path) if p]
        _fill(batch, _diff(git, "-p", old, new, "--", *names))
    return found


def _diff(git: HostGit, *arguments: str) -> str:
    settings = (f"core.bigFileThreshold={LARGEST_SHOWN_BYTES}", "diff.suppressBlankEmpty=false")
    return str(git.configured(*settings).diff_tree(*_OPTIONS, *arguments))


def _parse_raw(record: str, words: Iterator[str]) -> FileDiff:
    old_mode, new_mode, old_object, new_object, status = record[1:].split(" ")
    old_path = next(words) if status[0] == "R" else None
    has_new_mode = old_mode != new_mode and status[0] not in "AD"
    return FileDiff(
        next(words),
        _STATUSES.get(status[0], "modified"),
        old_path,
        (old_mode, new_mode) if has_new_mode else None,
        objects=tuple(name for name in (old_object, new_object) if name.strip("0")),
    )


def _fill(wanted: list[FileDiff], output: str) -> None:
    listing, _, text = output.partition("\0\0")
    words = iter(listing.split("\0") if listing else ())
    paths = [_parse_raw(word, words).path for word in words]
    patches: list[str] = []
    previous = None
    # Every line of content starts with a sign, so none can pass for a header.
    for section in f"\n{text}".split("\ndiff --git ")[1:]:
        header, start = section.partition("\n")[0], section.find("\n@@ ")
        hunks = section[start + 1 :] + "\n" if start >= 0 else ""
        # A file that became a link is two sections under one header.
        patches.append(patches.pop() + hunks if header == previous else hunks)
        previous = header
    by_path = dict(zip(paths, patches, strict=True))
    for file in wanted:
        file.patch = by_path.get(file.path, "")


def _tell_large_from_binary(git: HostGit, binaries: list[FileDiff]) -> None:
    if not (names := [name for file in binaries for name in file.objects]):
        return
    sizes = git.cat_file(batch_check="%(objectsize)", istream="\n".join(names)).split("\n")
    large = {
        n for n, s in zip(names, sizes, strict=True) if s.isdigit() and int(s) > LARGEST_SHOWN_BYTES
    }
    for file in binaries:
        if not large.isdisjoint(file.objects):
            file.hidden = "too large"
