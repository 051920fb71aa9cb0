"""The Agents view: every running session as a live tile, those that need you first."""

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from thurbox.model import State
from thurbox.ops.state.attention import Group
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, press_to
from thurbox.tui.look.sessions import GROUP_LOOKS
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.themes import stylesheet
from thurbox.tui.pane.terminal import TerminalPane
from thurbox.tui.ui import Ui
from thurbox.tui.views.agent_tile import AgentTile
from thurbox.tui.views.base import View
from thurbox.tui.views.grid import Grid, arranged, grid_for
from thurbox.tui.widgets.frames import EmptyState
from thurbox.tui.widgets.lines import Lines

_CLOCK_SECONDS = 20
_RANKS = {group: rank for rank, group in enumerate(Group)}


class AgentsView(View, can_focus=True):
    """A grid of tiles. Only those on screen exist: scrolling gives them other sessions."""

    DEFAULT_CSS = stylesheet(__file__)

    def __init__(self, ui: Ui) -> None:
        super().__init__(ui)
        self.order: list[str] = []
        self.tiles: list[AgentTile] = []
        self._selected: str | None = None
        self._hovered: str | None = None
        self._grid = Grid(1, 1)
        self._top_row = 0
        self._board = Widget(id="board")
        self._empty_state = EmptyState(classes="panel")
        self._rest = Lines(id="rest")

    def compose(self) -> ComposeResult:
        yield from (self._board, self._empty_state, self._rest)

    def on_mount(self) -> None:
        self._clock = self.set_interval(_CLOCK_SECONDS, self.redraw)

    @property
    def session(self) -> SessionInfo | None:
        return self.ui.overview.sessions.get(self._selected or "")

    @property
    def pane(self) -> TerminalPane | None:
        return next((s.pane for s in self.tiles if s.session_id == self._selected), None)

    def redraw(self) -> None:
        self._clock.resume()
        listed = list(filter(self.ui.listed, self.ui.overview.sessions.values()))
        running = [s for s in listed if s.state != State.STOPPED or self.ui.is_typed_into(s)]
        running.sort(key=_place)
        index = self._index()
        pinned = filter(None, (self._selected, self._hovered))
        self.order = arranged([session.id for session in running], self.order, list(pinned))
        if self._selected not in self.order:
            self._selected = self.order[min(index, len(self.order) - 1)] if self.order else None
        # A tile that is being typed into keeps its place.
        if not self.ui.app.main.typing or self._index() != index:
            self._fit_grid()
        self._fill(stopped=len(listed) - len(running))

    def pause(self) -> None:
        self._clock.pause()
        self.order, self._selected, self._hovered, self._top_row = [], None, None, 0
        for tile in self.tiles:
            tile.clear()

    def select(self, session_id: str) -> bool:
        if session_id in self.order:
            self._selected = session_id
            self.ui.app.main.redraw()
        return session_id in self.order

    def tells_of(self, session_id: str) -> bool:
        return any(tile.session_id == session_id for tile in self.tiles)

    def hints(self) -> list[Hint]:
        if session := self.session:
            return [*self.session_hints(session), *map(Hint, ("mark", "filter", "explain"))]
        return [Hint("back", "clear filter")] * bool(self.ui.filter) + [Hint("new", "new session")]

    def do_open(self) -> None:
        for tile in self.tiles:
            tile.enlarges = tile.session_id == self._selected
        self.ui.app.main.enter()

    def do_left(self) -> None:
        self._move(-1)

    def do_right(self) -> None:
        self._move(1)

    def do_up(self) -> None:
        self._move(-self._grid.columns)

    def do_down(self) -> None:
        self._move(self._grid.columns)

    def do_page_up(self) -> None:
        self._move(-self._grid.size)

    def do_page_down(self) -> None:
        self._move(self._grid.size)

    def do_first(self) -> None:
        self._move(-len(self.order))

    def do_last(self) -> None:
        self._move(len(self.order))

    def watch_has_focus(self, _has_focus: bool) -> None:
        """Skip Textual's restyling of every tile, since no style depends on this focus."""

    def on_resize(self) -> None:
        if self.display:
            self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self._scroll(1)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-1)

    def on_enter(self, event: events.Enter) -> None:
        tile = next((tile for tile in self.tiles if tile in event.node.ancestors_with_self), None)
        self._hovered = tile.session_id if tile else None

    def on_leave(self) -> None:
        if not self.region.contains_point(self.app.mouse_position):
            self._hovered = None

    def on_agent_tile_clicked(self, event: AgentTile.Clicked) -> None:
        if event.session_id != self._selected:
            self.ui.app.main.leave()
            self.select(event.session_id)

    def _index(self) -> int:
        return self.order.index(self._selected) if self._selected in self.order else 0

    def _move(self, step: int) -> None:
        if self.order:
            self._hovered = None
            self.select(self.order[max(0, min(self._index() + step, len(self.order) - 1))])

    def _scroll(self, rows: int) -> None:
        if not self.ui.app.main.typing:
            self._move(rows * self._grid.columns)

    def _fit_grid(self) -> None:
        width, height = self.app.size
        grid = self._grid = grid_for(len(self.order), width, height - 3)
        self._board.styles.grid_size_columns, self._board.styles.grid_size_rows = grid
        added = [AgentTile(self.ui) for _ in range(grid.size - len(self.tiles))]
        if added:
            self.tiles += added
            self._board.mount_all(added)
        row = self._index() // grid.columns
        last_top = max(0, -(-len(self.order) // grid.columns) - grid.rows)
        self._top_row = min(max(self._top_row, row - grid.rows + 1), row, last_top)

    def _fill(self, stopped: int) -> None:
        sessions = [self.ui.overview.sessions[id] for id in self.order]
        first = self._top_row * self._grid.columns
        shown = sessions[first : first + self._grid.size]
        for place, tile in enumerate(self.tiles):
            if place >= len(shown):
                tile.clear()
                continue
            session = shown[place]
            if place == 0 or shown[place - 1].group != session.group:
                count = str(sum(other.group == session.group for other in sessions))
            else:
                count = "continued" * (place % self._grid.columns == 0)
            tile.show(session, count, current=session.id == self._selected)
        self._board.display, self._empty_state.display = bool(shown), not shown
        if not shown:
            self._show_empty_state(stopped)
        self._rest.show(
            _off_screen_counts(sessions[:first], sessions[first + len(shown) :], stopped)
        )

    def _show_empty_state(self, stopped: int) -> None:
        keymap = self.ui.keymap
        if self.ui.filter:
            self._empty_state.show("No agent matches", press_to(keymap, "back", "clear the filter"))
        else:
            resume = [press_to(keymap, "restart_all", "resume the stopped ones")] * bool(stopped)
            self._empty_state.show(
                "No agent is running", press_to(keymap, "new", "start one"), *resume
            )


def _place(session: SessionInfo) -> tuple[int, int]:
    return _RANKS[session.group], session.waiting_since if session.group == Group.NEEDS_YOU else 0


def _off_screen_counts(above: list[SessionInfo], below: list[SessionInfo], stopped: int) -> Line:
    """Counts of the sessions that have no tile on screen."""
    sides = []
    for sessions, words, action in ((above, "above", "page_up"), (below, "below", "page_down")):
        sizes = {group: sum(s.group == group for s in sessions) for group in Group}
        counts = [
            Part(f"  {GROUP_LOOKS[g].glyph} {n}", GROUP_LOOKS[g].style, action)
            for g, n in sizes.items()
            if n
        ]
        sides.append(
            [Part(f"{len(sessions)} {words}", styled.MUTED, action), *counts] * bool(sessions)
        )
    return Line(
        styled.joined(sides),
        [Part(f"□ {stopped} stopped", styled.MUTED, "view_sessions")] * bool(stopped),
    )
