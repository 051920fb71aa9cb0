"""The two things that an agent gets unasked: its own mail, and its repository's trust."""

import os
import posixpath

from thurbox.hosts.base import Host

MAIL_COMMANDS = tuple(f"thurbox-cli message {verb}" for verb in ("send", "inbox", "reply"))

# A JSON string that holds one mail command and nothing that a shell would run, expand or redirect.
# It reads the same to `grep -E` and to JavaScript.
_BARE = r"[A-Za-z0-9_ ./:=,@%+-]"
_SINGLE_QUOTED = r"""'([^'"\\]|\\["\\nt])*'"""
_DOUBLE_QUOTED = r'\\"([^"\\$`]|\\[nt]|\\\\\\")*\\"'
QUOTED_JSON = f"{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}"
MAIL_ONLY_JSON = f'"({"|".join(MAIL_COMMANDS)})( ({_BARE}|{QUOTED_JSON})*)?"'


def repository_of(host: Host, worktree: str) -> str | None:
    """The main checkout, if it really lists `worktree`: any folder can claim to be one."""
    pointer = _path_in(host, f"{worktree}/.git", "gitdir: ")
    main, found, _ = pointer.rpartition("/.git/worktrees/")
    listed = found and posixpath.dirname(_path_in(host, f"{pointer}/gitdir"))
    return main if listed and host.resolve(listed) == host.resolve(worktree) else None


def _path_in(host: Host, file: str, prefix: str = "") -> str:
    path = os.fsdecode(host.read(file) or b"").removeprefix(prefix).removesuffix("\n")
    return path and posixpath.normpath(posixpath.join(posixpath.dirname(file), path))
