"""Committing the chosen files of a checkout with `git commit`."""

from collections.abc import Mapping

from thurbox.errors import ThurboxError
from thurbox.git import index, moves
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError, terminated
from thurbox.git.moves import Move
from thurbox.git.object_store import ObjectStore
from thurbox.git.swaps import ABSENT, UNREAD, Swaps, differences, index_info
from thurbox.hosts.batch import Command
from thurbox.ops.review.steps import OpenStep
from thurbox.ops.review.work import Work


class Outdated(ThurboxError):
    """The files are no longer those that were looked at."""


def commit(step: OpenStep, work: Work, message: str) -> str:
    """Commit what the work has uncommitted, and return the branch's tip.

    The post-commit hook is left for the caller to run, once nothing can be taken back.
    """
    git = work.git
    before = index.staged_since(git, work.head_tree)
    if not work.has_uncommitted:
        return work.head
    wanted = work.differences(work.head_tree, work.tree)
    record = step.new_record(work.folder)
    move = Move(work.folder, {}, _staging(work, before, wanted), work.ref, work.head, UNREAD)
    step.begin(move := moves.save(record, move))
    try:
        _stage(git, move.staged)
        _commit(
            work, record, message, {path: before[path][0] for path in before if path in work.apart}
        )
    finally:
        # Hooks may have staged more, and large files have only now been read.
        tip = git.commit_of("HEAD") or ""
        staged = _between(before, index.staged_since(git, work.head_tree))
        step.amend(move._replace(staged=staged, new=UNREAD if tip == work.head else tip))
    if unseen := sorted(set(differences(work.objects, work.tree, tip)).difference(work.large)):
        problem = f"{moves.named(unseen)} changed during the commit, as when a hook reformats"
        raise Outdated(f"{problem}, so nothing was approved; look again")
    return tip


def _staging(work: Work, staged: Swaps, wanted: Swaps) -> Swaps:
    """What to change in the index. Both arguments are swaps from HEAD."""
    swaps = {
        path: pair for path, pair in _between(staged, wanted).items() if path not in work.apart
    }
    known = index.in_index(work.git, dict.fromkeys(work.large, (ABSENT, UNREAD)))[0]
    large = {path: (staged[path][1] if path in staged else known[path], UNREAD) for path in known}
    return swaps | large


def _stage(git: HostGit, swaps: Swaps) -> None:
    # Not `git add`, which takes its paths as patterns, and so compares each with every file.
    for options, is_there in ((["--force-remove"], False), (["--add", "--replace"], True)):
        if paths := terminated(p for p, (_, new) in swaps.items() if bool(new) == is_there):
            git.update_index("-z", *options, "--stdin", istream=paths, kill_after_timeout=None)


def _commit(work: Work, record: ObjectStore, message: str, unstaged: Mapping[str, str]) -> None:
    """`unstaged` gives HEAD's entries for the paths whose staged changes are to stay out."""
    git = work.git
    with record.scratch() as scratch:
        if unstaged:
            # On a copy of the index, as `git commit --only` does.
            git, entries = scratch.with_index(git), index_info(unstaged, work.head_tree)
            copying = Command(["cp", "-p", record.locations.index_file, scratch.index_file])
            record.run([copying, git.command("update-index", "-z", "--index-info", stdin=entries)])
        try:
            work.as_user(git).commit(message, reason="commit")
        except GitError as error:
            if work.has_changed_since_read():
                raise Outdated(f"{error}. It changed files, so look again") from None
            raise


def _between(before: Swaps, after: Swaps) -> Swaps:
    """The swaps from one state of the index to another. Both are given as swaps from HEAD."""
    swaps = {}
    for path, (committed, _) in (before | after).items():
        old, new = (each.get(path, (ABSENT, committed))[1] for each in (before, after))
        if old != new:
            swaps[path] = old, new
    return swaps
