"""Searching all sessions as you type, and reading a conversation at the place of a hit."""

from collections.abc import Iterable, Sequence
from functools import partial

from rich.cells import cell_len
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from thurbox.ops.state import search
from thurbox.ops.state.search import Hit
from thurbox.store.search_index import Passage, pattern_of
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.dialogs.typing import TypingDialog, text_input
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import clock, count, sentence
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import ListMoves, Row, RowList

_FOUND = f"bold reverse {styled.ACCENT}"
_LONGEST_NEIGHBOUR, _AROUND_THE_HIT = 1500, 6000  # characters of a message that are shown
_SPEAKERS = {"prompt": "Prompt", "reply": "Reply", "file": "Changed file"}


class SearchDialog(ListMoves, TypingDialog[Hit]):
    """Its answer is the hit whose session the operator wants to go to."""

    DEFAULT_CSS = """
    SearchDialog #frame { width: 110; height: 32; }
    SearchDialog RowList { height: 1fr; margin-top: 1; }
    SearchDialog #note { max-height: 2; }
    """

    def __init__(self, ui: Ui, text: str = "") -> None:
        super().__init__(ui, "Search all sessions")
        self._query = text_input(text, "A name, branch, file, or words that were said")
        self.rows: RowList[Hit] = RowList(self._paint, self.show_hints)
        self._shown_text = ""  # what the rows were found for
        self._is_looking = self._is_stale = False

    def body(self) -> Iterable[Widget]:
        return self._query, self.rows

    def hints(self) -> list[Hint]:
        hit = self.rows.current
        opening = (
            [Hint("open", "go there" if hit.kind == "name" else "read", "Enter")] if hit else []
        )
        return [*opening, Hint("back", "close", "Esc")]

    def begin(self) -> None:
        super().begin()
        self.set_focus(self._query)
        self._query.cursor_position = len(self._query.value)
        self.ui.run(self.edited())
        self.ui.run(self._catch_up())

    async def edited(self) -> None:
        """Look again. Of the keys that come during a look, only the last starts another."""
        self._is_stale = True
        if self._is_looking:
            return
        self._is_looking = True
        try:
            while self._is_stale and not self.answer.done():
                self._is_stale = False
                await self._look()
        finally:
            self._is_looking = False

    async def _catch_up(self) -> None:
        self.frame.border_subtitle = "reading the latest…"
        try:
            notes = await self.ui.call(partial(search.index_everything, self.ui.core))
        finally:
            self.frame.border_subtitle = ""
        if not self.answer.done():
            self.say(sentence("; ".join(notes)), styled.WARNING)
            await self.edited()

    async def _look(self) -> None:
        text = self._query.value.strip()
        hits = await self.ui.call(partial(search.find_indexed, self.ui.core, text)) if text else []
        if text == self._query.value.strip():
            self._show(text, hits)

    def _show(self, text: str, hits: Sequence[Hit]) -> None:
        is_new, self._shown_text = text != self._shown_text, text
        nothing = "Nothing holds this text." if text else "The trash is searched too."
        rows = [Row((text, hit.session_id, hit.passage_id), hit, 2) for hit in hits]
        self.rows.show(rows, [Line([Part(nothing, styled.MUTED)])])
        if is_new:
            self.rows.jump(-1)
        found = count(len(hits), "hit") + " or more" * (len(hits) >= search.DEFAULT_LIMIT)
        self.frame.border_title = f"Search all sessions{f' · {found}' * bool(hits)}"
        self.show_hints()

    def _paint(self, hit: Hit, width: int) -> Sequence[Line]:
        name = [Part(hit.session_name, styled.BOLD), Part(" deleted" * hit.deleted, styled.WARNING)]
        about = [Part(hit.kind, styled.SECONDARY), Part(f" {clock(hit.created_at)}", styled.MUTED)]
        text = hit.text
        if (found := pattern_of(self._shown_text).search(text)) and (
            cell_len(text[: found.end()]) > width - 4
        ):
            text = "…" + text[max(found.start() - width // 6, 0) :]
        return Line(name, about), Line([Part("  "), *_marked(text, self._shown_text, styled.MUTED)])

    async def do_open(self) -> None:
        text = self._query.value.strip()
        if text and text != self._shown_text:  # Enter was quicker than the search.
            self._show(text, await self.ui.read(partial(search.find_indexed, self.ui.core, text)))
        if (hit := self.rows.current) is None:
            return
        if hit.kind != "name":
            passages = await self.ui.read(partial(search.conversation_around, self.ui.core, hit))
            if not await self.ui.ask(ConversationReader(self.ui, hit, passages, text)):
                return
        self.close(hit)

    def on_row_clicked(self) -> None:
        self.ui.perform("open")


class ConversationReader(Reader):
    """The messages around a hit, scrolled to it. Its answer is whether to go to the session."""

    DEFAULT_CSS = """
    ConversationReader #frame { width: 110; height: 32; }
    ConversationReader VerticalScroll { height: 1fr; }
    """

    def __init__(self, ui: Ui, hit: Hit, passages: Sequence[Passage], text: str) -> None:
        before: list[Part] = []
        after: list[Part] = []
        for passage in passages:
            if passage.id != hit.passage_id:
                (after or before).extend([*_heading(passage), *_start_of(passage, text)])
                continue
            # Split at the line of the match, so that the second widget's top is the place.
            found = pattern_of(text).search(passage.text)
            place = found.start() if found else 0
            line = max(passage.text.rfind("\n", 0, place) + 1, place - 200)
            first, last = max(line - _AROUND_THE_HIT, 0), place + _AROUND_THE_HIT
            before += [*_heading(passage), Part("…" * (first > 0) + passage.text[first:line])]
            rest = passage.text[line:last] + "…" * (last < len(passage.text))
            after += _marked(f"{rest}\n\n", text)
        super().__init__(ui, hit.session_name, styled.content(after))
        self._hit = hit
        earlier = styled.content(before)
        self._earlier = Static(earlier[:-1] if earlier.plain.endswith("\n") else earlier)
        self._page = VerticalScroll(self._earlier, self.text, can_focus=False)

    def begin(self) -> None:
        super().begin()
        self.call_after_refresh(self._scroll_to_the_hit)

    def _scroll_to_the_hit(self) -> None:
        place = self._earlier.size.height - self._page.size.height // 3
        self._page.scroll_to(y=max(place, 0), animate=False)

    def hints(self) -> list[Hint]:
        return [Hint("open", "restore" if self._hit.deleted else "go there"), *super().hints()]

    def do_open(self) -> None:
        self.close(True)


def _heading(passage: Passage) -> list[Part]:
    style = styled.KEY if passage.kind == "prompt" else f"bold {styled.SECONDARY}"
    when = Part(f" {clock(passage.created_at)}\n", styled.MUTED)
    return [Part(_SPEAKERS[passage.kind], style), when]


def _start_of(passage: Passage, text: str) -> list[Part]:
    cut = "…" * (len(passage.text) > _LONGEST_NEIGHBOUR)
    return _marked(f"{passage.text[:_LONGEST_NEIGHBOUR]}{cut}\n\n", text)


def _marked(words: str, text: str, style: str = "") -> list[Part]:
    """The words, with each place that holds the text picked out."""
    parts, position = [], 0
    for found in pattern_of(text).finditer(words):
        parts += [Part(words[position : found.start()], style), Part(found[0], _FOUND)]
        position = found.end()
    return [*parts, Part(words[position:], style)]
