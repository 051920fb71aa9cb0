"""Keeping Git LFS content beyond the reach of `git lfs prune`, and putting it back."""

import posixpath
import re
from collections.abc import Collection

from thurbox.git.command import HostGit
from thurbox.hosts.base import Host

_LARGEST_POINTER = 1024
_POINTER_OID = re.compile(r"^oid sha256:([0-9a-f]{64})$", re.MULTILINE)


def has_content(git: HostGit) -> bool:
    """Whether git-lfs has ever stored a file in the repository."""
    return git.host.kind(_store(git)) is not None


def keep(git: HostGit, objects: Collection[str], folder: str) -> None:
    """Copy to `folder` the content that the LFS pointers among these objects stand for."""
    if not objects or not git.host.kind(store := _store(git)):
        return
    shape = "%(objectname) %(objecttype) %(objectsize)"
    facts = git.cat_file(batch_check=shape, istream="".join(f"{name}\n" for name in objects))
    blobs = re.findall(r"^(\w+) blob (\d+)$", facts, re.MULTILINE)
    small = "".join(f"{name}\n" for name, size in blobs if int(size) <= _LARGEST_POINTER)
    oids = set(_POINTER_OID.findall(git.cat_file("--batch", istream=small)))
    for oid in oids.difference(git.host.list_dir(folder)):
        if git.host.kind(source := _path_in(store, oid)):
            _link_or_copy(git.host, source, f"{folder}/{oid}")


def put_back(git: HostGit, folder: str) -> None:
    """Give the repository what `keep` copied to `folder`, and it has lost since."""
    if oids := [name for name in git.host.list_dir(folder) if not name.endswith(".draft")]:
        store = _store(git)
        for oid in oids:
            if not git.host.kind(target := _path_in(store, oid)):
                _link_or_copy(git.host, f"{folder}/{oid}", target)


def _store(git: HostGit) -> str:
    git_dir = git.rev_parse("--path-format=absolute", "--git-common-dir")
    storage = git.config("lfs.storage", with_exceptions=False) or "lfs"
    return f"{posixpath.join(git_dir, storage)}/objects"


def _path_in(store: str, oid: str) -> str:
    return f"{store}/{oid[:2]}/{oid[2:4]}/{oid}"


def _link_or_copy(host: Host, source: str, target: str) -> None:
    host.run(["mkdir", "-p", posixpath.dirname(target)])
    if host.run(["ln", source, target], check=False).code:
        host.run(["cp", source, f"{target}.draft"], timeout=None)
        host.move(f"{target}.draft", target)
