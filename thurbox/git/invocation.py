"""What every run of git is given, and the scripts that work on a private index.

Apart from GitPython, whose import takes longer than a checkpoint that a prompt is waiting for.
"""

import os
import re
import shlex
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
_UNMERGED = re.compile(r"(.+): unmerged \(")


class GitError(ThurboxError):
    pass


def fields(output: Any) -> list[str]:
    """The items that a command printed with -z."""
    return str(output).split("\0")[:-1]


def terminated(items: Iterable[str]) -> str:
    """Input for a command that is given -z."""
    return "".join(f"{item}\0" for item in items)


def as_options(settings: Sequence[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def failure(host: Host, folder: str, doing: str, result: Result) -> GitError:
    if not host.kind(folder):
        return GitError(host.located(f"{folder} is gone; put it back first"))
    return GitError(host.located(f"{doing}: {_reason(result)}"))


def _reason(result: Result) -> str:
    """What went wrong, without git's hints and progress reports."""
    lines = result.stderr.decode(errors="replace").splitlines()
    if lock := next(filter(None, map(_LOCKED.search, lines)), None):
        return f"another git holds {lock[1]}; try again, or remove that file if no git is running"
    if conflict := next(filter(None, map(_UNMERGED.match, lines)), None):
        return f"{conflict[1]} has a conflict; resolve it and `git add` it first"
    causes = [line for line in lines if line and not line.startswith(("hint:", "warning:"))]
    cleaned = (line.removeprefix("fatal: ").removeprefix("error: ").strip() for line in causes)
    return "; ".join(list(dict.fromkeys(cleaned))[:3]) or result.complaint


NO_HOOKS = "core.hooksPath=/dev/null"
_PRIVATE = (
    *SETTINGS,
    NO_HOOKS,
    "core.splitIndex=false",
    "core.safecrlf=false",
    "index.skipHash=true",
)
# The ceiling keeps a checkout that has lost its .git from passing for the repository above it.
_PRELUDE = f"""set -e; cd "$0"
scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; trap 'exit 1' TERM HUP PIPE
export GIT_CEILING_DIRECTORIES="${{0%/*}}" GIT_INDEX_FILE="$scratch/index"
git() {{ env git {shlex.join(as_options(_PRIVATE))} "$@"; }}
copy_index() {{
    real=.git/index
    if [ -f .git ] && IFS= read -r link <.git; then real=${{link#gitdir: }}/index; fi
    [ -f "$real" ] || real=$(unset GIT_INDEX_FILE; git rev-parse --git-path index)
    # With its time, or an edit in the same second as the last `git add` would be missed.
    # A link will do, since git never writes an index in place.
    [ ! -e "$real" ] || ln "$real" "$GIT_INDEX_FILE" 2>/dev/null || cp -p "$real" "$GIT_INDEX_FILE"
}}
"""


def privately(
    host: Host, folder: str, script: str, *args: str, stdin: str = "", timeout: float = TIMEOUT
) -> str:
    """Run a fixed script at the top of a checkout, with an empty index of its own and no hooks."""
    argv = [*ENVIRONMENT, "sh", "-c", _PRELUDE + script, folder, *args]
    result = host.run(argv, stdin=os.fsencode(stdin), timeout=timeout, check=False)
    if result.code:
        raise failure(host, folder, f"git in {folder}", result)
    return result.text.removesuffix("\n")
