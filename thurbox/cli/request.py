"""`request`."""

from typing import Any

import click

from thurbox.cli.framework import ID, TEXT, Group, core
from thurbox.cli.output import note, show
from thurbox.ops.actions import requests
from thurbox.store.access import HELD_COMMAND

request = Group("request", help="Answer what agents have asked of the operator.")

id_argument = click.argument("request_id", type=ID, metavar="ID")


@request.command("list")
@click.option("--all", "everything", is_flag=True, help="Answered ones too.")
def list_(everything: bool) -> None:
    """List the requests that wait for an answer."""
    rows = requests.list_requests(core(), everything)
    show(rows, columns=("id", "status", "from_session_name", "summary"))


@request.command("show")
@id_argument
def show_(request_id: int) -> None:
    """Show one request, and what came of it."""
    result = requests.get_request(core(), request_id)
    show(result, _held_command(result) if result["kind"] == HELD_COMMAND else None)


def _held_command(result: dict[str, Any]) -> str:
    *facts, (_, change) = result["details"].items()
    lines = [f"{key.replace('_', ' ')}: {value}" for key, value in facts]
    return "\n".join([f"Request {result['id']} is {result['status']}.", *lines, "", change])


@request.command()
@id_argument
def approve(request_id: int) -> None:
    """Do what was asked, and tell the agent."""
    result = requests.approve_request(core(), request_id)
    if result["kind"] == HELD_COMMAND:
        note(result["result"]["notes"])
    show(result, f"Approved: {result['summary']}.")


@request.command()
@id_argument
@click.option("--reason", type=TEXT, default="", help="Goes to the agent with the answer.")
def deny(request_id: int, reason: str) -> None:
    """Refuse it, and tell the agent."""
    result = requests.deny_request(core(), request_id, reason)
    show(result, f"Denied: {result['summary']}.")
