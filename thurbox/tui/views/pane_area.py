"""The selected session's pane, with its shell beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.message import Message
from textual.widget import Widget

from thurbox.model import State
from thurbox.ops.state.overview import SessionInfo
from thurbox.store.sessions import Sleep
from thurbox.tmux.frames import Frame
from thurbox.tmux.view import Watch
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, hint_parts
from thurbox.tui.look.sessions import (
    agent_and_host,
    attention_reason,
    headline,
    memory_use,
    no_window_text,
    shared_worktree_note,
    work_summary,
)
from thurbox.tui.look.styled import Part
from thurbox.tui.pane.terminal import TerminalPane
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.frames import EmptyState, label


class ShellPane(TerminalPane):
    """The pane of a session's shell, which says when that shell has ended."""

    @dataclass
    class Ended(Message):
        window: str

    def _receive(self, watch: Watch, frame: Frame | None) -> None:
        # One that could not start stays, to show why, and to take the keys typed ahead for it.
        was_at_work = self._frame and not self._frame.is_dead and self._frame.cursor != (0, 0)
        has_exited = was_at_work and frame and frame.is_dead
        is_gone = frame is None and not self.has_focus
        if watch is self._watch and self.window and (has_exited or is_gone):
            self.post_message(self.Ended(self.window[1]))
        super()._receive(watch, frame)


class PaneArea(Widget):
    def __init__(self, ui: Ui) -> None:
        super().__init__()
        self.ui = ui
        self.pane = TerminalPane(ui.app.screens, id="agent", classes="panel")
        self.shells: dict[str, str] = {}  # the window of each session whose shell is shown
        self._shell: TerminalPane | None = None
        self._empty_state = EmptyState(classes="panel")

    def compose(self) -> ComposeResult:
        yield self.pane
        yield self._empty_state

    def show(self, session: SessionInfo) -> None:
        self._empty_state.display, self.pane.display = False, True
        self.pane.show(session.host, session.id, no_window_text(session, self.ui.keymap))
        about = [agent_and_host(session), session.role, session.access, session.branch]
        wake = f"{self.ui.keymap.face('open')} wakes it"
        about.append(wake if session.sleep == Sleep.ASLEEP else memory_use(session))
        facts = styled.joined([*([Part(fact)] for fact in about if fact), work_summary(session)])
        # A question is in the pane already.
        reason = attention_reason(session) if session.state != State.BLOCKED else []
        title = styled.joined([headline(session), shared_worktree_note(session)])
        label(self.pane, title, self._leave_hint(self.pane) or reason or facts)
        self._show_shell(session)

    def show_empty_state(self, heading: str, lines: Sequence[Sequence[Part]]) -> None:
        self._empty_state.display, self.pane.display = True, False
        self._empty_state.show(heading, *lines)
        self.pause()

    def pause(self) -> None:
        """Let go of the windows on show."""
        self.pane.clear()
        self._show_shell(None)

    async def open_shell(self, session: SessionInfo, window: str) -> None:
        if self._shell is None:
            self._shell = ShellPane(self.ui.app.screens, id="shell", classes="panel")
            await self.mount(self._shell)
        self.shells[session.id] = window

    def enter_shell(self, session: SessionInfo) -> None:
        if self._shell and session.id in self.shells:
            self.ui.app.main.type_into(self._shell)

    def on_shell_pane_ended(self, event: ShellPane.Ended) -> None:
        self.shells = {id: window for id, window in self.shells.items() if window != event.window}
        if self.ui.app.main.typing is self._shell:
            self.ui.app.main.leave()
        self.ui.app.main.redraw()

    def _show_shell(self, session: SessionInfo | None) -> None:
        if self._shell is None:
            return
        window = self.shells.get(session.id) if session else None
        self._shell.display = window is not None
        if session and window:
            self._shell.show(session.host, window, "The shell has ended.")
            label(self._shell, [Part("Shell")], self._leave_hint(self._shell))
        else:
            self._shell.clear()

    def _leave_hint(self, pane: TerminalPane) -> list[Part]:
        return hint_parts(self.ui.keymap, Hint("leave")) if self.ui.app.main.typing is pane else []
