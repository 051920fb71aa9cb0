"""The labelled fields that forms are made of."""

from collections.abc import Awaitable, Callable, Sequence

from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input

from thurbox.errors import UsageError
from thurbox.tui.dialogs.typing import Option, ranked, text_input
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.widgets.lines import Lines

# Offers options for the text typed so far, beyond those in the fixed list.
Suggest = Callable[[str], Awaitable[Sequence[Option]]]


class Field(Horizontal):
    """A label beside a control."""

    hints: Sequence[Hint] = ()
    rows = 1
    takes_images = False

    def __init__(self, label: str, control: Widget, advice: str, *before: Widget) -> None:
        self.label = label
        self.control = control
        self.advice = advice
        super().__init__(Lines(Line([Part(label)]), classes="label"), *before, control)
        self.set_class(not label, "-alone")
        self.styles.height = self.rows

    def takes_key(self, key: str) -> bool:
        """Handle a key that would otherwise be the form's, and say so."""
        return False

    def add_images(self, paths: Sequence[str]) -> None:
        """Put in the paths of images, if it `takes_images`."""

    def unsaved_text(self) -> str:
        """The text that it would be a pity to lose to a slip on Esc."""
        return ""

    def offer_cancelled_text(self, text: str) -> None:
        """Offer to bring back the `unsaved_text` of the last form that was cancelled."""

    def enter(self) -> None:
        pass

    def leave(self) -> None:
        pass


class Text(Field):
    control: Input

    def __init__(
        self, label: str, value: str = "", placeholder: str = "", advice: str = ""
    ) -> None:
        super().__init__(label, text_input(value, placeholder), advice)

    @property
    def value(self) -> str:
        return self.control.value.strip()


class Pick(Field):
    """One of a list of options, narrowed by typing."""

    control: Input

    def __init__(
        self,
        label: str,
        options: Sequence[Option] = (),
        *before: Widget,
        placeholder: str = "",
        advice: str = "",
        suggest: Suggest | None = None,
    ) -> None:
        super().__init__(label, text_input(placeholder=placeholder), advice, *before)
        self.options = options
        self.suggest = suggest
        self.query_text = ""
        self.touched = False  # since the choice was last accepted
        self.chosen: Option | None = None
        self._shown = ""
        self._suggested: Sequence[Option] = ()
        self.offer(options)

    @property
    def value(self) -> str:
        if self.chosen is None and self.query_text:
            raise UsageError(f"{self.label.lower()}: nothing matches {self.query_text!r}")
        return self.chosen.value if self.chosen else ""

    def matches(self) -> list[Option]:
        found = [*self._suggested, *ranked(self.options, self.query_text)]
        return list({option.value: option for option in found}.values())

    def offer(self, options: Sequence[Option]) -> None:
        """Replace the options. The choice stays if it is still one of them."""
        self.options = options
        matches = self.matches()
        kept = (o for o in matches if self.chosen and o.value == self.chosen.value)
        self.chosen = next(kept, matches[0] if matches else None)
        if self.control.value == self._shown:  # Else a key has come that is not followed yet.
            self.choose(self.chosen)

    def choose(self, option: Option | None) -> None:
        self.chosen = option
        if not self.query_text:
            self._display(option.label if option else "")

    async def follow_typing(self) -> None:
        if self.control.value != self._shown:
            self._shown = self.control.value
            self.query_text = self._shown.strip()
            self.touched = True
            self._suggested = ()
            if self.suggest and self.query_text:
                self._suggested = await self.suggest(self.query_text)
            self.chosen = next(iter(self.matches()), None)

    def accept(self) -> None:
        if self.chosen:
            self.touched = False
            self.query_text = ""
            self._suggested = () if self.chosen in self.options else [self.chosen]
            self.choose(self.chosen)

    def reset(self) -> None:
        """Forget what was typed, and go back to the first option."""
        self.query_text, self._suggested = "", ()
        self.offer(self.options)

    def enter(self) -> None:
        self.control.select_all()

    def leave(self) -> None:
        self.accept()

    def _display(self, text: str) -> None:
        self._shown = text
        if self.control.value != text:
            self.control.value = text
        if self.control.is_attached:
            self.control.select_all()


class PickMany(Pick):
    """Any number of options. Choosing one again takes it out, or with `repeats` adds it again."""

    def __init__(
        self,
        label: str,
        picked: Sequence[Option] = (),
        *,
        advice: str,
        suggest: Suggest | None = None,
        repeats: bool = False,
    ) -> None:
        self.picked, self._repeats = list(picked), repeats
        self._chips = Lines(classes="chips")
        advice = f"{advice} Backspace removes the last."
        super().__init__(label, (), self._chips, advice=advice, suggest=suggest)
        self._show_picked()

    @property
    def values(self) -> list[str]:
        return [option.value for option in self.picked]

    def choose(self, option: Option | None) -> None:
        self.chosen = option

    def accept(self) -> None:
        if self.touched and self.chosen:
            others = [option for option in self.picked if option.value != self.chosen.value]
            is_added = self._repeats or others == self.picked
            self.picked = [*self.picked, self.chosen] if is_added else others
            self.touched, self.query_text, self._suggested = False, "", ()
            self._display("")
            self._show_picked()

    def leave(self) -> None:
        if self.query_text:
            self.accept()
        self.touched = False

    def takes_key(self, key: str) -> bool:
        if key != "backspace" or self.control.value:
            return False
        self.picked = self.picked[:-1]
        self._show_picked()
        return True

    def _show_picked(self) -> None:
        names = (option.label.rstrip("/").rpartition("/")[2] for option in self.picked)
        parts = [Part(f"{name}  ", styled.ACCENT) for name in names]
        self._chips.show(Line(parts))
        self._chips.styles.width = styled.width_of(parts)
        self.control.placeholder = "" if parts else "none"
