"""The merge queue: what waits to land and what was turned back, with the check's output."""

from collections.abc import Iterable, Sequence

from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from thurbox.model import OPEN_IN_QUEUE
from thurbox.ops.actions import review
from thurbox.ops.refs import find_session
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.dialogs.base import Dialog
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.sessions import QUEUE_LOOKS
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import ListMoves, Row, RowList

_READ_SECONDS = 0.5


class MergeQueue(ListMoves, Dialog[None]):
    DEFAULT_CSS = """
    MergeQueue #frame { width: 110; height: 36; }
    MergeQueue RowList { height: 2fr; }
    MergeQueue VerticalScroll { height: 3fr; border-top: solid $panel; border-title-color: $muted; }
    """

    def __init__(self, ui: Ui) -> None:
        super().__init__(ui, "Merge queue")
        self.rows: RowList[SessionInfo] = RowList(_paint, self._moved)
        self._output = Static()
        self._page = VerticalScroll(self._output, can_focus=False)
        self._page.border_title = "The check's output"
        self._is_reading, self._shown = False, ""

    def body(self) -> Iterable[Widget]:
        return self.rows, self._page

    def hints(self) -> list[Hint]:
        if not ((session := self.rows.current) and session.landing):
            return [Hint("back", "close")]
        is_open = session.landing.status in OPEN_IN_QUEUE
        verb = Hint("delete", "take out") if is_open else Hint("fix")
        return [verb, Hint("open", "review"), Hint("page_up", "scroll"), Hint("back", "close")]

    def begin(self) -> None:
        self.set_interval(_READ_SECONDS, self._read_output)
        super().begin()

    def redraw(self) -> None:
        empty = f" Nothing waits to land. Approve work with {self.ui.keymap.face('approve')}."
        rows = [Row(session.id, session) for session in self.ui.overview.in_queue()]
        self.rows.show(rows, [Line([Part(empty, styled.MUTED)])])
        self._moved()

    def do_page_up(self) -> None:
        self._page.scroll_page_up()

    def do_page_down(self) -> None:
        self._page.scroll_page_down()

    do_merge_queue = Dialog.do_back

    async def do_open(self) -> None:
        if session := self.rows.current:
            self.close()
            await self.ui.app.main.switch("review")
            self.ui.view.insist_on(session.id)

    async def do_delete(self) -> None:
        if session := self.rows.current:
            await self.ui.change(lambda: review.cancel(self.ui.core, find_session(session.id)))
            self.say(f"Took {session.name} out of the queue.")

    async def do_fix(self) -> None:
        if session := self.rows.current:
            sent = await self.ui.change(lambda: review.fix(self.ui.core, find_session(session.id)))
            self.ui.show_notes(sent.notes)
            self.say(f"Handed to {session.name}.")

    def _moved(self) -> None:
        self.show_hints()
        self._read_output()

    def _read_output(self) -> None:
        if not self._is_reading:
            self._is_reading = True
            self.run_worker(self._show_output())

    async def _show_output(self) -> None:
        session, text = self.rows.current, ""
        try:
            if session:
                core, id = self.ui.core, session.id
                entry = await self.ui.read(lambda: review.get_queue_log(core, find_session(id)))
                text = entry["output"] or entry["detail"]
        except Exception as error:
            text = self.ui.explain(error)
        self._is_reading = False
        if text != self._shown and session == self.rows.current:
            self._shown, was_at_end = text, self._page.is_vertical_scroll_end
            self._output.update(styled.long_text(text))
            if was_at_end:
                self._page.scroll_end(animate=False)


def _paint(session: SessionInfo, width: int) -> Sequence[Line]:
    assert session.landing
    look = QUEUE_LOOKS[session.landing.status]
    words = Part(session.landing.detail or look.word, styled.MUTED)
    name = styled.column(session.name, width // 3)
    return [Line([Part(f"{look.glyph} ", look.style), name, words])]
