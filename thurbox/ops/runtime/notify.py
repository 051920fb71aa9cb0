"""Telling the operator that an agent needs them, has finished or has failed."""

import sys
from typing import NamedTuple

from thurbox.config.notifications import Occasion
from thurbox.errors import ThurboxError
from thurbox.model import EventKind, State
from thurbox.ops.core import Core
from thurbox.ops.state.attention import viewing_lock
from thurbox.ops.state.snoozing import is_snoozed
from thurbox.store.admin import is_untouched
from thurbox.store.database import now
from thurbox.store.events import Event
from thurbox.store.sessions import Phase, Project, Session
from thurbox.store.tasks import Task

STALE_MS = 5 * 60_000
OCCASIONS: dict[EventKind, Occasion] = {
    EventKind.AGENT_BLOCKED: "needs-you",
    EventKind.AGENT_UNKNOWN: "needs-you",
    EventKind.SESSION_NEEDS_YOU: "needs-you",
    EventKind.AGENT_DONE: "done",
    EventKind.AGENT_EXITED: "done",
    EventKind.AGENT_FAILED: "failed",
    EventKind.TASK_FAILED: "needs-you",
}
_WORDS = {"needs-you": "needs you", "done": "is done", "failed": "failed"}
_MAC_SCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend"


class Notice(NamedTuple):
    session_id: str  # or, for a task that has none, `task-` and its id
    occasion: Occasion
    title: str
    body: str
    discreet_title: str  # holds nothing that a prompt or an agent may have put there


def notice_for(core: Core, event: Event) -> Notice | None:
    """The notification that an event calls for, if any."""
    occasion = OCCASIONS.get(event.kind)
    if occasion is None or event.data.get("repeated") or now() - event.created_at > STALE_MS:
        return None
    if event.kind == EventKind.TASK_FAILED:
        return _task_notice(core, event, occasion)
    session = Session.get_or_none(Session.id == event.session_id, Session.phase == Phase.LIVE)
    if session is None or is_untouched(session) or is_snoozed(session):
        return None
    if event.kind == EventKind.AGENT_FAILED and session.waits_with:
        return None
    if event.kind == EventKind.AGENT_BLOCKED and session.state != State.BLOCKED:
        return None
    # Not the question: it quotes a tool's input, which may hold a secret.
    body = event.data.get("reason") or event.data.get("error") or ""
    if event.kind == EventKind.AGENT_EXITED and (code := event.data.get("exit_code")):
        occasion, body = "failed", body or f"It exited with code {code}."
    with viewing_lock(core, session.id).held(wait=False) as unwatched:
        if not unwatched or occasion not in core.config.settings.notifications.on:
            return None
    project = Project.get_by_id(session.project_id).name
    # A name that was not given, or that a task gave, is made from the prompt.
    own_name = session.name_given and session.task_id is None
    discreet = session.name if own_name else f"{session.agent} {session.id[:8]}"
    words = (
        "has exited"
        if (event.kind, occasion) == (EventKind.AGENT_EXITED, "done")
        else _WORDS[occasion]
    )
    title = f"{session.name} {words}"
    return Notice(session.id, occasion, title, _one_line(body), f"{project}: {discreet} {words}")


def _task_notice(core: Core, event: Event, occasion: Occasion) -> Notice | None:
    """That a task cannot start. It has no session, so the notice is about the task."""
    task = Task.get_or_none(Task.id == event.data["task_id"])
    if not (task and task.error and occasion in core.config.settings.notifications.on):
        return None
    title = f"Task {task.id} {_WORDS[occasion]}"
    return Notice(
        f"task-{task.id}", occasion, title, _one_line(f"{task.title}: {task.error}"), title
    )


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:300]


def to_desktop(core: Core, notice: Notice) -> None:
    """Show a notification on the desktop. A machine with no desktop is no error."""
    if not core.config.settings.notifications.desktop:
        return
    if sys.platform == "darwin":
        argv = ["osascript", "-e", _MAC_SCRIPT, "--", notice.title, notice.body]
    else:
        import html

        argv = ["notify-send", "--app-name=thurbox", "--", notice.title, html.escape(notice.body)]
    core.host().run(argv, timeout=5, check=False)


def to_services(core: Core, notice: Notice) -> None:
    """Send a notification to each of `notifications.urls`."""
    settings = core.config.settings.notifications
    if not settings.urls:
        return
    try:
        import apprise
    except ImportError:
        raise ThurboxError(
            "notifications.urls needs thurbox's `notify` extra; install it"
        ) from None
    whole = "\n".join(filter(None, (notice.title, notice.body)))
    body = whole if settings.include_text else notice.discreet_title
    services = apprise.Apprise(list(settings.urls))
    # The addresses hold tokens, so the error does not quote them.
    delivered = services.notify(body, "thurbox", body_format=apprise.NotifyFormat.TEXT)
    if not delivered or len(services) < len(settings.urls):
        raise ThurboxError("one of notifications.urls is not valid, or did not take the message")
