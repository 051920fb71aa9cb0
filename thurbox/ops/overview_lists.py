"""A session's prompts and mail, as short entries. Reading these never changes the store."""

from typing import NamedTuple

from thurbox.errors import NotFound
from thurbox.model import PromptOrigin, PromptStatus
from thurbox.store.database import db
from thurbox.store.mail import Message

_MOST_PAST_ENTRIES = 500


class PromptInfo(NamedTuple):
    id: int
    status: PromptStatus
    origin: PromptOrigin
    held_reason: str | None
    created_at: int
    summary: str


class MessageInfo(NamedTuple):
    id: int
    sender: str | None
    recipient: str
    kind: str
    is_unread: bool
    created_at: int
    summary: str


def prompts_of(session_id: str) -> list[PromptInfo]:
    """The queue in its order, then the others, newest first."""
    select = """SELECT id, status, origin, held_reason, created_at, substr(text, 1, 200)
        FROM prompt WHERE session_id = ? AND status"""
    past = f"!= '{PromptStatus.QUEUED}' ORDER BY id DESC LIMIT {_MOST_PAST_ENTRIES}"
    queries = (f"{select} = '{PromptStatus.QUEUED}' ORDER BY id", f"{select} {past}")
    return [PromptInfo(*row) for sql in queries for row in db.execute_sql(sql, [session_id])]


def messages_of(session_id: str) -> list[MessageInfo]:
    """To it and from it, newest first."""
    sql = f"""SELECT message.id, sender.name, recipient.name, kind, read_at IS NULL,
            message.created_at, substr(body, 1, 200)
        FROM message JOIN session AS recipient ON recipient.id = to_session_id
        LEFT JOIN session AS sender ON sender.id = from_session_id
        WHERE ? IN (to_session_id, from_session_id)
        ORDER BY message.id DESC LIMIT {2 * _MOST_PAST_ENTRIES}"""
    return [MessageInfo(*row) for row in db.execute_sql(sql, [session_id])]


def message_body(message_id: int) -> str:
    message: Message | None = Message.get_or_none(Message.id == message_id)
    if message is None:
        raise NotFound("that message has been pruned")
    return message.body
