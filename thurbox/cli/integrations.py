"""`integrations`."""

import click

from thurbox.cli.framework import Group, core
from thurbox.cli.output import note, show
from thurbox.ops.actions.hosts import install_integration, uninstall_integration

integrations = Group("integrations", help="Hooks for the agents that cannot take them at launch.")

name_argument = click.argument("name", metavar="NAME|all")
host_option = click.option("--host", default="local", help="From hosts.toml.")


@integrations.command()
@name_argument
@host_option
def install(name: str, host: str) -> None:
    """Add thurbox's hooks to an agent's own configuration."""
    results, notes = install_integration(core(), name, host)
    show(results)
    note(notes)


@integrations.command()
@name_argument
@host_option
def uninstall(name: str, host: str) -> None:
    """Take them out, leaving the configuration as it was."""
    show(uninstall_integration(core(), name, host))
