"""Deciding whether a command may run now, and asking the operator where it may not."""

from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from thurbox.model import EventKind
from thurbox.ops.core import Core
from thurbox.ops.plain_text import escaped
from thurbox.ops.sessions.held.changed_files import ChangedFile, changed_files
from thurbox.ops.state.attention import set_attention
from thurbox.store.access import HELD_COMMAND, Request
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.sessions import Session

_MOST_EVENTS = 100


class Purpose(Enum):
    """What a command is run for. Its value is stored."""

    SETUP = "setup"
    AGENT = "agent"
    TEARDOWN = "teardown"
    GATE = "gate"
    HOOK = "hook"


class Command(NamedTuple):
    """A command of the project's or the user's that is about to run."""

    purpose: Purpose
    text: str
    host: str
    folder: str
    variables: Mapping[str, str]
    session: Session | None = None  # whose start or reaping it is part of


class Held(NamedTuple):
    """A command that must not run now."""

    request: Request

    @property
    def is_skipped(self) -> bool:
        return bool(self.request.status == "denied")

    def __str__(self) -> str:
        facts, number = self.request.facts, self.request.id
        problem = f"`{facts['command']}` was not run, because {facts['changed']} has changed"
        return (
            f"{problem}; read the change with `thurbox-cli request show {number}`, "
            "then approve or deny it"
        )


def hold(core: Core, command: Command, event: Mapping[str, Any] | None = None) -> Held | None:
    """None if the command may run. Otherwise the operator is asked, once for the same bytes.

    `event` is kept with the request, for running a hook or a `teardown` after the occasion.
    """
    files = changed_files(core, command.host, command.folder, command.text, command.variables)
    key = {
        "purpose": command.purpose.value,
        "command": command.text,
        "host": command.host,
        "folder": command.folder,
        "owner_id": command.session and command.session.id,
    }
    query = Request.select().where(Request.kind == HELD_COMMAND).order_by(Request.id)
    if not (files or query.where(Request.status == "pending").exists()):
        return None
    with db.atomic():
        rows = [row for row in query if row.arguments["command"] == command.text]
        approved = {d for row in rows if row.status == "approved" for d in row.arguments["digests"]}
        files = [file for file in files if file.digest not in approved]
        digests = [file.digest for file in files]
        rows = [row for row in rows if key.items() <= row.arguments.items()]
        events = _supersede([row for row in rows if row.status == "pending"], digests)
        if not files:
            return None
        # A gate or an agent cannot be left out, so the next try asks again.
        standing = ("pending", "denied") if _can_be_skipped(command) else ("pending",)
        same = (r for r in rows if r.arguments["digests"] == digests and r.status in standing)
        row = next(same, None) or _ask(command, files, {**key, "digests": digests, "events": []})
        if event and row.status == "pending":
            events = [*row.arguments["events"], *events, dict(event)]
            row.arguments = {**row.arguments, "events": events[-_MOST_EVENTS:]}
            row.save()
    return Held(row)


def note_attention(session_id: str) -> None:
    """Mark a session as Needs you while a command is held for it."""
    first = held_for(session_id).first()
    reason = first and f"{first.facts['changed']} has changed; run `{first.facts['command']}`?"
    set_attention(session_id, HELD_COMMAND, reason)


def held_for(session_id: str) -> Any:
    pending = (Request.kind == HELD_COMMAND) & (Request.status == "pending")
    return Request.select().where(pending, Request.asker_id == session_id).order_by(Request.id)


def pending_like(row: Request) -> list[Request]:
    """The requests that wait for the same command in the same folder."""
    same = {key: row.arguments[key] for key in ("purpose", "command", "host", "folder")}
    pending = Request.select().where(Request.kind == HELD_COMMAND, Request.status == "pending")
    return [other for other in pending if same.items() <= other.arguments.items()]


def withdraw(session_id: str, *purposes: Purpose) -> None:
    """Close what was held of a session's start or reaping, once the occasion has passed."""
    for row in list(held_for(session_id)):
        if row.arguments["owner_id"] and Purpose(row.arguments["purpose"]) in purposes:
            _expire(row)


def _can_be_skipped(command: Command) -> bool:
    return command.purpose in (Purpose.SETUP, Purpose.HOOK)


def _supersede(pending: list[Request], digests: list[str]) -> list[Any]:
    """Close the requests for bytes that are gone. Returns the events that waited for them."""
    events = []
    for row in pending:
        if row.arguments["digests"] != digests:
            events += row.arguments["events"]
            _expire(row)
    return events


def _expire(row: Request) -> None:
    row.status, row.decided_at = "expired", now()
    row.save()
    emit(EventKind.REQUEST_EXPIRED, row.asker_id, request_id=row.id)
    note_attention(row.asker_id)


def _ask(command: Command, files: list[ChangedFile], arguments: dict[str, Any]) -> Request:
    suspects = {session.id: session for file in files for session in file.suspects}.values()
    asker = command.session or max(suspects, key=lambda s: (s.deleted_at is None, s.created_at))
    names = escaped(", ".join(file.name for file in files[:3]))
    facts = {
        "command": command.text,
        "as": command.purpose.value,
        "folder": command.folder,
        "changed": names + (f" (+{len(files) - 3} more)" if files[3:] else ""),
        "worked_on_by": ", ".join(session.name for session in suspects),
        "change": escaped("\n\n".join(file.diff for file in files)),
    }
    summary = f"run `{command.text}` with the changed {facts['changed']}"
    row: Request = Request.create(
        kind=HELD_COMMAND, asker_id=asker.id, summary=summary, facts=facts, arguments=arguments
    )
    emit(EventKind.REQUEST_CREATED, asker.id, request_id=row.id, summary=summary)
    note_attention(asker.id)
    return row
