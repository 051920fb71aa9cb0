"""The one way to run git: on a host, in a named folder, whatever the caller's environment."""

import os
from collections.abc import Mapping, Sequence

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

# GitPython refuses to load without a git on this machine, though only the host needs one.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
from git import Git


class HostGit(Git):
    """`git.rev_parse("HEAD")` gives the output, or raises GitError with git's reason.

    With `with_exceptions=False` a failure gives "". `istream` is the text of standard input.
    """

    def __init__(self, host: Host, folder: str, *options: str) -> None:
        super().__init__()
        self.host = host
        self.folder = folder
        self._options = options

    def at(self, folder: str, *options: str) -> "HostGit":
        return HostGit(self.host, folder, *options)

    def configured(self, *settings: str) -> "HostGit":
        return self.at(self.folder, *self._options, *as_options(settings))

    def execute(  # type: ignore[override]
        self,
        command: Sequence[str],
        *,
        istream: str = "",
        with_exceptions: bool = True,
        kill_after_timeout: float | None = TIMEOUT,
        env: Mapping[str, str] | None = None,
    ) -> str:
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        git = ["git", "-C", self.folder, *as_options(SETTINGS), *self._options]
        result = self.host.run(
            [*ENVIRONMENT, *variables, *git, *command[1:]],
            stdin=os.fsencode(istream),
            timeout=kill_after_timeout,
            check=False,
        )
        if result.code == NOT_FOUND and not self.host.which(["git"]):
            advice = "install it with `brew install git` or `sudo apt-get install git`"
            raise ThurboxError(self.host.located(f"git is not installed; {advice}"))
        if result.code and with_exceptions:
            raise failure(self.host, self.folder, f"git {command[1]}", result)
        return "" if result.code else result.text.removesuffix("\n")

    def script(self, script: str, *args: str, timeout: float | None = TIMEOUT) -> Result:
        """Run a fixed sh script in the folder, with the environment that git gets."""
        argv = ["sh", "-c", f'cd "$0" || exit\n{script}', self.folder, *args]
        return self.host.run([*ENVIRONMENT, *argv], timeout=timeout, check=False)

    def commit_of(self, revision: str) -> str | None:
        return self.commits_of([revision]).get(revision)

    def commits_of(self, revisions: Sequence[str]) -> dict[str, str]:
        """The commit that each revision names, for those that name one."""
        questions = "".join(f"{revision}^{{commit}}\n" for revision in revisions)
        answers = self.cat_file(batch_check="%(objectname)", istream=questions).split("\n")
        return {r: a for r, a in zip(revisions, answers, strict=False) if " " not in a}

    def current_branch(self) -> str | None:
        ref: str = self.symbolic_ref("-q", "HEAD", with_exceptions=False)
        return ref.removeprefix("refs/heads/") or None

    def settings(self, *source: str) -> dict[str, str]:
        """The repository's configuration, or that of `--file NAME`."""
        entries = (entry.partition("\n") for entry in fields(self.config(*source, "-z", "--list")))
        return {key: value for key, _, value in entries}
