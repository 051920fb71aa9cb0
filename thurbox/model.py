"""The words that every layer shares: agent states, prompt statuses and kinds of events.

Their values are stored and printed, so they never change.
"""

from enum import StrEnum
from typing import assert_never


class State(StrEnum):
    """What a session's agent is doing."""

    STARTING = "starting"
    WORKING = "working"
    RUNNING = "running"  # a shell or a command, which reports no state
    BLOCKED = "blocked"  # at a dialog
    DONE = "done"
    IDLE = "idle"
    FAILED = "failed"
    UNKNOWN = "unknown"
    EXITED = "exited"  # its program ended, and its window is kept
    STOPPED = "stopped"  # it has no window
    UNREACHABLE = "unreachable"


IN_TURN = frozenset({State.WORKING, State.BLOCKED})
BUSY = IN_TURN | {State.STARTING}  # It may change its files at any moment.
READY = frozenset({State.IDLE, State.DONE})
BETWEEN_TURNS = READY | {State.FAILED}  # It is at its prompt, however the last turn ended.
NO_TURN_SEEN = BETWEEN_TURNS | {State.UNKNOWN}  # A prompt that was sent has yet to start one.
ENDED = frozenset({State.EXITED, State.STOPPED})
SAFE_TO_END = BETWEEN_TURNS | ENDED  # Ending its program would interrupt nothing.
AWAY = frozenset({State.STOPPED, State.UNREACHABLE})  # There is no screen to show.
OFFLINE = ENDED | AWAY  # There is no program to type to.
SIGNALLED = (State.WORKING, State.BLOCKED, State.DONE, State.IDLE)  # An agent may report these.


class TurnEnd(StrEnum):
    """How a turn ended."""

    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"  # by the operator, with a key or by denying a tool
    LOST = "lost"  # with its process


def state_after(end: TurnEnd) -> State:
    """The state of an agent that is back at its prompt after a turn that ended this way."""
    match end:
        case TurnEnd.DONE:
            return State.DONE
        case TurnEnd.FAILED:
            return State.FAILED
        case TurnEnd.INTERRUPTED | TurnEnd.LOST:
            return State.IDLE
        case _:
            assert_never(end)


class PromptStatus(StrEnum):
    """How far a prompt has got on its way to the agent."""

    QUEUED = "queued"
    SENT = "sent"
    CONFIRMED = "confirmed"  # its turn has started
    UNCONFIRMED = "unconfirmed"  # it may not have arrived, and is not sent again
    CANCELLED = "cancelled"


ON_ITS_WAY = frozenset({PromptStatus.QUEUED, PromptStatus.SENT})


class QueueStatus(StrEnum):
    """How far approved work has got in the merge queue."""

    QUEUED = "queued"
    CHECKING = "checking"  # it is being merged or checked
    LANDED = "landed"
    CONFLICT = "conflict"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN_IN_QUEUE = frozenset({QueueStatus.QUEUED, QueueStatus.CHECKING})


class PromptOrigin(StrEnum):
    """What put a prompt in the queue."""

    SEND = "send"
    FIRST = "first"  # It goes with the launch.
    MAIL = "mail"
    SCHEDULE = "schedule"


class EventKind(StrEnum):
    """What `watch` prints as `event`, and what a hook's `on` matches."""

    AGENT_STARTING = "agent.starting"
    AGENT_WORKING = "agent.working"
    AGENT_RUNNING = "agent.running"
    AGENT_BLOCKED = "agent.blocked"
    AGENT_DONE = "agent.done"
    AGENT_IDLE = "agent.idle"
    AGENT_FAILED = "agent.failed"
    AGENT_UNKNOWN = "agent.unknown"
    AGENT_EXITED = "agent.exited"
    AGENT_STOPPED = "agent.stopped"
    AGENT_UNREACHABLE = "agent.unreachable"

    SESSION_CREATED = "session.created"
    SESSION_TRUSTED = "session.trusted"
    SESSION_RENAMED = "session.renamed"
    SESSION_RESTARTED = "session.restarted"
    SESSION_NEEDS_YOU = "session.needs_you"
    SESSION_MOVED = "session.moved"
    SESSION_LINKED = "session.linked"
    SESSION_BASE_CHANGED = "session.base_changed"
    SESSION_DELETED = "session.deleted"
    SESSION_REAPED = "session.reaped"
    SESSION_RESTORED = "session.restored"
    SESSION_PURGED = "session.purged"

    WORKTREE_CREATED = "worktree.created"
    WORKTREE_REMOVED = "worktree.removed"
    WORKTREE_RESTORED = "worktree.restored"

    CHECKPOINT_MISSED = "checkpoint.missed"

    PROMPT_QUEUED = "prompt.queued"
    PROMPT_HELD = "prompt.held"
    PROMPT_SENT = "prompt.sent"
    PROMPT_CONFIRMED = "prompt.confirmed"
    PROMPT_UNCONFIRMED = "prompt.unconfirmed"
    PROMPT_CANCELLED = "prompt.cancelled"

    TASK_CREATED = "task.created"
    TASK_STARTED = "task.started"
    TASK_FAILED = "task.failed"
    TASK_DONE = "task.done"
    TASK_REMOVED = "task.removed"

    REVIEW_APPROVED = "review.approved"
    REVIEW_QUEUED = "review.queued"
    REVIEW_TURNED_BACK = "review.turned_back"
    REVIEW_SENT_BACK = "review.sent_back"
    REVIEW_DISCARDED = "review.discarded"
    REVIEW_SYNCED = "review.synced"
    REVIEW_REVERTED = "review.reverted"
    REVIEW_UNDONE = "review.undone"

    PR_OPEN = "pr.open"
    PR_DRAFT = "pr.draft"
    PR_MERGED = "pr.merged"
    PR_CLOSED = "pr.closed"

    REQUEST_CREATED = "request.created"
    REQUEST_APPROVED = "request.approved"
    REQUEST_DENIED = "request.denied"
    REQUEST_EXPIRED = "request.expired"

    MESSAGE_SENT = "message.sent"
    SCHEDULE_FIRED = "schedule.fired"
    ROLE_CHANGED = "role.changed"
    MCP_SERVER_CHANGED = "mcp-server.changed"
    SKILL_CHANGED = "skill.changed"


def state_event(state: State) -> EventKind:
    """The event of an agent that enters this state."""
    match state:
        case State.STARTING:
            return EventKind.AGENT_STARTING
        case State.WORKING:
            return EventKind.AGENT_WORKING
        case State.RUNNING:
            return EventKind.AGENT_RUNNING
        case State.BLOCKED:
            return EventKind.AGENT_BLOCKED
        case State.DONE:
            return EventKind.AGENT_DONE
        case State.IDLE:
            return EventKind.AGENT_IDLE
        case State.FAILED:
            return EventKind.AGENT_FAILED
        case State.UNKNOWN:
            return EventKind.AGENT_UNKNOWN
        case State.EXITED:
            return EventKind.AGENT_EXITED
        case State.STOPPED:
            return EventKind.AGENT_STOPPED
        case State.UNREACHABLE:
            return EventKind.AGENT_UNREACHABLE
        case _:
            assert_never(state)


def prompt_event(status: PromptStatus) -> EventKind:
    """The event of a prompt that reaches this status."""
    match status:
        case PromptStatus.QUEUED:
            return EventKind.PROMPT_QUEUED
        case PromptStatus.SENT:
            return EventKind.PROMPT_SENT
        case PromptStatus.CONFIRMED:
            return EventKind.PROMPT_CONFIRMED
        case PromptStatus.UNCONFIRMED:
            return EventKind.PROMPT_UNCONFIRMED
        case PromptStatus.CANCELLED:
            return EventKind.PROMPT_CANCELLED
        case _:
            assert_never(status)
