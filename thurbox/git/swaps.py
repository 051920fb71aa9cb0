"""What changes in a checkout, path by path, and how git spells it."""

from collections.abc import Iterator, Mapping

from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE
from thurbox.git.invocation import fields, terminated

# An entry says what is at a path: "MODE OBJECT" for a file as git stores it, which filters and
# line endings may change on its way out, or "MODE OBJECT PERMISSIONS" for one byte for byte.
ABSENT = ""
UNREAD = "unread"  # whatever file is there: one that is too large to have been read yet
OTHER = "other"  # neither of the entries that were expected
SAME_PERMISSIONS = "same"  # in place of octal ones: those of the file that it replaces
# By path: the entry that it has, and the one that it is to have.
Swaps = dict[str, tuple[str, str]]
RAW = ("-z", "--no-renames", "--ignore-submodules=none")


def differences(git: HostGit, old: str, new: str) -> Swaps:
    """The swaps from one tree or commit to another."""
    return parse_raw(git.diff_tree("-r", *RAW, old, new))


def entries_of(git: HostGit, tree: str) -> dict[str, str]:
    """Every file in a tree, with its entry."""
    records = (record.split("\t", 1) for record in fields(git.ls_tree("-r", "-z", tree)))
    return {path: " ".join(facts.split(" ")[::2]) for facts, path in records}


def reverse(swaps: Swaps) -> Swaps:
    return {path: (new, old) for path, (old, new) in swaps.items()}


def changing(swaps: Swaps) -> Swaps:
    """Those swaps whose two entries differ."""
    return {path: pair for path, pair in swaps.items() if pair[0] != pair[1]}


def without_submodules(swaps: Swaps) -> Swaps:
    """The swaps of files alone, with a submodule counting as no file."""
    return {
        path: (old, new)
        for path, pair in swaps.items()
        for old, new in [[ABSENT if entry.startswith(SUBMODULE) else entry for entry in pair]]
        if old != new
    }


def is_exact(entry: str) -> bool:
    return entry.count(" ") == 2


def without_permissions(entry: str) -> str:
    return " ".join(entry.split(" ")[:2])


def object_of(entry: str) -> str:
    return entry.split(" ")[1]


def parse_raw(listing: str) -> Swaps:
    """Read the output of a diff command that was given RAW. A path in conflict becomes OTHER."""
    words, swaps = fields(listing), {}
    for record, path in zip(words[::2], words[1::2], strict=True):
        old_mode, new_mode, old_object, new_object, status = record[1:].split(" ")
        new = OTHER if status == "U" else _entry(new_mode, new_object)
        swaps[path] = _entry(old_mode, old_object), new
    return swaps


def parse_stage(record: str) -> tuple[str, str]:
    """Read a record of `ls-files --stage`, as a path and its entry."""
    facts, path = record.split("\t", 1)
    return path, facts[:-2] if facts.endswith(" 0") else OTHER


def index_info(entries: Mapping[str, str], like: str = "") -> str:
    """The input of `update-index -z --index-info`. To remove paths, give any object as `like`."""
    # Removals first, since a file may take the place of a folder.
    ordered = sorted(entries.items(), key=lambda item: item[1] != ABSENT)
    return terminated(f"{without_permissions(e) or f'0 {like}'}\t{path}" for path, e in ordered)


def parents_of(path: str) -> Iterator[str]:
    """The folders that lead to a relative path, the nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def _entry(mode: str, name: str) -> str:
    return ABSENT if mode == "000000" else f"{mode} {name}"
