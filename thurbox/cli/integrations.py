"""`integrations`."""

import click

from thurbox.cli.framework import Group, core
from thurbox.cli.output import note, show
from thurbox.ops.setup.integrations import set_integration

integrations = Group("integrations", help="Hooks for the agents that cannot take them at launch.")

name_argument = click.argument("name", metavar="NAME|all")
host_option = click.option("--host", default="local", help="From hosts.toml.")


@integrations.command()
@name_argument
@host_option
def install(name: str, host: str) -> None:
    """Add thurbox's hooks to an agent's own configuration."""
    results = set_integration(core(), name, installed=True, host_name=host)
    show(results)
    changed = (result["name"] for result in results if result["status"] == "installed")
    note(f"running {agent} sessions get the hooks when they restart" for agent in changed)


@integrations.command()
@name_argument
@host_option
def uninstall(name: str, host: str) -> None:
    """Take them out, leaving the configuration as it was."""
    show(set_integration(core(), name, installed=False, host_name=host))
