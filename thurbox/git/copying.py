"""Copying files that git does not carry from one checkout to another."""

import os
import posixpath
import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit, without_hooks
from thurbox.git.index import intend_to_add
from thurbox.git.invocation import fields, terminated
from thurbox.git.repository import digest
from thurbox.git.status import read_status
from thurbox.git.swaps import parents_of
from thurbox.hosts.base import Host
from thurbox.hosts.batch import Command, piped, run_batch
from thurbox.hosts.metadata import read_metadata

INCLUDE_FILE = ".worktreeinclude"
MOST_INCLUDE_BYTES = 64 * 1024
_MOST_PATHSPECS = 200

# With these, GNU tar takes names as they are, and macOS's adds no ._ files.
_TAR = ("env", "TAR_OPTIONS=--no-unquote --warning=none", "COPYFILE_DISABLE=1", "tar")
_NAME_BYTES_IN_A_COMMAND = 60_000


def copy_included(source: HostGit, target: HostGit) -> list[str]:
    """Copy the untracked files that .worktreeinclude names. Returns those that the target has."""
    if not (patterns := _include_patterns(source, target)):
        return []
    paths = [path.rstrip("/") for path in _included(source, patterns)]
    copied = _copy(source.host, source.folder, target.folder, paths)
    _mend_links(source.host, source.folder, target.folder, copied)
    _keep_ignored(source, target, paths)
    # Not only those copied now: after a crash, some are there already.
    return sorted(set(paths).difference(fields(target.ls_files("-z")))) if paths else []


def included_digest(source: HostGit, target: HostGit) -> str:
    """A digest that changes with the files that `copy_included` would copy."""
    if not (patterns := _include_patterns(source, target)):
        return ""
    paths = [path.rstrip("/") for path in _included(source, patterns)]
    facts = read_metadata(source.host, source.folder, paths)
    return digest(source.folder, repr(sorted(facts.items())))


def matching_includes(source: HostGit, target: HostGit, commit: str) -> list[str]:
    """The target's files that .worktreeinclude names and that the commit does not have."""
    if not (patterns := _include_patterns(source, target)):
        return []
    matching = [f"--exclude={pattern}" for pattern in patterns]
    tracked = fields(target.ls_files("-z", "--cached", "--ignored", *matching))
    known = fields(target.ls_tree("-r", "-z", "--name-only", commit, with_exceptions=False))
    return sorted({*_included(target, patterns), *tracked}.difference(known))


def carry(source: HostGit, target: HostGit) -> list[str]:
    """Give a fresh checkout of the source's HEAD its uncommitted work. Returns those paths."""
    host = source.host
    status = read_status(source, "--untracked-files=all", "--ignore-submodules=none")
    files = [change for change in status.changes if not change.is_submodule]
    untracked = [path.rstrip("/") for path in status.untracked]
    # Sorted, so that a link goes before any path that leads through it.
    paths = sorted([change.path for change in files] + untracked)
    if names := terminated(f"{target.folder}/{path}" for path in paths):
        host.run(["xargs", "-0", "rm", "-rf"], stdin=os.fsencode(names), timeout=None)
    present = [change.path for change in files if change.is_on_disk] + untracked
    _copy(host, source.folder, target.folder, present)
    entries = "".join(f"{c.staged}\t{c.path}\0" for c in status.changes if c.staged)
    target.update_index("-z", "--index-info", istream=entries)
    intend_to_add(target, (change.path for change in files if change.is_intended))
    for change in status.changes:
        if change.is_submodule:
            _carry_submodule(*(git.at(f"{git.folder}/{change.path}") for git in (source, target)))
    return paths


def _carry_submodule(source: HostGit, target: HostGit) -> None:
    if not source.host.kind(f"{source.folder}/.git"):
        return
    if not target.host.kind(f"{target.folder}/.git"):  # Added, and not yet committed.
        target.at("/").clone("--quiet", "--no-checkout", "--", source.folder, target.folder)
        if url := source.settings().get("remote.origin.url"):
            target.config("remote.origin.url", url)
    head = source.rev_parse("HEAD")
    # Staged files' objects belong to no commit, so a fetch would leave them behind.
    ours, theirs = (f"{git.rev_parse('--absolute-git-dir')}/objects" for git in (target, source))
    listing = source.host.run(["find", theirs, "-type", "f", "-print0"], timeout=None).text
    _copy(source.host, theirs, ours, [p.removeprefix(f"{theirs}/") for p in fields(listing)])
    without_hooks(target).checkout("--quiet", "--force", "--detach", head)
    carry(source, target)


def _copy(host: Host, source: str, target: str, paths: Sequence[str]) -> list[str]:
    """Copy paths between folders, except onto or through something, and except other worktrees."""
    parents = {parent for path in paths for parent in parents_of(path)}
    taken = read_metadata(host, target, {*paths, *parents})
    links = {path for path, facts in taken.items() if facts.is_link}
    found = read_metadata(host, source, [path for path in paths if path not in taken])
    marks = read_metadata(host, source, [f"{p}/.git" for p in found if found[p].is_folder])
    worktrees = {mark.removesuffix("/.git") for mark, facts in marks.items() if facts.is_file}
    wanted = [p for p in found if p not in worktrees and links.isdisjoint(parents_of(p))]
    unpack = [*_TAR, "-C", target, "-xpof", "-"]
    commands = [
        Command(piped([*_TAR, "-C", source, "-cf", "-", *(f"./{p}" for p in some)], unpack))
        for some in _in_portions(wanted)
    ]
    for result in run_batch(host, [commands], timeout=None):
        # The first tar's failure does not reach the exit code.
        if result.code or b"tar: " in result.stderr:
            raise ThurboxError(host.located(f"could not copy files: {result.complaint[:300]}"))
    return wanted


def _in_portions(paths: Sequence[str]) -> Iterator[list[str]]:
    """As many paths at a time as fit in one command."""
    portion: list[str] = []
    size = 0
    for path in paths:
        portion.append(path)
        if (size := size + len(os.fsencode(shlex.quote(path))) + 3) > _NAME_BYTES_IN_A_COMMAND:
            yield portion
            portion, size = [], 0
    yield from filter(None, [portion])


def _mend_links(host: Host, source: str, target: str, paths: Sequence[str]) -> None:
    """Point each link that dangles in its new place at the original."""
    links = [path for path, facts in read_metadata(host, target, paths).items() if facts.is_link]
    kinds = host.kinds([f"{folder}/{path}" for path in links for folder in (source, target)])
    commands = [
        Command(["ln", "-sf", f"{source}/{path}", f"{target}/{path}"])
        for path, original, copy in zip(links, kinds[::2], kinds[1::2], strict=True)
        if original and not copy
    ]
    run_batch(host, [commands], timeout=None)


def _keep_ignored(source: HostGit, target: HostGit, paths: Sequence[str]) -> None:
    """Have the target ignore what the source does, so that the agent's `git add -A` passes it by.

    The rule that hides a secret may be uncommitted, or on another branch than the base.
    """
    exposed = set(paths).intersection(fields(target.ls_files("-z", "-o", "--exclude-standard")))
    names = terminated(f"./{path}" for path in sorted(exposed))
    hidden = names and source.check_ignore("-z", "--stdin", istream=names, with_exceptions=False)
    rules = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", name[1:]) for name in fields(hidden))
    if lines := "".join(rule.replace("\n", "?") + "\n" for rule in rules):
        file = target.rev_parse("--path-format=absolute", "--git-path", "info/exclude")
        target.host.run(["mkdir", "-p", posixpath.dirname(file)])
        text = f"\n# Copied into worktrees by {INCLUDE_FILE}\n{lines}"
        target.host.run(["tee", "-a", file], stdin=os.fsencode(text))


def _include_patterns(source: HostGit, target: HostGit) -> list[str]:
    paths = [f"{git.folder}/{INCLUDE_FILE}" for git in (source, target)]
    contents = (source.host.read(path, limit=MOST_INCLUDE_BYTES + 1) for path in paths)
    return _patterns(next((found for found in contents if found is not None), b""))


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
