"""A checkout's remotes as git and gh read them: where a branch is pushed, and proposed."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from thurbox.git.branches import Branches
from thurbox.git.command import HostGit
from thurbox.hosts.base import Host

GITHUB = "github.com"

_PREFERRED = ("upstream", "github", "origin")  # gh's order
_LISTED = re.compile(r"^(.+)\t(.+) \((fetch|push)\)", re.MULTILINE)
_SCP_STYLE = re.compile(r"^([^/:]+):(?!//)")
_PATH = re.compile(r"/*([\w.-]+)/([\w.-]+?)(\.git)?/*")
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


@dataclass(frozen=True)
class Repository:
    """One on a GitHub server. Its text is OWNER/NAME."""

    server: str
    owner: str
    name: str

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"

    def is_same(self, other: "Repository") -> bool:
        return self.server == other.server and str(self).lower() == str(other).lower()

    @classmethod
    def named(cls, server: str, path: str) -> "Repository | None":
        """None unless `path` is OWNER/NAME."""
        found = _PATH.fullmatch(path)
        return cls(server, found[1], found[2]) if found else None

    @classmethod
    def of_pull_request(cls, address: str) -> "Repository":
        url = urlsplit(address)
        return cls(url.hostname or "", *url.path.split("/")[1:3])


class Remotes:
    """Read once, with no use of the network. git lets a URL stand for a remote, and so do these."""

    def __init__(self, host: Host, folder: str) -> None:
        self.git = git = HostGit(host, folder)
        self.branches = Branches(git)
        self.settings = self.branches.settings
        self._urls: dict[tuple[str, str], list[str]] = {}
        self._servers = {GITHUB: GITHUB}  # by their names in ssh's configuration
        for remote, url, use in _LISTED.findall(git.remote("-v")):
            self._urls.setdefault((remote, use), []).append(url)

    def pushed_to(self, branch: str) -> str | None:
        """The remote that `git push` takes for the branch."""
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
        chosen = (self.settings.get(key) for key in keys)
        # A branch that tracks a local one has "." for its remote.
        remote = next((each for each in chosen if each and each != "."), None)
        return remote or self.branches.remote_for(branch)

    def urls(self, remote: str, use: str = "push") -> list[str]:
        """Those that git uses to "push" or to "fetch". They may hold credentials."""
        return self._urls.get((remote, use), [remote])

    def repository(self, remote: str, use: str = "push") -> Repository | None:
        """None if no URL of the remote has the form of a GitHub repository's."""
        return next(filter(None, map(self._repository_at, self.urls(remote, use))), None)

    def repositories_on(self, server: str) -> dict[str, Repository]:
        """By remote, in the order in which gh considers them."""
        known = self.branches.remotes
        names = [*(name for name in _PREFERRED if name in known), *known]
        found = {name: self.repository(name, "fetch") or self.repository(name) for name in names}
        return {name: each for name, each in found.items() if each and each.server == server}

    def default(self, server: str) -> Repository | None:
        """The repository that `gh repo set-default` has set."""
        for remote, repository in self.repositories_on(server).items():
            if resolved := self.settings.get(f"remote.{remote}.gh-resolved"):
                return repository if resolved == "base" else Repository.named(server, resolved)
        return None

    def set_default(self, chosen: Repository) -> None:
        """Write what `gh repo set-default` would, so that gh agrees from now on."""
        if remote := self.remote_of(chosen):
            self.git.config(f"remote.{remote}.gh-resolved", "base")
        elif remote := next(iter(self.repositories_on(chosen.server)), None):
            self.git.config("--", f"remote.{remote}.gh-resolved", str(chosen))

    def remote_of(self, wanted: Repository) -> str | None:
        known = self.repositories_on(wanted.server).items()
        return next((remote for remote, each in known if each.is_same(wanted)), None)

    def candidates(self, head: Repository) -> list[Repository]:
        """Where a branch of `head` could be proposed: the default, or else each remote's."""
        if default := self.default(head.server):
            return [default]
        return distinct([*self.repositories_on(head.server).values(), head])

    def _repository_at(self, address: str) -> Repository | None:
        try:
            url = urlsplit(_SCP_STYLE.sub(r"ssh://\1/", address))
        except ValueError:
            return None
        if not (url.hostname and _PATH.fullmatch(url.path)):
            return None
        server = self._behind_alias(url.hostname) if "ssh" in url.scheme else url.hostname
        return Repository.named(server.removeprefix("www."), url.path)

    def _behind_alias(self, name: str) -> str:
        """The server that ssh's configuration gives for a name, such as `github-work`."""
        if name not in self._servers:
            printed = self.git.host.run(["env", "ssh", "-G", "--", name], check=False).text
            found = re.search(r"^hostname (.+)", printed, re.MULTILINE)
            server = found[1].lower() if found else name
            self._servers[name] = GITHUB if server == f"ssh.{GITHUB}" else server
        return self._servers[name]


def distinct(repositories: list[Repository]) -> list[Repository]:
    kept: list[Repository] = []
    for repository in repositories:
        if not any(map(repository.is_same, kept)):
            kept.append(repository)
    return kept


def without_credentials(url: str) -> str:
    return _CREDENTIALS.sub("", url)
