"""A session's services, above the log of the one that is selected."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from rich.style import Style
from rich.text import Text
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from thurbox.errors import ThurboxError
from thurbox.ops.actions.services import service_logs, start_service, stop_service
from thurbox.ops.refs import find_session
from thurbox.ops.state.overview import ServiceInfo, SessionInfo
from thurbox.store.services import ACTIVE, ServiceStatus
from thurbox.tui import desktop
from thurbox.tui.dialogs.base import Dialog
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.sessions import service_look
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import ListMoves, Row, RowList

_LOG_LINES = 500
_LOG_SECONDS = 0.5
_MOST_ROWS = 6


class ServicesDialog(ListMoves, Dialog[None]):
    DEFAULT_CSS = """
    ServicesDialog #frame { width: 120; height: 90%; }
    ServicesDialog VerticalScroll {
        height: 1fr;
        margin-top: 1;
        padding: 0 1;
        background: $background;
    }
    """
    rows: RowList[ServiceInfo]

    def __init__(self, ui: Ui, session: SessionInfo) -> None:
        super().__init__(ui, f"Services of {session.name}")
        self._session_id = session.id
        self.rows = RowList(self._paint, self._moved)
        self.output = Static()
        self._page = VerticalScroll(self.output, can_focus=False)
        self._shown: tuple[str, str] | None = None
        self._is_reading = False

    def body(self) -> Iterable[Widget]:
        yield self.rows
        yield self._page

    def begin(self) -> None:
        super().begin()
        self.set_interval(_LOG_SECONDS, self._follow_log)

    def redraw(self) -> None:
        session = self.ui.overview.sessions.get(self._session_id)
        services = session.services if session else ()
        empty = Line([Part("None yet. Add [[services]] to the project's .thurbox.toml.")])
        self.rows.styles.height = min(max(len(services), 1), _MOST_ROWS)
        self.rows.show([Row(service.name, service) for service in services], [empty])
        self._moved()

    def hints(self) -> list[Hint]:
        if not (service := self.rows.current):
            return super().hints()
        hints = [Hint("open", "start")]
        hints += [Hint("stop", "dismiss")] * (service.status != ServiceStatus.STOPPED)
        if service.status in ACTIVE:
            hints = [Hint("open", "open")] * bool(service.url) + [Hint("restart"), Hint("stop")]
        return [*hints, Hint("page_up", "scroll", "PgUp PgDn"), *super().hints()]

    async def do_open(self) -> None:
        if (service := self.rows.current) and service.status not in ACTIVE:
            await self._start(service.name)
        elif service and service.url:
            await self._open_address(service.url)

    async def do_restart(self) -> None:
        if service := self.rows.current:
            await self._stop(service.name)
            await self._start(service.name)

    async def do_stop(self) -> None:
        if service := self.rows.current:
            await self._stop(service.name)

    def do_page_up(self) -> None:
        self._page.scroll_page_up(animate=False)

    def do_page_down(self) -> None:
        self._page.scroll_page_down(animate=False)

    async def _start(self, name: str) -> None:
        core, session_id = self.ui.core, self._session_id
        await self.ui.change(lambda: start_service(core, find_session(session_id), name, False))

    async def _stop(self, name: str) -> None:
        core, session_id = self.ui.core, self._session_id
        await self.ui.change(lambda: stop_service(core, find_session(session_id), name))

    async def _open_address(self, url: str) -> None:
        self.say(await desktop.open_url(self.ui, url))

    def _paint(self, service: ServiceInfo, width: int) -> Sequence[Line]:
        look = service_look(service)
        name = [Part(f"{look.glyph} ", look.style), styled.column(service.name, 20, styled.BOLD)]
        address = Part(service.url or "", styled.ACCENT)
        if service.no_address:
            address = Part(service.no_address, styled.WARNING)
        return [Line([*name, styled.column(look.word, 14, look.style), address])]

    def _moved(self) -> None:
        self.show_hints()
        self._follow_log()

    def _follow_log(self) -> None:
        if not self._is_reading:
            self._is_reading = True
            self.run_worker(self._read_log())

    async def _read_log(self) -> None:
        try:
            if service := self.rows.current:
                with suppress(ThurboxError):  # The list says so if the host or the session is gone.
                    self._show_log(service.name, await self.ui.read(lambda: self._log(service)))
        finally:
            self._is_reading = False

    def _log(self, service: ServiceInfo) -> str:
        session = find_session(self._session_id)
        return service_logs(self.ui.core, session, service.name, _LOG_LINES, ansi=True)["output"]

    def _show_log(self, name: str, log: str) -> None:
        if (name, log) == self._shown:
            return
        is_same_service = self._shown is not None and self._shown[0] == name
        follows = self._page.is_vertical_scroll_end or not is_same_service
        self._shown = name, log
        nothing = styled.content([Part("It has printed nothing.", styled.MUTED)])
        self.output.update(_coloured(log) if log.strip() else nothing)
        if follows:
            self._page.scroll_end(animate=False)


def _coloured(log: str) -> Text:
    """A log in its own colours, where the terminal's default ones are the dialog's."""
    text = Text.from_ansi(log)
    text.spans = [span._replace(style=_without_defaults(span.style)) for span in text.spans]
    return text


def _without_defaults(style: Style | str) -> Style:
    assert isinstance(style, Style)
    colours = (c if c and not c.is_default else None for c in (style.color, style.bgcolor))
    return style.without_color + Style.from_color(*colours)
