"""The operator's answer to a request. An approved one is carried out as its asker."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import msgspec

from thurbox.errors import ThurboxError
from thurbox.model import EventKind
from thurbox.ops.core import Core
from thurbox.ops.prompts import sending
from thurbox.ops.prompts.mail import send_message
from thurbox.ops.prompts.queue import sent_object
from thurbox.ops.refs import find_session, refuse_inside_session
from thurbox.ops.sessions import moving, sharing
from thurbox.ops.sessions.creation import create_drafted
from thurbox.ops.sessions.drafting import Decisions, Drafter
from thurbox.ops.sessions.listing import session_objects
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.terminal import press_keys
from thurbox.ops.state.refresh import refresh
from thurbox.ops.tasks.lifecycle import run_approved_task, task_object
from thurbox.ops.tasks.requests import environment_file, find_request, moment_of, note_attention
from thurbox.store.access import Request
from thurbox.store.database import db, now
from thurbox.store.events import emit

MAIL_KIND = "request"


class _Expired(ThurboxError):
    """What was asked for can never be done now."""


def approve_request(core: Core, request_id: int) -> Request:
    """One that is refused for now, say because the owner is working, goes on waiting."""
    refuse_inside_session(core, "request approve")
    find_session(find_request(request_id).asker_id)
    # Decided first: after a crash, a thing not done is better than one done twice.
    row = _decide(request_id, "approved")
    try:
        kept = core.host().read(environment_file(core, row))
        asker = core.acting_for(json.loads(kept), row.asker_id) if kept else core
        row.result = _ACTIONS[row.kind](asker, **row.arguments)
    except _Expired as error:
        row.status = "expired"
        _close(core, row, str(error))
        raise
    except BaseException:
        with db.atomic():
            Request.update(status="pending", decided_at=None).where(Request.id == row.id).execute()
            note_attention(row.asker_id)
        raise
    made = row.result if isinstance(row.result, list) else [row.result]
    ids = [item["id"] for item in made] if row.kind == "create" else []
    _close(core, row, " ".join(f"Session: {each}" for each in ids))
    return row


def deny_request(core: Core, request_id: int, reason: str = "") -> Request:
    refuse_inside_session(core, "request deny")
    row = _decide(request_id, "denied")
    _close(core, row, reason[:2000])
    return row


def _decide(request_id: int, status: str) -> Request:
    with db.atomic():
        row = find_request(request_id)
        if row.status != "pending":
            raise ThurboxError(f"request {request_id} is {row.status} already")
        row.status, row.decided_at = status, now()
        row.save()
        note_attention(row.asker_id)
    return row


def _close(core: Core, row: Request, detail: str) -> None:
    with db.atomic():
        row.save()
        kind = EventKind.REQUEST_DENIED if row.status == "denied" else EventKind.REQUEST_APPROVED
        emit(kind, row.asker_id, request_id=row.id)
    core.host().remove(environment_file(core, row))
    body = f"Request {row.id}, to {row.summary}, is {row.status}. {detail}".strip()
    with suppress(ThurboxError):  # It is deleted, or its inbox is full; `request list` still says.
        send_message(core, find_session(row.asker_id), MAIL_KIND, body)


def _create(core: Core, sessions: list[Any]) -> Any:
    drafter = Drafter(core)
    drafts = [
        drafter.draft(request, Decisions(sharing.approved(settled.pins), settled.limits))
        for request, settled in msgspec.convert(sessions, list[tuple[SessionRequest, Decisions]])
    ]
    made = session_objects(core, [created.session for created in create_drafted(core, drafts)])
    return made if len(made) > 1 else made[0]


def _run_task(core: Core, task_id: int) -> Any:
    return task_object(run_approved_task(core, task_id).task)


def _move(core: Core, session_id: str, pin: Any, text: str, options: dict[str, Any]) -> Any:
    (place,) = sharing.approved([msgspec.convert(pin, sharing.Pin)])
    sharing.refuse_while_working(core, place)
    moving.move(core, find_session(session_id), place)
    session = find_session(session_id)
    return sent_object(sending.send(core, session, text, **options).prompt, session)


def _press(core: Core, session_id: str, keys: list[str], moment: list[Any]) -> Any:
    session = find_session(session_id)
    refresh(core, [session])
    if moment_of(session) != moment:
        raise _Expired(f"{session.name} has moved on since, so the keys were not pressed")
    press_keys(core, session, keys)
    return {"sent": True, "session_id": session.id, "session_name": session.name}


def _approve(core: Core, session_id: str, how: str, message: str | None, seen: str) -> Any:
    from thurbox.ops.review.approval import approve
    from thurbox.ops.review.work import fingerprint, read_work

    session = find_session(session_id)
    if fingerprint(read_work(core, session)) != seen:
        raise _Expired(f"the files of {session.name} have changed since, so nothing was approved")
    return asdict(approve(core, session, how, message, seen))


_ACTIONS: dict[str, Callable[..., Any]] = {
    "create": _create,
    "task": _run_task,
    "move": _move,
    "keys": _press,
    "approve": _approve,
}
