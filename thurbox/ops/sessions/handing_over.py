"""Handing a session's work to another CLI, which cannot open its conversation."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from thurbox.agents.base import Agent
from thurbox.agents.equipment import LEVELS, lowest
from thurbox.agents.json_lines import Cursor, read_on
from thurbox.agents.registry import COMMAND, SHELL, installed
from thurbox.agents.remarks import Remark, RemarkKind
from thurbox.agents.shapes import Place
from thurbox.errors import ThurboxError, UsageError
from thurbox.model import AWAY, State
from thurbox.ops import policy
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.core import Core
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.running import restart_session
from thurbox.ops.state.judge import storable
from thurbox.ops.state.readiness import ready_for_prompt
from thurbox.ops.state.turns import turns
from thurbox.ops.state.usage import limits
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task
from thurbox.tmux.windows import capture

_TASK_CHARACTERS, _END_CHARACTERS, _MESSAGE_CHARACTERS = 30_000, 12_000, 4000
_MOST_MESSAGES = 40
_SCREEN_LINES, _NOTICE_LINES = 150, 10
_SPEAKERS = {RemarkKind.PROMPT: "User", RemarkKind.REPLY: "Agent"}


def successors(core: Core, source: Session) -> list[str]:
    """The other agents that are installed on a session's host, if it has had a prompt."""
    if not (turns(source.id).started or _first_prompt(source)):
        return []
    names = installed(core.host(source.host), core.config.agents.agents)
    return [name for name in names if name not in (source.agent, SHELL, COMMAND)]


def handed_over(core: Core, source: Session, fork: SessionRequest, agent: str) -> SessionRequest:
    """Turn the request for a fork into one for another agent, with a prompt that briefs it."""
    if agent in (SHELL, COMMAND):
        raise UsageError(f"{agent} takes no prompt, so it cannot take work over; choose an agent")
    former = agent_of(core, source)
    # The source's arguments mean nothing to another CLI, but what they withheld stays withheld.
    level = (
        None if source.access else lowest(former.level_set_by([*former.args, *source.agent_args]))
    )
    return replace(
        fork,
        agent=agent,
        agent_arg=[],
        access=level if level in LEVELS[:-1] else None,
        prompt=_briefing(core, source, former, fork.prompt),
    )


def relieve(core: Core, source: Session) -> list[str]:
    """Keep a session whose work was handed over from going on after a usage limit. Gives notes."""
    if not source.limited_until:
        return []
    try:
        policy.require(core, "session restart", source)
        limits.give_up(source.id)
        screen = partial(capture, core.tmux(source.host), source.id, _NOTICE_LINES)
        is_at_rest = source.state == State.FAILED
        if is_at_rest and limits.may_go_on_by_itself(agent_of(core, source), source, screen):
            if hold := ready_for_prompt(core, source):
                raise ThurboxError(hold)
            restart_session(core, source)  # Which makes its CLI forget that.
    except ThurboxError as error:
        return [f"{source.name} may go on too after the reset: {error}"]
    return []


def _briefing(core: Core, source: Session, former: Agent, request: str | None) -> str:
    first, last = None, deque[Remark](maxlen=_MOST_MESSAGES)
    if source.agent_session_id:
        for remark in _remarks(former, place_of(core, source), source.agent_session_id):
            if remark.kind in _SPEAKERS and remark.text.strip():
                first = first or (remark.text if remark.kind == RemarkKind.PROMPT else None)
                last.append(remark)
    task, end = _task_of(source) or first or _first_prompt(source), _last_words(last)
    if not (end or former.adapter or source.state in AWAY):
        end = capture(core.tmux(source.host), source.id, _SCREEN_LINES).strip()[-_END_CHARACTERS:]
    if not (task or end):
        raise ThurboxError(f"{source.name} has no work to hand over yet; give it a prompt first")
    parts = [
        f"You are taking over work that another agent ({source.agent}) began. Its changes are in "
        "your folder: look at `git status` and `git diff` before you change anything.",
        task and f"The task:\n\n{_shortened(task, _TASK_CHARACTERS)}",
        end and f"The end of its conversation:\n\n{end}",
        f"What to do now:\n\n{request}" if request else "Carry on from where it stopped.",
    ]
    return storable("\n\n".join(filter(None, parts)), None) or ""


def _remarks(agent: Agent, place: Place, conversation_id: str) -> Iterator[Remark]:
    if agent.exports_conversations:
        yield from agent.exported_remarks(place, conversation_id)
    elif path := agent.conversation_file(place, conversation_id):
        for step in read_on(place.host, path, Cursor()):
            for line in step.lines:
                with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    yield from agent.remarks_in(json.loads(line))


def _task_of(source: Session) -> str | None:
    task = Task.get_or_none(Task.id == source.task_id)
    return (task.description or task.title) if task else None


def _first_prompt(source: Session) -> str | None:
    sent = (Prompt.session_id == source.id) & Prompt.sent_at.is_null(False) & ~Prompt.is_raw
    text: str | None = Prompt.select(Prompt.text).where(sent).order_by(Prompt.id).scalar()
    return text


def _last_words(remarks: deque[Remark]) -> str:
    """As many of the last messages as fit."""
    kept, room = deque[str](), _END_CHARACTERS
    for remark in reversed(remarks):
        text = f"{_SPEAKERS[remark.kind]}: {_shortened(remark.text.strip(), _MESSAGE_CHARACTERS)}"
        if (room := room - len(text)) < 0:
            break
        kept.appendleft(text)
    return "\n\n".join(kept)


def _shortened(text: str, most: int) -> str:
    """The text, less its middle if it is too long."""
    return text if len(text) <= most else f"{text[: most // 2]}\n[…]\n{text[-most // 2 :]}"
