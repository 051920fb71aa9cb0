"""Sending a prompt, and listing, editing, cancelling and releasing those that wait."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from thurbox.errors import ThurboxError, UsageError, expected
from thurbox.model import ENDED, PromptStatus
from thurbox.ops import policy
from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.ops.prompts.delivery import advance, sessions_with_open_prompts
from thurbox.ops.prompts.queue import UNCONFIRMED, check_text, close, find_prompt
from thurbox.ops.refs import require_live
from thurbox.ops.results import plain_rows
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.refresh import refresh, refresh_one
from thurbox.store.database import db
from thurbox.store.prompts import Prompt, Typing, enqueue
from thurbox.store.sessions import Session

MAX_QUEUED = 1000
MAX_KEY_CHARACTERS = 256
_SHOWN = (
    *(Prompt.id, Prompt.session_id, Prompt.text, Prompt.held_reason, Prompt.status),
    *(Prompt.created_at, Prompt.sent_at),
)


class Sent(NamedTuple):
    prompt: Prompt
    notes: list[str]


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
    automatic: bool = False,
    only_store: bool = False,
) -> Sent:
    """Store a prompt, and deliver it at once if the session can take it.

    With `only_store` no host is asked anything, and a tick delivers it.
    """
    check_text(text)
    if key is not None and not 0 < len(key) <= MAX_KEY_CHARACTERS:
        raise UsageError(f"a key has 1 to {MAX_KEY_CHARACTERS} characters; or leave it out")
    agent = agent_of(core, session)
    notes: list[str] = []
    if wants_reply and not agent.reports:
        raise ThurboxError(f"{session.name} reports no state, so it has no turn to wait for")
    if not only_store:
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
                sender_level=policy.held_level(core),
                wants_reply=wants_reply or key is not None,  # A retry may ask for it, however late.
                by_operator=not (automatic or core.caller_id),
                released=released or core.is_operator,  # In the dashboard, it is their next turn.
            )
    if only_store:
        return Sent(prompt, notes)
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
            f"{text.split()[0][:20]} goes as plain text; for a command, use `session send --raw`"
        )
    if prompt.status == PromptStatus.QUEUED and prompt.held_reason:
        notes.append(f"prompt {prompt.id} is queued: {prompt.held_reason}")
    return Sent(prompt, notes)


def list_prompts(core: Core, session: Session | None = None) -> list[dict[str, Any]]:
    """The prompts of one session or of all, as objects, oldest first."""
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
        prompt.text, prompt.sender_level = text, policy.held_level(core)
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
    """Let a prompt go although the last turn failed or was interrupted. A dialog still holds it."""
    with _changing(core, prompt_id), db.atomic():
        prompt = _still_queued(prompt_id)
        up_to_it = (Prompt.session_id == prompt.session_id) & (Prompt.id <= prompt_id)
        Prompt.update(released=True).where(up_to_it, Prompt.open).execute()
        Prompt.update(sender_level=policy.held_level(core), by_operator=not core.caller_id).where(
            Prompt.id == prompt_id
        ).execute()
        Typing.delete().where(Typing.session_id == prompt.session_id).execute()
    refresh(core, [Session.get_by_id(prompt.session_id)])
    advance(core, prompt.session_id)
    return find_prompt(prompt_id)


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
    """The lock that keeps delivery away while a prompt is changed."""
    session = Session.get_by_id(find_prompt(prompt_id).session_id)
    return core.lock(f"deliver-{session.id}").held()
