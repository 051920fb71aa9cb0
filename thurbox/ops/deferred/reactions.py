"""What follows from events: mail to leads, notifications and event hooks, each at most once."""

from peewee import ModelSelect

from thurbox.ops.core import Core
from thurbox.store.database import db
from thurbox.store.events import Event
from thurbox.store.pending import EVENT_CURSOR
from thurbox.store.sessions import Session
from thurbox.store.trust import Trust
from thurbox.store.values import get_value, set_value

_AT_A_TIME = 500
# Nothing but a hook reacts to the others.
_ALWAYS_MATTER = (
    *("agent.blocked", "agent.unknown", "agent.done", "agent.exited", "agent.failed"),
    *("agent.working", "session.needs_you"),
)


def claim_events() -> list[Event]:
    with db.atomic():
        events = list(_unclaimed().limit(_AT_A_TIME))
        if events:
            set_value(EVENT_CURSOR, events[-1].id)
    return events


def skip_if_dull(core: Core) -> bool:
    """Pass over the new events if nothing would follow from them, which saves starting a keeper."""
    if has_hooks(core):
        return False
    with db.atomic():
        if _unclaimed().where(Event.kind.in_(_ALWAYS_MATTER)).exists():
            return False
        newest = Event.select(Event.id).order_by(Event.id.desc()).scalar()
        set_value(EVENT_CURSOR, newest or 0)
    return True


def has_hooks(core: Core) -> bool:
    return bool(core.config.settings.hooks) or Trust.select().where(Trust.has_hooks).exists()


def run_event_hooks(core: Core, event: Event) -> None:
    from thurbox.hosts.local import LOCAL
    from thurbox.ops.lifecycle.gates import run_hooks, run_session_hooks
    from thurbox.ops.project_files import last_trusted
    from thurbox.store.tasks import Task

    details = {"event_id": event.id, "session_id": event.session_id, **event.data}
    if session := Session.get_or_none(Session.id == event.session_id):
        return run_session_hooks(core, session, event.kind, details)
    host, files = LOCAL, {}
    if task := Task.get_or_none(Task.id == event.data.get("task_id")):
        from thurbox.ops.repositories import locate

        host = task.request.get("host", LOCAL)
        repo = locate(core, host, task.request["repo_path"]).repo
        files = {repo: last_trusted(host, repo)}
    return run_hooks(core, event.kind, host, files, details)


def _unclaimed() -> "ModelSelect[Event]":
    return Event.select().where(Event.id > get_value(EVENT_CURSOR, 0)).order_by(Event.id)
