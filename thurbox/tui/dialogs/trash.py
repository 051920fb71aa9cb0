"""What was deleted, and what it weighs."""

from collections.abc import Awaitable, Callable, Sequence
from posixpath import basename

from thurbox.ops.refs import deleted_sessions
from thurbox.ops.sessions.projects import list_projects
from thurbox.ops.sessions.trash import trash_report
from thurbox.store.sessions import Project, Session
from thurbox.tui.dialogs.listing import Listing
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, press_to
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import ago, count, size
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.frames import label
from thurbox.tui.widgets.rows import Row


class TrashDialog(Listing[Session | Project]):
    def __init__(self, ui: Ui, purge: Callable[[Sequence[Session]], Awaitable[None]]) -> None:
        """`purge` is the command that destroys some sessions; given none, all of them."""
        empty = [Part("Nothing is deleted. "), *press_to(ui.keymap, "back", "go back")]
        super().__init__(ui, "Deleted", empty)
        self._purge = purge
        self._free: int | None = None

    def begin(self) -> None:
        super().begin()
        self.ui.run(self._weigh())

    def load(self) -> list[Row[Session | Project]]:
        items: list[Session | Project] = [*list_projects(deleted=True), *deleted_sessions()]
        items.sort(key=lambda item: -(item.deleted_at or 0))
        # Models are equal when their ids are, so the weight is what tells a row to repaint.
        return [Row(item.id, item, stamp=getattr(item, "trash_bytes", None)) for item in items]

    def paint(self, item: Session | Project, width: int) -> Sequence[Line]:
        if isinstance(item, Session):
            about = f"{basename(item.repo_path)} · {item.agent}"
            weight = "" if item.trash_bytes is None else size(item.trash_bytes)
        else:
            about, weight = "project", ""
        left = [styled.column(item.name, width * 2 // 5), Part(about, styled.MUTED)]
        return [
            Line(
                left, [Part(f"{ago(item.deleted_at or 0):>9}", styled.MUTED), Part(f"{weight:>10}")]
            )
        ]

    def hints(self) -> list[Hint]:
        item = self.rows.current
        purging = [Hint("delete", "purge"), Hint("purge")] * isinstance(item, Session)
        return [Hint("open", "restore")] * (item is not None) + purging + super().hints()

    def show_hints(self) -> None:
        super().show_hints()
        trash, days = self.ui.overview.trash, self.ui.core.config.settings.trash_days
        facts = [count(trash.size, "session"), size(trash.bytes), f"kept for {count(days, 'day')}"]
        facts += [f"{size(self._free)} free"] if self._free is not None else []
        label(self.frame, [Part("Deleted")], [Part(" · ".join(facts))])

    def do_open(self) -> None:
        self.close(self.rows.current)

    async def do_delete(self) -> None:
        if isinstance(item := self.rows.current, Session):
            await self._purge([item])

    async def do_purge(self) -> None:
        await self._purge([])

    async def _weigh(self) -> None:
        self._free = (await self.ui.call(lambda: trash_report(self.ui.core))).free_bytes
        self.show_hints()
