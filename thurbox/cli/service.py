"""`service`."""

import click

from thurbox.cli.framework import REF, Group, core, find
from thurbox.cli.output import show
from thurbox.errors import ThurboxError
from thurbox.ops.actions import services

service = Group("service", help="Run the dev servers that a project names, in a session.")

_COLUMNS = ("session_name", "name", "status", "url", "problem")


@service.command("list")
@click.argument("ref", type=REF, required=False)
def list_(ref: str | None) -> None:
    """List the services of one session, or of all."""
    show(services.list_services(core(), find(ref) if ref else None), columns=_COLUMNS)


@service.command()
@click.argument("ref", type=REF)
@click.argument("name", required=False)
@click.option("--no-wait", is_flag=True, help="Do not wait up to 10 s for it to listen.")
def start(ref: str, name: str | None, no_wait: bool) -> None:
    """Start one service, or all. Exits 1 if one ends before it listens."""
    rows = services.start_service(core(), find(ref), name, wait=not no_wait)
    for row in rows:
        if row["exit_code"] is not None:
            advice = f"see `service logs {row['session_name']} {row['name']}`"
            raise ThurboxError(f"{row['problem']}; {advice}")
    show(rows, columns=_COLUMNS)


@service.command()
@click.argument("ref", type=REF)
@click.argument("name", required=False)
def stop(ref: str, name: str | None) -> None:
    """Stop one service, or all."""
    show(services.stop_service(core(), find(ref), name), columns=_COLUMNS)


@service.command()
@click.argument("ref", type=REF)
@click.argument("name")
@click.option(
    "--lines", type=int, default=services.DEFAULT_LOG_LINES, help="How many of the last lines."
)
@click.option("--ansi", is_flag=True, help="Keep the colours.")
def logs(ref: str, name: str, lines: int, ansi: bool) -> None:
    """Print what a service has printed since it was last started."""
    log = services.service_logs(core(), find(ref), name, lines, ansi)
    show(log, log["output"])
