"""Moving a folder so that, whenever the move is killed, every copy that has its name is whole."""

import posixpath

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError
from thurbox.hosts.base import Host


def can_rename(host: Host, source: str, target: str) -> bool:
    """Whether one path can be renamed to the other, which is so where a hard link can be made."""
    probes = f"{source}.probe", f"{target}.probe"
    host.make_dirs(posixpath.dirname(target))
    code = host.sh('touch "$1" && ln -f "$1" "$2"', *probes, check=False).code
    host.remove(*probes)
    return not code


def move_whole(host: Host, source: str, target: str, scratch: tuple[str, str]) -> None:
    """Rename a folder; across file systems, copy it, verify the copy and delete the original.

    `scratch` is a spare path on the source's file system, and one on the target's.
    """
    retired, draft = scratch
    host.remove(retired, draft)
    if can_rename(host, retired, draft):
        host.move(source, target)
        return
    host.run(["cp", "-RPp", source, draft], timeout=None)
    try:
        HostGit(host, "/").diff("--no-index", "--quiet", source, draft, kill_after_timeout=None)
    except GitError:
        raise ThurboxError(host.located(f"the copy of {source} differs from it")) from None
    host.move(draft, target)
    remove_whole(host, source, retired)


def remove_whole(host: Host, folder: str, scratch: str) -> None:
    """Delete a folder if it is there. `scratch` is a spare path on its file system."""
    if host.kind(folder):
        host.remove(scratch)
        host.move(folder, scratch)
        host.remove(scratch)
