"""What views, dialogs and commands share: the snapshot, the keys, and ways to ask and to act."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from thurbox.config.keys import ACTIONS, Keymap
from thurbox.errors import ThurboxError, expected
from thurbox.ops.core import Core
from thurbox.ops.installation import is_replaced
from thurbox.ops.log import logged
from thurbox.ops.state.overview import Overview, ProjectInfo, SessionInfo
from thurbox.tui.look.advice import in_keys, overview_in_keys
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.words import sentence

if TYPE_CHECKING:
    from thurbox.tui.app import Dashboard
    from thurbox.tui.dialogs.base import Dialog
    from thurbox.tui.views.base import View

T = TypeVar("T")


class Unavailable(ThurboxError):
    """An action does not apply here and now. Said in the footer, not in a toast."""


class Undo(NamedTuple):
    """A step that the undo key can take back."""

    step: str  # in a word
    take_back: Callable[[], Awaitable[None]]


class Ui:
    """The dashboard as views, dialogs and commands see it."""

    def __init__(self, app: Dashboard, core: Core, overview: Overview) -> None:
        self.app = app
        self.core = core
        self.config_errors: list[str] = []  # in the configuration files
        self.no_agent_advice = ""
        self.keymap = Keymap(core.config.settings.keys)
        self.overview = overview_in_keys(self.keymap, overview)
        self.filter = ""
        self.marked: frozenset[str] = frozenset()
        self.drafts: dict[frozenset[str], str] = {}  # cancelled prompts, by their sessions' ids
        self.cancelled_text = ""  # what was written in the last form that was cancelled
        self.undoable: list[Undo] = []
        self.undo_lock = asyncio.Lock()  # held by a delete, so that an undo right after it waits
        self.key = ""  # the key that began the current command
        # Where `next_waiting` has been in this round: each session, and since when it waited.
        self.visited: set[tuple[str, int]] = set()

    @property
    def view(self) -> View:
        return self.app.main.view

    @property
    def dialog(self) -> Dialog[Any] | None:
        screen = self.app.screen
        return None if screen is self.app.main else cast("Dialog[Any]", screen)

    @property
    def session(self) -> SessionInfo:
        """The selected session. With none, the command is unavailable."""
        if session := self.view.session:
            return session
        raise Unavailable("select a session first")

    @property
    def project(self) -> ProjectInfo:
        """The selected project. With none, the command is unavailable."""
        if project := self.view.project:
            return project
        raise Unavailable("select a project first")

    @property
    def targets(self) -> list[SessionInfo]:
        """The marked sessions, or else the selected one."""
        marked = [s for s in self.overview.sessions.values() if s.id in self.marked]
        return marked or [self.session]

    @property
    def undo_hint(self) -> Hint:
        return Hint("undo", f"undo {self.undoable[-1].step}" if self.undoable else "")

    def listed(self, session: SessionInfo) -> bool:
        """Whether a session passes the filter. The one being typed into always does."""
        if not self.filter or self.is_typed_into(session):
            return True
        project = self.overview.projects[session.project_id].name
        fields = (session.name, session.title, session.branch, session.agent, session.state)
        text = " ".join(filter(None, (*fields, session.host, session.group, project))).casefold()
        return all(word in text for word in self.filter.casefold().split())

    def is_typed_into(self, session: SessionInfo) -> bool:
        typed_into = self.app.main.typing_into
        return typed_into is not None and typed_into.id == session.id

    def perform(self, action: str, key: str = "") -> None:
        """Let the open dialog or the view do the action its own way, else run the command."""
        self.key = key
        handler = getattr(self.dialog or self.view, f"do_{action}", None)
        topic = ACTIONS[action].topic.lower() if action in ACTIONS else "move"
        try:
            if handler:
                outcome = handler()
            elif self.dialog or topic == "move":
                return
            else:
                commands = import_module(f"thurbox.tui.commands.{topic}")
                command = getattr(commands, action, None) or commands.command_for_verb(action)
                outcome = command(self)
        except Exception as error:
            self.report(error)
        else:
            if outcome is not None:
                self.run(outcome)

    def run(self, command: Coroutine[Any, Any, object]) -> None:
        """Start a command. Keys wait until it opens a dialog, begins slow work, or ends."""

        async def reporting() -> None:
            try:
                await command
            except Exception as error:
                self.app.keyboard.release(task, failed=True)
                self.report(error)
            else:
                self.app.keyboard.release(task)

        task = asyncio.create_task(reporting())
        self.app.keyboard.hold(task)
        self.app.run_worker(task)

    async def ask(self, dialog: Dialog[T]) -> T | None:
        """Show a dialog, and return its answer: None if it was cancelled."""
        task = asyncio.current_task()
        await self.app.push_screen(dialog)
        dialog.begin()
        self.app.keyboard.release(task)
        # From the moment it closes, since this command may have another to open.
        dialog.closing = lambda: self.app.keyboard.hold(task)
        return await dialog.answer

    async def read(self, op: Callable[[], T]) -> T:
        """Run a quick op off the UI thread, while keys wait."""
        result: Future[T] = Future()

        def work() -> None:
            result.set_running_or_notify_cancel()
            try:
                result.set_result(op())
            except BaseException as error:
                result.set_exception(error)

        # A daemon, so that quitting never waits for a host that does not answer.
        threading.Thread(target=work, daemon=True).start()
        return await asyncio.wrap_future(result)

    async def call(self, op: Callable[[], T]) -> T:
        """Run an op that may be slow, while keys go on working."""
        self.let_keys_pass()
        return await self.read(op)

    def let_keys_pass(self) -> None:
        """Stop holding keys back for the running command."""
        self.app.keyboard.release(asyncio.current_task())

    async def change(self, op: Callable[[], T]) -> T:
        """Run an op as `call` does, and have its result on screen before returning."""
        self.app.changes_under_way += 1
        try:
            return await self.call(op)
        finally:
            self.app.changes_under_way -= 1
            await self.reload()

    async def reload(self) -> None:
        self.app.show(await self.read(self.app.loader.load))

    def flash(self, text: str) -> None:
        """Say something in the footer."""
        self.app.main.flash(sentence(in_keys(self.keymap, text)))

    def show_notes(self, notes: Sequence[str]) -> None:
        """Show an op's notes in a warning toast, if it has any."""
        if notes:
            self.app.toast("\n".join(map(sentence, notes)), severity="warning")

    def report(self, error: BaseException) -> None:
        """Show an error: in the footer if an action was only unavailable, and else in a toast."""
        if isinstance(error, Unavailable):
            self.flash(f"{error}.")
        else:
            self.app.toast(self.explain(error), severity="error")

    def explain(self, error: BaseException) -> str:
        """Word an error for the operator. An unexpected one is logged too."""
        if is_replaced():
            return "thurbox is being upgraded; the dashboard restarts in a moment"
        if known := expected(error):
            return in_keys(self.keymap, str(known))
        with logged(self.core, "in the dashboard"):
            raise error
        return f"this is a bug in thurbox ({error!r}); {self.core.paths.log} has the details"
