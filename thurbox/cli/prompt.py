"""`prompt`."""

from typing import Any

import click

from thurbox.cli.framework import ID, REF, TEXT, Group, core, find
from thurbox.cli.output import show
from thurbox.ops.actions import prompts
from thurbox.ops.prompts.queue import find_prompt

prompt = Group("prompt", help="See and change the queue of prompts.")

id_argument = click.argument("prompt_id", type=ID, metavar="ID")


@prompt.command("list")
@click.argument("ref", type=REF, required=False)
def list_(ref: str | None) -> None:
    """List prompts, oldest first."""
    rows = prompts.list_prompts(core(), find(ref, deleted=True) if ref else None)
    columns = ("id", "session_id", "status", "text", "held_reason")
    show(rows, columns=columns)


@prompt.command()
@id_argument
@click.argument("new_text", type=TEXT, metavar="TEXT")
def edit(prompt_id: int, new_text: str) -> None:
    """Replace the text of a queued prompt."""
    _show(prompts.edit_prompt(core(), find_prompt(prompt_id), new_text))


@prompt.command()
@id_argument
def cancel(prompt_id: int) -> None:
    """Take a prompt out of the queue."""
    _show(prompts.cancel_prompt(core(), find_prompt(prompt_id)))


@prompt.command()
@id_argument
def release(prompt_id: int) -> None:
    """Let a prompt go that waits for you after a failed or interrupted turn."""
    _show(prompts.release_prompt(core(), find_prompt(prompt_id)))


def _show(row: dict[str, Any]) -> None:
    reason = f": {row['held_reason']}" if row["held_reason"] else ""
    show(row, f"Prompt {row['id']} is {row['status']}{reason}.")
