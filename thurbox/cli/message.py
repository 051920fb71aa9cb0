"""`message`."""

import math
import sys
from typing import Any

import click

from thurbox.cli.framework import DURATION, ID, REF, SECONDS, Group, Text, core, find
from thurbox.cli.output import show
from thurbox.ops.actions import mail
from thurbox.ops.mailbox import unclaim
from thurbox.ops.prompts.mail import MAX_BODY_BYTES, message_object
from thurbox.ops.refs import given_or_caller

message = Group("message", help="Mail between sessions.")

body_option = click.option(
    "--body", required=True, type=Text(MAX_BODY_BYTES), help="At most 64 KiB."
)
wake_option = click.option("--no-wake", is_flag=True, help="Do not prompt the agent to read it.")


@message.command()
@click.option("--to", required=True, type=REF, help="Who gets it.")
@click.option("--kind", required=True, help="Any short word. `result` completes the sender's task.")
@body_option
@click.option("--from", "sender", type=REF, help="By default, the session that this runs in.")
@click.option("--task", type=ID, help="By default, the sender's task.")
@wake_option
def send(
    to: str, kind: str, body: str, sender: str | None, task: int | None, no_wake: bool
) -> None:
    """Send a message."""
    _sent(
        mail.send_message(
            core(), find(to), kind, body, sender=sender, task_id=task, wake=not no_wake
        )
    )


@message.command()
@click.argument("message_id", type=ID, metavar="ID")
@body_option
@click.option("--kind", default="reply", show_default=True, help="Any short word.")
@wake_option
def reply(message_id: int, body: str, kind: str, no_wake: bool) -> None:
    """Answer the sender of a message."""
    _sent(mail.reply(core(), message_id, body, kind, no_wake))


@message.command()
@click.option("--for", "ref", type=REF, help="By default, the session that this runs in.")
@click.option("--claim", is_flag=True, help="Mark them read. Each goes to exactly one claimer.")
@click.option("--all", "everything", is_flag=True, help="Read messages too.")
@click.option("--limit", type=ID, help="At most this many.")
@click.option(
    "--wait",
    type=SECONDS,
    is_flag=False,
    flag_value=math.inf,
    metavar="[SECONDS]",
    help="Wait until there is mail.",
)
@click.option("--timeout", type=SECONDS, help="The same as --wait SECONDS.")
def inbox(ref: str | None, wait: float | None, timeout: float | None, **how: Any) -> None:
    """List unread messages, oldest first."""
    session = given_or_caller(core(), ref, "--for", deleted=True)
    messages = mail.read_inbox(core(), session, wait=wait if timeout is None else timeout, **how)
    # In full: a claimed message is not shown again.
    letters = (
        f"#{m.id} {m.kind} from {m.from_session_id or 'outside'}\n{m.body}" for m in messages
    )
    try:
        show([message_object(m) for m in messages], "\n\n".join(letters) or "No mail.")
        sys.stdout.flush()
    except OSError:
        unclaim([m.id for m in messages if m.is_dirty()])  # Not those read earlier.
        raise


@message.command()
@click.option("--older-than", type=DURATION, default="0s", help="Only those read this long ago.")
def prune(older_than: int) -> None:
    """Delete messages that have been read."""
    result = mail.prune(core(), older_than)
    show(result, f"Pruned {result['pruned']} message(s).")


def _sent(result: dict[str, Any]) -> None:
    show(result, f"Sent message {result['message_id']} to {result['to_session_name']}.")
