"""Listing and answering requests. An approved one is carried out as its asker."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from thurbox.errors import Ambiguous, NotFound, Refused, ThurboxError, UsageError
from thurbox.ops.actions.framework import Json, Noted, action, all_actions
from thurbox.ops.core import Core
from thurbox.ops.prompts import answers, queue, sending
from thurbox.ops.refs import find_session
from thurbox.ops.review.work import fingerprint, read_work
from thurbox.ops.sessions import moving, sharing
from thurbox.ops.sessions.creation import create_drafted
from thurbox.ops.sessions.drafting import Decisions, Drafter
from thurbox.ops.sessions.listing import session_objects
from thurbox.ops.sessions.projects import find_project
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.state.refresh import refresh
from thurbox.ops.tasks import answering, held_commands, lifecycle, requests
from thurbox.ops.tasks.answering import Expired
from thurbox.store.access import HELD_COMMAND, Request

_LONGEST_REASON = 2000


@action("request list", tool="list_requests")
def list_requests(
    core: Core, everything: Annotated[bool, "Answered ones too."] = False
) -> list[Json]:
    """List what agents have asked of the operator, oldest first. Only the operator can answer."""
    for row in requests.waiting_requests():
        with suppress(ThurboxError):  # Its host is away, so it may still be possible.
            if reason := _why_hopeless(core, row):
                answering.expire(core, row, reason)
    rows = requests.all_requests() if everything else requests.waiting_requests()
    return [requests.request_object(row) for row in rows]


@action("request show", tool="get_request")
def get_request(core: Core, request_id: Annotated[int, "The request's id."]) -> Json:
    """Get one request. Its `status` is pending, approved, denied or expired."""
    return requests.request_object(requests.find_request(request_id))


@action("request approve")
def approve_request(core: Core, request_id: int) -> Json:
    """Carry a request out. One that is refused only for now goes on waiting."""
    if (row := requests.find_request(request_id)).kind != HELD_COMMAND:
        find_session(row.asker_id)
    # Decided first: after a crash, a thing not done is better than one done twice.
    row = answering.decide(request_id, "approved")
    try:
        if reason := _why_hopeless(core, row):
            raise Expired(reason)
        kept = core.host().read(requests.environment_file(core, row))
        asker = core.acting_for(json.loads(kept), row.asker_id) if kept else core
        row.result = _carry_out(asker, row)
    except Expired as error:
        row.status = "expired"
        answering.close(core, row, str(error))
        raise
    except BaseException:
        answering.reopen(row)
        raise
    made = row.result if isinstance(row.result, list) else [row.result]
    ids = [item["id"] for item in made] if row.kind == "create" else []
    answering.close(core, row, " ".join(f"Session: {each}" for each in ids))
    return {"approved": True, **requests.request_object(row)}


@action("request deny")
def deny_request(core: Core, request_id: int, reason: str = "") -> Json:
    row = answering.decide(request_id, "denied")
    answering.close(core, row, reason[:_LONGEST_REASON])
    if row.kind == HELD_COMMAND:
        held_commands.skip_denied(core, row)
    return {"denied": True, **requests.request_object(row)}


def _why_hopeless(core: Core, row: Request) -> str | None:
    """Why a request can never be carried out, after a fresh look at its screen or its files."""
    if reason := answering.why_hopeless(row):
        return reason
    if row.kind == "keys":
        refresh(core, [find_session(row.arguments["session_id"])])
        return answering.why_hopeless(row)
    if row.kind == "approve":
        session = find_session(row.arguments["session_id"])
        if fingerprint(read_work(core, session)) != row.arguments["seen"]:
            return f"the files of {session.name} have changed since, so nothing was approved"
    return None


def _carry_out(core: Core, row: Request) -> Any:
    if row.kind == HELD_COMMAND:
        return {"notes": held_commands.run_approved(core, row)}
    if row.kind in _BY_KIND:
        return _BY_KIND[row.kind](core, **row.arguments)
    return _call(core, row.kind, **row.arguments)


def _call(core: Core, verb: str, options: Json, session_id: str = "", project_id: str = "") -> Any:
    """Call an action past the policy, and return its result as JSON."""
    target = find_session(session_id) if session_id else find_project(project_id)
    try:
        result = all_actions()[verb].unchecked(core, target, **options)
    except (Ambiguous, NotFound, Refused, UsageError) as error:  # Waiting will not help.
        raise Expired(str(error)) from None
    return msgspec.to_builtins(result.result if isinstance(result, Noted) else result)


def _create(core: Core, sessions: list[Any]) -> Any:
    drafter = Drafter(core)
    drafts = [
        drafter.draft(request, Decisions(sharing.approved(decided.shares), decided.limits))
        for request, decided in msgspec.convert(sessions, list[tuple[SessionRequest, Decisions]])
    ]
    made = session_objects(core, [created.session for created in create_drafted(core, drafts)])
    return made if len(made) > 1 else made[0]


def _run_task(core: Core, task_id: int) -> Any:
    return lifecycle.task_object(lifecycle.run_approved_task(core, task_id).task)


def _move(core: Core, session_id: str, pin: Any, text: str, options: Json) -> Any:
    (place,) = sharing.approved([msgspec.convert(pin, sharing.SharedCheckout)])
    sharing.refuse_while_working(core, place)
    moving.move(core, find_session(session_id), place)
    session = find_session(session_id)
    return queue.sent_object(sending.send(core, session, text, **options).prompt, session)


def _press(core: Core, session_id: str, keys: list[str], moment: list[Any]) -> Any:
    return _call(core, "session keys", {"keys": keys}, session_id)


def _answer(core: Core, question_ids: list[int], answer: str, text: str) -> Any:
    try:
        return answers.answer_questions(core, question_ids, answer, text)
    except answers.Stale as error:
        raise Expired(str(error)) from None


def _approve(core: Core, session_id: str, **options: Any) -> Any:
    return _call(core, "review approve", options, session_id)


# Any other kind is the verb of an action, which is called as it was asked for.
_BY_KIND: dict[str, Callable[..., Any]] = {
    "create": _create,
    "task": _run_task,
    "move": _move,
    "keys": _press,
    "answer": _answer,
    "approve": _approve,
}
