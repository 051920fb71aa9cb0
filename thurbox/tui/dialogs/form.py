"""A dialog of fields. It stays open, with all that was typed, until its op has succeeded."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from textual import events
from textual.containers import Vertical, VerticalScroll
from textual.widget import Widget

from thurbox.ops.prompts.images import dropped_here, save_clipboard_image
from thurbox.tui.dialogs.fields import Field, Pick
from thurbox.tui.dialogs.typing import LIST_KEYS, Match, TypingDialog, match_rows, paint_match
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.themes import stylesheet
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.lines import Lines
from thurbox.tui.widgets.rows import RowList

T = TypeVar("T")

_FEWEST_MATCHES, _MOST_MATCHES = 3, 8
_TEXT_WIDTH = 64


class Form(TypingDialog[T]):
    DEFAULT_CSS = stylesheet(__file__)
    KEYS = LIST_KEYS | {"tab": "next_field", "shift+tab": "previous_field", "ctrl+s": "submit"}
    KEYS |= {"ctrl+o": "more_fields"}

    def __init__(
        self,
        ui: Ui,
        heading: str,
        verb: str,
        fields: Sequence[Field],
        prepare: Callable[[], Callable[[], T]],
        rare: Sequence[Field] = (),
    ) -> None:
        """Make a form. `prepare` reads the fields and gives the op, to run off the UI thread.

        The `rare` fields come last, and are shown once they are asked for or reached.
        """
        super().__init__(ui, heading)
        self.fields = [*fields, *rare]
        self.field = fields[0]
        self._usual, self._rare = fields, rare
        self._rare_box, self._rare_names = Vertical(*rare, id="rare"), Lines()
        self._rare_box.display, self._rare_names.display = False, bool(rare)
        self._verb = verb
        self._prepare = prepare
        self._busy = False
        self._quoted: list[Lines] = []
        self._advice = Lines(id="advice")
        self._matches: RowList[Match] = RowList(paint_match, self._match_moved, id="matches")
        self._listing = False
        self._note_rows = 0
        for field in self.fields:
            field.offer_cancelled_text(ui.cancelled_text)
        self.set_class(any(isinstance(field, Pick) for field in fields), "-picking")

    def quote(self, lines: Sequence[str]) -> None:
        """Show, above the fields, what the form is about and may be covering."""
        self._quoted = [
            Lines(Line([Part(line.expandtabs(4), styled.MUTED)]), classes="quoted")
            for line in lines
        ]

    def body(self) -> Iterable[Widget]:
        return (
            *self._quoted,
            VerticalScroll(
                *self._usual, self._rare_names, self._rare_box, id="fields", can_focus=False
            ),
            self._advice,
            self._matches,
        )

    def hints(self) -> list[Hint]:
        if self._busy:
            return [Hint("back", "carry on in the background", "Esc")]
        hints = [Hint("open", "choose" if self.choosing() else self._verb, "Enter")]
        if len(self.fields) > 1:
            hints.append(Hint("next_field", "next field", "Tab"))
        if isinstance(self.field, Pick):
            hints.append(Hint("down", "select", "↑↓"))
        return [*hints, *self.field.hints, Hint("back", "cancel", "Esc")]

    def choosing(self) -> bool:
        """Whether Enter accepts a picker's choice rather than the whole form."""
        return isinstance(self.field, Pick) and self.field.touched

    async def chose(self, field: Field) -> None:
        """React to a field being left or its choice accepted. Submitting calls this too."""

    def say(self, text: str, style: str = styled.MUTED) -> None:
        super().say(text, style)
        self._note_rows = 2 + len(text) // _TEXT_WIDTH if text else 0
        self._fit()

    def on_mount(self) -> None:
        self._fit()

    def on_resize(self) -> None:
        self._fit()

    def begin(self) -> None:
        self._go_to(self.field)

    def redraw(self) -> None:
        super().redraw()
        self._fit()
        names = ", ".join(rare.label.lower() for rare in self._rare if rare.display)
        more = [Part("Ctrl+O        ", styled.KEY, "more_fields")]
        self._rare_names.show(Line([*more, Part(names, styled.MUTED, "more_fields")]))
        field = self.field
        words = [Part(f"{field.advice} ", styled.MUTED)] if field.advice else []
        self._advice.show(Line(words, filler=Part("─", styled.FAINT)))
        self._listing = True
        if isinstance(field, Pick):
            nothing = [Line([Part(" Nothing matches.", styled.MUTED)])] if field.query_text else []
            self._matches.show(match_rows(field.matches(), field.query_text), nothing)
            self._matches.select((field.query_text, field.chosen and field.chosen.value))
        else:
            self._matches.show([])
        self._listing = False

    async def press(self, key: str, event: events.Key) -> None:
        if self._busy:
            if key == "escape":
                self.close()
        elif not (self.field.takes_key(key) or (key == "ctrl+v" and await self._add_images(""))):
            await super().press(key, event)

    async def paste(self, event: events.Paste) -> None:
        if not await self._add_images(event.text):
            await super().paste(event)

    async def _add_images(self, pasted: str) -> bool:
        """Give the field the images that were dropped; for no text, the clipboard's, if any."""
        if not self.field.takes_images:
            return False
        if pasted:
            paths = dropped_here(pasted)
        else:
            saved = await self.ui.read(lambda: save_clipboard_image(self.ui.core))
            paths = [str(saved)] if saved else []
        if paths:
            self.field.add_images(paths)
            await self.edited()
        return bool(paths)

    async def edited(self) -> None:
        self.say("")
        if isinstance(self.field, Pick):
            await self.field.follow_typing()
            self.redraw()

    async def do_open(self) -> None:
        if self.choosing():
            await self.accept()
        else:
            await self.do_submit()

    async def accept(self) -> None:
        if isinstance(self.field, Pick):
            if self.field.query_text and not self.field.chosen:
                self.say(
                    "Change the text, or clear it with Ctrl+U to see the list.", styled.WARNING
                )
            self.field.accept()
        await self._apply_choice()
        self.redraw()

    async def do_submit(self) -> None:
        if self._busy:
            return
        self.field.leave()
        try:
            await self.chose(self.field)
            op = self._prepare()
            self._busy = True
            self.say("Working…")
            self.redraw()
            self.close(await self.ui.change(op))
        except Exception as error:
            self._busy = False
            self.complain(error)
            self.redraw()

    def do_back(self) -> None:
        written = filter(None, (field.unsaved_text() for field in self.fields))
        self.ui.cancelled_text = next(written, self.ui.cancelled_text)
        super().do_back()

    async def do_more_fields(self) -> None:
        if first := next((field for field in self._rare if not field.disabled), None):
            self.field.leave()
            await self._apply_choice()
            self._go_to(first)

    async def do_next_field(self) -> None:
        await self._step(1)

    async def do_previous_field(self) -> None:
        await self._step(-1)

    async def do_down(self) -> None:
        await self._vertical(1)

    async def do_up(self) -> None:
        await self._vertical(-1)

    def do_page_down(self) -> None:
        self._matches.page(1)

    def do_page_up(self) -> None:
        self._matches.page(-1)

    def on_row_clicked(self) -> None:
        if isinstance(self.field, Pick):
            self.field.touched = True
            self.ui.run(self.accept())

    def on_descendant_focus(self) -> None:
        clicked = next((field for field in self.fields if field.control is self.focused), None)
        if clicked not in (None, self.field):
            self.field.leave()
            self.ui.run(self._apply_choice())
            self._go_to(clicked)

    def _fit(self) -> None:
        """Make the form as tall as its longest list needs, so it stays still between fields."""
        fields = self.fields if self._rare_box.display else self._usual
        shown = [field for field in fields if field.display]
        picks = [field for field in shown if isinstance(field, Pick)]
        if lengths := [_MOST_MATCHES if pick.suggest else len(pick.options) for pick in picks]:
            matches = max(_FEWEST_MATCHES, min(max(lengths), _MOST_MATCHES))
            frame = 7 if self.has_class("-tall") else 4  # borders, margins, advice and hints
            rows = sum(field.rows for field in shown) + self._rare_names.display
            self.frame.styles.height = frame + rows + matches + self._note_rows

    async def _vertical(self, direction: int) -> None:
        if isinstance(self.field, Pick):
            self.field.touched = True
            self._matches.step(direction)
            self.redraw()
        else:
            await self._step(direction)

    async def _step(self, direction: int) -> None:
        self.field.leave()
        await self._apply_choice()
        usable = [field for field in self.fields if not field.disabled]
        self._go_to(usable[(usable.index(self.field) + direction) % len(usable)])

    async def _apply_choice(self) -> None:
        try:
            await self.chose(self.field)
        except Exception as error:
            self.complain(error)

    def _go_to(self, field: Field) -> None:
        if field in self._rare:
            self._rare_box.display, self._rare_names.display = True, False
        self.field = field
        self.set_focus(field.control)
        field.enter()
        self.redraw()

    def _match_moved(self) -> None:
        if not self._listing and isinstance(self.field, Pick) and self._matches.current:
            self.field.choose(self._matches.current.option)
