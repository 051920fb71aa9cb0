"""Requests: what an agent may only ask for, kept until the operator approves or denies it."""

import json
from typing import Any, NoReturn

from thurbox.errors import NotFound, Requested, ThurboxError
from thurbox.model import EventKind
from thurbox.ops.core import Core
from thurbox.ops.state.attention import set_attention
from thurbox.store.access import HELD_COMMAND, Request
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import Phase, Session

ATTENTION = "request"
MAX_PENDING = 50
_STARTING_A_PROGRAM = ("create", "task", "move")  # kinds of request


def ask(
    core: Core,
    kind: str,
    summary: str,
    facts: dict[str, Any],
    arguments: dict[str, Any],
    **more: Any,
) -> NoReturn:
    """Record the caller's request, unless the same one waits already, and raise `Requested`.

    The operator decides by `facts`, and `arguments` are what it takes to carry it out. `more` is
    added to the caller's result.
    """
    if not (asker := Session.get_or_none(Session.id == core.caller_id)):
        raise NotFound(f"THURBOX_SESSION names no session here, so nobody can ask to {summary}")
    arguments = json.loads(json.dumps(arguments))
    with db.atomic():
        waiting = list(_pending(asker.id))
        row = next((r for r in waiting if (r.kind, r.arguments) == (kind, arguments)), None)
        if row is None:
            if len(waiting) >= MAX_PENDING:
                raise ThurboxError(f"{MAX_PENDING} requests are waiting; let the operator answer")
            facts = {key: value for key, value in facts.items() if value}
            row = Request.create(
                kind=kind, asker_id=asker.id, summary=summary, facts=facts, arguments=arguments
            )
            if kind in _STARTING_A_PROGRAM:
                core.host().write(
                    environment_file(core, row), json.dumps(core.environment).encode()
                )
            emit(EventKind.REQUEST_CREATED, asker.id, request_id=row.id, summary=summary)
            note_attention(asker.id)
    note = f"Request {row.id} asks the operator to {summary}. The answer comes by mail."
    result = {"requested": True, "request_id": row.id, "status": row.status, "note": note}
    raise Requested(note, {**result, **more})


def waiting_requests() -> list[Request]:
    """The pending requests, oldest first. Of a deleted session's, only held commands count."""
    live = Session.select(Session.id).where(Session.phase == Phase.LIVE)
    counts = Request.asker_id.in_(live) | (Request.kind == HELD_COMMAND)
    query = Request.select().where(Request.status == "pending", counts)
    return list(query.order_by(Request.id))


def all_requests() -> list[Request]:
    return list(Request.select().order_by(Request.id))


def find_request(request_id: int) -> Request:
    row: Request | None = Request.get_or_none(Request.id == request_id)
    if row is None:
        raise NotFound(f"no request {request_id}; see `request list`")
    return row


def request_object(row: Request) -> dict[str, Any]:
    fields = ("id", "kind", "status", "summary", "created_at", "decided_at", "result")
    name = Session.select(Session.name).where(Session.id == row.asker_id).scalar()
    asker = {"from_session_id": row.asker_id, "from_session_name": name}
    return {**{field: getattr(row, field) for field in fields}, **asker, "details": row.facts}


def note_attention(asker_id: str) -> None:
    """Mark a session as Needs you while it has a request waiting. Call inside a transaction."""
    waiting = _pending(asker_id).order_by(Request.id)
    first, count = waiting.first(), waiting.count()
    more = f" (+{count - 1} more)" if count > 1 else ""
    set_attention(asker_id, ATTENTION, f"asks to {first.summary}{more}" if first else None)


def environment_file(core: Core, row: Request) -> str:
    """Where the asker's environment is kept for what the request starts. It may hold secrets."""
    return f"{core.host().data_dir}/sessions/{row.asker_id}/request-{row.id}.json"


def _pending(asker_id: str) -> Any:
    own = (Request.asker_id == asker_id) & (Request.kind != HELD_COMMAND)
    return Request.select().where(own, Request.status == "pending")
