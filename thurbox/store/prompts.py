"""The prompt queue."""

from peewee import AutoField, BooleanField, IntegerField, TextField

from thurbox.model import EventKind, PromptOrigin, PromptStatus, State
from thurbox.store.database import EnumField, Model, now
from thurbox.store.events import emit


class Prompt(Model):
    id = AutoField()
    session_id = TextField()
    origin = EnumField(PromptOrigin, default=PromptOrigin.SEND)
    is_raw = BooleanField(default=False)
    steer = BooleanField(default=False)
    released = BooleanField(default=False)
    by_operator = BooleanField(default=False)  # They sent or released it, so no budget holds it.
    sender_level = TextField(null=True)  # The access that its sender is held to, if any.
    key = TextField(null=True)
    status = EnumField(PromptStatus, default=PromptStatus.QUEUED)
    held_reason = TextField(null=True)
    held_since = IntegerField(null=True)
    created_at = IntegerField(default=now)
    loaded_in = TextField(null=True)  # The tmux server whose buffers hold it, while it is pasted.
    launch_id = TextField(null=True)
    sent_at = IntegerField(null=True)
    turn = IntegerField(null=True)  # The number of the turn that it starts.
    open = BooleanField(default=True)  # Until nothing more can happen to it.
    wants_reply = BooleanField(default=False)
    outcome = EnumField[State | None](State, null=True)  # The state that its turn ended in.
    screen_before = TextField(null=True)  # Or a transcript's mark: what is not its reply.
    reply = TextField(null=True)
    text = TextField()


class Typing(Model):
    """The operator pressed a key after this many turns had started, so there may be a draft."""

    session_id = TextField(primary_key=True)
    turn = IntegerField()


def enqueue(session_id: str, text: str, **options: object) -> Prompt:
    """Add a prompt to a session's queue. Call inside a transaction."""
    prompt: Prompt = Prompt.create(session_id=session_id, text=text, **options)
    emit(EventKind.PROMPT_QUEUED, session_id, prompt_id=prompt.id)
    return prompt
