"""How much a checkout differs from its base, in as few git calls as will do."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from thurbox.git.command import HostGit
from thurbox.git.diff import changed_files
from thurbox.git.invocation import fields, terminated
from thurbox.git.merging import joined
from thurbox.hosts.metadata import read_metadata

MOST_UNTRACKED = 2000
_LARGEST_COUNTED_BYTES = 1024 * 1024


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


class Counter:
    def __init__(self, git: HostGit, start_commit: str | None) -> None:
        # Threads would only add to the CPU time.
        self._git = git.configured("core.preloadIndex=false")
        self._start_commit = start_commit
        self._known: tuple[list[str], Standing] | None = None

    def count(self, base_refs: Sequence[str] = (), squashed: Sequence[str] = ()) -> Count:
        """Count the work now. `squashed` are its commits that the base holds under another name."""
        branch = self._git.current_branch()
        standing = self._standing([*base_refs, *squashed])
        paths = fields(self._git.ls_files("-z", "--others", "--exclude-standard"))[:MOST_UNTRACKED]
        files = changed_files(self._git, standing.fork_point, None)
        added = self._lines_in(paths) + sum(file.added for file in files)
        removed = sum(file.removed for file in files)
        return Count(branch, added, removed, standing.ahead, standing.behind)

    def _standing(self, revisions: Sequence[str]) -> Standing:
        commits = self._git.commits_of(["HEAD", *revisions])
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
        """The lines of those files that are text and not large."""
        host, folder = self._git.host, self._git.folder
        found = read_metadata(host, folder, paths).items()
        small = (p for p, facts in found if facts.is_file and facts.size <= _LARGEST_COUNTED_BYTES)
        if not (names := terminated(f"{folder}/{path}" for path in small)):
            return 0
        argv = ["env", "LC_ALL=C", "xargs", "-0", "grep", "-Ich", ""]
        return sum(map(int, host.run(argv, stdin=os.fsencode(names), check=False).stdout.split()))
