"""The pane of one window of a split: an agent, a shell or a service's log."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.message import Message

from thurbox.model import State
from thurbox.ops.state.attention import Group
from thurbox.ops.state.overview import SessionInfo
from thurbox.tmux.frames import Frame
from thurbox.tmux.view import Watch
from thurbox.tmux.windows import service_key, shell_key
from thurbox.tui.look import styled
from thurbox.tui.look.sessions import no_window_text, service_look
from thurbox.tui.look.styled import Part
from thurbox.tui.pane.terminal import TerminalPane
from thurbox.tui.ui import Ui
from thurbox.tui.views.agent_pane import leave_hint, show_agent
from thurbox.tui.views.splits.tree import Window
from thurbox.tui.widgets.frames import label


class SplitPane(TerminalPane):
    """An agent's pane. It shows one window for as long as it lives."""

    def __init__(self, ui: Ui, member: Window) -> None:
        super().__init__(ui.app.screens, classes="panel")
        self.ui = ui
        self.member = member

    def describe(self, session: SessionInfo, note: Sequence[Part]) -> None:
        """Catch up with the session that the window belongs to. `note` ends the title."""
        self.set_class(session.group == Group.NEEDS_YOU, "-needs-you")
        show_agent(self.ui, self, session, note)

    def _remember_size(self) -> None:
        """Do nothing: new agents start at the size of a whole pane."""

    def _show_for(self, session: SessionInfo, title: list[Part], without_window: str) -> None:
        """Show a window that goes with a session, under a title that names that session."""
        if session.state == State.UNREACHABLE:
            without_window = no_window_text(session, self.ui.keymap)
        self.show(session.host, self.member.key, without_window)
        label(self, title, leave_hint(self.ui, self) or [Part(session.name)])


class ShellPane(SplitPane):
    """The pane of a session's shell, which says when that shell has ended."""

    @dataclass
    class Ended(Message):
        member: Window

    def describe(self, session: SessionInfo, note: Sequence[Part]) -> None:
        title = styled.joined([[Part("Shell", "bold $foreground")], note])
        self._show_for(session, title, "The shell has ended.")

    def _receive(self, watch: Watch, frame: Frame | None) -> None:
        # One that could not start stays, to show why, and to take the keys typed ahead for it.
        was_at_work = self._frame and not self._frame.is_dead and self._frame.cursor != (0, 0)
        has_exited = was_at_work and frame and frame.is_dead
        is_gone = watch.is_gone and not self.has_focus
        if watch is self._watch and (has_exited or is_gone):
            self.post_message(self.Ended(self.member))
        super()._receive(watch, frame)


class LogPane(SplitPane):
    """The pane of one of a session's services."""

    def describe(self, session: SessionInfo, note: Sequence[Part]) -> None:
        name = self.member.key.removeprefix(service_key(session.id, ""))
        title, status = [Part(name, "bold $foreground")], []
        without_window = f"The project no longer has a service named {name}."
        if service := next((each for each in session.services if each.name == name), None):
            look = service_look(service)
            title.insert(0, Part(f"{look.glyph} ", look.style))
            status = [Part(service.url or look.word, look.style)]
            without_window = (
                f"Not running. Press {self.ui.keymap.way_to('toggle_services')} to start it."
            )
        self._show_for(session, styled.joined([title, status, note]), without_window)


def pane_for(ui: Ui, member: Window) -> SplitPane:
    if member.key == member.session_id:
        return SplitPane(ui, member)
    return (ShellPane if member.key == shell_key(member.session_id) else LogPane)(ui, member)
