"""Running GitHub's `gh` where a checkout is, with the user's own login."""

import json
import shlex
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from thurbox.errors import NotFound, ThurboxError
from thurbox.hosts.base import NOT_FOUND, Result
from thurbox.ops.core import Core
from thurbox.ops.environment import inherited
from thurbox.ops.review.remotes import GITHUB, Repository
from thurbox.ops.sessions.commands import login_variables, run_in_folder, shell_command
from thurbox.store.worktrees import Worktree

ANSWER_SECONDS = 60.0

_PLAIN = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
# These would make it ask about another repository, or print more than its answer.
_MISLEADING = ("GH_REPO", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")

Node = dict[str, Any]  # an object of GitHub's GraphQL API


class Gh:
    """gh in one folder of a host. It is always told the repository, and never left to guess."""

    def __init__(self, core: Core, host_name: str, folder: str) -> None:
        self._core, self._folder = core, folder
        self.host = core.host(host_name)
        self._servers = {GITHUB}  # that gh is known to be set up for

    def run(self, *arguments: str) -> str:
        """Returns what it printed."""
        return self._output(arguments, self._start(["gh", *arguments]))

    def query(self, repository: Repository, query: str, **variables: str | int) -> Node:
        """Ask a GraphQL query that takes `$owner` and `$name`, and return its `repository`."""
        variables |= {"query": query, "owner": repository.owner, "name": repository.name}
        # --field would read a text that starts with @ as the name of a file.
        fields = [
            f"--{'field' if isinstance(value, int) else 'raw-field'}={key}={value}"
            for key, value in variables.items()
        ]
        arguments = self._api(repository, "graphql", *fields)
        result = self._start(["gh", *arguments])
        if "Could not resolve to a Repository" in result.complaint:
            problem = f"{repository.server} has no repository {repository} that gh's login can see"
            raise NotFound(self.host.located(f"{problem}; see `gh auth status`"))
        try:
            return dict(json.loads(self._output(arguments, result))["data"]["repository"])
        except (ValueError, KeyError, TypeError):
            raise ThurboxError(f"{repository.server} did not answer as GitHub does") from None

    def every_page(
        self, repository: Repository, query: str, **variables: str | int
    ) -> Iterator[Node]:
        """The answers to a query that takes `$after` and asks for one `pageInfo`."""
        while True:
            yield (answer := self.query(repository, query, **variables))
            page = next(_page_infos(answer), None)
            if not (page and page["hasNextPage"]):
                return
            variables["after"] = page["endCursor"]

    def job_log(self, repository: Repository, job: str) -> str:
        """The end of an Actions job's log. Unlike `gh run view`, this works while others run."""
        arguments = self._api(repository, f"repos/{repository}/actions/jobs/{job}/logs")
        # A gh that has this option prints no coloured log without it.
        if (option := "--allow-escape-sequences") in self.run("api", "--help"):
            arguments.append(option)
        result = self._start(shell_command(shlex.join(["gh", *arguments])))
        return self._output(arguments, result._replace(stderr=result.stdout))

    def _api(self, repository: Repository, *arguments: str) -> list[str]:
        """The arguments of `gh api`, which would offer a token to any server that it is given."""
        server = repository.server
        if server not in self._servers:
            has_login = self._start(["gh", "config", "get", f"--host={server}", "user"]).text
            if not (has_login.strip() or self._default_server().lower() == server):
                advice = f"if that is a GitHub server, run `gh auth login --hostname {server}`"
                raise ThurboxError(self.host.located(f"gh has no login for {server}; {advice}"))
            self._servers.add(server)
        return ["api", *arguments, f"--hostname={server}"]

    def _default_server(self) -> str:
        if self.host.is_local:
            return self._login.get("GH_HOST", "")
        return login_variables(self._core, self.host, ["GH_HOST"]).get("GH_HOST", "")

    @cached_property
    def _login(self) -> dict[str, str]:
        """The variables for the user's own checkout, where direnv may choose the account."""
        its = (Worktree.host == self.host.name) & (Worktree.worktree_path == self._folder)
        repo = Worktree.select(Worktree.repo_path).where(its).scalar()
        return inherited(self._core, self.host, repo or self._folder)

    def _start(self, argv: Sequence[str]) -> Result:
        core, host = self._core, self.host
        variables = {k: v for k, v in self._login.items() if k not in _MISLEADING} | _PLAIN
        result = run_in_folder(
            core, host.name, self._folder, argv, variables, ANSWER_SECONDS, ["PATH=$THURBOX_PATH"]
        )
        if result.code == NOT_FOUND:
            advice = "install it, and run `gh auth login`"
            raise ThurboxError(host.located(f"gh is not installed; {advice}"))
        return result

    def _output(self, arguments: Sequence[str], result: Result) -> str:
        if result.code:
            doing = " ".join(arguments[:2])
            raise ThurboxError(self.host.located(f"gh {doing}: {result.complaint[:500]}"))
        return result.stdout.decode(errors="replace")


def _page_infos(value: Any) -> Iterator[Node]:
    if isinstance(value, dict) and "pageInfo" in value:
        yield value["pageInfo"]
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _page_infos(inner)
