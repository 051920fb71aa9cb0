"""What every run of git is given, and how its output and its failures are read."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.hosts.base import Host, Result

TIMEOUT = 120.0

# Set when thurbox is called from a hook or an alias, and then about another repository.
_CALLERS_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_CEILING_DIRECTORIES",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_REFLOG_ACTION",
)
ENVIRONMENT = (
    "env",
    *(word for name in _CALLERS_VARIABLES for word in ("-u", name)),
    "LANGUAGE=C",  # Unlike LC_ALL, this leaves hooks their character set.
    "GIT_OPTIONAL_LOCKS=0",
    "GIT_TERMINAL_PROMPT=0",
    "GIT_ASKPASS=",
    "SSH_ASKPASS_REQUIRE=never",
    "GCM_INTERACTIVE=never",
)
SETTINGS = (
    "color.ui=false",
    "core.fsmonitor=",
    "core.ignoreStat=false",
    "diff.autoRefreshIndex=false",
    "gc.auto=0",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
)
_LOCKED = re.compile(r"Unable to create '(.+\.lock)': File exists")


class GitError(ThurboxError):
    """A git command failed."""


class Locked(GitError):
    """Another git holds a lock file, so trying again may work."""


def fields(output: Any) -> list[str]:
    """The items that a command printed with -z."""
    return str(output).split("\0")[:-1]


def terminated(items: Iterable[str]) -> str:
    """Input for a command that is given -z."""
    return "".join(f"{item}\0" for item in items)


def as_options(settings: Sequence[str]) -> list[str]:
    """The `-c` options for these settings."""
    return [word for setting in settings for word in ("-c", setting)]


def failure(host: Host, folder: str, doing: str, result: Result) -> GitError:
    """The error for a git command that failed in this folder."""
    if not host.kind(folder):
        return GitError(host.located(f"{folder} is gone; put it back first"))
    kind = Locked if _LOCKED.search(result.complaint) else GitError
    return kind(host.located(f"{doing}: {_reason(result)}"))


def _reason(result: Result) -> str:
    """What went wrong, without git's hints and progress reports."""
    lines = result.stderr.decode(errors="replace").splitlines()
    if lock := next(filter(None, map(_LOCKED.search, lines)), None):
        return f"another git holds {lock[1]}; try again, or remove that file if no git is running"
    causes = [line for line in lines if line and not line.startswith(("hint:", "warning:"))]
    cleaned = (line.removeprefix("fatal: ").removeprefix("error: ").strip() for line in causes)
    return "; ".join(list(dict.fromkeys(cleaned))[:3]) or result.complaint
