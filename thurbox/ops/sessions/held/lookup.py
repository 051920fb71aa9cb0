"""Finding the files that paths, folders and patterns stand for on a host, and their links."""

import os
import posixpath
import shlex
from collections.abc import Collection
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from thurbox.git.command import HostGit
from thurbox.git.invocation import fields, terminated
from thurbox.hosts.base import Host


class File(NamedTuple):
    path: str  # There may be nothing there.
    links: list[str]  # on the way to it, itself included
    real: str  # where they lead


def files_at(host: Host, paths: list[str]) -> list[File]:
    folders = {path for path, kind in zip(paths, host.kinds(paths), strict=True) if kind == "dir"}
    patterns = [*filter(_is_pattern, paths), *(f"{folder}/**" for folder in folders)]
    paths = sorted({*paths, *(path for pattern in patterns for path in _matches(host, pattern))})
    steps = {path: [path, *map(str, PurePosixPath(path).parents)] for path in paths}
    links = found_among(host, {step for way in steps.values() for step in way}, "-type", "l")
    linked = [path for path in paths if not links.isdisjoint(steps[path])]
    answers = _for_each(host, 'for path; do readlink -f "$path"; printf "\\0"; done', linked)
    real = {path: line.removesuffix("\n") for path, line in zip(linked, answers, strict=True)}
    return [
        File(path, [step for step in steps[path] if step in links], real.get(path) or path)
        for path in paths
        if path not in folders or path in links
    ]


def found_among(host: Host, paths: Collection[str], *tests: str) -> set[str]:
    """The paths that are there, and pass these tests of `find`. Links are not followed."""
    return set(_for_each(host, f'find "$@" -prune {shlex.join(tests)} -print0 || :', paths))


def _for_each(host: Host, script: str, paths: Collection[str]) -> list[str]:
    """Give a script the paths, which may be too many for one command line."""
    if not paths:
        return []
    argv = ["xargs", "-0", "sh", "-c", script, "sh"]
    return fields(host.run(argv, stdin=os.fsencode(terminated(paths))).text)


def _is_pattern(text: str) -> bool:
    return any(sign in text for sign in "*?[")


def _matches(host: Host, pattern: str) -> list[str]:
    """The files that match, without those that git ignores."""
    parts = PurePosixPath(pattern).parts
    plain = list(takewhile(lambda part: not _is_pattern(part), parts))
    folder, rest = posixpath.join(*plain), "/".join(parts[len(plain) :])
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", f":(glob){rest}")
    return [f"{folder}/{name}" for name in fields(HostGit(host, folder).run(*listing, check=False))]
