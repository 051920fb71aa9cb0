"""Whether sessions can run on a host, and what to do if not."""

from collections.abc import Callable
from typing import Any

from thurbox.agents import registry
from thurbox.agents.base import Agent
from thurbox.errors import ThurboxError, TimedOut
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError
from thurbox.git.remotes import ANSWER_SECONDS
from thurbox.hosts.base import Host
from thurbox.hosts.ssh import SshHost
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core

OLDEST_GIT = (2, 31)


def check_host(
    core: Core, name: str, repo_path: str | None = None, agent: str | None = None
) -> list[dict[str, Any]]:
    """Check, step by step, that sessions can run on a host. The first failure is raised."""
    host, agents = core.host(name), core.config.agents

    def check_agent() -> str:
        chosen = registry.resolve(agents.agents, agent or registry.default_name(host, agents))
        return f"{chosen.name} {require_agent(host, chosen)}".strip()

    checks: dict[str, Callable[[], str]] = {
        "reach": lambda: host.run(["uname", "-sm"]).text.strip(),
        "tmux": core.tmux(name).checked_version,
        "git": lambda: git_version(host),
        "agent": check_agent,
    }
    if repo_path is not None:
        checks["repository"] = lambda: _repository(core, host, repo_path)
        checks["fetch"] = lambda: _fetch(host, _repository(core, host, repo_path))
    passed: list[dict[str, Any]] = []
    for check, run in checks.items():
        try:
            passed.append({"check": check, "ok": True, "detail": run()})
        except ThurboxError as error:
            before = ", ".join(result["check"] for result in passed)
            raise ThurboxError(f"{check}: {error}{before and f' (passed: {before})'}") from None
    return passed


def git_version(host: Host) -> str:
    answer = host.run(["git", "--version"], check=False)
    if answer.code:
        problem = "git is not installed, so there can be no worktrees; install it"
        raise ThurboxError(host.located(problem))
    version = answer.text.split()[2]
    if tuple(map(int, version.split(".")[:2])) < OLDEST_GIT:
        raise ThurboxError(host.located(f"git {version} is too old; install 2.31 or later"))
    return version


def require_agent(host: Host, agent: Agent) -> str:
    """The path of an agent's program on a host. A shell, or a relative program, has none yet."""
    program = agent.program(host)
    is_relative = "/" in program and not program.startswith("/")
    if agent.name in (registry.SHELL, registry.COMMAND) or is_relative:
        return ""
    if not (path := host.which([program]).get(program)):
        advice = "install it there, on the PATH of a login shell, or choose another agent"
        raise ThurboxError(host.located(f"{program} is not installed; {advice}"))
    return path


def log_in(core: Core, name: str) -> None:
    """Let ssh ask, on this terminal, for a password or about a host key."""
    host = core.host(name)
    if not isinstance(host, SshHost):
        raise ThurboxError(f"host {name} is not reached by ssh, so there is nothing to log in to")
    if host.log_in():
        raise ThurboxError(f"ssh could not log in to {name}; its reason is above")


def _repository(core: Core, host: Host, path: str) -> str:
    where = locate(core, host.name, path)
    if not where.is_git:
        raise ThurboxError(host.located(f"{where.folder} is not a git repository; clone it there"))
    return where.repo


def _fetch(host: Host, repo: str) -> str:
    git = HostGit(host, repo)
    if not (remotes := git.remote().split()):
        return "it has no remote"
    remote: str = "origin" if "origin" in remotes else remotes[0]
    try:
        git.execute(["git", "ls-remote", "--", remote, "HEAD"], kill_after_timeout=ANSWER_SECONDS)
    except (GitError, TimedOut) as error:
        advice = f"the host needs credentials of its own for {remote}, since yours stay here"
        raise ThurboxError(f"{error}; {advice}") from None
    return remote
