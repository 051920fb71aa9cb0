"""The folders that sessions work in, and which of their files such a session has changed."""

import posixpath
from collections.abc import Collection
from functools import cached_property

from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError, fields
from thurbox.hosts.base import Host
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.sessions.held.lookup import found_among
from thurbox.ops.sessions.unasked import Workplaces, has_full_rights
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

_COMPARE = '[ "$(readlink "$1")" = "$(readlink "$2")" ] && cmp -s "$1" "$2"'


def start_stamp(host: Host, session: Session) -> str:
    """An empty file that is made just before a session's program first begins."""
    return f"{host.data_dir}/sessions/{session.id}/began"


class Place:
    """A worktree, a main checkout or a plain folder. Names are relative to its top."""

    def __init__(self, core: Core, host: Host, workplaces: Workplaces, top: str) -> None:
        self._core, self._host, self._workplaces, self.top = core, host, workplaces, top
        self._row = workplaces.worktrees.get(top)
        self._git = HostGit(host, top).configured(
            GIT_CEILING_DIRECTORIES=posixpath.dirname(top), GIT_LITERAL_PATHSPECS="1"
        )

    @property
    def repo(self) -> str:
        return str(self._row.repo_path) if self._row else self.top

    @cached_property
    def suspects(self) -> list[Session]:
        """The sessions with less than full rights whose changes may be here, however they came."""
        return self._writers + [writer for place in self._origins for writer in place._writers]

    def changed(self, names: Collection[str]) -> set[str]:
        """Those of the names that a suspect has changed, added or removed."""
        if not (names and self.suspects):
            return set()
        try:
            return self._changed(names)
        except GitError:  # With nothing to compare them to, all that are there count.
            return self._found(names)

    def _changed(self, names: Collection[str]) -> set[str]:
        if self._row is None:
            return self._written_since_start(self._unlike_originals(names))
        changed = set()
        if self._writers or any(origin._writers for origin in self._origins if origin._row):
            changed = self._unlike_originals(names)
            # git has no original of an ignored file, which `setup` may well have made.
            ignored = self._ignored(changed)
            changed = (changed - ignored) | self._written_since_start(ignored)
        # A copy is as good or as bad as what it was copied from.
        for origin in self._origins:
            if self._host.kind(origin.top):
                theirs = origin.changed(names)
                changed |= self._same_as(origin, theirs - changed)
                if origin._row is None:
                    changed -= self._same_as(origin, changed - theirs)
        return changed

    def original(self, name: str) -> str:
        """A file's text before any session changed it, as far as git knows it."""
        try:
            commits = self._originals
            return self._git.run("cat-file", "blob", f"{commits[0]}:{name}") if commits else ""
        except GitError:
            return ""

    @cached_property
    def _writers(self) -> list[Session]:
        started = (s for s in self._workplaces.sessions_in(self.top) if s.launched_at)
        return [session for session in started if not has_full_rights(self._core, session)]

    @cached_property
    def _ancestors(self) -> list[Worktree]:
        """The worktrees that this one was forked from, or whose branches it builds on."""
        found = [self._row] if self._row else []
        for row in found:
            found += [
                other
                for other in self._workplaces.worktrees.values()
                if other.repo_path == row.repo_path
                and other.id < row.id
                and other not in found
                and (
                    other.worktree_path == row.source_path
                    or other.branch == row.base_branch
                    or (other.branch == row.branch and not row.made_branch)
                )
            ]
        return found[1:]

    @cached_property
    def _origins(self) -> list["Place"]:
        """The places that this one's files came from, the main checkout first."""
        if self._row is None:
            return []
        tops = [self.repo, *(row.worktree_path for row in self._ancestors)]
        return [Place(self._core, self._host, self._workplaces, top) for top in tops]

    @cached_property
    def _originals(self) -> list[str]:
        """The commits whose files are none of the suspects' work."""
        if self._row is None:
            oldest_first = sorted(self._writers, key=lambda session: session.created_at)
            starts = (checkpoints.first_in(session.id, self.top) for session in oldest_first[:1])
            revisions = [start["head"] for start in starts if start and start["head"]]
            revisions += ["@{upstream}"] * bool(self._has_upstream())
            return list(self._git.commits_of(revisions).values()) if revisions else []
        rows = [self._row, *self._ancestors]
        theirs = {row.branch for row in self._ancestors}
        refs = [ref for row in rows if row.base_branch not in theirs for ref in row.base_refs]
        tips = list(self._git.commits_of(refs).values())
        forks = [self._git.run("merge-base", "HEAD", tip, check=False) for tip in tips]
        first = min(rows, key=lambda row: row.id)
        # A fork's first commit is its source's work, and its source may have been purged since.
        is_fork = first.made_branch and first.source_path not in (None, first.repo_path)
        start = [] if is_fork and tips else [first.start_commit]
        return list(dict.fromkeys(filter(None, [*forks, *tips, *start])))

    def _has_upstream(self) -> str:
        return self._git.run("rev-parse", "--verify", "--quiet", "@{upstream}", check=False)

    def _unlike_originals(self, names: Collection[str]) -> set[str]:
        present = self._found(names)
        tops = sorted({name.partition("/")[0] for name in names})
        unlike = set(names) if self._originals else set(present)
        for commit in self._originals:
            if unlike:
                tracked = self._listed("ls-tree", "-r", "--name-only", commit, "--", *tops)
                edited = self._listed("diff", "--name-only", "--no-renames", commit, "--", *tops)
                unlike &= (present - tracked) | edited
        return unlike

    def _found(self, names: Collection[str], *tests: str) -> set[str]:
        """Those that are there, and pass these tests of `find`."""
        paths = found_among(self._host, [f"{self.top}/{name}" for name in names], *tests)
        return {path.removeprefix(f"{self.top}/") for path in paths}

    def _listed(self, verb: str, *words: str) -> set[str]:
        return set(fields(self._git.run(verb, "-z", *words)))

    def _ignored(self, names: Collection[str]) -> set[str]:
        """Those that git does not list: ignored files, and files in submodules."""
        if not (tops := sorted({name.partition("/")[0] for name in names})):
            return set()
        listed = self._listed("ls-files", "--cached", "--others", "--exclude-standard", "--", *tops)
        return set(names) - listed

    def _written_since_start(self, names: Collection[str]) -> set[str]:
        """Those that are not known to be older than the start of every writer's program."""
        if not names or any(writer.predates_stamps for writer in self._writers):
            return set(names)
        stamps = [start_stamp(self._host, writer) for writer in self._writers]
        kinds = self._host.kinds(stamps)
        if not (stamps := [stamp for stamp, kind in zip(stamps, kinds, strict=True) if kind]):
            return set()
        # By the time of the inode's last change, which no program can set.
        tests = [word for stamp in stamps for word in ("!", "-cnewer", stamp)]
        return set(names) - self._found(names, *tests)

    def _same_as(self, other: "Place", names: Collection[str]) -> set[str]:
        def is_same(name: str) -> bool:
            paths = f"{self.top}/{name}", f"{other.top}/{name}"
            return self._host.sh(_COMPARE, *paths, check=False).code == 0

        return set(filter(is_same, names))
