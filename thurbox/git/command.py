"""The one way to run git: on a host, in a named folder, whatever the caller's environment."""

import os
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.git.invocation import (
    ENVIRONMENT,
    SETTINGS,
    TIMEOUT,
    as_options,
    failure,
    fields,
)
from thurbox.hosts.base import NOT_FOUND, Host, Result
from thurbox.hosts.batch import Command


class HostGit:
    """git in one folder of a host, with GitPython's calls.

    `git.rev_parse("HEAD")` gives the output, or raises GitError with git's reason. With
    `with_exceptions=False` a failure gives "". `istream` is the text of standard input.

    GitPython is loaded at the first such call. What a prompt waits for uses `run` instead.
    """

    def __init__(
        self, host: Host, folder: str, *options: str, variables: Mapping[str, str] | None = None
    ) -> None:
        self.host = host
        self.folder = folder
        self._options = options
        self._variables = variables or {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._gitpython, name)

    @cached_property
    def _gitpython(self) -> Any:
        return _gitpython_class()(self.execute)

    def at(self, folder: str, *options: str) -> "HostGit":
        """Plain git in another folder of the same host."""
        return HostGit(self.host, folder, *options)

    def configured(self, *settings: str, **variables: str) -> "HostGit":
        """The same, with more `-c` settings and environment variables."""
        options = (*self._options, *as_options(settings))
        return HostGit(self.host, self.folder, *options, variables={**self._variables, **variables})

    def argv(self, *words: str) -> list[str]:
        """The whole command line of `git WORDS` on the host."""
        variables = [f"{name}={value}" for name, value in self._variables.items()]
        git = ["git", "-C", self.folder, *as_options(SETTINGS), *self._options]
        return [*ENVIRONMENT, *variables, *git, *words]

    def command(self, *words: str, stdin: str = "") -> Command:
        """`git WORDS`, for a batch."""
        return Command(self.argv(*words), stdin)

    def run(self, *words: str, stdin: str = "", check: bool = True) -> str:
        """Run `git WORDS` without loading GitPython."""
        return self.execute(["git", *words], istream=stdin, with_exceptions=check)

    def execute(
        self,
        command: Sequence[str],
        *,
        istream: str = "",
        with_exceptions: bool = True,
        kill_after_timeout: float | None = TIMEOUT,
        env: Mapping[str, str] | None = None,
    ) -> str:
        argv = self.configured(**env or {}).argv(*command[1:])
        stdin = os.fsencode(istream)
        result = self.host.run(argv, stdin=stdin, timeout=kill_after_timeout, check=False)
        if result.code and result.code != NOT_FOUND and not with_exceptions:
            return ""
        return self.output(result, f"git {command[1]}")

    def output(self, result: Result, doing: str = "git") -> str:
        """What a command printed. Raises its reason if it failed."""
        if result.code == NOT_FOUND and not self.host.which(["git"]):
            advice = "install it with `brew install git` or `sudo apt-get install git`"
            raise ThurboxError(self.host.located(f"git is not installed; {advice}"))
        if result.code:
            raise failure(self.host, self.folder, doing, result)
        return result.text.removesuffix("\n")

    def commit_of(self, revision: str) -> str | None:
        return self.commits_of([revision]).get(revision)

    def commits_of(self, revisions: Sequence[str]) -> dict[str, str]:
        """The commit that each revision names, for those that name one."""
        questions = "".join(f"{revision}^{{commit}}\n" for revision in revisions)
        answers = self.run("cat-file", "--batch-check=%(objectname)", stdin=questions).split("\n")
        return {r: a for r, a in zip(revisions, answers, strict=False) if " " not in a}

    def current_branch(self) -> str | None:
        ref: str = self.symbolic_ref("-q", "HEAD", with_exceptions=False)
        return ref.removeprefix("refs/heads/") or None

    def settings(self, *source: str) -> dict[str, str]:
        """The repository's configuration, or that of `--file NAME`."""
        entries = (entry.partition("\n") for entry in fields(self.config(*source, "-z", "--list")))
        return {key: value for key, _, value in entries}


def without_hooks(git: HostGit) -> HostGit:
    """`git` for thurbox's own work at the top of a checkout, which no hook should hear of."""
    events = ("post-index-change", "reference-transaction", "post-checkout")
    return git.configured(
        # Not /dev/null, since git-lfs installs its hooks in whatever this names.
        f"core.hooksPath={git.host.data_dir}/git-hooks/none",
        *(f"hook.{event}.enabled=false" for event in events),
        # A checkout that has lost its .git must not pass for the repository above it.
        GIT_CEILING_DIRECTORIES=os.path.dirname(git.folder),
    )


@cache
def _gitpython_class() -> Any:
    """GitPython's `Git`, made to hand each command line to a function instead of running it."""
    # It refuses to load without a git on this machine, though only the host needs one.
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    from git import Git

    class Delegating(Git):
        def __init__(self, execute: Any) -> None:
            super().__init__()
            self._execute = execute

        def execute(self, *arguments: Any, **options: Any) -> Any:
            return self._execute(*arguments, **options)

    return Delegating
