"""`host`."""

import click

from thurbox.cli.framework import Group, core
from thurbox.cli.output import show
from thurbox.ops.actions import hosts

host = Group("host", help="The machines that sessions can run on.")


@host.command("list")
def list_() -> None:
    """List this machine and those of hosts.toml."""
    show(hosts.list_hosts(core()))


@host.command()
@click.argument("name")
@click.option("--repo-path", help="A repository there, whose remote is tried too.")
@click.option("--agent", help="By default, the one that a new session would get.")
def check(name: str, repo_path: str | None, agent: str | None) -> None:
    """Test that sessions can run on a host, and say how to fix the first failure."""
    show(hosts.check_host(core(), name, repo_path, agent))


@host.command()
@click.argument("name")
def login(name: str) -> None:
    """Open the shared ssh connection here, where a password or a new host key can be typed."""
    show(hosts.log_in(core(), name), f"Connected to {name}, until the link drops.")


@host.command()
@click.argument("name")
def accept(name: str) -> None:
    """Take the machine that a host now leads to, when the one that it was has gone for good."""
    show(hosts.accept_machine(core(), name), f"{name} is now the machine that it leads to.")
