"""What follows from events: mail to leads, checkpoints, notifications and hooks, each once."""

from collections.abc import Callable
from functools import partial

from thurbox.model import BUSY, EventKind, State
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.project_files import has_event_hooks
from thurbox.ops.prompts.mail import report_endings
from thurbox.ops.prompts.queue import UNCONFIRMED
from thurbox.ops.review import forecast, pull_requests
from thurbox.ops.review.queue.entries import forget_if_taken_up
from thurbox.ops.runtime import notify
from thurbox.ops.runtime.background import Background
from thurbox.ops.sessions.gates import run_event_hooks
from thurbox.ops.state.attention import mark_seen, set_attention
from thurbox.ops.state.usage.counting import count_when_settled, has_conversation
from thurbox.ops.tasks.answering import expire_hopeless
from thurbox.store.database import db
from thurbox.store.events import TURN_EDGES, VERDICTS, Event, unclaimed_events
from thurbox.store.pending import EVENT_CURSOR
from thurbox.store.sessions import Phase, Session
from thurbox.store.spares import ask_to_follow
from thurbox.store.values import set_value
from thurbox.store.worktrees import Worktree

TURN_JOBS = "turn-"  # how the keys of the jobs that follow a turn begin
USAGE = "usage"  # the key of the jobs that count
_AT_A_TIME = 500


class Reactor:
    """Claims the new events, and starts what follows from each."""

    def __init__(
        self, core: Core, background: Background, on_notice: Callable[[notify.Notice], None] | None
    ) -> None:
        self._core, self._background, self._on_notice = core, background, on_notice

    def react(self) -> None:
        # It has a cursor of its own, and goes first so that a kill cannot lose its mail.
        self._background.once("telling leads", partial(report_endings, self._core))
        self._background.once("expiring requests", partial(expire_hopeless, self._core))
        with_hooks = has_event_hooks(self._core)
        for event in _claim_events():
            for kinds, doing, reaction in _REACTIONS:
                if event.kind in kinds:
                    doing = f"{doing} {event.data.get('name', 'a session')}"
                    self._background.once(doing, partial(reaction, self, event))
            if with_hooks:
                hooks = partial(run_event_hooks, self._core, event)
                self._background.queue("hooks", "running a hook", hooks)

    def _forget_unconfirmed(self, event: Event) -> None:
        set_attention(str(event.session_id), UNCONFIRMED, None)

    def _follow_turn(self, event: Event) -> None:
        def work() -> None:
            if session := _record_turn(self._core, str(event.session_id)):
                foresee = partial(self._foresee, session)
                doing = f"foreseeing the conflicts of {session.name} ({session.id[:8]})"
                self._background.ensure(f"forecast-{session.host}", doing, foresee)

        doing = f"following a turn of {event.data['name']}"
        self._background.ensure(f"{TURN_JOBS}{event.session_id}", doing, work)

    def _foresee(self, session: Session) -> None:
        # When twenty turns end together, their checkpoints and counts come first.
        self._background.give_way_to(TURN_JOBS)
        forecast.foresee(self._core, [session])

    def _follow_base(self, event: Event) -> None:
        ask_to_follow(Worktree.select().where(Worktree.session_id == event.session_id))

    def _mark_reviewed(self, event: Event) -> None:
        mark_seen(str(event.session_id), event.created_at)

    def _count_turn(self, event: Event) -> None:
        if has_conversation(str(event.session_id)):
            self._background.ensure(
                USAGE, "counting a turn", partial(count_when_settled, self._core)
            )

    def _notify(self, event: Event) -> None:
        if event.kind == EventKind.AGENT_FAILED and has_conversation(str(event.session_id)):
            # Only once it is counted is it known to be one of many that met the same limit.
            self._background.queue(USAGE, "announcing a failure", partial(self._announce, event))
        else:
            self._announce(event)

    def _announce(self, event: Event) -> None:
        core, queue = self._core, self._background.queue
        if notice := notify.notice_for(core, event):
            if self._on_notice:
                self._on_notice(notice)
            queue("desktop", "notifying the desktop", partial(notify.to_desktop, core, notice))
            queue("services", "sending a notification", partial(notify.to_services, core, notice))


_REACTIONS = (
    ((EventKind.AGENT_WORKING,), "noting a turn of", Reactor._forget_unconfirmed),
    (TURN_EDGES, "noting a turn of", Reactor._follow_turn),
    ((EventKind.REVIEW_APPROVED,), "renewing the spare worktrees after", Reactor._follow_base),
    (VERDICTS, "noting a review of", Reactor._mark_reviewed),
    (TURN_EDGES, "counting a turn of", Reactor._count_turn),
    (notify.OCCASIONS, "announcing", Reactor._notify),
)


def _claim_events() -> list[Event]:
    with db.atomic():
        events = list(unclaimed_events().limit(_AT_A_TIME))
        if events:
            set_value(EVENT_CURSOR, events[-1].id)
    return events


def _record_turn(core: Core, session_id: str) -> Session | None:
    """Take the checkpoints that a turn's start or end calls for, and look for a pull request.

    Gives the session if it is at rest.
    """
    if not (session := Session.get_or_none(Session.id == session_id, Session.phase == Phase.LIVE)):
        return None
    forget_if_taken_up(session)
    with checkpoints.shown_if_missed(core, session):
        checkpoints.catch_up(core, session)
        checkpoints.at_turn_start(core, session)
    if session.state == State.DONE:
        pull_requests.refresh(core, session)  # The agent may have opened one, or pushed.
    return None if session.state in BUSY else session
