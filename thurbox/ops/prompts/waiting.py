"""Waiting for a state, for a prompt's turn, or for events."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from contextvars import ContextVar
from typing import Any

from thurbox.errors import SessionEnded, ThurboxError, TimedOut, UsageError
from thurbox.model import ENDED, READY, PromptStatus, State
from thurbox.ops.core import Core
from thurbox.ops.installation import import_ahead
from thurbox.ops.runtime.keeper import ensure_keeper
from thurbox.ops.state.journal import local_journal_path
from thurbox.ops.state.refresh import refresh, refresh_one
from thurbox.store.events import Event
from thurbox.store.feed import ChangeFeed
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Phase, Session

LOOK_SECONDS = 0.5
DEFAULT_STATES = (State.DONE, State.IDLE, State.BLOCKED, State.FAILED)
_ALIASES = {"finished": State.DONE, "waiting": State.BLOCKED}

# Called between looks. A server sets it to something that raises once its caller has gone.
interruption: ContextVar[Callable[[], None]] = ContextVar("interruption", default=lambda: None)


class JournalBell:
    """Tells, for the price of a stat, that a hook on this machine has had something to say."""

    def __init__(self, core: Core) -> None:
        self._path = local_journal_path(core)
        self._size = -1

    def rang(self) -> bool:
        previous = self._size
        try:
            self._size = os.stat(self._path).st_size
        except OSError:
            self._size = 0
        return self._size != previous


def changes(
    core: Core, sessions: Sequence[Session] | None, timeout: float | None
) -> Iterator[None]:
    """Yield at once, then after each change to the store, until the time is up.

    Meanwhile the states of `sessions` (of all, if None) are kept fresh.
    """
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    bell, next_look = JournalBell(core), 0.0
    with closing(ChangeFeed()) as feed:
        while True:
            if bell.rang() | (due := time.monotonic() >= next_look):
                if sessions and len(sessions) == 1:
                    refresh_one(core, sessions[0])
                else:
                    refresh(core, sessions)
            interruption.get()()
            if feed.changed():
                yield
            if due:
                ensure_keeper(core)
                next_look = time.monotonic() + LOOK_SECONDS
            if time.monotonic() >= deadline:
                return
            import_ahead()
            feed.pause()


def wait_for_state(
    core: Core,
    session: Session,
    states: Collection[str] = DEFAULT_STATES,
    timeout: float | None = None,
) -> Session:
    from thurbox.ops.prompts.delivery import advance, open_prompts

    wanted = {_ALIASES.get(state.strip(), state.strip()) for state in states or [""]}
    if unknown := wanted - set(State):
        raise UsageError(f"no state {min(unknown)!r}; there are: {', '.join(State)}")
    for _ in changes(core, [session], timeout):
        advance(core, session.id, deliver=False)
        # Prompts first: one that closes in between has already moved the state on.
        coming = open_prompts(session)
        session = _still_there(session)
        if session.state == State.FAILED:
            if all(held_by_failure(prompt, session.state_since) for prompt in coming):
                return session
        elif session.state in wanted and not (coming and session.state in READY):
            return session
        elif session.state in ENDED:
            raise _ended(session)
    more = f", and {_standing(coming[0])}" if coming and session.state in wanted else ""
    raise TimedOut(f"timed out after {timeout:g} s; {session.name} is {session.state}{more}")


def held_by_failure(prompt: Prompt, failed_at: int) -> bool:
    return (
        prompt.status == PromptStatus.QUEUED
        and not prompt.released
        and prompt.created_at <= failed_at
    )


def wait_for_turn(
    core: Core, prompt: Prompt, timeout: float | None = None, *, through_dialogs: bool = False
) -> dict[str, Any]:
    """The state in which the prompt's own turn ended or blocked, and the agent's reply."""
    from thurbox.ops.prompts.delivery import advance
    from thurbox.ops.prompts.prompts import find_prompt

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
    raise TimedOut(f"timed out after {timeout:g} s; {_standing(prompt)}")


def wait_for_reply(
    core: Core, prompt: Prompt, session: Session, timeout: float | None
) -> dict[str, Any]:
    """The result of `send --wait`."""
    from thurbox.ops.prompts.prompts import find_prompt, sent_object

    turn = wait_for_turn(core, prompt, timeout)
    return sent_object(find_prompt(prompt.id), session) | turn


def watch_events(
    core: Core,
    after: int | None = None,
    session_id: str | None = None,
    timeout: float | None = None,
) -> Iterator[dict[str, Any]]:
    """Events as they happen, beginning after the given id, or else now."""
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


def _standing(prompt: Prompt) -> str:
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
