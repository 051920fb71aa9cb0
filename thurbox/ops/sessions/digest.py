"""What happened while the operator was away, by session."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from thurbox.model import EventKind, State
from thurbox.ops.core import Core
from thurbox.ops.sessions.listing import session_objects
from thurbox.ops.state.absence import left_at
from thurbox.ops.state.activity import one_line
from thurbox.store.admin import is_untouched
from thurbox.store.database import DAY, now
from thurbox.store.events import NEWS, Event
from thurbox.store.review import LANDINGS, Step
from thurbox.store.sessions import DELETED_PHASES, Phase, Session

OUTCOMES = ("failed", "waiting", "landed", "finished")  # in the order that they are listed


class Entry(NamedTuple):
    """What happened to one session."""

    session_id: str
    session_name: str
    outcome: str  # one of OUTCOMES
    state: str
    text: str | None  # the error, the question or the start of the last reply
    turns: int  # that it finished
    failures: int
    landed: list[str]  # how: merge, squash, rebase or pr
    cost_usd: float | None  # of the whole session
    deleted: bool
    updated_at: int


def default_start() -> int:
    """When the operator last left a dashboard, or else a day ago."""
    return left_at() or now() - DAY


def digest(core: Core, since: int) -> list[Entry]:
    """An entry for each session that has news since that moment, the most pressing first."""
    news = defaultdict(list)
    recent = Event.select().where(Event.created_at >= since, Event.kind.in_(NEWS))
    for event in recent.order_by(Event.id):
        if not event.data.get("repeated"):
            news[event.session_id].append(event)
    kept = Session.select().where(Session.phase.in_([Phase.LIVE, *DELETED_PHASES]))
    sessions = [session for session in kept if session.id in news and not is_untouched(session)]
    found = (
        _entry(session, shown, news[session.id])
        for session, shown in zip(sessions, session_objects(core, sessions), strict=True)
    )
    return sorted(filter(None, found), key=lambda e: (OUTCOMES.index(e.outcome), -e.updated_at))


def summary(entries: Sequence[Entry]) -> str:
    """The entries in a few words, such as "1 failed, 3 finished"."""
    counts = ((sum(e.outcome == outcome for e in entries), outcome) for outcome in OUTCOMES)
    words = [f"{count} {outcome}" for count, outcome in counts if count]
    costs = [entry.cost_usd for entry in entries if entry.cost_usd is not None]
    return ", ".join(words + [f"${sum(costs):.2f} so far"] * bool(costs)) or "nothing happened"


def _entry(session: Session, shown: dict[str, Any], events: Sequence[Event]) -> Entry | None:
    failures = [event for event in events if _is_failure(event)]
    ends = [e for e in events if e.kind in (EventKind.AGENT_DONE, EventKind.AGENT_EXITED)]
    successes = [event for event in ends if not _is_failure(event)]
    landed, is_live = _landings(session, events), session.phase == Phase.LIVE
    if is_live and (session.state == State.BLOCKED or shown["attention"]):
        outcome = "waiting"
        text = shown["activity"] if session.state == State.BLOCKED else shown["attention"]
    elif failures and not (successes and successes[-1].id > failures[-1].id):
        outcome, cause = "failed", failures[-1].data
        text = session.error or cause["error"] or f"It exited with code {cause['exit_code']}."
    elif landed or successes:
        outcome, text = "landed" if landed else "finished", session.last_reply
    else:
        return None  # It asked, and was answered.
    return Entry(
        session.id,
        session.name,
        outcome,
        session.state,
        one_line(text),
        sum(event.kind == EventKind.AGENT_DONE for event in successes),
        len(failures),
        landed,
        shown.get("cost_usd"),
        not is_live,
        events[-1].created_at,
    )


def _is_failure(event: Event) -> bool:
    has_crashed = event.kind == EventKind.AGENT_EXITED and bool(event.data.get("exit_code"))
    return event.kind == EventKind.AGENT_FAILED or has_crashed


def _landings(session: Session, events: Sequence[Event]) -> list[str]:
    """How the session's work reached its base, less the landings that have been undone."""
    count = sum(event.data.get("step") in LANDINGS for event in events)
    steps = Step.select(Step.kind, Step.state).where(
        Step.session_id == session.id, Step.kind.in_(LANDINGS), Step.state != "doing"
    )
    latest = list(steps.order_by(Step.id.desc()).limit(count)) if count else []
    merged = ["pr" for event in events if event.kind == EventKind.PR_MERGED]
    return [step.kind for step in reversed(latest) if step.state == "done"] + merged
