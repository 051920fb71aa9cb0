"""Sending and reading mail."""

from typing import Annotated, TypedDict

from thurbox.ops import policy
from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.prompts import mail
from thurbox.ops.refs import find_session
from thurbox.store.mail import Message
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task


class Pruned(TypedDict):
    pruned: int


@action("message send")
def send_message(
    core: Core,
    to: Session,
    kind: str,
    body: str,
    *,
    sender: str | None = None,
    task_id: int | None = None,
    wake: bool = True,
) -> Json:
    """Put a message in a session's inbox. By default it is from the caller, and about its task."""
    if sender is not None:
        author = find_session(sender, deleted=True)
        policy.require(core, "message send --from", author)
        sender = author.id
    if task := Task.get_or_none(Task.id == task_id):
        policy.require(core, "message send --task", task)
    return mail.send_message(core, to, kind, body, sender=sender, task_id=task_id, wake=wake)


@action("message reply", tool="reply_to_message", only_adds=True)
def reply(
    core: Core,
    message_id: Annotated[int, "The message's id, from read_inbox."],
    body: Annotated[str, "At most 64 KiB."],
    kind: Annotated[str, "Any short word."] = "reply",
    no_wake: Annotated[bool, "Do not prompt the agent to read it."] = False,
) -> Json:
    """Answer the session that sent a message."""
    return mail.reply(core, message_id, body, kind=kind, wake=not no_wake)


@action("message inbox")
def read_inbox(
    core: Core,
    session: Session,
    *,
    claim: bool = False,
    everything: bool = False,
    limit: int | None = None,
    wait: float | None = None,
) -> list[Message]:
    """List unread messages, oldest first. `wait` is for how many seconds to wait for one."""
    how: Json = {"claim": claim, "everything": everything, "limit": limit}
    if wait is None:
        return mail.read_inbox(core, session, **how)
    return mail.wait_for_mail(core, session, wait, **how)


@action("message prune", tool="prune_messages")
def prune(
    core: Core, older_than: Annotated[int, "Only those read this many milliseconds ago."] = 0
) -> Pruned:
    """Delete the messages that have been read, in every inbox."""
    return Pruned(pruned=mail.prune(older_than))
