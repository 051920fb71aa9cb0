"""`host`."""

from thurbox.cli.framework import Group, core
from thurbox.cli.output import show

host = Group("host", help="The machines that sessions can run on.")


@host.command("list")
def list_() -> None:
    """List this machine and those of hosts.toml."""
    hosts = map(core().host, core().host_names())
    show([{"name": host.name, "backend_type": host.backend_type} for host in hosts])
