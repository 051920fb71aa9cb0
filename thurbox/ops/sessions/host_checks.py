"""Whether sessions can run on a host, and what to do if not."""

from collections.abc import Callable, Mapping
from typing import Any

from thurbox.agents import registry
from thurbox.agents.base import Agent
from thurbox.errors import ThurboxError, TimedOut
from thurbox.git.command import HostGit
from thurbox.git.invocation import GitError
from thurbox.git.remotes import ANSWER_SECONDS
from thurbox.hosts.base import Host
from thurbox.hosts.exec import ExecHost
from thurbox.hosts.remote import RemoteHost
from thurbox.hosts.ssh import SshHost
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.tmux.server import Tmux

Step = Callable[[], str]  # Gives what it found.

OLDEST_GIT = (2, 31)
_TRY_WRITING = 'mkdir -p "$1" && trial=$(mktemp -d "$1/thurbox.XXXXXX") && rmdir "$trial"'


def check_host(
    core: Core, name: str, repo_path: str | None = None, agent: str | None = None
) -> list[dict[str, Any]]:
    """Check, step by step, that sessions can run on a host. The first failure is raised."""
    host, steps = core.host(name), host_steps(core, core.tmux(name), agent)
    if repo_path is not None:
        steps["repository"] = lambda: _repository(core, host, repo_path)
        steps["fetch"] = lambda: _fetch(host, _repository(core, host, repo_path))
    if isinstance(host, ExecHost):
        steps["terminal"] = lambda: _terminal(host)
    return run_checks(steps)


def host_steps(core: Core, tmux: Tmux, agent: str | None) -> dict[str, Step]:
    """The checks that every kind of host must pass, in order."""
    host, agents = tmux.host, core.config.agents

    def check_agent() -> str:
        chosen = registry.resolve(agents.agents, agent or registry.default_name(host, agents))
        return f"{chosen.name} {require_agent(host, chosen)}".strip()

    return {
        "reach": lambda: host.run(["uname", "-sm"]).text.strip(),
        "files": lambda: _writable_folders(host),
        "tmux": tmux.checked_version,
        "git": lambda: git_version(host),
        "agent": check_agent,
    }


def run_checks(steps: Mapping[str, Step]) -> list[dict[str, Any]]:
    """Run each step. The first failure is raised, with the names of those that passed."""
    passed: list[dict[str, Any]] = []
    for check, run in steps.items():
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
        advice = "install it there, on the PATH of a login shell, or give its path in agents.toml"
        raise ThurboxError(host.located(f"{program} is not installed; {advice}"))
    return path


def log_in(core: Core, name: str) -> None:
    """Let ssh ask, on this terminal, for a password or about a host key."""
    host = core.host(name)
    if not isinstance(host, SshHost):
        raise ThurboxError(f"host {name} is not reached by ssh, so there is nothing to log in to")
    if host.log_in():
        raise ThurboxError(f"ssh could not log in to {name}; its reason is above")


def accept_machine(core: Core, name: str) -> None:
    """Take the machine that a host now leads to for that host, whatever its sessions were on."""
    host = core.host(name)
    if not (isinstance(host, RemoteHost) and host.machine):
        raise ThurboxError(f"{name} is not a host of hosts.toml, so it cannot have changed")
    host.accept_machine()


def _writable_folders(host: Host) -> str:
    """Try each folder that a session writes in. Gives thurbox's own."""
    sockets, temporary = host.sh('printf "%s\\0" "$TMUX_TMPDIR" "$TMPDIR"').text.split("\0")[:2]
    volume = "mount a writable folder there, such as an emptyDir in a pod"
    folders = [
        (host.data_dir, f"HOME is {host.home}; set it to a writable folder"),
        (host.worktrees_dir, "correct worktrees_dir in hosts.toml"),
        (sockets or "/tmp", f"tmux keeps its socket there, so {volume}, or set TMUX_TMPDIR"),
        (temporary or "/tmp", f"{volume}, or set TMPDIR"),
    ]
    for folder, advice in folders:
        if (trial := host.sh(f"umask 077; {_TRY_WRITING}", folder, check=False)).code:
            cause = trial.complaint.rpartition(": ")[2]
            raise ThurboxError(host.located(f"{folder} is not writable ({cause}); {advice}"))
    return host.data_dir


def _terminal(host: Host) -> str:
    host.require_terminal()
    return "a session can be attached"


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
