"""What `git status` says of a checkout, read without touching its index."""

from typing import NamedTuple

from thurbox.git.command import HostGit
from thurbox.git.invocation import fields


class Change(NamedTuple):
    path: str
    is_submodule: bool
    is_on_disk: bool
    is_intended: bool  # by `git add -N`
    staged: str | None  # "MODE OBJECT", if that differs from HEAD


class Status(NamedTuple):
    changes: list[Change]
    # A folder that stands for all its content ends in a slash.
    untracked: list[str]
    ignored: list[str]


def read_status(git: HostGit, *options: str) -> Status:
    status = Status([], [], [])
    output = git.status("--porcelain=v2", "-z", "--no-renames", *options, kill_after_timeout=None)
    for record in fields(output):
        kind, _, rest = record.partition(" ")
        if kind == "?":
            status.untracked.append(rest)
        elif kind == "!":
            status.ignored.append(rest)
        elif kind == "1":
            states, submodule, _, mode, disk_mode, _, blob, path = rest.split(" ", 7)
            staged = None if states[0] == "." else f"{mode} {blob}"
            on_disk = disk_mode != "000000"
            status.changes.append(
                Change(path, submodule[0] == "S", on_disk, states == ".A", staged)
            )
        elif kind == "u":
            _, submodule, _, _, _, disk_mode, _, _, _, path = rest.split(" ", 9)
            on_disk = disk_mode != "000000"
            status.changes.append(Change(path, submodule[0] == "S", on_disk, False, None))
    return status
