"""`agent`."""

import click

from thurbox.cli.framework import Group, core
from thurbox.cli.output import note, show

agent = Group("agent", help="The agents that sessions can run.")


@agent.command("list")
@click.option("--host", default="local", help="From hosts.toml.")
@click.option("--all", "everything", is_flag=True, help="Also those that are not installed.")
def list_(host: str, everything: bool) -> None:
    """List the agents found on PATH, their versions, and what each can report."""
    from thurbox.ops.actions.hosts import list_agents

    agents = list_agents(core(), host, everything)
    note(
        f"{found['name']} has no hooks until `thurbox-cli integrations install {found['adapter']}`"
        for found in agents
        if found["path"] and found["needs_integration"]
    )
    show(agents, columns=("name", "default", "version", "reports", "resume", "fork", "path"))
