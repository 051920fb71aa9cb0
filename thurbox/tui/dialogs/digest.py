"""While you were away: what happened, a session to a row."""

from collections.abc import Iterable, Sequence

from textual.widget import Widget

from thurbox.ops.sessions.digest import Entry, digest, summary
from thurbox.tui.dialogs.listing import Listing
from thurbox.tui.look import styled
from thurbox.tui.look.advice import in_keys
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.usage import dollars
from thurbox.tui.look.words import clock, count, sentence
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.lines import Lines
from thurbox.tui.widgets.rows import Row

_LOOKS = {
    "failed": ("✗", styled.ERROR),
    "waiting": ("◆", styled.WARNING),
    "landed": ("✓", styled.ACCENT),
    "finished": ("●", styled.SUCCESS),
}


class DigestDialog(Listing[Entry]):
    """Its answer is the entry whose session the operator wants to go to."""

    DEFAULT_CSS = """
    DigestDialog #frame { height: 26; }
    DigestDialog #summary { margin-bottom: 1; padding: 0 1; }
    """

    def __init__(self, ui: Ui, since: int) -> None:
        heading = f"While you were away, since {clock(since)}"
        super().__init__(ui, heading, [Part("Nobody has finished, failed or asked.", styled.MUTED)])
        self._since = since
        self._summary = Lines(id="summary")

    def body(self) -> Iterable[Widget]:
        return [self._summary, *super().body()]

    def load(self) -> list[Row[Entry]]:
        return [Row(entry.session_id, entry, 2) for entry in digest(self.ui.core, self._since)]

    def show_hints(self) -> None:
        super().show_hints()
        words = sentence(summary([row.value for row in self.rows.rows]))
        self._summary.show(Line([Part(words, styled.BOLD)]))

    def paint(self, item: Entry, width: int) -> Sequence[Line]:
        glyph, style = _LOOKS[item.outcome]
        name = [Part(f"{glyph} ", style), Part(item.session_name, styled.BOLD)]
        name += [Part(f" {item.outcome}", style), Part(" · deleted" * item.deleted, styled.MUTED)]
        facts = [
            "landed" * bool(item.landed and item.outcome != "landed"),
            count(item.turns, "turn") * (item.turns > 1 and width > 60),
            "" if item.cost_usd is None else dollars(item.cost_usd),
            clock(item.updated_at),
        ]
        right = Part(" · ".join(filter(None, facts)), styled.MUTED)
        text = item.text or ""
        if item.outcome in ("failed", "waiting"):  # Any other text is the agent's reply.
            text = in_keys(self.ui.keymap, text)
        return Line(name, [right]), Line([Part(f"  {text}", styled.MUTED)])

    def hints(self) -> list[Hint]:
        entry = self.rows.current
        opening = [Hint("open", "restore" if entry.deleted else "go there")] if entry else []
        return [*opening, *super().hints()]

    def do_open(self) -> None:
        if entry := self.rows.current:
            self.close(entry)
