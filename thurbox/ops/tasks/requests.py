"""Requests: what an agent may only ask for, kept until the operator approves or denies it."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import msgspec

from thurbox.errors import NotFound, Requested, ThurboxError
from thurbox.model import EventKind, State
from thurbox.ops.access.callers import bound_caller
from thurbox.ops.core import Core
from thurbox.ops.refs import given_or_caller
from thurbox.ops.review.approval import Approval
from thurbox.ops.sessions import sharing
from thurbox.ops.sessions.drafting import Draft, Drafter
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.turns import turns
from thurbox.store.access import Request
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import Phase, Session
from thurbox.store.tasks import Task

ATTENTION = "request"
MAX_PENDING = 50
_DEFAULT_ACCESS = "as its agent is configured"


def list_requests(*, everything: bool = False) -> list[dict[str, Any]]:
    """The requests, oldest first: those that wait, of live sessions, or with `everything` all."""
    live = Session.select(Session.id).where(Session.phase == Phase.LIVE)
    query = Request.select().order_by(Request.id)
    waiting = query.where(Request.status == "pending", Request.asker_id.in_(live))
    return [request_object(row) for row in (query if everything else waiting)]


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


def approve_review(
    core: Core,
    session: Session,
    how: str = "commit",
    message: str | None = None,
    seen: str | None = None,
) -> "Approval":
    """From a session without full access, it becomes a request for the files as they are now."""
    from thurbox.ops.review.approval import approve
    from thurbox.ops.review.work import fingerprint, read_work

    if not bound_caller(core):
        return approve(core, session, how, message, seen)
    seen = seen or fingerprint(read_work(core, session))
    arguments = {"session_id": session.id, "how": how, "message": message, "seen": seen}
    facts = {"session": session.name, "how": how, "message": message}
    return _ask(core, "approve", f"approve the work of {session.name} ({how})", facts, arguments)


def ask_to_press(core: Core, session: Session, keys: Sequence[str]) -> NoReturn:
    facts = {"session": session.name, "keys": shlex.join(keys), "question": session.question}
    arguments = {"session_id": session.id, "keys": list(keys), "moment": moment_of(session)}
    _ask(core, "keys", f"press {facts['keys']} in {session.name}"[:200], facts, arguments)


def moment_of(session: Session) -> list[Any]:
    """What identifies the dialog or turn that keys are meant for."""
    dialog = [session.state_since, session.question] if session.state == State.BLOCKED else []
    return [session.launch_id, turns(session.id).started, *dialog]


def ask_to_create(core: Core, drafter: "Drafter", drafts: Sequence["Draft"]) -> NoReturn:
    sessions = [msgspec.to_builtins([drafter.pinned(draft), draft.settled]) for draft in drafts]
    first = next(draft for draft in drafts if draft.pins)
    facts = _facts_of(first)
    if others := [draft for draft in drafts if draft is not first]:
        facts["also"] = "\n".join(map(_summary_of, others))
    more = f", and {len(others)} more" if others else ""
    _ask(core, "create", f"start {_summary_of(first)}{more}", facts, {"sessions": sessions})


def ask_to_run(core: Core, task: Task, draft: "Draft") -> NoReturn:
    draft.session.name = draft.request.name or task.title
    facts = _facts_of(draft) | {"prompt": task.description}
    arguments = {"task_id": task.id}
    _ask(core, "task", f"start {_summary_of(draft)}", facts, arguments, **arguments)


def ask_to_move(
    core: Core, session: Session, pin: sharing.Pin, text: str, options: Mapping[str, Any]
) -> NoReturn:
    facts = {**_shared(session, [pin]), "prompt": text}
    summary = f"move {session.name} into {_whose(session, [pin])}"
    arguments = {"session_id": session.id, "pin": msgspec.to_builtins(pin), "text": text}
    _ask(core, "move", summary, facts, {**arguments, "options": dict(options)})


def note_attention(asker_id: str) -> None:
    """Show what a session is asking for. Call in the transaction that changes its requests."""
    waiting = _pending(asker_id).order_by(Request.id)
    first, count = waiting.first(), waiting.count()
    more = f" (+{count - 1} more)" if count > 1 else ""
    set_attention(asker_id, ATTENTION, f"asks to {first.summary}{more}" if first else None)


def environment_file(core: Core, row: Request) -> str:
    """The file that holds the asker's environment, which may have secrets, for what it starts."""
    return f"{core.host().data_dir}/sessions/{row.asker_id}/request-{row.id}.json"


def _pending(asker_id: str) -> Any:
    return Request.select().where(Request.asker_id == asker_id, Request.status == "pending")


def _ask(
    core: Core,
    kind: str,
    summary: str,
    facts: dict[str, Any],
    arguments: dict[str, Any],
    **more: Any,
) -> NoReturn:
    asker = given_or_caller(core, None, "")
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
            if kind in ("create", "task", "move"):
                core.host().write(
                    environment_file(core, row), json.dumps(core.environment).encode()
                )
            emit(EventKind.REQUEST_CREATED, asker.id, request_id=row.id, summary=summary)
            note_attention(asker.id)
    note = f"Request {row.id} asks the operator to {summary}. The answer comes by mail."
    result = {"requested": True, "request_id": row.id, "status": row.status, "note": note}
    raise Requested(note, {**result, **more})


def _shared(session: Session, pins: Sequence[sharing.Pin]) -> dict[str, Any]:
    return {
        "session": session.name,
        "checkout_of": ", ".join(dict.fromkeys(map(sharing.owner_name, pins))),
        "folder": "\n".join(pin.folder for pin in pins),
        "access": session.access or _DEFAULT_ACCESS,
        "agent": shlex.join(session.command or [session.agent, *session.agent_args]),
        "role": session.role,
        "mcp_servers": ", ".join(session.mcp_servers),
        "skills": ", ".join(session.skills),
    }


def _facts_of(draft: "Draft") -> dict[str, Any]:
    return {**_shared(draft.session, draft.pins), "prompt": draft.request.prompt}


def _summary_of(draft: "Draft") -> str:
    session = draft.session
    return f"{session.name} in {_whose(session, draft.pins)}"


def _whose(session: Session, pins: Sequence[sharing.Pin]) -> str:
    where = f"the checkout of {sharing.owner_name(pins[0])}" if pins else session.repo_path
    return f"{where}, with {session.access or 'default'} access"
