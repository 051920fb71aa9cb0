"""What changes between two trees, path by path, and how git spells it."""

from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE
from thurbox.git.invocation import fields, terminated

ABSENT = ""
BLOCKED = "blocked"
# By path: what it is, and what it is to be. Each is "MODE OBJECT", or ABSENT.
Swaps = dict[str, tuple[str, str]]
RAW = ("-z", "--no-renames", "--ignore-submodules=none")


def differences(git: HostGit, old: str, new: str) -> Swaps:
    """Between two trees or commits."""
    return parse_raw(git.diff_tree("-r", *RAW, old, new))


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


def parse_raw(listing: str) -> Swaps:
    words, swaps = fields(listing), {}
    for record, path in zip(words[::2], words[1::2], strict=True):
        old_mode, new_mode, old_object, new_object, _ = record[1:].split(" ")
        swaps[path] = _entry(old_mode, old_object), _entry(new_mode, new_object)
    return swaps


def _entry(mode: str, name: str) -> str:
    return ABSENT if mode == "000000" else f"{mode} {name}"


def parse_stage(record: str) -> tuple[str, str]:
    facts, path = record.split("\t", 1)
    return facts[:-2] if facts.endswith(" 0") else BLOCKED, path


def index_info(entries: dict[str, str]) -> str:
    return terminated(f"{entry}\t{path}" for path, entry in entries.items())
