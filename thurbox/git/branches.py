"""A repository's branches as last seen, and the rules for naming a new one."""

import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import count

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit

USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
SLUG_LENGTH = 40

# The rules of git-check-ref-format(1), and those that git adds for branches.
_INVALID = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[./]$|^(@|HEAD|)$|^refs/"
)


class Branches:
    def __init__(self, git: HostGit) -> None:
        self.settings = git.settings()
        self.remotes = [
            m[1] for key in self.settings if (m := re.match(r"remote\.(.+)\.url$", key))
        ]
        self.current: str | None = None
        # Both by short name, the most recent commit first.
        self.local: dict[str, str] = {}
        self.tracking: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        shape = "%(refname) %(objectname) %(symref) %(HEAD)"
        listing = git.for_each_ref(
            "refs/heads", "refs/remotes", format=shape, sort="-committerdate"
        )
        for line in filter(None, listing.split("\n")):
            ref, commit, target, mark = line.split(" ", 3)
            _, kind, name = ref.split("/", 2)
            if target:
                self._aliases[name] = target
            else:
                (self.local if kind == "heads" else self.tracking)[name] = commit
            if mark == "*":
                self.current = name

    def remote_for(self, branch: str | None = None) -> str | None:
        """The remote that a branch is pulled from, else the repository's main one."""
        choices = (
            self.settings.get(f"branch.{branch}.remote"),
            self.settings.get("checkout.defaultremote"),
            "origin",
            self.settings.get(f"branch.{self.current}.remote"),
            *self.remotes,
        )
        return next((remote for remote in choices if remote in self.remotes), None)

    def split_remote(self, name: str) -> tuple[str, str] | None:
        """("origin", "x") for origin/x, unless a local branch has that very name."""
        owners = [remote for remote in self.remotes if name.startswith(f"{remote}/")]
        if name in self.local or not owners:
            return None
        remote = max(owners, key=len)
        return remote, name.removeprefix(f"{remote}/")

    def default(self, last_heard: str | None) -> str:
        """The default branch, as far as can be told without asking the remote."""
        remote = self.remote_for()
        recorded = self._aliases.get(f"{remote}/HEAD", "").removeprefix(f"refs/remotes/{remote}/")
        usual = [self.settings.get("init.defaultbranch"), *USUAL_DEFAULTS]
        current_if_usual = self.current if self.current in usual[:-1] else None
        for name in (last_heard, recorded, current_if_usual, *usual, self.current):
            if name and (name in self.local or f"{remote}/{name}" in self.tracking):
                return name
        return next(iter(self.local)) if len(self.local) == 1 else "HEAD"


def is_valid(name: str) -> bool:
    # Each part is a file name, with ".lock" added while it is written.
    fits = all(len(part.encode(errors="replace")) <= 250 for part in name.split("/"))
    return fits and not _INVALID.search(name)


def check_name(name: str) -> None:
    if not is_valid(name):
        raise ThurboxError(f"{name!r} is not a valid branch name; try {slug(name) or 'work'!r}")


def obstacle(name: str, existing: Collection[str]) -> str | None:
    """A branch that rules this name out, as `a` and `a/b` do each other."""
    clashes = (b for b in existing if b.startswith(f"{name}/") or name.startswith(f"{b}/"))
    return next(clashes, None)


def slug(text: str) -> str:
    """Lower-case words joined by hyphens: safe as a branch name and as a folder name."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower().replace("'", ""))
    joined = "-".join(words)
    if len(joined) > SLUG_LENGTH:
        joined = joined[: SLUG_LENGTH + 1].rsplit("-", 1)[0][:SLUG_LENGTH]
    return joined


def made_for(folder: str) -> str:
    """The first entry in the log of a branch that was made for this worktree."""
    return f"branch: Created by thurbox for {posixpath.basename(folder)}"


def numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))
