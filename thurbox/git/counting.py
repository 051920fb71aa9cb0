"""How much a checkout differs from its base, in as few git calls as will do."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from thurbox.git.command import HostGit
from thurbox.git.diff import changed_files
from thurbox.git.invocation import fields
from thurbox.git.merging import joined

MOST_UNTRACKED = 2000

_UNTRACKED = "git -c core.fsmonitor= ls-files -z --others --exclude-standard | head -c 1000000"
# Lines of text files up to 1 MiB.
_COUNT_LINES = """
cd "$1" && shift && LC_ALL=C find "$@" -prune -type f -size -2049 -exec grep -Ich '' {} +
"""


class Standing(NamedTuple):
    fork_point: str
    ahead: int
    behind: int


class Count(NamedTuple):
    branch: str | None
    added: int
    removed: int
    ahead: int
    behind: int
    paths: frozenset[str]


class Counter:
    def __init__(self, git: HostGit, base_refs: Sequence[str], start_commit: str | None) -> None:
        # Threads would only add to the CPU time.
        self._git = git.configured("core.preloadIndex=false")
        self._base_refs = base_refs
        self._start_commit = start_commit
        self._known: tuple[list[str], Standing] | None = None

    def count(self, squashed: Sequence[str] = ()) -> Count:
        """`squashed` are commits of its own that the base holds under another name."""
        branch = self._git.current_branch()
        standing = self._standing(squashed)
        paths = fields(self._git.script(_UNTRACKED).text)[:MOST_UNTRACKED]
        files = changed_files(self._git, standing.fork_point, None)
        added = self._lines_in(paths) + sum(file.added for file in files)
        removed = sum(file.removed for file in files)
        paths += [path for file in files for path in (file.path, file.old_path) if path]
        return Count(branch, added, removed, standing.ahead, standing.behind, frozenset(paths))

    def _standing(self, squashed: Sequence[str]) -> Standing:
        commits = self._git.commits_of(["HEAD", *self._base_refs, *squashed])
        if not (head := commits.pop("HEAD", None)):
            return Standing(self._git.hash_object("-t", "tree", "--stdin"), 0, 0)
        bases = sorted(set(commits.values())) or [self._start_commit or head]
        if bases == [head]:
            return Standing(head, 0, 0)
        if not self._known or self._known[0] != [head, *bases]:
            forks = self._git.merge_base("--all", head, *bases, with_exceptions=False).split()
            fork_point = joined(self._git, forks or [self._start_commit or head])
            ahead = int(self._git.rev_list("--count", head, "--not", *bases))
            behind = int(self._git.rev_list("--count", *bases, "--not", head))
            standing = Standing(fork_point, ahead, behind)
            self._known = [head, *bases], standing
        return self._known[1]

    def _lines_in(self, paths: Sequence[str]) -> int:
        if not paths:
            return 0
        names = os.fsencode("".join(f"./{path}\0" for path in paths))
        argv = ["xargs", "-0", "sh", "-c", _COUNT_LINES, "sh", self._git.folder]
        return sum(map(int, self._git.host.run(argv, stdin=names, check=False).stdout.split()))
