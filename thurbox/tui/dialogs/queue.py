"""A session's prompts: those still queued, then the latest of the others."""

from collections.abc import Callable, Sequence

from thurbox.model import PromptStatus
from thurbox.ops.actions import prompts
from thurbox.ops.prompts.queue import find_prompt
from thurbox.ops.state.overview import PromptInfo, SessionInfo, prompts_of
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.listing import Listing
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.prompt import PromptForm
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.look import styled
from thurbox.tui.look.advice import in_keys
from thurbox.tui.look.hints import Hint, press_to
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import clock, sentence
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import Row

_STYLES = {
    PromptStatus.QUEUED: styled.ACCENT,
    PromptStatus.UNCONFIRMED: styled.WARNING,
    PromptStatus.CONFIRMED: styled.SUCCESS,
}


class QueueDialog(Listing[PromptInfo]):
    def __init__(self, ui: Ui, session: SessionInfo) -> None:
        empty = [Part("No prompts yet. "), *press_to(ui.keymap, "prompt", "write one")]
        super().__init__(ui, f"Prompts for {session.name}", empty)
        self._session = session

    def load(self) -> list[Row[PromptInfo]]:
        return [Row(item.id, item, 2) for item in prompts_of(self._session.id)]

    def paint(self, item: PromptInfo, width: int) -> Sequence[Line]:
        status = styled.column(item.status, 13, _STYLES.get(item.status, styled.MUTED))
        why = Part(sentence(in_keys(self.ui.keymap, item.held_reason or "")), styled.WARNING)
        first = Line([status, Part(item.summary)], [Part(clock(item.created_at), styled.MUTED)])
        return first, Line([styled.column(item.origin.replace("send", ""), 13, styled.MUTED), why])

    def hints(self) -> list[Hint]:
        item, hints = self.rows.current, []
        if item and item.status == PromptStatus.QUEUED:
            hints = [Hint("restart", "release"), Hint("edit"), Hint("delete", "cancel")]
        elif item and item.status == PromptStatus.UNCONFIRMED:
            hints = [Hint("delete", "dismiss")]
        return [Hint("open", "read")] * bool(item) + [
            *hints,
            Hint("prompt", "write"),
            *super().hints(),
        ]

    async def do_open(self) -> None:
        if item := self.rows.current:
            text = styled.long_text(await self._text_of(item))
            await self.ui.ask(Reader(self.ui, f"Prompt {item.id}", text))

    async def do_prompt(self) -> None:
        await self.ui.ask(PromptForm(self.ui, [self._session]))

    async def do_edit(self) -> None:
        if (item := self.rows.current) and item.status == PromptStatus.QUEUED:
            field, prompt_id = Paragraphs("", await self._text_of(item)), item.id

            def prepare() -> Callable[[], object]:
                text = field.value
                return lambda: prompts.edit_prompt(self.ui.core, find_prompt(prompt_id), text)

            await self.ui.ask(Form(self.ui, "Edit prompt", "save", [field], prepare))

    async def do_restart(self) -> None:
        if item := self.rows.current:
            prompt = await self.ui.change(
                lambda: prompts.release_prompt(self.ui.core, find_prompt(item.id))
            )
            why = prompt["held_reason"]
            self.say(f"Released, but it cannot go yet: {why}." if why else "", styled.WARNING)

    async def do_delete(self) -> None:
        if item := self.rows.current:
            await self.ui.change(lambda: prompts.cancel_prompt(self.ui.core, find_prompt(item.id)))

    async def _text_of(self, item: PromptInfo) -> str:
        return (await self.ui.read(lambda: find_prompt(item.id))).text
