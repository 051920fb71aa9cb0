"""The Sessions view: the list, the selected session's pane, its shell and its details."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from thurbox.ops.state.overview import ProjectInfo, SessionInfo
from thurbox.tmux.windows import shell_key
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, press_to
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.themes import stylesheet
from thurbox.tui.look.words import count
from thurbox.tui.pane.terminal import TerminalPane
from thurbox.tui.ui import Ui
from thurbox.tui.views.base import View
from thurbox.tui.views.details import Details
from thurbox.tui.views.pane_area import PaneArea
from thurbox.tui.views.sidebar import ProjectItem, SessionItem, Sidebar
from thurbox.tui.widgets.frames import label
from thurbox.tui.widgets.rows import ListMoves, RowClicked

if TYPE_CHECKING:
    from thurbox.tui.views.splits.area import SplitArea

_ROOM_FOR_DETAILS = 200
_NOT_FOR_ADMIN = ("delete", "edit", "fork", "stop")


class SessionsView(ListMoves, View):
    DEFAULT_CSS = stylesheet(__file__)
    rows: Sidebar

    def __init__(self, ui: Ui) -> None:
        super().__init__(ui)
        self.rows = Sidebar(ui, self._moved).add_class("panel")
        self.pane_area = PaneArea(ui)
        self._details: Details | None = None
        self._details_wanted: bool | None = None  # None: whenever there is room

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self.pane_area

    @property
    def session(self) -> SessionInfo | None:
        item = self.rows.current
        return item.session if isinstance(item, SessionItem) else None

    @property
    def project(self) -> ProjectInfo | None:
        item = self.rows.current
        return item.project if isinstance(item, ProjectItem) else super().project

    @property
    def pane(self) -> TerminalPane:
        return self.pane_area.pane

    @property
    def default_focus(self) -> Widget:
        return self.rows

    def redraw(self) -> None:
        ui = self.ui
        self.set_class(ui.app.main.typing is not None, "-typing")
        action, purpose = ("back", "clear") if ui.filter else ("new", "start one")
        empty = [Part("No match." if ui.filter else "No sessions yet.", styled.MUTED)]
        search = press_to(ui.keymap, self._search_action, "search") if ui.filter else []
        advice = filter(None, (empty, search, press_to(ui.keymap, action, purpose)))
        if splits := self.pane_area.splits:
            self.rows.in_splits = splits.joined_sessions
        self.rows.redraw([Line(), *map(_indented, advice)])
        status = [
            [Part(f"/{ui.filter}", styled.ACCENT)] * bool(ui.filter),
            [Part(f"{len(ui.marked)} marked", styled.ACCENT)] * bool(ui.marked),
            [Part(f"{ui.overview.trash.size} in trash")] * bool(ui.overview.trash.size),
        ]
        label(self.rows, [Part("Sessions")], styled.joined(status))
        self._show_selection()

    def pause(self) -> None:
        self.pane_area.pause()

    def select(self, session_id: str) -> bool:
        """Move the cursor to a session, or to any window of the split on screen."""
        return self.go_to_pane(session_id) or self._select_row(session_id)

    def go_to_pane(self, key: str) -> bool:
        """Make a window's pane the current one, and select its session. False if it has none."""
        split = self.pane_area.shown_split
        if not (split and (session_id := split.session_of(key))):
            return False
        if not self.ui.listed(self.ui.overview.sessions[session_id]):
            self.ui.filter = ""
            self.redraw()
        self._select_row(session_id)
        split.make_current(key)
        self._moved()
        return True

    def _select_row(self, session_id: str) -> bool:
        session = self.ui.overview.sessions.get(session_id)
        if session and session.project_id in self.rows.folded:
            self.rows.folded.remove(session.project_id)
            self.redraw()
        return self.rows.select(session_id)

    def hints(self) -> list[Hint]:
        ways_back = [Hint("zoom", "show the list")] * self.has_class("-zoomed")
        ways_back += [Hint("back", "hide details")] * self._details_cover_pane
        return ways_back + self._row_hints()

    @property
    def _details_cover_pane(self) -> bool:
        return bool(self._details_wanted) and not self.screen.has_class("-wide")

    def _row_hints(self) -> list[Hint]:
        if session := self.session:
            hints = self.session_hints(session)
            if split := self.pane_area.shown_split:
                hints = self._with_split_hints(hints, split, session)
            else:
                hints.insert(-1, Hint("side_by_side"))
                hints.append(Hint("shell"))
            more = ("filter", "details", "fork", "restart", "stop", "editor", "scrollback")
            hints += [*map(Hint, more), Hint("edit", "rename")]
            return [
                hint for hint in hints if not (session.is_admin and hint.action in _NOT_FOR_ADMIN)
            ]
        hints = [Hint("back", "clear filter")] * bool(self.ui.filter) + [Hint("new", "new session")]
        if self.project and not self.project.is_admin:
            folded = self.project.id in self.rows.folded
            hints += [
                Hint("edit"),
                Hint("delete"),
                Hint("right") if folded else Hint("left", "fold"),
            ]
        hints += [self.ui.undo_hint] * bool(self.ui.undoable) + [Hint("new_project")]
        return hints + [Hint("deleted")] * bool(self.ui.overview.trash.size)

    def _with_split_hints(
        self, hints: list[Hint], split: SplitArea, session: SessionInfo
    ) -> list[Hint]:
        """A session's hints, with those of the split after the first."""
        first, *rest = hints
        if enter := split.open_hint:
            first, rest = enter, [hint for hint in hints if hint.action != "open"]
        has_shell = shell_key(session.id) in split.keys_beside(session.id)
        more = [Hint("zoom", "hide list")] * (not self.has_class("-zoomed"))
        more += [Hint("side_by_side"), Hint("shell", "hide shell" * has_shell)]
        return [first, *split.hints(), *more, *rest]

    def do_left(self) -> None:
        if project := self.project:
            if self.session:
                self.rows.select(project.id)
            else:
                self._fold(project, True)

    def do_right(self) -> None:
        if self.session:
            if self.go_to_pane(shell_key(self.session.id)):
                self.do_open()
        elif self.project and self.project.id in self.rows.folded:
            self._fold(self.project, False)
        else:
            self.rows.step(1)

    def do_open(self) -> None:
        if not self.pane.shows_agent:
            self.ui.app.main.type_into(self.pane)
        elif self.session:
            self.ui.app.main.enter()
        elif isinstance(item := self.rows.current, ProjectItem) and item.size:
            self._fold(item.project, not item.folded)
        else:
            self.ui.perform("new")

    def do_details(self) -> None:
        self._details_wanted = not (self._details and self._details.display)
        self._show_details()
        self.ui.app.main.cursor_moved()

    def do_back(self) -> None:
        if self._details_cover_pane:
            self.do_details()
        else:
            super().do_back()

    def do_zoom(self) -> None:
        self.toggle_class("-zoomed")
        self.ui.app.main.cursor_moved()

    def on_row_clicked(self, event: RowClicked) -> None:
        if event.twice:
            self.do_open()

    def on_resize(self, event: events.Resize) -> None:
        self._show_details()

    def _fold(self, project: ProjectInfo, folded: bool) -> None:
        (self.rows.folded.add if folded else self.rows.folded.discard)(project.id)
        self.ui.app.main.redraw()

    def _moved(self) -> None:
        self._show_selection()
        self.ui.app.main.cursor_moved()

    def _show_selection(self) -> None:
        if session := self.session:
            self.pane_area.show(session)
        else:
            self.pane_area.show_empty_state(*self._empty_state())
        self._show_details()

    def _empty_state(self) -> tuple[str, list[list[Part]]]:
        keymap = self.ui.keymap
        if isinstance(item := self.rows.current, ProjectItem):
            return f"{item.project.name} · {count(item.size, 'session')}", [
                press_to(keymap, "new", "start one here"),
                press_to(keymap, "edit", "edit the project"),
            ]
        if self.ui.filter:
            search = press_to(keymap, self._search_action, "search conversations and files")
            return "No session matches", [search, press_to(keymap, "back", "clear the filter")]
        lines = [
            press_to(keymap, "new", "start a session"),
            press_to(keymap, "help", "see every key"),
        ]
        if advice := self.ui.no_agent_advice:
            lines.append([Part(f"\n{advice}", styled.WARNING)])
        return "Run your coding agents side by side", lines

    @property
    def _search_action(self) -> str:
        """While the filter is being typed, Enter searches for it."""
        return "open" if self.ui.dialog else "search_all"

    def _show_details(self) -> None:
        wanted = self._details_wanted
        if wanted is None:
            wanted = self.app.size.width >= _ROOM_FOR_DETAILS and self.project is not None
        if wanted and self._details is None:
            self._details = Details()
            self.mount(self._details)
        if self._details:
            self._details.display = wanted
            if wanted:
                self._details.show(self.session or self.project, self.ui.overview)


def _indented(parts: list[Part]) -> Line:
    return Line([Part(" "), *parts])
