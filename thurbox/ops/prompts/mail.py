"""Mail between sessions: stored first, claimed once, and announced by a short prompt."""

from contextlib import suppress
from typing import Any

from thurbox.errors import NotFound, SessionEnded, ThurboxError, TimedOut, UsageError
from thurbox.hosts.local import LOCAL
from thurbox.model import READY
from thurbox.ops.core import Core
from thurbox.ops.mailbox import can_be_woken, post, refuse_if_full, unread_of
from thurbox.ops.refs import find_session, given_or_caller, require_live
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.watching import changes
from thurbox.store.database import db, now
from thurbox.store.events import ENDINGS, Event
from thurbox.store.mail import Message
from thurbox.store.sessions import Phase, Session
from thurbox.store.tasks import Task
from thurbox.store.values import get_value, set_value

MAX_KIND_BYTES = 32
MAX_BODY_BYTES = 64 * 1024

_ENDINGS_CURSOR = "endings_cursor"


def send_message(
    core: Core,
    to: Session,
    kind: str,
    body: str,
    *,
    sender: str | None = None,
    task_id: int | None = None,
    wake: bool = True,
) -> dict[str, Any]:
    """Send mail to a session. It only writes to the store, all that a sandbox may allow."""
    if not 0 < len(kind.encode()) <= MAX_KIND_BYTES or not kind.isprintable():
        raise UsageError(f"the kind must be 1 to {MAX_KIND_BYTES} bytes of printable text")
    if len(body.encode()) > MAX_BODY_BYTES:
        raise ThurboxError("the body is over the limit of 64 KiB; put it in a file, and name that")
    author = _author(core, sender)
    if task_id is not None and not Task.select().where(Task.id == task_id).exists():
        raise NotFound(f"no task {task_id}; see `task list`")
    woke = wake and can_be_woken(core, to)
    with db.atomic():
        to = require_live(to)
        refuse_if_full(to)
        message = post(to, kind, body, author, task_id, woke)
    return {
        "enqueued": True,
        "message_id": message.id,
        "to_session_id": to.id,
        "to_session_name": to.name,
        "woke": woke,
    }


def reply(
    core: Core, message_id: int, body: str, *, kind: str = "reply", wake: bool = True
) -> dict[str, Any]:
    message = Message.get_or_none(Message.id == message_id)
    if message is None:
        raise NotFound(f"no message {message_id}; see `message inbox --all`")
    if message.from_session_id is None:
        raise ThurboxError(f"message {message_id} came from outside any session, so takes no reply")
    sender = None if core.caller_id else message.to_session_id
    to = find_session(message.from_session_id)
    return send_message(core, to, kind, body, sender=sender, wake=wake)


def read_inbox(
    core: Core,
    session: Session,
    *,
    claim: bool = False,
    everything: bool = False,
    limit: int | None = None,
) -> list[Message]:
    """A session's unread messages, oldest first; with `everything`, the read ones too."""
    with suppress(ThurboxError, OSError):  # A sandbox may keep tmux out of reach.
        refresh(core, _workers(session))
    report_endings(core)
    query = Message.select().where(Message.to_session_id == session.id)
    query = (query if everything else unread_of(session.id)).order_by(Message.id).limit(limit)
    if not claim or not unread_of(session.id).exists():
        return list(query) if everything or not claim else []
    with db.atomic():
        messages = list(query)
        unread = [message for message in messages if message.read_at is None]
        Message.update(read_at=(when := now())).where(Message.id.in_(unread)).execute()
        for message in unread:
            message.read_at = when
    return messages


def wait_for_mail(core: Core, session: Session, timeout: float | None, **how: Any) -> list[Message]:
    for _ in changes(core, _workers(session), timeout):
        report_endings(core)
        if unread_of(session.id).exists() and (messages := read_inbox(core, session, **how)):
            return messages
        can_get_mail = Session.phase.in_([Phase.CREATING, Phase.LIVE, Phase.RESTORING])
        if not Session.select().where(Session.id == session.id, can_get_mail).exists():
            raise SessionEnded(f"{session.name} was deleted, so no more mail can come")
    raise TimedOut(f"timed out after {timeout:g} s; {session.name} has no mail")


def prune(age: int = 0) -> int:
    """Delete the messages that were read at least this long ago. Unread ones are never pruned."""
    return int(Message.delete().where(Message.read_at <= now() - age).execute())


def message_object(message: Message) -> dict[str, Any]:
    return {field.name: getattr(message, field.name) for field in Message._meta.sorted_fields}


def report_endings(core: Core) -> None:
    """Tell each lead, once, of its workers that have failed or exited."""

    def unreported() -> list[Event]:
        kinds = Event.kind.in_(list(ENDINGS))
        unseen = Event.id > get_value(_ENDINGS_CURSOR, 0)
        return list(Event.select().where(unseen, kinds).order_by(Event.id))

    if not unreported():
        return
    with db.atomic():
        for event in unreported():
            set_value(_ENDINGS_CURSOR, event.id)
            live = Session.select().where(Session.phase == Phase.LIVE)
            worker = live.where(Session.id == event.session_id).first()
            lead = worker and live.where(Session.id == worker.parent_id).first()
            if worker and lead and not event.data.get("repeated"):
                kind = ENDINGS[event.kind]
                body = f"{worker.name} {kind}{_cause(event)}"
                post(lead, kind, body, worker, None, can_be_woken(core, lead))


def _cause(event: Event) -> str:
    code, error = event.data.get("exit_code"), event.data.get("error")
    return ("" if code is None else f" with code {code}") + (f": {error}" if error else "")


def _workers(lead: Session) -> list[Session]:
    """The lead's workers that can end with nobody looking. A keeper watches the others."""
    ready = (Session.host == LOCAL) & Session.state.in_(READY)
    return list(Session.select().where(Session.parent_id == lead.id, ready))


def _author(core: Core, ref: str | None) -> Session | None:
    if ref is None and core.caller_id is None:
        return None
    return given_or_caller(core, ref, "--from", deleted=True)
