"""What follows from events: mail to leads, checkpoints, notifications and hooks, each once."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from peewee import ModelSelect

from thurbox.model import EventKind
from thurbox.ops.core import Core
from thurbox.ops.runtime import notify
from thurbox.store.database import db, impatiently
from thurbox.store.events import ENDINGS, Event
from thurbox.store.pending import EVENT_CURSOR
from thurbox.store.trust import Trust
from thurbox.store.values import get_value, set_value

if TYPE_CHECKING:
    from thurbox.ops.runtime.background import Background

_AT_A_TIME = 500
_TURN_EDGES = (EventKind.AGENT_WORKING, EventKind.AGENT_DONE, EventKind.AGENT_IDLE, *ENDINGS)


class Reactor:
    def __init__(
        self, core: Core, background: Background, on_notice: Callable[[notify.Notice], None] | None
    ) -> None:
        self._core, self._background, self._on_notice = core, background, on_notice

    def react(self) -> None:
        from thurbox.ops.prompts.mail import report_endings

        # It has a cursor of its own, and goes first so that a kill cannot lose its mail.
        self._background.once("telling leads", partial(report_endings, self._core))
        with_hooks = _has_hooks(self._core)
        for event in _claim_events():
            for kinds, doing, reaction in _REACTIONS:
                if event.kind in kinds:
                    doing = f"{doing} {event.data.get('name', 'a session')}"
                    self._background.once(doing, partial(reaction, self, event))
            if with_hooks:
                from thurbox.ops.sessions.gates import run_event_hooks

                hooks = partial(run_event_hooks, self._core, event)
                self._background.queue("hooks", "running a hook", hooks)

    def _forget_unconfirmed(self, event: Event) -> None:
        from thurbox.ops.prompts.prompts import UNCONFIRMED
        from thurbox.ops.state.attention import set_attention

        set_attention(str(event.session_id), UNCONFIRMED, None)

    def _follow_turn(self, event: Event) -> None:
        from thurbox.ops.runtime.turn_edges import follow

        work = partial(follow, self._core, str(event.session_id))
        doing = f"following a turn of {event.data['name']}"
        self._background.ensure(f"turn-{event.session_id}", doing, work)

    def _notify(self, event: Event) -> None:
        core, queue = self._core, self._background.queue
        if notice := notify.notice_for(core, event):
            if self._on_notice:
                self._on_notice(notice)
            queue("desktop", "notifying the desktop", partial(notify.to_desktop, core, notice))
            queue("services", "sending a notification", partial(notify.to_services, core, notice))


_REACTIONS = (
    ((EventKind.AGENT_WORKING,), "noting a turn of", Reactor._forget_unconfirmed),
    (_TURN_EDGES, "noting a turn of", Reactor._follow_turn),
    (notify.OCCASIONS, "announcing", Reactor._notify),
)


def skip_if_dull(core: Core) -> bool:
    """Pass over the new events if nothing would follow from them, which saves starting a keeper."""
    if _has_hooks(core):
        return False
    kinds = {*ENDINGS, *(kind for kinds, _, _ in _REACTIONS for kind in kinds)}
    with impatiently(), db.atomic():
        if _unclaimed().where(Event.kind.in_(kinds)).exists():
            return False
        newest = Event.select(Event.id).order_by(Event.id.desc()).scalar()
        set_value(EVENT_CURSOR, newest or 0)
    return True


def _has_hooks(core: Core) -> bool:
    return bool(core.config.settings.hooks) or Trust.select().where(Trust.has_hooks).exists()


def _claim_events() -> list[Event]:
    with db.atomic():
        events = list(_unclaimed().limit(_AT_A_TIME))
        if events:
            set_value(EVENT_CURSOR, events[-1].id)
    return events


def _unclaimed() -> ModelSelect[Event]:
    return Event.select().where(Event.id > get_value(EVENT_CURSOR, 0)).order_by(Event.id)
