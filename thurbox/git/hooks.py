"""Running git as the user would: with their hooks, their login and their signing key."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Collection
from functools import cached_property

from thurbox.errors import ThurboxError, TimedOut
from thurbox.git.command import HostGit
from thurbox.git.invocation import ENVIRONMENT, GitError, failure
from thurbox.hosts.base import Result
from thurbox.hosts.local import LocalHost
from thurbox.hosts.metadata import read_metadata
from thurbox.hosts.remote import LOGIN
from thurbox.hosts.scripts import script_beside
from thurbox.hosts.search_path import OWN_PATH

HOOK_SECONDS = 600.0
# Hands the user's terminal to a function that runs a program on it, and gives its exit code.
Terminal = Callable[[Callable[[], int]], int]

_STAND_IN = script_beside(__file__, "sh/hook")
_AS_USER = script_beside(__file__, "sh/as_user")
_BEFORE = (
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "pre-rebase"),
    *("pre-push", "reference-transaction"),
)
_AFTER = ("post-commit", "post-merge", "post-checkout", "post-rewrite")
_IN_A_REAL_CHECKOUT = ("post-index-change",)
_FIRST_WITH_HOOK_RUN = (2, 36)
_LOG_TAIL_BYTES, _MOST_LINES = 16384, 12
_REFUSAL = re.compile(r"^thurbox: refused by ([a-z-]+)$", re.MULTILINE)
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class NotSigned(GitError):
    """git could not sign a commit, and so made none."""


class UserGit:
    """git with the user's hooks. Those that follow a commit or a merge wait for `run_hook`.

    `main` is the repository's main checkout. A relative core.hooksPath is looked for there first:
    it is often an ignored folder, and an agent's edit must not switch a hook off. `is_trial` is for
    a checkout in which nothing that happens is final.
    """

    def __init__(
        self, git: HostGit, main: str, terminal: Terminal | None = None, *, is_trial: bool = False
    ) -> None:
        self.git, self.host = git, git.host
        self._main, self._terminal = main, terminal
        self._events = _BEFORE if is_trial else (*_BEFORE, *_IN_A_REAL_CHECKOUT)

    @cached_property
    def settings(self) -> dict[str, str]:
        return self.git.settings()

    def has_hook(self, *events: str) -> bool:
        """Whether any of these events has a hook, in a file or in git's configuration."""
        return not self._files.isdisjoint(events) or bool(self._configured(events))

    def run(
        self,
        *words: str,
        reason: str = "",
        settings: Collection[str] = (),
        start_over: Callable[[], object] = lambda: None,
        timeout: float = HOOK_SECONDS,
    ) -> None:
        """Run `git WORDS`, with `reason` for the reflog.

        If signing fails and there is a terminal, it calls `start_over` and runs again on that.
        """
        silenced = [f"hook.{name}.enabled=false" for name in self._configured(_AFTER)]
        variables = {"GIT_REFLOG_ACTION": f"thurbox: {reason}"} if reason else {}
        git = self._with_hooks(self._events).configured(*silenced, *settings, **variables)
        argv = git.configured(GIT_EDITOR=":").argv(*words)
        try:
            self._check(words[0], self._launch(argv, timeout))
        except NotSigned:
            if not self._terminal:
                raise
            start_over()
            self._check(words[0], self._launch(argv, timeout, self._terminal))

    def commit(self, message: str, reason: str = "") -> None:
        """Run `git commit`. The message goes by a file, as it may be too long for an argument."""
        file = self._new_file("message")
        self.host.write(file, f"{message}\n".encode())
        try:
            self.run("commit", "--quiet", "--file", file, reason=reason)
        finally:
            self.host.remove(file)

    def run_hook(self, event: str, *arguments: str) -> list[str]:
        """Run the hooks of an event that has happened. Gives a note if they fail."""
        if not self.has_hook(event):
            return []
        if self.git.version_info >= _FIRST_WITH_HOOK_RUN:
            argv = self._with_hooks([event]).argv(
                "hook", "run", "--ignore-missing", event, "--", *arguments
            )
        else:
            argv = [*ENVIRONMENT, f"{self._folder}/{event}", *arguments]
        try:
            result = self._launch(argv, HOOK_SECONDS)
        except TimedOut:
            return [f"the {event} hook was stopped after {HOOK_SECONDS:g} s"]
        return [f"the {event} hook failed: {_last_lines(result)}"] if result.code else []

    @cached_property
    def _folder(self) -> str:
        if "core.hookspath" not in self.settings:
            return self.git.run("rev-parse", "--path-format=absolute", "--git-path", "hooks")
        configured = self.git.run("config", "--type=path", "core.hooksPath")
        places = [
            posixpath.join(checkout, configured) for checkout in (self._main, self.git.folder)
        ]
        return next(filter(self.host.kind, places), places[0])

    @cached_property
    def _files(self) -> set[str]:
        """The events that have an executable file."""
        events = {*_BEFORE, *_AFTER, *_IN_A_REAL_CHECKOUT}
        found = read_metadata(self.host, self._folder, events)
        return {
            event
            for event, facts in found.items()
            if (self._is_executable(event) if facts.is_link else facts.mode & 0o111)
        }

    def _is_executable(self, event: str) -> bool:
        return not self.host.run(["test", "-x", f"{self._folder}/{event}"], check=False).code

    def _configured(self, events: Collection[str]) -> list[str]:
        """The names of the hooks that git's configuration sets for these events."""
        if not any(key.startswith("hook.") for key in self.settings):
            return []
        listing = self.git.run("config", "-z", "--get-regexp", r"^hook\..+\.event$", check=False)
        pairs = (entry.partition("\n")[::2] for entry in listing.split("\0"))
        return [key[len("hook.") : -len(".event")] for key, event in pairs if event in events]

    def _with_hooks(self, events: Collection[str]) -> HostGit:
        """git that finds, of the user's hook files, only those of these events."""
        names = sorted(self._files.intersection(events))
        folder = f"{self.host.data_dir}/git-hooks/{'+'.join(names) or 'none'}"
        for name in names:
            if self.host.read(f"{folder}/{name}") != _STAND_IN.encode():
                self.host.write(f"{folder}/{name}", _STAND_IN.encode(), 0o700)
        return self.git.configured(f"core.hooksPath={folder}", THURBOX_HOOKS=self._folder)

    def _new_file(self, kind: str) -> str:
        return f"{self.host.data_dir}/git-hooks/{os.urandom(8).hex()}.{kind}"

    def _launch(self, argv: list[str], timeout: float, terminal: Terminal | None = None) -> Result:
        """Run a program in the checkout. All that it printed is given as its errors."""
        host, log = self.host, self._new_file("log")
        if isinstance(host, LocalHost):
            script = f"export THURBOX_HOOKS_PATH={shlex.quote(host.users_path)}\n{_AS_USER}"
        else:
            script = f'{LOGIN}{OWN_PATH}thurbox_own_path "$PATH" && PATH=$THURBOX_PATH\n{_AS_USER}'
        command = ["sh", "-c", script, "sh", self.git.folder, log, *argv]
        try:
            if terminal:
                code = terminal(lambda: host.run_on_terminal(command))
            else:
                code = host.run(command, timeout=timeout, check=False).code
            return Result(code, b"", host.read(log, -_LOG_TAIL_BYTES) or b"")
        finally:
            host.remove(log)

    def _check(self, verb: str, result: Result) -> None:
        if not result.code:
            return
        output, located = result.stderr.decode(errors="replace"), self.host.located
        if refusals := _REFUSAL.findall(output):
            raise GitError(located(f"the {refusals[-1]} hook refused: {_last_lines(result)}"))
        if "identity unknown" in output:
            advice = "set user.name and user.email with `git config --global`"
            raise ThurboxError(located(f"git does not know who you are; {advice}"))
        if "failed to write commit object" in output:
            raise NotSigned(located(f"git could not sign the commit: {_last_lines(result)}"))
        if self._configured(_BEFORE) and ".lock" not in output:
            raise GitError(located(f"git {verb} was refused: {_last_lines(result)}"))
        raise failure(self.host, self.git.folder, f"git {verb}", result)


def _last_lines(result: Result) -> str:
    text = _ESCAPE_SEQUENCE.sub("", _REFUSAL.sub("", result.stderr.decode(errors="replace")))
    # git's advice and gpg's status lines are not for someone who did not run them.
    noise = ("hint:", "Not committing merge", "[GNUPG:]", "error: failed to push some refs")
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith(noise)]
    return " ".join(" ".join(lines[-_MOST_LINES:]).split()) or f"exit code {result.code}"
