"""The hosts that sessions run on, and the agents that each has."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from thurbox.errors import UsageError
from thurbox.hosts.local import LOCAL
from thurbox.ops import agents
from thurbox.ops.actions.framework import Json, Noted, action
from thurbox.ops.core import Core
from thurbox.ops.sessions import host_checks
from thurbox.ops.sessions.boxes.cluster_checks import check_cluster
from thurbox.ops.setup import integrations, lead_skill
from thurbox.store.boxes import KUBERNETES

HostName = Annotated[str, "A host from hosts.toml."]
AgentOrAll = Annotated[str, "An agent's name, or `all`."]


class HostEntry(TypedDict):
    name: str
    backend_type: str


class Connected(TypedDict):
    connected: bool
    name: str


class Installed(TypedDict):
    installed: list[str]


@action("host list", tool="list_hosts")
def list_hosts(core: Core) -> list[HostEntry]:
    """List this machine and the hosts and clusters of hosts.toml."""
    hosts = map(core.host, core.host_names())
    kinds = {host.name: host.backend_type for host in hosts}
    kinds |= {name: f"{KUBERNETES}:{name}" for name in core.config.hosts.cluster_names}
    return [HostEntry(name=name, backend_type=kind) for name, kind in kinds.items()]


@action("host check", tool="get_host_check")
def check_host(
    core: Core,
    name: Annotated[str, "A host or a cluster from hosts.toml."],
    repo_path: Annotated[str | None, "A repository there, whose remote is tried too."] = None,
    agent: Annotated[str | None, "By default, the one that a new session would get."] = None,
) -> list[Json]:
    """Test that sessions can run on a host. The error says how to fix the first failure."""
    if name in core.config.hosts.cluster_names:
        if repo_path is not None:
            raise UsageError("a pod gets its clone from this machine, so leave out --repo-path")
        return check_cluster(core, name, agent)
    return host_checks.check_host(core, name, repo_path, agent)


@action("host login")
def log_in(core: Core, name: str) -> Connected:
    """Let ssh ask, on this terminal, for a password or about a host key."""
    host_checks.log_in(core, name)
    return Connected(connected=True, name=name)


@action("host accept")
def accept_machine(core: Core, name: str) -> Connected:
    """Take the machine that a host now leads to in the place of the one that it was."""
    host_checks.accept_machine(core, name)
    return Connected(connected=True, name=name)


@action("agent list", tool="list_agents")
def list_agents(
    core: Core,
    host: HostName = LOCAL,
    everything: Annotated[bool, "Also those that are not installed."] = False,
) -> list[Json]:
    """List the agents that create_session can start, their versions, and what each reports."""
    return [found for found in agents.list_agents(core, host) if everything or found["path"]]


@action("integrations install", tool="install_integration")
def install_integration(core: Core, name: AgentOrAll, host: HostName = LOCAL) -> Noted[list[Json]]:
    """Add thurbox's hooks to the configuration of an agent that cannot take them at launch."""
    results = integrations.set_integration(core, name, installed=True, host_name=host)
    changed = [result["name"] for result in results if result["status"] == "installed"]
    return Noted(
        results, [f"running {n} sessions get the hooks when they restart" for n in changed]
    )


@action("integrations uninstall", tool="uninstall_integration")
def uninstall_integration(core: Core, name: AgentOrAll, host: HostName = LOCAL) -> list[Json]:
    """Take thurbox's hooks out of an agent's configuration, leaving it as it was."""
    return integrations.set_integration(core, name, installed=False, host_name=host)


@action("lead-skill install", tool="install_lead_skill")
def install_lead_skill(
    core: Core, agents: Annotated[Sequence[str], "By default, all that are on PATH."] = ()
) -> Installed:
    """Give agents the skill that teaches them to lead workers."""
    return Installed(installed=lead_skill.install_skill(core, agents))


@action("lead-skill show")
def show_lead_skill() -> str:
    return lead_skill.skill_text()
