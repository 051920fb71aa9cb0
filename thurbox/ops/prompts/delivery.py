"""Delivering queued prompts: once, whole and in order. Safe after a crash at any point."""

import time
from contextlib import suppress

from thurbox.agents.base import Agent
from thurbox.model import (
    ENDED,
    NO_TURN_SEEN,
    EventKind,
    PromptOrigin,
    PromptStatus,
    State,
    TurnEnd,
    state_after,
)
from thurbox.ops import plain_text
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.mailbox import queued_wake_ups, unread_of
from thurbox.ops.prompts import holds, images
from thurbox.ops.prompts.queue import UNCONFIRMED, close, find_prompt, mark_sent
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.readiness import DIALOG, STATE_HOLDS, last_reply, transcript_mark
from thurbox.ops.state.refresh import refresh_host, reload_states
from thurbox.ops.state.turns import turns
from thurbox.ops.state.usage import limits
from thurbox.store.database import db, now
from thurbox.store.events import emit
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Phase, Session
from thurbox.tmux.paste import Paste
from thurbox.tmux.windows import capture, target

# How long an agent may sit at rest with a prompt before it is reported as unconfirmed.
CONFIRM_MS = 15_000
# A command such as /model starts no turn, and not every CLI reports a prompt in mid-turn.
OPTIONAL_CONFIRM_MS = 1_500
ECHO_SECONDS = 2.0
STALE_LOOK_SECONDS = 0.1
SCREEN_REPLY_LINES = 2000
_LANDMARK_LINES = 60
_LONGEST_LINE, _LONGEST_LINE_ON_LINUX = 1023, 4095  # bytes that a terminal holds for one line


def sessions_with_open_prompts() -> list[Session]:
    waiting = Prompt.select(Prompt.session_id).where(Prompt.open == 1)
    return list(Session.select().where(Session.id.in_(waiting), Session.phase == Phase.LIVE))


def advance(core: Core, session_id: str, *, deliver: bool = True, recorded: int = 0) -> None:
    """Note what became of the prompts that were sent, then send the next if it can go.

    `recorded` is the id of a prompt whose checkpoint has just been taken.
    """
    with core.lock(f"deliver-{session_id}").held():
        session = Session.get_or_none(Session.id == session_id, Session.phase == Phase.LIVE)
        if session is not None:
            update_open_prompts(core, session)
            while deliver and _deliver_next(core, session, recorded):
                pass


def update_open_prompts(core: Core, session: Session) -> None:
    """Note what became of the prompts that were sent. Hold the session's delivery lock."""
    for prompt in open_prompts(session):
        if prompt.status != PromptStatus.QUEUED:
            _follow(core, session, prompt)
        elif prompt.origin == PromptOrigin.MAIL:
            _drop_needless_wake_up(session.id)
        elif prompt.origin == PromptOrigin.SCHEDULE and not prompt.loaded_in:
            _drop_if_gone_on(prompt)


def open_prompts(session: Session) -> list[Prompt]:
    """A session's prompts that are queued or in a turn, oldest first."""
    # Without their texts, which can be large and are read only to be pasted.
    fields = [field for field in Prompt._meta.sorted_fields if field is not Prompt.text]
    query = Prompt.select(*fields).where(Prompt.open == 1, Prompt.session_id == session.id)
    return list(query.order_by(Prompt.id))


def _follow(core: Core, session: Session, prompt: Prompt) -> None:
    counted, turn = turns(session.id), prompt.turn or 0
    reload_states([session])
    gone = session.state in ENDED or prompt.launch_id != session.launch_id
    ending = session.state if session.state in ENDED else State.STOPPED
    if prompt.status == PromptStatus.SENT:
        optional = prompt.is_raw or prompt.steer
        waited = now() - max(prompt.sent_at or 0, session.state_since)
        if counted.started >= turn and prompt.launch_id == session.launch_id:
            with db.atomic():
                prompt.status = PromptStatus.CONFIRMED
                prompt.save()
                emit(EventKind.PROMPT_CONFIRMED, session.id, prompt_id=prompt.id)
        elif gone:
            status = PromptStatus.SENT if prompt.is_raw else PromptStatus.UNCONFIRMED
            return close(prompt, status, ending)
        elif session.state in NO_TURN_SEEN and optional and waited > OPTIONAL_CONFIRM_MS:
            return _finish(core, session, prompt, session.state)
        elif session.state in NO_TURN_SEEN and waited > CONFIRM_MS:
            return _report_unconfirmed(prompt)
        else:
            return None
    if counted.ended >= turn and counted.last_end and counted.last_end != TurnEnd.LOST:
        _finish(core, session, prompt, state_after(counted.last_end))
    elif gone:
        close(prompt, prompt.status, ending)
    return None


def _finish(core: Core, session: Session, prompt: Prompt, outcome: State) -> None:
    # Read now: the next prompt's turn would replace it.
    if prompt.wants_reply:
        prompt.reply = _reply_to(core, session, prompt)
    close(prompt, prompt.status, outcome)


def _reply_to(core: Core, session: Session, prompt: Prompt) -> str | None:
    """The turn's last message; of an agent that keeps no transcript, what it has printed since."""
    if agent_of(core, session).adapter or session.state == State.STOPPED:
        return last_reply(core, session, prompt.screen_before)
    screen = capture(core.tmux(session.host), session.id, SCREEN_REPLY_LINES)
    # Without its last line, on which the prompt was typed.
    earlier = (prompt.screen_before or "").rpartition("\n")[0]
    return (screen.rpartition(earlier)[2] if earlier else screen).strip("\n")


def _report_unconfirmed(prompt: Prompt) -> None:
    with db.atomic():
        close(prompt, PromptStatus.UNCONFIRMED)
        reason = f"prompt {prompt.id} may not have arrived; it is not sent again"
        set_attention(prompt.session_id, UNCONFIRMED, reason)


def _deliver_next(core: Core, session: Session, recorded: int) -> bool:
    """Paste the next prompt, or record why it is held. Returns whether one left the queue."""
    everything = open_prompts(session)
    queue = [prompt for prompt in everything if prompt.status == PromptStatus.QUEUED]
    if not queue:
        return False
    agent = agent_of(core, session)
    if broken_off := next((prompt for prompt in queue if prompt.loaded_in), None):
        return _resume(core, session, agent, broken_off)
    passable = {prompt.id: holds.operator_hold(core, session, prompt) for prompt in queue}
    free = sorted((p for p in queue if not passable[p.id]), key=lambda p: not p.steer)
    for prompt in queue:
        if prompt not in free[:1]:
            holds.record_hold(prompt, passable[prompt.id] or holds.BEHIND)
    if not free:
        return False
    prompt = free[0]
    in_flight = [other for other in everything if other.status != PromptStatus.QUEUED]
    reason: str | None
    if any(other.status == PromptStatus.SENT or not prompt.steer for other in in_flight):
        reason = STATE_HOLDS.get(session.state, holds.BEHIND)
    elif prompt.origin == PromptOrigin.FIRST:
        reason = STATE_HOLDS.get(session.state, STATE_HOLDS[State.STARTING])
    elif (reason := _last_look(core, session, agent, prompt, recorded)) is None:
        return _paste(core, session, agent, prompt)
    holds.record_hold(prompt, reason)
    return False


def _last_look(
    core: Core, session: Session, agent: Agent, prompt: Prompt, recorded: int
) -> str | None:
    """Return the reason to hold a prompt; or take a checkpoint, and return None."""
    if not agent.adapter and _would_be_cut(core, session, prompt):
        return holds.LINE_TOO_LONG
    reason = holds.hold_reason(core, session, agent, prompt)
    if reason or prompt.id == recorded:
        return reason
    if checkpoints.before_prompt(core, session, prompt.id) > STALE_LOOK_SECONDS:
        return holds.hold_reason(core, session, agent, prompt)
    return None


def _paste(core: Core, session: Session, agent: Agent, prompt: Prompt) -> bool:
    text = plain_text.as_typed(find_prompt(prompt.id).text)
    paste = _buffers(core, session, prompt)
    pieces = [text]
    if not prompt.is_raw:
        text = images.with_images_there(core, session, text)
        pieces = agent.pastes(place_of(core, session), text)
    paste, pause = paste._replace(pieces=len(pieces)), agent.pause_before_enter(pieces[-1])
    prompt.loaded_in = paste.load(*pieces)
    if agent.reports and not agent.adapter and prompt.wants_reply:
        prompt.screen_before = _screen(core, session)
    prompt.launch_id = session.launch_id
    prompt.turn = turns(session.id).started + 1 if agent.reports else None
    prompt.save()
    if not (prompt.steer or (pause and _needs_pause(core, session, agent))):
        paste.spend(text=True, enter=True)
    else:
        before = _screen(core, session)
        paste.spend(text=True, enter=False)
        # The pause counts from when the agent has read the paste, however busy the machine is.
        deadline = time.monotonic() + ECHO_SECONDS
        while _screen(core, session) == before and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(pause)
    if agent.adapter and prompt.wants_reply:
        with suppress(Exception):  # Its files may hold anything, and the prompt is half sent.
            prompt.screen_before = transcript_mark(core, session)
    return _resume(core, session, agent, prompt, just_pasted=True)


def _needs_pause(core: Core, session: Session, agent: Agent) -> bool:
    """Whether Enter must wait for the paste to be read. Not in a program that reads whole lines."""
    return bool(agent.adapter) or not agent.reports or not _reads_whole_lines(core, session)


def _would_be_cut(core: Core, session: Session, prompt: Prompt) -> bool:
    """Whether the terminal would drop the end of a line, as it does for `cat` or a busy shell."""
    longest = max(map(len, find_prompt(prompt.id).text.encode().splitlines()), default=0)
    if longest <= _LONGEST_LINE:
        return False
    is_linux = core.host(session.host).system == "Linux"
    return (longest > _LONGEST_LINE_ON_LINUX or not is_linux) and _reads_whole_lines(core, session)


def _reads_whole_lines(core: Core, session: Session) -> bool:
    tmux = core.tmux(session.host)
    (tty,) = tmux.ask([["display-message", "-p", "-t", target(session.id), "#{pane_tty}"]])
    modes = tmux.host.sh('stty -a <"$1"', (tty or "").strip(), check=False)
    return "icanon" in modes.text.split()


def _resume(
    core: Core, session: Session, agent: Agent, prompt: Prompt, *, just_pasted: bool = False
) -> bool:
    """Go on from wherever the paste got to."""
    paste = _buffers(core, session, prompt)
    progress = paste.progress(prompt.loaded_in or "")
    if progress == "text" and prompt.launch_id == session.launch_id:
        refresh_host(core, session.host, force=[session.id])
        reload_states([session])
        if session.state == State.BLOCKED:  # Enter would answer it.
            holds.record_hold(prompt, DIALOG)
            return False
        # After a crash, a turn that began meanwhile may have been this very text.
        if just_pasted or prompt.turn is None or turns(session.id).started < prompt.turn:
            paste.spend(text=False, enter=True)
            progress = paste.progress(prompt.loaded_in or "")
    if progress == "all":
        mark_sent(prompt, prompt.launch_id, prompt.turn)
        return True
    if progress == "nothing":
        prompt.loaded_in = None
        prompt.save()
    else:
        _report_unconfirmed(prompt)
    if progress != "lost":
        paste.discard()
    # A paste that tmux has just turned down met a dead pane, so there is no use in another.
    return not just_pasted


def _buffers(core: Core, session: Session, prompt: Prompt) -> Paste:
    return Paste(core.tmux(session.host), session.id, f"prompt-{session.id}-{prompt.id}")


def _screen(core: Core, session: Session) -> str:
    return capture(core.tmux(session.host), session.id, _LANDMARK_LINES)


def _drop_needless_wake_up(session_id: str) -> None:
    """Cancel a wake-up whose mail was claimed without it. Hold the session's delivery lock."""
    if not unread_of(session_id).exists():
        with db.atomic():
            for wake_up in [] if unread_of(session_id).exists() else queued_wake_ups(session_id):
                close(wake_up, PromptStatus.CANCELLED)


def _drop_if_gone_on(prompt: Prompt) -> None:
    """Cancel the prompt that ends a wait for a usage limit, if a turn has begun without it."""
    if (wait := limits.wait_behind(prompt)) and limits.is_overtaken(wait):
        close(prompt, PromptStatus.CANCELLED)
