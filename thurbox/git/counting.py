"""How much a checkout differs from its base, in as few git calls as will do."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from thurbox.git.command import HostGit, fields

MOST_UNTRACKED = 2000

# Lines of text files up to 1 MiB.
_COUNT_LINES = """
cd "$1" && shift && LC_ALL=C find "$@" -prune -type f -size -2049 -exec grep -Ich '' {} +
"""


class Standing(NamedTuple):
    fork_point: str
    ahead: int
    behind: int


class Counter:
    def __init__(self, git: HostGit, base_refs: Sequence[str], start_commit: str | None) -> None:
        # Threads would only add to the CPU time.
        self._git = git.configured("core.preloadIndex=false")
        self._base_refs = base_refs
        self._start_commit = start_commit
        self._known: tuple[list[str], Standing] | None = None

    def count(self) -> tuple[str | None, int, int, int, int]:
        """The branch, lines added and removed, and commits ahead and behind."""
        branch = self._git.current_branch()
        standing = self._standing()
        added, removed = self._untracked_lines(), 0
        options = ("--numstat", "-M", "-l200", "--ignore-submodules=dirty")
        for line in self._git.diff_index(*options, standing.fork_point, "--").split("\n"):
            plus, _, rest = line.partition("\t")
            if plus.isdigit():
                added += int(plus)
                removed += int(rest.partition("\t")[0])
        return branch, added, removed, standing.ahead, standing.behind

    def _standing(self) -> Standing:
        commits = self._git.commits_of(["HEAD", *self._base_refs])
        if not (head := commits.pop("HEAD", None)):
            return Standing(self._git.hash_object("-t", "tree", "--stdin"), 0, 0)
        bases = sorted(set(commits.values())) or [self._start_commit or head]
        if bases == [head]:
            return Standing(head, 0, 0)
        if not self._known or self._known[0] != [head, *bases]:
            fork_point = self._git.merge_base(head, *bases, with_exceptions=False)
            ahead = int(self._git.rev_list("--count", head, "--not", *bases))
            behind = int(self._git.rev_list("--count", *bases, "--not", head))
            standing = Standing(fork_point or self._start_commit or head, ahead, behind)
            self._known = [head, *bases], standing
        return self._known[1]

    def _untracked_lines(self) -> int:
        paths = fields(self._git.ls_files("-z", "--others", "--exclude-standard", ":/"))
        if not paths:
            return 0
        names = os.fsencode("".join(f"./{path}\0" for path in paths[:MOST_UNTRACKED]))
        argv = ["xargs", "-0", "sh", "-c", _COUNT_LINES, "sh", self._git.folder]
        return sum(map(int, self._git.host.run(argv, stdin=names, check=False).stdout.split()))
