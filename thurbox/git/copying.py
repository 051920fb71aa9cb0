"""Copying files that git does not carry from one checkout to another."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from fnmatch import fnmatchcase

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.index import intend_to_add
from thurbox.git.invocation import fields, privately, terminated
from thurbox.git.status import read_status
from thurbox.hosts.base import Host

INCLUDE_FILE = ".worktreeinclude"
MOST_INCLUDE_BYTES = 64 * 1024
_MOST_PATHSPECS = 200

# Passes over what exists, what lies behind a link, and other worktrees. A link that would dangle
# in its new place is pointed at the original. Any complaint is a failure, as sh has no pipefail.
_COPY = r"""
source=$1 target=$2; shift 2; cd "$source" || exit
wanted() {
    [ -e "$target/$1" ] || [ -f "$1/.git" ] && return 1
    [ -e "$1" ] || [ -L "$1" ] || return 1
    part=$1
    while [ "$part" != . ]; do [ -L "$target/$part" ] && return 1; part=${part%/*}; done
}
export TAR_OPTIONS='--no-unquote --warning=none' COPYFILE_DISABLE=1
for name; do wanted "$name" && printf '%s\0' "$name"; done |
    xargs -0 sh -c '[ $# = 0 ] || tar -cf - "$@" | (cd "$0" && tar -xpof -)' "$target"
"""
_MEND_LINKS = r"""
source=$1 target=$2; shift 2
for name; do
    if [ -L "$target/$name" ] && [ ! -e "$target/$name" ] && [ -e "$source/$name" ]; then
        ln -sf "$source/${name#./}" "$target/$name"
    fi
done
"""
_EXCLUDE = """file=$(git rev-parse --git-path info/exclude) && mkdir -p "${file%/*}" &&
{ printf '\\n# Copied into worktrees by .worktreeinclude\\n'; cat; } >>"$file\""""


def copy_included(source: HostGit, target: HostGit) -> None:
    """Copy the untracked files that .worktreeinclude names."""
    host = source.host
    paths = [f"{git.folder}/{INCLUDE_FILE}" for git in (source, target)]
    contents = (host.read(path, limit=MOST_INCLUDE_BYTES + 1) for path in paths)
    if patterns := _patterns(next((found for found in contents if found is not None), b"")):
        paths = _included(source, patterns)
        for script in (_COPY, _MEND_LINKS):
            _for_paths(host, script, [source.folder, target.folder], paths)
        _keep_ignored(source, target, paths)


def _keep_ignored(source: HostGit, target: HostGit, paths: Sequence[str]) -> None:
    """The rule that hides a secret may be uncommitted, or on another branch than the base."""
    exposed = set(paths).intersection(fields(target.ls_files("-z", "-o", "--exclude-standard")))
    names = terminated(f"./{path}" for path in sorted(exposed))
    hidden = names and source.check_ignore("-z", "--stdin", istream=names, with_exceptions=False)
    rules = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", name[1:]) for name in fields(hidden))
    if lines := "".join(rule.replace("\n", "?") + "\n" for rule in rules):
        privately(target.host, target.folder, _EXCLUDE, stdin=lines)


def carry(source: HostGit, target: HostGit) -> None:
    """Make a fresh checkout of the source's HEAD hold the source's uncommitted work too."""
    host = source.host
    status = read_status(source, "--untracked-files=all", "--ignore-submodules=none")
    files = [change for change in status.changes if not change.is_submodule]
    # Sorted, so that a link goes before any path that leads through it.
    replaced = sorted([change.path for change in files] + status.untracked)
    _for_paths(host, 'cd "$1" && shift && rm -rf "$@"', [target.folder], replaced)
    present = [change.path for change in files if change.is_on_disk] + status.untracked
    _for_paths(host, _COPY, [source.folder, target.folder], present)
    entries = "".join(f"{c.staged}\t{c.path}\0" for c in status.changes if c.staged)
    target.update_index("-z", "--index-info", istream=entries)
    intend_to_add(target, (change.path for change in files if change.is_intended))
    for change in status.changes:
        if change.is_submodule:
            _carry_submodule(*(git.at(f"{git.folder}/{change.path}") for git in (source, target)))


def _carry_submodule(source: HostGit, target: HostGit) -> None:
    if not source.host.kind(f"{source.folder}/.git"):
        return
    if not target.host.kind(f"{target.folder}/.git"):  # Added, and not yet committed.
        target.at("/").clone("--quiet", "--no-checkout", "--", source.folder, target.folder)
        if url := source.settings().get("remote.origin.url"):
            target.config("remote.origin.url", url)
    head = source.rev_parse("HEAD")
    # Staged files' objects belong to no commit, so a fetch would leave them behind.
    ours, theirs = (git.rev_parse("--absolute-git-dir") for git in (target, source))
    copy = 'cd "$1" && find . -type f -print0 | xargs -0 sh -c "$3" sh "$1" "$2"'
    source.host.sh(copy, f"{theirs}/objects", f"{ours}/objects", _COPY, timeout=None)
    target.configured("core.hooksPath=/dev/null").checkout("--quiet", "--force", "--detach", head)
    carry(source, target)


def _patterns(content: bytes) -> list[str]:
    if len(content) > MOST_INCLUDE_BYTES:
        limit = f"{MOST_INCLUDE_BYTES // 1024} KiB"
        raise ThurboxError(f"{INCLUDE_FILE} is over {limit}; name folders, or use patterns")
    text = os.fsdecode(content.removeprefix(BOM_UTF8))  # They are file names.
    if "\0" in text:
        raise ThurboxError(f"{INCLUDE_FILE} is not UTF-8 text; save it as UTF-8")
    lines = (line.strip() for line in text.splitlines())
    wanted = (line for line in lines if line and not line.startswith("#"))
    return [line[1:] if line.startswith("./") else line for line in wanted]


def _included(source: HostGit, patterns: Sequence[str]) -> list[str]:
    # A pattern such as `.env` does not mean the ones in node_modules.
    status = read_status(source, "--ignored=matching", "-unormal", "--ignore-submodules=all")
    folders = (path for path in status.ignored if path.endswith("/"))
    closed = tuple(f for f in folders if not any(_leads_into(p, f) for p in patterns))
    # Telling git only saves it the walk, so the shallowest are enough.
    skips = [f":(exclude,literal){f}" for f in sorted(closed, key=len)[:_MOST_PATHSPECS]]
    matching = [f"--exclude={pattern}" for pattern in patterns]
    paths = fields(source.ls_files("-z", "--others", "--ignored", *matching, "--", ".", *skips))
    return [path for path in paths if not path.startswith(closed)]


def _leads_into(pattern: str, folder: str) -> bool:
    """Whether the pattern names the folder, something above it, or a path through it."""
    steps, names = pattern.strip("/").split("/"), folder.strip("/").split("/")
    floats = "/" not in pattern.rstrip("/") or steps[0] == "**"
    if steps[0] == "**" and steps[1:]:
        del steps[0]
    starts = range(len(names) if floats else 1)
    return any(all(map(fnmatchcase, names[start:], steps)) for start in starts)


def _for_paths(host: Host, script: str, args: Sequence[str], paths: Sequence[str]) -> None:
    """Run a script with `args` and then relative paths, as many at a time as fit."""
    if paths:
        names = os.fsencode("".join(f"./{path.rstrip('/')}\0" for path in paths))
        argv = ["xargs", "-0", "sh", "-c", script, "sh", *args]
        result = host.run(argv, stdin=names, timeout=None, check=False)
        if result.code or b"tar: " in result.stderr:
            raise ThurboxError(host.located(f"could not copy files: {result.complaint[:300]}"))
