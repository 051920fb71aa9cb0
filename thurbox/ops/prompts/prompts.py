"""The prompt queue: what users and scripts do to it. ops.prompts.delivery empties it."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from thurbox.errors import NotFound, ThurboxError, UsageError, expected
from thurbox.model import (
    ENDED,
    ON_ITS_WAY,
    EventKind,
    PromptOrigin,
    PromptStatus,
    State,
    prompt_event,
)
from thurbox.ops.access.callers import check_prompt, protect_from_read_only
from thurbox.ops.core import Core
from thurbox.ops.plain_text import printable
from thurbox.ops.refs import require_live
from thurbox.ops.results import plain_rows
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.turns import turns
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt, Typing
from thurbox.store.sessions import Session

MAX_PROMPT_BYTES = 1024 * 1024
MAX_QUEUED = 1000
MAX_KEY_CHARACTERS = 256
HELD, UNCONFIRMED = "prompt-held", "prompt-unconfirmed"  # sources of attention

_SHOWN = (
    *(Prompt.id, Prompt.session_id, Prompt.text, Prompt.held_reason, Prompt.status),
    *(Prompt.created_at, Prompt.sent_at),
)


class Sent(NamedTuple):
    prompt: Prompt
    notes: list[str]


def check_text(text: str, what: str = "prompt") -> None:
    if not as_typed(text[:MAX_PROMPT_BYTES]).strip():
        raise UsageError(f"the {what} is empty; to press Enter, use `session keys`")
    if len(text.encode()) > MAX_PROMPT_BYTES:
        raise ThurboxError(
            f"the {what} is over the limit of 1 MiB; put it in a file, and name that"
        )


def as_typed(text: str) -> str:
    """Without a log's colours, or the control characters that could end a paste or act as keys."""
    return printable(re.sub(r"\r\n?", "\n", re.sub(r"\x1b\[[0-9;:]*m", "", text)))


def send(
    core: Core,
    session: Session,
    text: str,
    *,
    raw: bool = False,
    steer: bool = False,
    key: str | None = None,
    wants_reply: bool = False,
    released: bool = False,
) -> Sent:
    """Store a prompt, and deliver it at once if the session can take it."""
    from thurbox.ops.agents import agent_of
    from thurbox.ops.prompts.delivery import advance
    from thurbox.ops.state.refresh import refresh_one

    check_text(text)
    if key is not None and not 0 < len(key) <= MAX_KEY_CHARACTERS:
        raise UsageError(f"a key has 1 to {MAX_KEY_CHARACTERS} characters; or leave it out")
    check_prompt(core, session, raw=raw)
    agent = agent_of(core, session)
    notes: list[str] = []
    if wants_reply and not agent.reports:
        raise ThurboxError(f"{session.name} reports no state, so it has no turn to wait for")
    refresh_one(core, session)
    with db.atomic():
        session = require_live(session)
        prompt = _earlier(session, key, text)
        if prompt is None:
            if not agent.reports and session.state in ENDED:
                raise ThurboxError(f"{session.name} is not running; restart it first")
            waiting = Prompt.select().where(Prompt.open == 1, Prompt.session_id == session.id)
            if waiting.count() >= MAX_QUEUED:
                raise ThurboxError(
                    f"{session.name} has {MAX_QUEUED} prompts queued; see `prompt list`"
                )
            prompt = enqueue(
                session.id,
                text,
                is_raw=raw,
                steer=steer,
                key=key,
                wants_reply=wants_reply or key is not None,  # A retry may ask for it, however late.
                released=released or core.is_operator,  # In the dashboard, it is their next turn.
            )
    try:
        advance(core, session.id)
        prompt = find_prompt(prompt.id)
    except Exception as error:
        # It is stored and will go, so a failure would only make the caller send it twice.
        if (cause := expected(error)) is None:
            raise
        notes.append(f"prompt {prompt.id} is stored, and goes later: {cause}")
    if not raw and agent.is_command(text):
        notes.append(
            f"{text.split()[0][:20]} goes as plain text; to run it as a command, use --raw"
        )
    if prompt.status == PromptStatus.QUEUED and prompt.held_reason:
        notes.append(f"prompt {prompt.id} is queued: {prompt.held_reason}")
    return Sent(prompt, notes)


def on_its_way(session: Session, text: str) -> Prompt | None:
    """One with this text that has yet to reach it."""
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


def enqueue(session_id: str, text: str, **options: object) -> Prompt:
    """Call inside a transaction."""
    prompt: Prompt = Prompt.create(session_id=session_id, text=text, **options)
    emit(EventKind.PROMPT_QUEUED, session_id, prompt_id=prompt.id)
    return prompt


def find_prompt(prompt_id: int) -> Prompt:
    prompt: Prompt | None = Prompt.get_or_none(Prompt.id == prompt_id)
    if prompt is None:
        raise NotFound(f"no prompt {prompt_id}; see `prompt list`")
    return prompt


def list_prompts(core: Core, session: Session | None = None) -> list[dict[str, Any]]:
    """As objects, oldest first."""
    from thurbox.ops.prompts.delivery import advance, sessions_with_open_prompts
    from thurbox.ops.state.refresh import refresh

    busy = [row for row in sessions_with_open_prompts() if session is None or row.id == session.id]
    refresh(core, busy)
    for row in busy:
        advance(core, row.id, deliver=False)
    query = Prompt.select(*_SHOWN).order_by(Prompt.id)
    return plain_rows(query.where(Prompt.session_id == session.id) if session else query)


def prompt_object(prompt: Prompt) -> dict[str, Any]:
    return {field.name: getattr(prompt, field.name) for field in _SHOWN}


def edit_prompt(core: Core, prompt_id: int, text: str) -> Prompt:
    check_text(text)
    with _changing(core, prompt_id):
        prompt = _still_queued(prompt_id)
        check_prompt(core, Session.get_by_id(prompt.session_id), raw=prompt.is_raw)
        prompt.text = text
        prompt.save()
    return prompt


def cancel_prompt(core: Core, prompt_id: int) -> Prompt:
    """Take a prompt out of the queue, or dismiss the report of an unconfirmed one."""
    with _changing(core, prompt_id), db.atomic():
        prompt = find_prompt(prompt_id)
        if prompt.status == PromptStatus.UNCONFIRMED:
            set_attention(prompt.session_id, UNCONFIRMED, None)
        elif prompt.status != PromptStatus.CANCELLED:
            prompt = _still_queued(prompt_id)
            close(prompt, PromptStatus.CANCELLED)
    return prompt


def release_prompt(core: Core, prompt_id: int) -> Prompt:
    """Let it go although the last turn failed or was interrupted. A dialog still holds it."""
    from thurbox.ops.prompts.delivery import advance
    from thurbox.ops.state.refresh import refresh

    with _changing(core, prompt_id), db.atomic():
        prompt = _still_queued(prompt_id)
        up_to_it = (Prompt.session_id == prompt.session_id) & (Prompt.id <= prompt_id)
        Prompt.update(released=True).where(up_to_it, Prompt.open).execute()
        Typing.delete().where(Typing.session_id == prompt.session_id).execute()
    refresh(core, [Session.get_by_id(prompt.session_id)])
    advance(core, prompt.session_id)
    return find_prompt(prompt_id)


def close(prompt: Prompt, status: PromptStatus, outcome: State | None = None) -> None:
    """Record that nothing more can happen to a prompt."""
    with db.atomic():
        if status != prompt.status:
            emit(prompt_event(status), prompt.session_id, prompt_id=prompt.id)
        if prompt.held_reason:
            set_attention(prompt.session_id, HELD, None)
        prompt.status, prompt.outcome, prompt.open = status, outcome, False
        prompt.held_reason = prompt.held_since = prompt.loaded_in = None
        prompt.save()


def close_all(session_id: str) -> None:
    """For a session that is reaped: its old prompts must not surprise whoever restores it."""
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
    if taken:
        mark_sent(prompt, launch_id, turns(prompt.session_id).started + 1 if reports else None)
    else:
        prompt.origin = PromptOrigin.SEND
        prompt.save()


def mark_sent(prompt: Prompt, launch_id: str | None, turn: int | None) -> None:
    """`turn` is the one that would confirm it, where the agent reports."""
    with db.atomic():
        if prompt.held_reason:
            set_attention(prompt.session_id, HELD, None)
        prompt.status, prompt.sent_at, prompt.launch_id = PromptStatus.SENT, now(), launch_id
        prompt.turn, prompt.open = turn, turn is not None
        prompt.held_reason = prompt.held_since = prompt.loaded_in = None
        prompt.save()
        emit(EventKind.PROMPT_SENT, prompt.session_id, prompt_id=prompt.id)


def take_back_first(session: Session) -> None:
    """The program never started, so the prompt that its launch carried goes with the next."""
    Prompt.update(status=PromptStatus.QUEUED, open=True, sent_at=None, outcome=None).where(
        Prompt.session_id == session.id,
        Prompt.launch_id == session.launch_id,
        Prompt.origin == PromptOrigin.FIRST,
        Prompt.status.in_([PromptStatus.SENT, PromptStatus.UNCONFIRMED]),
    ).execute()


def _earlier(session: Session, key: str | None, text: str) -> Prompt | None:
    if key is None:
        return None
    prompt: Prompt | None = Prompt.get_or_none(Prompt.session_id == session.id, Prompt.key == key)
    if prompt and prompt.text != text:
        raise ThurboxError(f"key {key!r} was used for prompt {prompt.id}, which has another text")
    return prompt


def _still_queued(prompt_id: int) -> Prompt:
    prompt = find_prompt(prompt_id)
    if prompt.status != PromptStatus.QUEUED or prompt.loaded_in:
        stage = "being sent" if prompt.loaded_in else prompt.status
        raise ThurboxError(f"prompt {prompt_id} is {stage}, and no longer in the queue")
    return prompt


def _changing(core: Core, prompt_id: int) -> AbstractContextManager[bool]:
    """Keeps delivery away meanwhile."""
    session = Session.get_by_id(find_prompt(prompt_id).session_id)
    protect_from_read_only(core, session, "change the queue of")
    return core.lock(f"deliver-{session.id}").held()
