"""The selected session's pane, or the split that it is in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.widget import Widget

from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.look.styled import Part
from thurbox.tui.pane.terminal import TerminalPane
from thurbox.tui.ui import Ui
from thurbox.tui.views.agent_pane import show_agent
from thurbox.tui.widgets.frames import EmptyState

if TYPE_CHECKING:
    from thurbox.tui.views.splits.area import SplitArea


class PaneArea(Widget):
    def __init__(self, ui: Ui) -> None:
        super().__init__()
        self.ui = ui
        self._whole_pane = TerminalPane(ui.app.screens, id="agent", classes="panel")
        self._empty_state = EmptyState(classes="panel")
        self.splits: SplitArea | None = None  # until there has been one

    def compose(self) -> ComposeResult:
        yield self._whole_pane
        yield self._empty_state
        if self.ui.app.screens.remembered_splits():
            yield self._new_splits()

    @property
    def pane(self) -> TerminalPane:
        """The pane that Enter types into."""
        return (self.splits and self.splits.pane) or self._whole_pane

    @property
    def shown_split(self) -> SplitArea | None:
        return self.splits if self.splits and self.splits.pane else None

    async def load_splits(self) -> SplitArea:
        if self.splits is None:
            await self.mount(self._new_splits())
        assert self.splits
        return self.splits

    def _new_splits(self) -> SplitArea:
        from thurbox.tui.views.splits.area import SplitArea  # noqa: PLC0415

        self.splits = SplitArea(self.ui, self)
        self.splits.display = False
        return self.splits

    def show(self, session: SessionInfo) -> None:
        is_split = bool(self.splits and self.splits.show(session))
        self._empty_state.display, self._whole_pane.display = False, not is_split
        if is_split:
            self._whole_pane.clear()
        else:
            show_agent(self.ui, self._whole_pane, session)

    def show_empty_state(self, heading: str, lines: Sequence[Sequence[Part]]) -> None:
        self._empty_state.display, self._whole_pane.display = True, False
        self._empty_state.show(heading, *lines)
        self.pause()

    def pause(self) -> None:
        """Let go of the windows on show."""
        self._whole_pane.clear()
        if self.splits:
            self.splits.show(None)
