"""A field of several lines. Apart from the others, because TextArea is slow to import."""

from collections.abc import Sequence

from textual.widgets import TextArea

from thurbox.tui.dialogs.fields import Field
from thurbox.tui.dialogs.typing import PlainControl
from thurbox.tui.look.hints import Hint

NEWLINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")


class _TextArea(TextArea, PlainControl):
    pass


class Paragraphs(Field):
    control: TextArea
    hints: Sequence[Hint] = (Hint("", "new line", "Ctrl+J"),)
    takes_images = True

    def __init__(
        self, label: str, value: str = "", placeholder: str = "", advice: str = ""
    ) -> None:
        area = _TextArea(value, compact=True, highlight_cursor_line=False, placeholder=placeholder)
        area.cursor_blink = False
        self._first, self._offered = value, ""
        self.rows = 3 if label else 8
        super().__init__(label, area, advice)

    @property
    def value(self) -> str:
        return self.control.text.replace("\r\n", "\n").replace("\r", "\n").strip("\n")

    def on_mount(self) -> None:
        self.control.move_cursor(self.control.document.end)

    def add_images(self, paths: Sequence[str]) -> None:
        # Only a path on a line of its own is attached.
        _, column = min(self.control.selection)
        lines = "\n" * bool(column) + "".join(f"{path}\n" for path in paths)
        self.control.replace(lines, *self.control.selection, maintain_selection_offset=False)

    def unsaved_text(self) -> str:
        return "" if self.value == self._first else self.value

    def offer_cancelled_text(self, text: str) -> None:
        # Not put in unasked, or keys typed ahead would send it.
        if text and not self._first:
            self._offered, self.hints = text, (Hint("", "last text", "Ctrl+Z"), *self.hints)

    def takes_key(self, key: str) -> bool:
        if key == "ctrl+z" and self._offered and not self.value:
            self.control.insert(self._offered)
            return True
        if key in NEWLINE_KEYS:
            self.control.replace("\n", *self.control.selection, maintain_selection_offset=False)
            return True
        if key == "up" and not self.control.navigator.is_first_wrapped_line(self._cursor):
            self.control.action_cursor_up()
            return True
        if key == "down" and not self.control.navigator.is_last_wrapped_line(self._cursor):
            self.control.action_cursor_down()
            return True
        return False

    @property
    def _cursor(self) -> tuple[int, int]:
        return self.control.cursor_location
