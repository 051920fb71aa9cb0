"""What the main screen asks of a view, and the table of views."""

from textual.widget import Widget

from thurbox.model import OFFLINE, State
from thurbox.ops.state.attention import INTERRUPTED, Group
from thurbox.ops.state.overview import ProjectInfo, SessionInfo, TaskInfo
from thurbox.ops.state.services import SERVICES
from thurbox.store.services import ACTIVE
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.tasks import attempts_at
from thurbox.tui.pane.terminal import TerminalPane
from thurbox.tui.ui import Ui

# The module that has each one's class NameView. Each has an action view_NAME in config.keys.
VIEWS = {
    "sessions": "thurbox.tui.views.sessions",
    "agents": "thurbox.tui.views.agents",
    "review": "thurbox.tui.review.view",
    "tasks": "thurbox.tui.views.tasks",
    "inbox": "thurbox.tui.views.inbox.view",
    "usage": "thurbox.tui.views.usage",
}


class View(Widget):
    """A view of the main screen. Its method `do_ACTION` replaces that action's command."""

    def __init__(self, ui: Ui) -> None:
        super().__init__()
        self.ui = ui

    @property
    def session(self) -> SessionInfo | None:
        raise NotImplementedError

    @property
    def project(self) -> ProjectInfo | None:
        return self.ui.overview.projects[self.session.project_id] if self.session else None

    @property
    def selected_task(self) -> TaskInfo | None:
        return None

    @property
    def pane(self) -> TerminalPane | None:
        """Where the selected session is shown, if it is."""
        return None

    @property
    def default_focus(self) -> Widget:
        """What has the focus when no pane does."""
        return self

    def redraw(self) -> None:
        """Catch up with the overview, the filter and the marks."""
        raise NotImplementedError

    def pause(self) -> None:
        """Let go of panes and timers while the view is hidden, until the next `redraw`."""

    def select(self, session_id: str) -> bool:
        """Move the cursor to a session. False if this view does not show it."""
        return False

    def select_task(self, task_id: int) -> bool:
        """Move the cursor to a task. False if this view does not show it."""
        return False

    def tells_of(self, session_id: str) -> bool:
        """Whether a toast about this session would only be in the way."""
        return False

    def insist_on(self, session_id: str) -> None:
        """Select a session, even one that this view would leave out, if it can show that."""

    def hints(self) -> list[Hint]:
        """The keys that work now, the most useful first."""
        raise NotImplementedError

    def press(self, key: str, typed_at: float) -> bool:
        """Take a key that this view has a use of its own for. False leaves it to the keymap."""
        return False

    def do_down(self) -> None:
        raise NotImplementedError

    def do_up(self) -> None:
        raise NotImplementedError

    def do_back(self) -> None:
        self.ui.filter, self.ui.marked = "", frozenset()
        self.ui.app.main.redraw()

    def session_hints(self, session: SessionInfo) -> list[Hint]:
        """The keys that apply to a session in its present state, the most useful first."""
        if self.ui.marked:
            return [Hint("prompt", "prompt marked"), *map(Hint, ("mark", "delete", "back"))]
        sessions = self.ui.overview.sessions.values()
        others = any(s.group == Group.NEEDS_YOU and s.id != session.id for s in sessions)
        others = others or bool(self.ui.overview.stuck_tasks())
        live = session.state not in OFFLINE and not session.awaits_trust
        serves = any(service.status in ACTIVE for service in session.services)
        offers = {
            Hint("trust"): session.awaits_trust,
            Hint("requests"): not {"request", "command"}.isdisjoint(session.attention),
            Hint("open", "resume"): session.state == State.STOPPED,
            Hint("open", "answer" if session.state == State.BLOCKED else "type"): live,
            Hint("view_inbox"): session.state == State.BLOCKED and not session.awaits_trust,
            Hint("restart", "retry" if session.exit_code else ""): session.state == State.EXITED,
            Hint("fix"): "pull-request" in session.attention,
            Hint("compare"): len(attempts_at(self.ui.overview, session.task_id)) > 1,
            Hint("view_review", "review"): session.state == State.DONE
            and bool(session.added or session.removed),
            Hint("go_on"): session.state == State.FAILED or INTERRUPTED in session.attention,
            Hint("services", "logs"): SERVICES in session.attention,
            Hint("explain"): session.state == State.UNKNOWN,
            Hint("queue"): session.queued > 0 or "prompt-unconfirmed" in session.attention,
            Hint("back", "clear filter"): bool(self.ui.filter),
            Hint("next_waiting"): others,
            Hint("new"): True,
            Hint("prompt"): live,
            Hint("toggle_services"): bool(session.services) and not serves,
            Hint("services"): serves and SERVICES not in session.attention,
            Hint("mail"): session.unread > 0,
            self.ui.undo_hint: bool(self.ui.undoable),
            Hint("attach"): live,
            Hint("delete"): True,
        }
        return [hint for hint, applies in offers.items() if applies]
