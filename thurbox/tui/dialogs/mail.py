"""A session's messages. Reading one here leaves it unread for the agent."""

from collections.abc import Callable, Sequence
from functools import partial

from thurbox.errors import UsageError
from thurbox.ops.actions import mail
from thurbox.ops.refs import find_session
from thurbox.ops.state.overview import MessageInfo, SessionInfo, message_body, messages_of
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.listing import Listing
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, press_to
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import clock
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import Row


class MailDialog(Listing[MessageInfo]):
    def __init__(self, ui: Ui, session: SessionInfo) -> None:
        empty = [Part("No messages. "), *press_to(ui.keymap, "new", "write one")]
        super().__init__(ui, f"Mail to and from {session.name}", empty)
        self._session = session

    def load(self) -> list[Row[MessageInfo]]:
        return [Row(item.id, item, 2) for item in messages_of(self._session.id)]

    def paint(self, item: MessageInfo, width: int) -> Sequence[Line]:
        sign = Part("● " if item.is_unread else "  ", styled.ACCENT)
        heading = [sign, Part(_route(item), styled.BOLD), Part(f"  {item.kind}", styled.SECONDARY)]
        when = Part(f"{'unread · ' * item.is_unread}{clock(item.created_at)}", styled.MUTED)
        return Line(heading, [when]), Line([Part(f"  {item.summary}", styled.MUTED)])

    def hints(self) -> list[Hint]:
        item = self.rows.current
        hints = [Hint("open", "read")] * bool(item)
        hints += [Hint("restart", "reply")] * bool(item and item.sender)
        return [*hints, Hint("new", "write"), *super().hints()]

    async def do_new(self) -> None:
        await write_to(self.ui, self._session)

    async def do_restart(self) -> None:
        if (item := self.rows.current) and item.sender:
            heading = f"Reply to {item.sender}, as {item.recipient}"
            await _write(self.ui, heading, partial(mail.reply, self.ui.core, item.id))

    async def do_open(self) -> None:
        if item := self.rows.current:
            body = await self.ui.read(lambda: message_body(item.id))
            await self.ui.ask(
                Reader(self.ui, f"{_route(item)} · {item.kind}", styled.long_text(body))
            )


async def write_to(ui: Ui, session: SessionInfo) -> bool:
    def send(body: str) -> object:
        return mail.send_message(ui.core, find_session(session.id), "note", body)

    return await _write(ui, f"Mail to {session.name}", send)


async def _write(ui: Ui, heading: str, send: Callable[[str], object]) -> bool:
    text = Paragraphs("", placeholder="The agent is told that it has mail.")

    def prepare() -> Callable[[], object]:
        if not text.value.strip():
            raise UsageError("the message is empty")
        return partial(send, text.value)

    return bool(await ui.ask(Form(ui, heading, "send", [text], prepare)))


def _route(item: MessageInfo) -> str:
    return f"{item.sender or 'you'} → {item.recipient}"
