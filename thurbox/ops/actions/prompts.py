"""Sending a prompt, and changing the queue."""

from collections.abc import Sequence
from typing import Annotated

from thurbox.errors import ThurboxError, UsageError
from thurbox.ops import policy
from thurbox.ops.actions.framework import Json, Noted, Tell, action
from thurbox.ops.core import Core
from thurbox.ops.prompts import continuing, images, queue, sending, waiting
from thurbox.ops.refs import reloaded
from thurbox.ops.sessions import moving, sharing, sleep
from thurbox.ops.state.readiness import ASLEEP_HOLD
from thurbox.ops.tasks.checkout_requests import ask_to_move
from thurbox.store.database import db
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session


@action("session send")
def send(
    core: Core,
    session: Session,
    text: str,
    *,
    raw: bool = False,
    now: bool = False,
    key: str | None = None,
    checkout: str | None = None,
    wait: bool = False,
    timeout: float | None = None,
    tell: Tell | None = None,
) -> Noted[Json]:
    """Queue a prompt, after moving the session into `checkout` if one is named.

    With `wait`, it returns when the prompt's turn has ended, blocked or failed.
    """
    if timeout is not None and not wait:
        raise UsageError("--timeout goes with --wait")
    if raw:
        policy.require(core, "session send --raw")
    how: Json = {"raw": raw, "steer": now, "key": key, "wants_reply": wait}
    if checkout is not None:
        session = _moved_for(core, session, checkout, text, how)
    images.put_aside_for_sessions(core, [session.id], text)
    prompt, notes = sending.send(core, session, text, **how)
    if prompt.held_reason == ASLEEP_HOLD:
        prompt, notes = sleep.wake_for_sender(core, prompt, notes)
    if tell:
        tell(notes)
    if wait:
        return Noted(waiting.wait_for_reply(core, prompt, session, timeout), notes)
    return Noted(queue.sent_object(prompt, session), notes)


@action("session send (to several)")
def send_to_several(core: Core, sessions: Sequence[Session], text: str) -> list[Json]:
    """Queue a prompt for each session in one transaction, and leave the delivery to a tick.

    A session that cannot be given it has an `error`.
    """
    queue.check_text(text)
    images.put_aside_for_sessions(core, [session.id for session in sessions], text)
    results: list[Json] = []
    with db.atomic():
        for session in sessions:
            try:
                policy.require(core, "session send", session)
                prompt = sending.send(core, session, text, only_store=True).prompt
                results.append(queue.sent_object(prompt, session) | {"error": None})
            except ThurboxError as error:
                results.append(_not_sent(session, error))
    return results


@action("session continue", tool="continue_session")
def continue_session(core: Core, session: Session) -> Json:
    """Tell a session to go on after a turn that failed, or that a reboot or a kill interrupted.
    The prompts that were held for it follow."""
    return queue.sent_object(continuing.tell_to_go_on(core, session), session)


@action("session continue --all", tool="continue_all_sessions")
def continue_all(core: Core) -> list[Json]:
    """Tell every failed or interrupted session to go on. One that cannot be told has an `error`."""
    results: list[Json] = []
    for session in continuing.sessions_to_continue(core):
        try:
            results.append(continue_session(core, session) | {"error": None})
        except ThurboxError as error:
            results.append(_not_sent(session, error))
    return results


@action("dashboard move")
def move(core: Core, session: Session, checkout: str) -> None:
    """Move a session into another's checkout, or by its own name back home, with no prompt."""
    moving.move(core, session, moving.destination(core, session, checkout))


@action("prompt list", tool="list_prompts")
def list_prompts(
    core: Core, session: Annotated[Session | None, "Only this session's."] = None
) -> list[Json]:
    """List prompts, oldest first. A queued one that cannot go yet has a `held_reason`."""
    return sending.list_prompts(core, session)


@action("prompt edit", tool="edit_prompt")
def edit_prompt(core: Core, prompt: Prompt, text: Annotated[str, "At most 1 MiB."]) -> Json:
    """Replace the text of a prompt that is still queued."""
    if prompt.is_raw:
        policy.require(core, "prompt edit (a raw one)")
    images.put_aside_for_sessions(core, [prompt.session_id], text)
    return sending.prompt_object(sending.edit_prompt(core, prompt.id, text))


@action("prompt cancel", tool="cancel_prompt")
def cancel_prompt(core: Core, prompt: Prompt) -> Json:
    """Take a prompt out of the queue, or dismiss the report of an unconfirmed one."""
    return sending.prompt_object(sending.cancel_prompt(core, prompt.id))


@action("prompt release", tool="release_prompt")
def release_prompt(core: Core, prompt: Prompt) -> Json:
    """Let a prompt go that is held after a failed or interrupted turn. A dialog still holds it."""
    return sending.prompt_object(sending.release_prompt(core, prompt.id))


def _not_sent(session: Session, error: ThurboxError) -> Json:
    named = {"session_id": session.id, "session_name": session.name}
    return {"sent": False, "queued": False, **named, "error": str(error)}


def _moved_for(core: Core, session: Session, checkout: str, text: str, how: Json) -> Session:
    """Move the session for this prompt, unless its key shows that this was done before."""
    queue.check_text(text)
    key = how["key"]
    if not (key and Prompt.get_or_none(Prompt.session_id == session.id, Prompt.key == key)):
        share = moving.destination(core, session, checkout)
        if sharing.needs_approval(core, [share]):
            moving.check_movable(core, session, share)
            ask_to_move(core, session, share, text, how)
        moving.move(core, session, share)
    return reloaded(session)
