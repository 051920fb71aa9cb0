"""Putting a message in a session's inbox. It touches only the store."""

from collections.abc import Collection
from typing import Any

from thurbox.agents.registry import COMMAND, SHELL
from thurbox.errors import ThurboxError
from thurbox.model import EventKind, PromptOrigin, PromptStatus
from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.store.events import emit
from thurbox.store.mail import Message
from thurbox.store.prompts import Prompt, enqueue
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task, is_undecided, mark_done

MAX_UNREAD = 500
WAKE_UP = "You have mail. Read it with: thurbox-cli message inbox --claim"


def unclaim(ids: Collection[int]) -> None:
    """Mark messages as unread again, because they never reached whoever claimed them."""
    Message.update(read_at=None).where(Message.id.in_(ids)).execute()


def post(
    to: Session, kind: str, body: str, author: Session | None, task_id: int | None, wake: bool
) -> Message:
    """Store a message, and with `wake` queue the prompt that announces it.

    A result completes its task. Call inside a transaction.
    """
    if task_id is None and author is not None:
        running = (Task.session_id == author.id) & (Task.status == "in_progress")
        oldest = Task.select(Task.id).where(running).order_by(Task.id).scalar()
        task_id = oldest or author.task_id
    from_id = author.id if author else None
    message: Message = Message.create(
        to_session_id=to.id, from_session_id=from_id, from_task_id=task_id, kind=kind, body=body
    )
    emit(
        EventKind.MESSAGE_SENT,
        to.id,
        message_id=message.id,
        from_session_id=from_id,
        message_kind=kind,
    )
    if kind == "result" and task_id is not None and not is_undecided(task_id):
        mark_done(task_id)
    if wake and not queued_wake_ups(to.id):
        enqueue(to.id, WAKE_UP, origin=PromptOrigin.MAIL)
    return message


def can_be_woken(core: Core, session: Session) -> bool:
    """Whether a session may be prompted about its mail. A shell would run that as a command."""
    try:
        return session.agent not in (SHELL, COMMAND) and agent_of(core, session).reports
    except ThurboxError:
        return False  # A mistake in agents.toml must not stop the mail itself.


def unread_of(session_id: str) -> Any:
    return Message.select().where(Message.to_session_id == session_id, Message.read_at.is_null())


def queued_wake_ups(session_id: str) -> list[Prompt]:
    mine = (
        (Prompt.open == 1)
        & (Prompt.session_id == session_id)
        & (Prompt.origin == PromptOrigin.MAIL)
    )
    return list(
        Prompt.select().where(
            mine, Prompt.status == PromptStatus.QUEUED, Prompt.loaded_in.is_null()
        )
    )


def refuse_if_full(to: Session) -> None:
    if unread_of(to.id).count() >= MAX_UNREAD:
        raise ThurboxError(f"{to.name} has {MAX_UNREAD} unread messages; it must claim some")
