"""Finding the ignored folders that a package manager or a build can make again."""

import posixpath

from thurbox.git.command import HostGit
from thurbox.git.invocation import fields
from thurbox.git.status import read_status
from thurbox.hosts.base import Host

_TAG_FILE, _TAG = "CACHEDIR.TAG", b"Signature: 8a477f597d28d172789f06886806bc55"
# An empty .git file, such as uv writes, is no repository.
_SIGNS = f"""
    -name .git ( -type d -o -size +0 ) -prune -print0
    -o -type d ( -name node_modules -o -name .venv ) -print0
    -o -type f -name {_TAG_FILE} -print0
""".split()
_FOLDERS_AT_A_TIME = 200


def find_caches(git: HostGit) -> list[str]:
    """The cache folders. One in or around a repository may hold work, and is left out."""
    # In this mode git names a folder only if all that is in it is ignored and none is tracked.
    status = read_status(git, "--ignored=traditional", "-unormal", "--ignore-submodules=all")
    ignored = [f"{git.folder}/{path[:-1]}" for path in status.ignored if path.endswith("/")]
    repositories, candidates = [], []
    for path in _find_signs(git.host, ignored):
        parent, name = posixpath.split(path)
        if name == ".git":
            repositories.append(parent)
        elif name != _TAG_FILE:
            candidates.append(path)
        elif git.host.read(path, limit=len(_TAG)) == _TAG:
            candidates.append(parent)
    outermost: list[str] = []
    for folder in sorted(candidates, key=lambda path: path.split("/")):
        if not (outermost and _is_within(folder, outermost[-1])):
            outermost.append(folder)
    return [
        folder
        for folder in outermost
        if not any(_is_within(folder, repo) or _is_within(repo, folder) for repo in repositories)
    ]


def _find_signs(host: Host, folders: list[str]) -> list[str]:
    found = []
    for start in range(0, len(folders), _FOLDERS_AT_A_TIME):
        some = folders[start : start + _FOLDERS_AT_A_TIME]
        found += fields(host.run(["find", *some, *_SIGNS], timeout=None, check=False).text)
    return found


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
