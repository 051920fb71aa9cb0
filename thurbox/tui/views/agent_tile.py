"""One tile of the Agents view: its group's heading, and a framed pane."""

from dataclasses import dataclass

from rich.cells import chop_cells
from textual.app import ComposeResult
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.widget import Widget

from thurbox.model import State
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.look import styled
from thurbox.tui.look.sessions import (
    GROUP_LOOKS,
    agent_and_host,
    attention_reason,
    badges,
    headline,
    no_window_text,
    work_summary,
)
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.usage import cost_and_context
from thurbox.tui.look.words import since
from thurbox.tui.pane.terminal import TerminalTile
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.frames import label
from thurbox.tui.widgets.lines import Lines

_ENLARGED_HEIGHT = 26  # Enough for the whole of an agent's question.
_NOT_AN_AGENT = (State.RUNNING, State.EXITED)  # Their screens are shown as they are.


class _Reason(Widget):
    """What the session needs the operator for. If it is cut, it ends in an ellipsis."""

    def __init__(self) -> None:
        super().__init__(classes="reason")
        self.display = False
        self._words = Part("")

    def say(self, words: Part) -> None:
        if words != self._words:
            self._words, self.display = words, bool(words.text)
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows(width))

    def render(self) -> Content:
        return styled.content([self._words._replace(text="\n".join(self._rows(self.size.width)))])

    def _rows(self, width: int) -> list[str]:
        """A full row, and one with all the rest."""
        first, *rest = chop_cells(" ".join(self._words.text.split()), max(width, 2)) or [""]
        return [first, "".join(rest)] if rest else [first]


class AgentTile(Widget):
    @dataclass
    class Clicked(Message):
        session_id: str

    def __init__(self, ui: Ui) -> None:
        super().__init__()
        self.ui = ui
        self.session_id: str | None = None
        self.enlarges = False  # over its neighbours, when it is next typed into
        self.pane = TerminalTile(ui.app.screens)
        self._heading = Lines(classes="heading")
        self._caption = Lines(classes="caption")
        self._reason = _Reason()
        self._frame = Widget(self._caption, self._reason, self.pane, classes="panel")

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._frame)

    def show(self, session: SessionInfo, count: str, *, current: bool) -> None:
        """Show a session. With a `count`, the tile's heading names its group."""
        self.display, self.session_id = True, session.id
        look = GROUP_LOOKS[session.group]
        words = [Part(f" {look.word} ", f"bold {look.style}"), Part(f"{count} ", look.style)]
        self._heading.show(Line(words * bool(count), filler=Part("─", f"{look.style} 40%")))
        project = self.ui.overview.projects[session.project_id].name
        where = " · ".join(filter(None, (project, session.branch)))
        self._caption.show(Line([Part(where, styled.MUTED)], work_summary(session)))
        self._reason.say(next(iter(attention_reason(session)), Part("")))
        self.ui.app.withdraw_toast(session.id)  # It would cover a tile, to repeat this one.
        mark = [Part("✓ ", styled.ACCENT)] * (session.id in self.ui.marked)
        age = Part(f" · {since(session.waiting_since)}", styled.MUTED)
        facts = styled.joined(
            [badges(session), cost_and_context(session), [Part(agent_and_host(session))]]
        )
        label(self._frame, [*mark, *headline(session), age], facts)
        self._frame.set_class(current, "-current")
        is_typed_into = current and self.ui.app.main.typing is not None
        if self._frame.has_class("-typing") and not is_typed_into:
            self.enlarges = False
        is_enlarged = self.enlarges and is_typed_into
        self._frame.set_class(is_typed_into, "-typing")
        if is_enlarged or self._frame.has_class("-enlarged"):  # Even clearing a style lays all out.
            self._frame.set_class(is_enlarged, "-enlarged")
            height = min(_ENLARGED_HEIGHT, self.app.size.height - 2)
            self._frame.styles.min_height = height if is_enlarged else None
        state = None if session.state in _NOT_AN_AGENT else session.state
        if state != self.pane.agent_state:
            self.pane.agent_state = state
            self.pane.call_later(self.pane.repaint)
        self.pane.show(session.host, session.id, no_window_text(session, self.ui.keymap))

    def clear(self) -> None:
        self.display, self.session_id = False, None
        self.pane.clear()

    def on_click(self) -> None:
        if self.session_id:
            self.post_message(self.Clicked(self.session_id))
