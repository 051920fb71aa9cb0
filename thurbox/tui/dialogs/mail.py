"""A session's messages. Reading one here leaves it unread for the agent."""

from collections.abc import Sequence

from thurbox.ops.overview import SessionInfo
from thurbox.ops.overview_lists import MessageInfo, message_body, messages_of
from thurbox.tui.dialogs.listing import Listing
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.look import ink
from thurbox.tui.look.hints import Hint, invitation
from thurbox.tui.look.ink import Line, Part
from thurbox.tui.look.words import clock
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import Row


class MailDialog(Listing[MessageInfo]):
    def __init__(self, ui: Ui, session: SessionInfo) -> None:
        empty = [Part("No messages. "), *invitation(ui.keymap, "back", "go back")]
        super().__init__(ui, f"Mail of {session.name}", empty)
        self._session = session

    def load(self) -> list[Row[MessageInfo]]:
        return [Row(item.id, item, 2) for item in messages_of(self._session.id)]

    def paint(self, item: MessageInfo, width: int) -> Sequence[Line]:
        sign = Part("● " if item.is_unread else "  ", ink.ACCENT)
        heading = [sign, Part(_route(item), ink.BOLD), Part(f"  {item.kind}", ink.SECONDARY)]
        when = Part(f"{'unread · ' * item.is_unread}{clock(item.created_at)}", ink.MUTED)
        return Line(heading, [when]), Line([Part(f"  {item.summary}", ink.MUTED)])

    def hints(self) -> list[Hint]:
        return [Hint("open", "read")] * bool(self.rows.current) + super().hints()

    async def do_open(self) -> None:
        if item := self.rows.current:
            body = await self.ui.read(lambda: message_body(item.id))
            await self.ui.ask(Reader(self.ui, f"{_route(item)} · {item.kind}", ink.long_text(body)))


def _route(item: MessageInfo) -> str:
    return f"{item.sender or 'outside'} → {item.recipient}"
