"""Waiting for a state, for a prompt's turn, or for events."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from thurbox.errors import SessionEnded, ThurboxError, TimedOut, UsageError
from thurbox.model import ENDED, READY, PromptStatus, State
from thurbox.ops.core import Core
from thurbox.ops.prompts.delivery import advance, open_prompts
from thurbox.ops.prompts.holds import held_by_failure
from thurbox.ops.prompts.queue import find_prompt, sent_object
from thurbox.ops.state.watching import changes
from thurbox.store.events import Event
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Phase, Session

DEFAULT_STATES = (State.DONE, State.IDLE, State.BLOCKED, State.FAILED)
_ALIASES = {"finished": State.DONE, "waiting": State.BLOCKED}


def wait_for_state(
    core: Core,
    session: Session,
    states: Collection[str] = DEFAULT_STATES,
    timeout: float | None = None,
) -> Session:
    """Wait until a session is in one of these states, with no prompt still to come."""
    return wait_for_states(core, [session], states, timeout)[0]


def wait_for_states(
    core: Core,
    sessions: Sequence[Session],
    states: Collection[str],
    timeout: float | None,
    *,
    any_one: bool = False,
) -> list[Session]:
    """Wait until each session has come to one of these states, or with `any_one` until one has.

    Returns those that have, in the order given, and each as it was at that moment.
    """
    wanted = {_ALIASES.get(state.strip(), state.strip()) for state in states or [""]}
    if unknown := wanted - set(State):
        raise UsageError(f"no state {min(unknown)!r}; there are: {', '.join(State)}")
    if not sessions:
        raise UsageError("name at least one session to wait for")
    arrived: dict[str, Session] = {}
    for _ in changes(core, sessions, timeout):
        reasons, ended = [], []
        for session in (session for session in sessions if session.id not in arrived):
            try:
                current, reason = _look_at(core, session, wanted)
            except SessionEnded as error:
                ended.append(error)
                continue
            if reason:
                reasons.append(reason)
            else:
                arrived[session.id] = current
        if (any_one and arrived) or not (reasons or ended):
            return [arrived[session.id] for session in sessions if session.id in arrived]
        if ended:
            raise ended[0]
    raise TimedOut(f"timed out after {timeout:g} s; {'; '.join(reasons)}")


def _look_at(core: Core, session: Session, wanted: Collection[str]) -> tuple[Session, str | None]:
    """The session as it is now, and why the wait for it goes on, if it does."""
    advance(core, session.id, deliver=False)
    # Prompts first: one that closes in between has already moved the state on.
    coming = open_prompts(session)
    session = _still_there(session)
    if session.state == State.FAILED:
        if all(held_by_failure(prompt, session.state_since) for prompt in coming):
            return session, None
    elif session.state in wanted and not (coming and session.state in READY):
        return session, None
    elif session.state in ENDED:
        raise _ended(session)
    more = f", and {_status_text(coming[0])}" if coming and session.state in wanted else ""
    return session, f"{session.name} is {session.state}{more}"


def wait_for_turn(
    core: Core, prompt: Prompt, timeout: float | None = None, *, through_dialogs: bool = False
) -> dict[str, Any]:
    """Wait until a prompt's own turn ends or blocks, and return that state and the reply."""
    session = Session.get_by_id(prompt.session_id)
    for _ in changes(core, [session], timeout):
        advance(core, session.id, deliver=False)
        session, prompt = _still_there(session), find_prompt(prompt.id)
        if prompt.outcome in ENDED:
            raise _ended(_still_there(session))  # It may have ended between the two reads.
        if prompt.status in (PromptStatus.CANCELLED, PromptStatus.UNCONFIRMED):
            raise ThurboxError(f"prompt {prompt.id} is {prompt.status}; see `session capture`")
        if not prompt.open:
            error = session.error if prompt.outcome == State.FAILED else None
            return {"state": prompt.outcome, "reply": prompt.reply, "error": error}
        if session.state in ENDED:
            raise _ended(session, f"; prompt {prompt.id} stays queued for its restart")
        if (
            session.state == State.BLOCKED
            and prompt.status != PromptStatus.QUEUED
            and not through_dialogs
        ):
            return {"state": State.BLOCKED, "reply": None, "question": session.question}
    raise TimedOut(f"timed out after {timeout:g} s; {_status_text(prompt)}")


def wait_for_reply(
    core: Core, prompt: Prompt, session: Session, timeout: float | None
) -> dict[str, Any]:
    """Wait for a prompt's turn, and return the result of `send --wait`."""
    turn = wait_for_turn(core, prompt, timeout)
    return sent_object(find_prompt(prompt.id), session) | turn


def watch_events(
    core: Core,
    after: int | None = None,
    session_id: str | None = None,
    timeout: float | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield events as they happen, beginning after the given id, or else now."""
    ids = Event.select(Event.id).limit(1)
    newest = ids.order_by(Event.id.desc()).scalar() or 0
    if after is None:
        after = newest
    elif after > newest:
        raise ThurboxError(f"there is no event {after} yet; resume from {newest} or earlier")
    elif after and after + 1 < (oldest := ids.order_by(Event.id).scalar() or 0):
        raise ThurboxError(f"events before {oldest} are no longer kept; resume from {oldest - 1}")
    for _ in changes(core, None, timeout):
        for event in list(Event.select().where(Event.id > after).order_by(Event.id)):
            after = event.id
            if session_id in (None, event.session_id):
                yield event_object(event)


def event_object(event: Event) -> dict[str, Any]:
    head = {"id": event.id, "event": event.kind, "session_id": event.session_id}
    return {**head, "created_at": event.created_at, **event.data}


def _status_text(prompt: Prompt) -> str:
    held = f" ({prompt.held_reason})" if prompt.held_reason else ""
    return f"prompt {prompt.id} is {prompt.status}{held}"


def _still_there(session: Session) -> Session:
    row: Session | None = Session.get_or_none(Session.id == session.id, Session.phase == Phase.LIVE)
    if row is None:
        raise SessionEnded(f"{session.name} was deleted")
    return row


def _ended(session: Session, more: str = "") -> SessionEnded:
    if session.state == State.EXITED:
        code = "" if session.exit_code is None else f" with code {session.exit_code}"
        return SessionEnded(f"{session.name} exited{code}{more}")
    how = "stopped" if session.state == State.STOPPED else "restarted before that turn ended"
    return SessionEnded(f"{session.name} was {how}{more}")
