"""Closing a request: as the operator decides, or by expiry once it can no longer succeed."""

from contextlib import suppress
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.model import ENDED, EventKind, State
from thurbox.ops.core import Core
from thurbox.ops.prompts.mail import send_message
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.held import consent
from thurbox.ops.state.questions import open_questions
from thurbox.ops.state.turns import turns
from thurbox.ops.tasks.requests import (
    environment_file,
    find_request,
    note_attention,
    waiting_requests,
)
from thurbox.store.access import HELD_COMMAND, Request
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.sessions import DELETED_PHASES, Project, Session
from thurbox.store.tasks import Task

MAIL_KIND = "request"
_EVENTS = {
    "approved": EventKind.REQUEST_APPROVED,
    "denied": EventKind.REQUEST_DENIED,
    "expired": EventKind.REQUEST_EXPIRED,
}


class Expired(ThurboxError):
    """What was asked for can never be done now."""


def decide(request_id: int, status: str) -> Request:
    """Give a pending request its status. Only one of several who try at once succeeds."""
    with db.atomic():
        row = find_request(request_id)
        if row.status != "pending":
            raise ThurboxError(f"request {request_id} is {row.status} already")
        row.status, row.decided_at = status, now()
        row.save()
        note_attention(row.asker_id)
        consent.note_attention(row.asker_id)
    return row


def reopen(row: Request) -> None:
    """Make a request pending again, when what was approved could not be done for now."""
    with db.atomic():
        Request.update(status="pending", decided_at=None).where(Request.id == row.id).execute()
        note_attention(row.asker_id)
        consent.note_attention(row.asker_id)


def close(core: Core, row: Request, detail: str) -> None:
    """Save a decided request, and mail the answer to its asker."""
    with db.atomic():
        row.save()
        emit(_EVENTS[row.status], row.asker_id, request_id=row.id)
    if row.kind == HELD_COMMAND:  # No agent asked.
        return
    core.host().remove(environment_file(core, row))
    body = f"Request {row.id}, to {row.summary}, is {row.status}. {detail}".strip()
    with suppress(ThurboxError):  # It is deleted, or its inbox is full; `request list` still says.
        send_message(core, find_session(row.asker_id), MAIL_KIND, body)


def expire(core: Core, row: Request, reason: str) -> None:
    with suppress(ThurboxError):  # Someone else has just closed it.
        close(core, decide(row.id, "expired"), reason)


def expire_hopeless(core: Core) -> None:
    """Close the requests that the store shows can no longer succeed."""
    for row in waiting_requests():
        if reason := why_hopeless(row):
            expire(core, row, reason)


def why_hopeless(row: Request) -> str | None:
    """Why a request can never be carried out, if the store shows that."""
    arguments = row.arguments
    for session_id in _sessions_named(row):
        session = Session.get_or_none(Session.id == session_id)
        if session is None or session.phase in DELETED_PHASES:
            return f"{f'session {session.name!r}' if session else 'its session'} is deleted"
    if row.kind == "keys":
        session = Session.get_by_id(arguments["session_id"])
        if session.state in ENDED or moment_of(session) != arguments["moment"]:
            return f"{session.name} has moved on since, so the keys were not pressed"
    if row.kind == "answer" and not {q.id for q in open_questions()} >= {
        *arguments["question_ids"]
    }:
        return "the dialog has gone or changed since, so it was not answered"
    if "project_id" in arguments:
        project = Project.get_or_none(Project.id == arguments["project_id"])
        if project is None or project.deleted_at is not None:
            return "the project is deleted"
    if "task_id" in arguments:
        task = Task.get_or_none(Task.id == arguments["task_id"])
        if task is None or task.status != "todo" or task.step is not None:
            return f"task {arguments['task_id']} has been {'started' if task else 'removed'}"
    return None


def moment_of(session: Session) -> list[Any]:
    """What keys were meant for. Once it has passed, they would answer something else."""
    dialog = [session.state_since, session.question] if session.state == State.BLOCKED else []
    return [session.launch_id, turns(session.id).started, *dialog]


def _sessions_named(row: Request) -> list[str]:
    """The ids of the request's target, and of the sessions whose checkouts it would share."""
    arguments = row.arguments
    decisions = [decided for _, decided in arguments.get("sessions", ())]
    if task := Task.get_or_none(Task.id == arguments.get("task_id")):
        decisions.append(task.request.get("settled", {}))
    pins = [pin for decided in decisions for pin in decided.get("pins", ())]
    pins += [arguments["pin"]] if "pin" in arguments else []
    return list(filter(None, [arguments.get("session_id"), *(pin["named_id"] for pin in pins)]))
