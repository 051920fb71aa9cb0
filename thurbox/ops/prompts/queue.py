"""The rows of the prompt queue. `sending` fills it, and `delivery` empties it."""

from collections.abc import Sequence
from typing import Any

from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.model import (
    ON_ITS_WAY,
    EventKind,
    PromptOrigin,
    PromptStatus,
    State,
    prompt_event,
)
from thurbox.ops.plain_text import as_typed
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.turns import turns
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session

MAX_PROMPT_BYTES = 1024 * 1024
HELD, UNCONFIRMED = "prompt-held", "prompt-unconfirmed"  # sources of attention


def check_text(text: str, what: str = "prompt") -> None:
    """Refuse a prompt that is empty or too long."""
    if not as_typed(text[:MAX_PROMPT_BYTES]).strip():
        raise UsageError(f"the {what} is empty; for Enter alone, use `session keys`")
    if len(text.encode()) > MAX_PROMPT_BYTES:
        raise ThurboxError(
            f"the {what} is over the limit of 1 MiB; put it in a file, and name that"
        )


def on_its_way(session: Session, text: str) -> Prompt | None:
    """The prompt with this text that has yet to reach the session, if there is one."""
    its = (Prompt.session_id == session.id) & (Prompt.text == text) & Prompt.open
    prompt: Prompt | None = Prompt.get_or_none(its, Prompt.status.in_(ON_ITS_WAY))
    return prompt


def sent_object(prompt: Prompt, session: Session) -> dict[str, Any]:
    return {
        "sent": prompt.sent_at is not None,
        "queued": prompt.status == PromptStatus.QUEUED,
        "prompt_id": prompt.id,
        "session_id": session.id,
        "session_name": session.name,
        "held_reason": prompt.held_reason,
    }


def find_prompt(prompt_id: int) -> Prompt:
    prompt: Prompt | None = Prompt.get_or_none(Prompt.id == prompt_id)
    if prompt is None:
        raise NotFound(f"no prompt {prompt_id}; see `prompt list`")
    return prompt


def close(prompt: Prompt, status: PromptStatus, outcome: State | None = None) -> None:
    """Give a prompt its final status, and the state that its turn ended in."""
    with db.atomic():
        if status != prompt.status:
            emit(prompt_event(status), prompt.session_id, prompt_id=prompt.id)
        if prompt.held_reason:
            set_attention(prompt.session_id, HELD, None)
        prompt.status, prompt.outcome, prompt.open = status, outcome, False
        prompt.held_reason = prompt.held_since = prompt.loaded_in = None
        prompt.save()


def close_all(session_id: str) -> None:
    """Close a reaped session's prompts, which must not surprise whoever restores it."""
    for prompt in list(Prompt.select().where(Prompt.session_id == session_id, Prompt.open)):
        unsure = prompt.status == PromptStatus.SENT or prompt.loaded_in
        ending = PromptStatus.CANCELLED if prompt.status == PromptStatus.QUEUED else prompt.status
        close(prompt, PromptStatus.UNCONFIRMED if unsure else ending, State.STOPPED)


def first_prompts(session_ids: Sequence[str]) -> dict[str, Prompt]:
    """The prompts that these sessions' next launches should carry."""
    waiting = (
        Prompt.open & (Prompt.origin == PromptOrigin.FIRST) & (Prompt.status == PromptStatus.QUEUED)
    )
    query = Prompt.select().where(waiting, Prompt.session_id.in_(session_ids))
    return {prompt.session_id: prompt for prompt in query}


def record_first(prompt: Prompt, launch_id: str, *, taken: bool, reports: bool) -> None:
    """Record that a launch carried the first prompt, or else queue it like any other."""
    if taken:
        mark_sent(prompt, launch_id, turns(prompt.session_id).started + 1 if reports else None)
    else:
        prompt.origin = PromptOrigin.SEND
        prompt.save()


def mark_sent(prompt: Prompt, launch_id: str | None, turn: int | None) -> None:
    """Record that a prompt was entered. `turn` would confirm it, where the agent reports turns."""
    with db.atomic():
        if prompt.held_reason:
            set_attention(prompt.session_id, HELD, None)
        prompt.status, prompt.sent_at, prompt.launch_id = PromptStatus.SENT, now(), launch_id
        prompt.turn, prompt.open = turn, turn is not None
        prompt.held_reason = prompt.held_since = prompt.loaded_in = None
        prompt.save()
        emit(EventKind.PROMPT_SENT, prompt.session_id, prompt_id=prompt.id)


def take_back_first(session: Session) -> None:
    """Queue the first prompt again, because the program that was to get it never started."""
    Prompt.update(status=PromptStatus.QUEUED, open=True, sent_at=None, outcome=None).where(
        Prompt.session_id == session.id,
        Prompt.launch_id == session.launch_id,
        Prompt.origin == PromptOrigin.FIRST,
        Prompt.status.in_([PromptStatus.SENT, PromptStatus.UNCONFIRMED]),
    ).execute()
