"""Finding the repository whose trust a worktree inherits."""

import os
import posixpath

from thurbox.hosts.base import Host


def repository_of(host: Host, worktree: str) -> str | None:
    """The main checkout, if it really lists `worktree`: any folder can claim to be one."""
    pointer = _path_in(host, f"{worktree}/.git", "gitdir: ")
    main, found, _ = pointer.rpartition("/.git/worktrees/")
    listed = found and posixpath.dirname(_path_in(host, f"{pointer}/gitdir"))
    return main if listed and host.resolve(listed) == host.resolve(worktree) else None


def _path_in(host: Host, file: str, prefix: str = "") -> str:
    path = os.fsdecode(host.read(file) or b"").removeprefix(prefix).removesuffix("\n")
    return path and posixpath.normpath(posixpath.join(posixpath.dirname(file), path))
