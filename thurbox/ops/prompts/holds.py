"""Why a queued prompt may not go now."""

from functools import partial
from typing import cast

from thurbox.agents.base import Agent
from thurbox.agents.equipment import Access
from thurbox.agents.registry import COMMAND, SHELL
from thurbox.model import EventKind, PromptOrigin, PromptStatus, State, TurnEnd
from thurbox.ops import policy
from thurbox.ops.core import Core
from thurbox.ops.prompts.queue import HELD
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.readiness import ASLEEP_HOLD, DRAFT, STATE_HOLDS, ready_for_prompt
from thurbox.ops.state.turns import turns, was_cut_short
from thurbox.ops.state.usage import limits
from thurbox.ops.state.usage.budget import OVER_BUDGET, is_over_budget
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt, Typing
from thurbox.store.sessions import Session, Sleep
from thurbox.tmux.windows import capture

NEEDS_YOU_AFTER_MS = 30_000
FIRST_OUTPUT_MS = 10_000
_NOTICE_LINES = 10

BEHIND = "an earlier prompt goes first"
FAILED = "the last turn failed; release it, or send another prompt"
INTERRUPTED = "the last turn was interrupted; send your next turn, or use `prompt release`"
CUT_SHORT = "a reboot or a kill interrupted the last turn; use `session continue` to go on"
MORE_ACCESS = "the session now has more access than the one that sent this; release or cancel it"
TYPED = "keys were typed, so there may be a draft; it goes after your next turn, or when released"
LINE_TOO_LONG = (
    "its program reads whole lines, and the terminal would cut one of this prompt's; "
    "shorten it, or cancel it"
)
OWN_RETRY = "the agent says that it will go on by itself"
STAGGERED = "another session of its account has only just gone on"
# These pass by themselves, or are Needs you already.
_PASSES_BY_ITSELF = (
    *(BEHIND, FAILED, CUT_SHORT, OVER_BUDGET, OWN_RETRY, STAGGERED),
    *STATE_HOLDS.values(),
)


def operator_hold(core: Core, session: Session, prompt: Prompt) -> str | None:
    """Why a prompt waits for the operator, if it does. Other prompts may pass such a one."""
    level = cast("Access | None", prompt.sender_level)
    if level and policy.why_out_of_reach(core, session, level):
        return MORE_ACCESS
    if not prompt.by_operator and is_over_budget(core):
        return OVER_BUDGET
    if prompt.released or prompt.steer:
        return None
    if session.state == State.FAILED and held_by_failure(prompt, session.state_since):
        return None if limits.wait_behind(prompt) else FAILED  # A reboot renews the failure.
    if session.state == State.IDLE and turns(session.id).last_end == TurnEnd.INTERRUPTED:
        return INTERRUPTED
    if session.state == State.IDLE and was_cut_short(session.id):
        # Whoever has sent one since the restart knows. A schedule or a wake-up does not.
        is_new = prompt.created_at > (session.launched_at or 0)
        return None if is_new and prompt.origin == PromptOrigin.SEND else CUT_SHORT
    return None


def hold_reason(core: Core, session: Session, agent: Agent, prompt: Prompt) -> str | None:
    """Why a prompt cannot be pasted now. It ends with a fresh look, so paste straight after it."""
    if session.state in STATE_HOLDS and not (prompt.steer and session.state == State.WORKING):
        return STATE_HOLDS[session.state]
    if session.sleep == Sleep.ASLEEP:  # Waking it looks at its window anyway.
        return ASLEEP_HOLD
    if not agent.reports:
        return None if _has_drawn(core, session) else STATE_HOLDS[State.STARTING]
    reason = ready_for_prompt(core, session, allow_working=prompt.steer)
    if reason is None and not agent.rules.get("draft") and _typed_since_last_turn(core, session):
        return TYPED
    if reason is None and (wait := limits.wait_behind(prompt)):
        screen = partial(capture, core.tmux(session.host), session.id, _NOTICE_LINES)
        if limits.is_overtaken(wait) or limits.may_go_on_by_itself(agent, session, screen):
            return OWN_RETRY
        if not limits.take_turn(wait):
            return STAGGERED
    return reason or operator_hold(core, session, prompt)


def record_hold(prompt: Prompt, reason: str) -> None:
    """Store why a prompt is held, and call the operator if that has lasted."""
    if reason != prompt.held_reason:
        with db.atomic():
            if prompt.held_reason not in (None, *_PASSES_BY_ITSELF):
                set_attention(prompt.session_id, HELD, None)
            prompt.held_reason, prompt.held_since = reason, now()
            prompt.save()
            emit(EventKind.PROMPT_HELD, prompt.session_id, prompt_id=prompt.id, reason=reason)
    elif reason not in _PASSES_BY_ITSELF and now() - (prompt.held_since or 0) >= NEEDS_YOU_AFTER_MS:
        advice = "; send it or clear it" if reason == DRAFT else ""
        set_attention(prompt.session_id, HELD, f"a prompt is held: {reason}{advice}")


def _typed_since_last_turn(core: Core, session: Session) -> bool:
    typed_in = Typing.select(Typing.turn).where(Typing.session_id == session.id).scalar()
    # Keys in a full-screen attach go straight to tmux, so there any of them may be a draft.
    with core.lock(f"attached-{session.id}").held(wait=False) as nobody_is_attached:
        return not nobody_is_attached or typed_in == turns(session.id).started


def _has_drawn(core: Core, session: Session) -> bool:
    """Whether the program has printed anything: the only sign of readiness without states."""
    if session.agent in (SHELL, COMMAND) or now() - (session.launched_at or 0) > FIRST_OUTPUT_MS:
        return True
    return bool(capture(core.tmux(session.host), session.id, 1))


def held_by_failure(prompt: Prompt, failed_at: int) -> bool:
    """Whether this prompt was queued before a turn failed, and so waits to be released."""
    return (
        prompt.status == PromptStatus.QUEUED
        and not prompt.released
        and prompt.created_at <= failed_at
    )
