"""Every split that the operator has made, and the one that is on screen.

A session is in one split at most, together with its shell and logs, so no window is shown twice.
"""

from collections.abc import Callable, Sequence

from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.styled import Part
from thurbox.tui.ui import Ui, Unavailable
from thurbox.tui.views.splits import tree
from thurbox.tui.views.splits.panes import LogPane, ShellPane, SplitPane, pane_for
from thurbox.tui.views.splits.tree import Node, Split, Window

MOST_PANES = 4
_FRAME = 2
_SMALLEST = Size(20 + _FRAME, 4 + _FRAME)
_STEP = 0.05


class SplitArea(Widget):
    """Shows the split of the selected session, and changes it."""

    DEFAULT_CSS = """
    SplitArea { width: 1fr; height: 1fr; }
    SplitArea > .panel.-needs-you { border: round $warning; }
    SplitArea > SplitPane.panel.-current { border: round $primary; }
    SplitArea > SplitPane.panel.-current:focus { border: heavy $accent; }
    """

    def __init__(self, ui: Ui, whole: Widget) -> None:
        """Read the stored splits. `whole` is the widget that this one fills when it is shown."""
        super().__init__()
        self.ui = ui
        self._whole = whole
        self._stored = [tree.from_json(each) for each in ui.app.screens.remembered_splits()]
        self._shown: Split | None = None
        self._current = Window("", "")
        self._is_zoomed = False
        self._panes: dict[Window, SplitPane] = {}
        self._placer = _Placer()

    # What there is

    @property
    def layout(self) -> Layout:
        return self._placer

    @property
    def pane(self) -> SplitPane | None:
        """The pane that the keys are about, while a split is on screen."""
        return self._panes.get(self._current)

    @property
    def sessions_on_screen(self) -> set[str]:
        return {member.key for member in self.places(self._whole.size)} & {
            *self.ui.overview.sessions
        }

    @property
    def joined_sessions(self) -> set[str]:
        """The sessions that share a split with another."""
        groups = ({w.session_id for w in tree.windows(split)} for split in self._splits())
        return {session_id for group in groups if len(group) > 1 for session_id in group}

    def keys_beside(self, session_id: str) -> list[str]:
        """The windows that are shown when this session is, its own among them."""
        return [member.key for member in tree.windows(self._layout_of(session_id))]

    def places(self, size: Size) -> dict[Window, Region]:
        """Where each pane goes. With too little room for all, the current one has it all."""
        if self._shown is None:
            return {}
        if self._is_zoomed or not _fits(self._shown, size):
            return {self._current: size.region}
        return tree.regions(self._shown, size.region)

    def hints(self) -> list[Hint]:
        if self._is_zoomed:
            return [Hint("zoom_pane", "show all panes"), Hint("next_panel", "next pane")]
        hints = [Hint("next_panel", "next pane"), Hint("zoom_pane"), Hint("close_pane")]
        for side_by_side, word, *actions in (
            (True, "width", "narrow_pane", "widen_pane"),
            (False, "height", "shorten_pane", "heighten_pane"),
        ):
            if (
                self._shown
                and tree.grown(self._shown, self._current, side_by_side, 1) != self._shown
            ):
                keys = " ".join(map(self.ui.keymap.face, actions)).strip()
                hints.append(Hint(actions[1], word, keys))
        return hints

    @property
    def open_hint(self) -> Hint | None:
        """What Enter does, where the current pane is not an agent's."""
        if isinstance(self.pane, ShellPane | LogPane):
            return Hint(
                "open", "type in shell" if isinstance(self.pane, ShellPane) else "type in log"
            )
        return None

    def _splits(self) -> list[Split]:
        """The splits, less deleted sessions. Those stay stored, so that undo finds them there."""
        return _rest(self._stored, lambda w: w.session_id not in self.ui.overview.sessions)

    def _layout_of(self, session_id: str) -> Node:
        alone = Window.of_agent(session_id)
        return next((split for split in self._splits() if alone in tree.windows(split)), alone)

    # Showing

    def show(self, session: SessionInfo | None) -> bool:
        """Show the split that a session is in. False if it is in none."""
        found = self._layout_of(session.id) if session else None
        split = found if isinstance(found, Split) else None
        members = tree.windows(split) if split else []
        before = self.places(self._whole.size)
        if session and (self._current not in members or self._current.session_id != session.id):
            self._current = Window.of_agent(session.id)
        self._is_zoomed &= members == list(self._panes)
        self._shown, self.display = split, split is not None
        for member in self._panes.keys() - members:
            self._panes[member].clear()
            # Not before the focus has left it, or Textual would pass that to another agent's pane.
            self.call_later(self._panes.pop(member).remove)
        self._panes = {
            member: self._panes.get(member) or self._mounted(member) for member in members
        }
        self._describe()
        if self.pane and self.places(self._whole.size) != before:
            self.pane.refresh(layout=True)
        return split is not None

    def _mounted(self, member: Window) -> SplitPane:
        pane = pane_for(self.ui, member)
        self.mount(pane)
        return pane

    def _describe(self) -> None:
        is_alone = len(self.places(self._whole.size)) == 1
        for number, (member, pane) in enumerate(self._panes.items(), 1):
            note = [Part(f"{number} of {len(self._panes)}", styled.ACCENT)] * is_alone
            pane.set_class(member == self._current, "-current")
            pane.describe(self.ui.overview.sessions[member.session_id], note)

    def on_resize(self) -> None:
        self.call_later(self.ui.app.main.redraw)  # Panes may have lost their room, or found it.

    def make_current(self, key: str) -> None:
        """Make the pane of a window on screen the current one. Its session is to be selected."""
        self._current = next(member for member in self._panes if member.key == key)
        self._panes[self._current].refresh(layout=True)

    def session_of(self, key: str) -> str | None:
        """The session that a window on screen belongs to."""
        return next((member.session_id for member in self._panes if member.key == key), None)

    @property
    def next_pane(self) -> SplitPane:
        """The pane after the current one, from left to right and top to bottom."""
        members = list(self._panes)
        return self._panes[members[(members.index(self._current) + 1) % len(members)]]

    def toggle_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        self.make_current(self._current.key)

    # Changing. The view is to be redrawn after each.

    def add(self, session_id: str, owner_id: str, key: str, side_by_side: bool) -> None:
        """Put a window of `owner_id` right of a session's current pane, or below it."""
        self.require_free_pane(session_id)
        new, layout = Window(owner_id, key), self._layout_of(session_id)
        is_current = self._current.session_id == session_id and self._current in tree.windows(
            layout
        )
        after = self._current if is_current else Window.of_agent(session_id)
        self._put(tree.with_window(layout, after, new, side_by_side))

    def require_free_pane(self, session_id: str) -> None:
        if len(self.keys_beside(session_id)) >= MOST_PANES:
            raise Unavailable(f"a split holds {MOST_PANES} panes at most")

    def tile(self, session_ids: Sequence[str], side_by_side: bool) -> None:
        """Make a new split of these sessions."""
        if len(session_ids) > MOST_PANES:
            raise Unavailable(f"a split holds {MOST_PANES} panes at most; mark fewer sessions")
        self._put(tree.tiled(list(map(Window.of_agent, session_ids)), side_by_side))

    def remove_window(self, key: str) -> None:
        """Take a window out of its split. A session's shell and logs go with its agent."""
        self._save(_rest(self._splits(), lambda member: key in member))

    def grow(self, side_by_side: bool, direction: int) -> None:
        """Make the current pane wider or taller by a step; with a `direction` of -1, less so."""
        assert self._shown
        changed = tree.grown(self._shown, self._current, side_by_side, direction * _STEP)
        if changed == self._shown:
            raise Unavailable(f"no pane is {'beside' if side_by_side else 'above or below'} it")
        if not _fits(changed, self._whole.size):
            raise Unavailable("a pane would be too small")
        self._is_zoomed = False
        self._put(changed)

    def _put(self, split: Node) -> None:
        """Store a split, and take its sessions out of any other."""
        taken = {member.session_id for member in tree.windows(split)}
        self._save([*_rest(self._splits(), lambda member: member.session_id in taken), split])

    def _save(self, splits: Sequence[Node]) -> None:
        freed = _members(self._splits()) - _members(splits)
        self._stored = list(splits)
        self.ui.app.screens.remember_splits(self._stored)
        for member in freed:
            self._give_size_back(member)

    def _give_size_back(self, member: Window) -> None:
        """Give a window that has left its split the size of a whole pane, shown or not."""
        if pane := self._panes.get(member):
            pane.clear()
        width, height = self._whole.size
        if _fits(member, self._whole.size):
            view = self.ui.app.screens.connect(self.ui.overview.sessions[member.session_id].host)
            view.leave_at(member.key, (width - _FRAME, height - _FRAME))

    def on_shell_pane_ended(self, event: ShellPane.Ended) -> None:
        main = self.ui.app.main
        if main.typing and main.typing is self._panes.get(event.member):
            main.leave()
        self.remove_window(event.member.key)
        main.redraw()


class _Placer(Layout):
    """Puts each pane of a `SplitArea` in its place. One that has no place is hidden."""

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        assert isinstance(parent, SplitArea)
        places = parent.places(size)
        return [
            WidgetPlacement(places[pane.member], NULL_OFFSET, NULL_SPACING, pane)
            for pane in children
            if isinstance(pane, SplitPane) and pane.window and pane.member in places
        ]


def _rest(splits: Sequence[Node], is_dropped: Callable[[Window], bool]) -> list[Split]:
    """What is left of these splits without some windows."""
    rest = (tree.without(split, is_dropped) for split in splits)
    return [node for node in rest if isinstance(node, Split)]


def _members(splits: Sequence[Node]) -> set[Window]:
    return {member for split in splits for member in tree.windows(split)}


def _fits(node: Node, size: Size) -> bool:
    return all(
        region.width >= _SMALLEST.width and region.height >= _SMALLEST.height
        for region in tree.regions(node, size.region).values()
    )
