"""Reading the patches of changed files, in bounded memory however large the change is."""

import io
import posixpath
import re
from collections.abc import Iterator, Sequence

from thurbox.git.command import HostGit
from thurbox.git.diff import LARGEST_SHOWN_BYTES, SUBMODULE, FileDiff, Hunk, changed_files, sizes_of
from thurbox.git.invocation import TIMEOUT

MOST_LINES_IN_FILE = 50_000
MOST_LINES = 200_000
MOST_BYTES = 16 * 1024 * 1024
_BATCH_BYTES = 8 * 1024 * 1024
TOO_LARGE = "too large"
USUAL_CONTEXT = 3

_SECTION = re.compile(r"^diff --git a/(\d+)", re.MULTILINE)


def read_diff(git: HostGit, old: str, new: str) -> list[FileDiff]:
    """The files that differ between two trees. Past a limit, the largest get no patch."""
    found = changed_files(git, old, new)
    sizes = sizes_of(git, [side.object for file in found for side in file.sides if side])
    weighed = [([sizes.get(side.object, 0) for side in f.sides if side], f) for f in found]
    lines, wanted = 0, []
    for weights, file in sorted(weighed, key=lambda pair: sum(pair[0])):
        changed = file.added + file.removed
        if file.hidden:
            file.hidden = TOO_LARGE if max(weights) > LARGEST_SHOWN_BYTES else file.hidden
        elif changed > min(MOST_LINES - lines, MOST_LINES_IN_FILE):
            file.hidden = TOO_LARGE
        elif changed:
            lines += changed
            wanted.append((sum(weights), file))
    room = MOST_BYTES
    for batch in _batches(wanted):
        patches = _patches(git, batch, USUAL_CONTEXT) if room > 0 else [""] * len(batch)
        for file, patch in zip(batch, patches, strict=True):
            room -= len(patch)
            if room > 0:
                file.patch = patch
            else:
                file.hidden = TOO_LARGE
    return found


def wider_patch(git: HostGit, file: FileDiff, context: int) -> str:
    """A file's patch, with this many lines around each change."""
    return _patches(git, [file], context)[0]


def without_hunk(git: HostGit, old_blob: str, new_blob: str, hunk: Hunk) -> str:
    """Write a blob that is the new one, with the old one's lines in place of a hunk's."""

    def lines_of(blob: str) -> list[bytes]:
        printed = git.host.run(git.argv("cat-file", "blob", blob), timeout=TIMEOUT)
        return io.BytesIO(printed.stdout).readlines()

    old, new = lines_of(old_blob), lines_of(new_blob)
    new[hunk.new.start - 1 : hunk.new.stop - 1] = old[hunk.old.start - 1 : hunk.old.stop - 1]
    writing = git.argv("hash-object", "-w", "--no-filters", "--stdin")
    return git.output(git.host.run(writing, stdin=b"".join(new), timeout=TIMEOUT, check=False))


def _batches(weighed: Sequence[tuple[int, FileDiff]]) -> Iterator[list[FileDiff]]:
    batch: list[FileDiff] = []
    total = 0
    for weight, file in weighed:
        if batch and total + weight > _BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(file)
        total += weight
    yield from filter(None, [batch])


def _patches(git: HostGit, files: Sequence[FileDiff], context: int) -> list[str]:
    trees: tuple[list[str], list[str]] = [], []
    for number, file in enumerate(files):
        # With its ending, by which .gitattributes says how to name the function of a hunk.
        ending = posixpath.splitext(file.path)[1]
        name = f"{number}{ending if re.fullmatch(r'[.][A-Za-z0-9]+', ending) else ''}"
        for tree, side in zip(trees, file.sides, strict=True):
            if side:
                kind = f"{SUBMODULE} commit" if side.mode == SUBMODULE else "100644 blob"
                tree.append(f"{kind} {side.object}\t{name}\n")
    # Two trees of numbered files, so that git diffs just these pairs and no name needs parsing.
    listing = "".join([*trees[0], "\n", *trees[1], "\n"])
    old, new = git.mktree("--batch", "--missing", istream=listing).split()
    plain = git.configured("diff.suppressBlankEmpty=false")
    output = plain.diff_tree(f"-U{context}", "--text", "--ignore-submodules=none", old, new)
    patches = [""] * len(files)
    # Every line of content starts with a sign, so none can pass for a header.
    _, *words = _SECTION.split(f"{output}\n")
    for number_text, section in zip(words[::2], words[1::2], strict=True):
        if (start := section.find("\n@@ ")) >= 0:
            patches[int(number_text)] += section[start + 1 :]
    return patches
