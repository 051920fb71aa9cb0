"""Running the project's check on a merged commit, in the landing worktree."""

import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

from thurbox.config.project import ProjectFile
from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.git.landing import LandingWorktree
from thurbox.git.merging import tree_of
from thurbox.git.repository import Repository, digest
from thurbox.hosts.base import Result
from thurbox.hosts.processes import end_processes
from thurbox.ops.core import Core
from thurbox.ops.project_files import last_trusted
from thurbox.ops.review import check, landing
from thurbox.ops.review.queue.parts import Candidate
from thurbox.ops.review.work import Work
from thurbox.ops.sessions.boxes.box_work import send_commit
from thurbox.ops.sessions.commands import output_tail, run_in_folder
from thurbox.ops.sessions.programs import use_venv
from thurbox.store.boxes import is_box
from thurbox.store.merge_queue import CheckResult, QueueEntry, are_all_open, update_entries

MOST_OUTPUT_BYTES = 256 * 1024 * 1024
_OUTPUT_CHARACTERS = 8000
_WATCH_SECONDS = 0.2
_TEARDOWN_SECONDS = 120.0
# The log is a file, so that it can be read while it grows and no daemon holds a pipe open.
_TO_LOG = 'exec /bin/sh -c "$1" >>"$2" 2>&1'


class Cancelled(Exception):
    """One of the entries that were being checked has been cancelled."""


class Verdict(NamedTuple):
    passed: bool
    command: str = ""
    output: str = ""
    was_stopped: bool = False  # so another try would take as long again


class _Site(NamedTuple):
    """Where one repository is checked."""

    worktree: LandingWorktree
    project: ProjectFile
    work: Work


class Checker:
    """Checks commits for one batch. `close` it afterwards."""

    def __init__(self, core: Core, first: Candidate, entries: list[QueueEntry]) -> None:
        self._core, self._session, self._entries = core, first.session, entries
        self._sites = [self._site_of(work) for work in first.works]
        self._in_use: set[int] = set()
        # A failure is believed only if it came after every one of these was approved.
        self._since = max(entry.created_at for entry in entries)
        self.has_check = first.entry.wants_check and any(s.project.check for s in self._sites)

    def verdict(self, commits: Sequence[str], doing: str, *, afresh: bool = False) -> Verdict:
        """Whether each repository passes at its commit. `doing` is shown meanwhile."""
        for number, (site, commit) in enumerate(zip(self._sites, commits, strict=True)):
            if not (self.has_check and site.project.check):
                continue
            key = _key(site, commit)
            known = CheckResult.get_or_none(CheckResult.key == key)
            if known and (known.passed or (known.created_at >= self._since and not afresh)):
                found = Verdict(known.passed, site.project.check, known.output)
            else:
                self._in_use.add(number)
                found = self._run(site, commit, doing)
                result = CheckResult.insert(key=key, passed=found.passed, output=found.output)
                result.on_conflict_replace().execute()
            if not found.passed:
                return found
        return Verdict(True)

    def close(self) -> None:
        """Run the project's teardown wherever its setup has run."""
        for site in (self._sites[number] for number in self._in_use):
            if site.project.install_commands and site.project.teardown:
                with suppress(ThurboxError):
                    argv, folder = ["/bin/sh", "-c", site.project.teardown], site.worktree.folder
                    variables = landing.variables_for(self._core, site.worktree, site.project)
                    host_name = site.worktree.host.name
                    run_in_folder(self._core, host_name, folder, argv, variables, _TEARDOWN_SECONDS)

    def _site_of(self, work: Work) -> _Site:
        project = last_trusted(work.git.host.name, work.checkout.repo)
        repository = work.repository
        if is_box(self._session.host):  # What was written in a box runs only in the box.
            clone = send_commit(self._core, self._session, work.checkout.repo, None)
            repository = Repository(
                self._core.host(self._session.host), clone, clone, self._core.paths.locks
            )
        return _Site(LandingWorktree(repository), project, work)

    def _run(self, site: _Site, commit: str, doing: str) -> Verdict:
        worktree, project = site.worktree, site.project
        host = worktree.host
        if is_box(host.name):
            send_commit(self._core, self._session, site.work.checkout.repo, commit)
        _end_commands(worktree)  # Those of a check whose runner was killed.
        was_used = host.kind(worktree.folder)
        host.write(worktree.log, b"")
        update_entries(self._entries, detail=doing, log=[host.name, worktree.log])
        try:
            found = self._set_up(site, commit)
            if not (found.passed or found.was_stopped) and was_used:
                worktree.remove()  # It may only have tripped over what an earlier run left.
                found = self._set_up(site, commit)
            return self._command(site, project.check) if found.passed else found
        finally:
            with suppress(HostUnreachable):
                _end_commands(worktree)
            update_entries(self._entries, log=None)

    def _set_up(self, site: _Site, commit: str) -> Verdict:
        landing.furnish(site.worktree, commit)
        verdicts = (self._command(site, command) for command in site.project.install_commands)
        return next((each for each in verdicts if not each.passed), Verdict(True))

    def _command(self, site: _Site, command: str) -> Verdict:
        worktree, host = site.worktree, site.worktree.host
        variables = landing.variables_for(self._core, worktree, site.project)
        argv = ["/bin/sh", "-c", _TO_LOG, "sh", command, worktree.log]

        def run() -> Result:
            folder, venv = worktree.folder, use_venv([worktree.folder])
            return run_in_folder(self._core, host.name, folder, argv, variables, None, venv)

        result, reason = self._watched(worktree, run)
        printed = host.read(worktree.log, -_OUTPUT_CHARACTERS * 4) or b""
        output = output_tail(Result(0, printed, result.stderr), _OUTPUT_CHARACTERS)
        if reason:
            return Verdict(False, command, f"{output}\n{reason}".lstrip(), was_stopped=True)
        return Verdict(result.code == 0, command, output)

    def _watched(self, worktree: LandingWorktree, run: Callable[[], Result]) -> tuple[Result, str]:
        """Run a command, and end it if it is cancelled or passes a limit. Gives that limit."""
        host, reason = worktree.host, ""
        deadline = time.monotonic() + check.CHECK_SECONDS
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(run)
            try:
                while not (reason or wait([running], _WATCH_SECONDS).done):
                    if not are_all_open(self._entries):
                        raise Cancelled
                    if time.monotonic() > deadline:
                        reason = f"stopped after {check.CHECK_SECONDS / 60:g} minutes"
                    elif host.read(worktree.log, MOST_OUTPUT_BYTES, 1):
                        reason = f"stopped after printing {MOST_OUTPUT_BYTES >> 20} MiB"
            finally:
                while not running.done():  # It may not have started yet.
                    _end_commands(worktree)
                    wait([running], _WATCH_SECONDS)
        return running.result(), reason


def output_of(core: Core, entry: QueueEntry) -> str:
    """The end of what an entry's check is printing, or has printed."""
    if not entry.log:
        return str(entry.output)
    host_name, path = entry.log
    printed = core.host(host_name).read(path, -_OUTPUT_CHARACTERS * 4) or b""
    return output_tail(Result(0, printed, b""), _OUTPUT_CHARACTERS)


def _end_commands(worktree: LandingWorktree) -> None:
    end_processes(worktree.host, worktree.lock_name, own_too=True)


def _key(site: _Site, commit: str) -> str:
    project, tree = site.project, tree_of(site.work.git, commit)
    commands = json.dumps(
        [project.check, project.install_commands, project.variables], sort_keys=True
    )
    return digest(site.worktree.lock_name, tree, commands)
