"""The Review view's keys for reading a diff closely, and for taking only part of it."""

from thurbox.git.diff import FileDiff, Hunk
from thurbox.git.patches import USUAL_CONTEXT
from thurbox.ops.actions import review
from thurbox.ops.actions.setup import open_at_line, open_in_editor
from thurbox.ops.review.sheet import Sheet
from thurbox.tui.commands import review as commands
from thurbox.tui.commands import view
from thurbox.tui.commands.project import new_project
from thurbox.tui.commands.session import new
from thurbox.tui.commands.shared import in_editor
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.words import count
from thurbox.tui.review.panels import Panels
from thurbox.tui.review.search import DiffSearchBar
from thurbox.tui.ui import Ui, Unavailable

# The lines around each change, from the usual to the whole file.
_CONTEXTS = (USUAL_CONTEXT, 12, 50, 1_000_000)


class DiffKeys(Panels):
    def __init__(self, ui: Ui) -> None:
        super().__init__(ui)
        self._has_opened_editor = False

    @property
    def sheet(self) -> Sheet:
        if not self.session:
            raise Unavailable("there is no work to review")
        if sheet := self.reading.sheet:
            return sheet
        raise Unavailable(self.reading.error or "its work is still being read")

    @property
    def hunk(self) -> Hunk | None:
        """The hunk under the cursor, unless that is all of a new or deleted file."""
        file = self.diff.file
        return self.diff.hunk if self.current is self.diff and file and all(file.sides) else None

    def search_hints(self) -> list[Hint]:
        """The keys of a search that is on."""
        if not (self.diff.sought and self.current is self.diff):
            return []
        return [Hint("new", "next"), Hint("new_project", "previous"), Hint("back", "end search")]

    def reading_hints(self) -> list[Hint]:
        if not (file := self.diff.file) or self.current not in (self.files, self.diff):
            return []
        hints = [Hint("mark_read", "unread" * (file.path in self.sheet.read))]
        if self.current is self.diff:
            hints += [Hint("delete", "drop hunk")] * bool(self.hunk and not self.diff.comment)
            hints += [Hint("editor", "edit"), Hint("filter", "search")]
            hints += [Hint("widen")] * bool(file.patch and all(file.sides))
        return hints

    def on_mount(self) -> None:
        self.watch(self.app, "app_focus", self._back_from_editor, init=False)

    async def do_editor(self) -> None:
        ui, session, file = self.ui, self.sheet.review.session, self.diff.file
        self._has_opened_editor = True
        if file and self.current in (self.files, self.diff):
            work, line = self.sheet.review.work_of(file.path), self.diff.line_number
            path = file.path.removeprefix(work.checkout.prefix)
            await in_editor(
                ui, file.path, lambda: open_at_line(ui.core, session, work.folder, path, line)
            )
        else:
            await in_editor(ui, session.name, lambda: open_in_editor(ui.core, session))
        self.reading.reload()

    async def drop_here(self, file: FileDiff) -> None:
        """Drop the hunk under the cursor; from a file's title or the list, the whole file."""
        sheet, is_on_line = self.sheet, self.current is self.diff and self.diff.marked_lines()
        if not (is_on_line and all(file.sides)) or file.apart:
            return await commands.drop(self.ui, file.path)
        if sheet.scope != "branch":
            key = self.ui.keymap.face("scope")
            raise Unavailable(f"a hunk is dropped from the whole branch; press {key}")
        if not (hunk := self.hunk):
            raise Unavailable("move to a change to drop it")
        return await commands.drop(self.ui, file.path, hunk.new.start, sheet.review.fingerprint)

    async def do_widen(self) -> None:
        wider = (context for context in _CONTEXTS if context > self.diff.context)
        await self._show_context(next(wider, None), "the whole file is shown")

    async def do_narrow(self) -> None:
        narrower = (context for context in reversed(_CONTEXTS) if context < self.diff.context)
        await self._show_context(next(narrower, None), "this file has its usual context")

    async def do_mark_read(self) -> None:
        ui, sheet, file = self.ui, self.sheet, self._file()
        if file.apart or file.sides == (None, None):
            raise Unavailable("this file cannot be read here")
        is_read, number = file.path not in sheet.read, self.diff.file_number
        await ui.read(lambda: review.mark_read_as_shown(ui.core, sheet.review, file.path, is_read))
        read = {*sheet.read} ^ {file.path}
        self.reading.note_read(sheet, read)
        order = [*range(number, len(sheet.files)), *range(number)]
        unread = (n for n in order if not (sheet.files[n].apart or sheet.files[n].path in read))
        if (following := next(unread, None)) is None:
            ui.flash(f"All read. Press {ui.keymap.way_to('approve')} to approve.")
        elif is_read:
            self.diff.open_file(following)

    async def do_search(self) -> None:
        self._file()
        self.enter(self.diff)
        await self.ui.ask(DiffSearchBar(self.ui, self.diff))

    async def do_filter(self) -> None:
        await (view.filter(self.ui) if self.current is self.work else self.do_search())

    async def do_new(self) -> None:
        if self.search_hints():
            self._to_match(1)
        else:
            await new(self.ui)

    async def do_new_project(self) -> None:
        if self.search_hints():
            self._to_match(-1)
        else:
            await new_project(self.ui)

    def do_back(self) -> None:
        if self.search_hints() and not self.diff.range_start:
            self.diff.search("", self.diff.cursor)
        else:
            super().do_back()

    async def do_closing_message(self) -> None:
        if not (reply := self.sheet.reply):
            raise Unavailable("its agent has left no closing message")
        heading = f"What {self.ui.session.name} said"
        await self.ui.ask(Reader(self.ui, heading, styled.long_text(reply)))

    async def do_push_base(self) -> None:
        ui, sheet = self.ui, self.sheet
        if not (seen := [base.commit for base in sheet.unpushed]):
            raise Unavailable("its base is not ahead of a remote branch")
        ui.flash(f"Pushing {sheet.unpushed[0].branch}…")
        try:
            pushed = await ui.change(lambda: review.push_base(ui.core, sheet.review.session, seen))
        finally:
            ui.app.main.end_flash()
            self.reading.reload_facts()
        ui.flash(
            " ".join(
                f"Pushed {count(base['commits'], 'commit')} to {base['remote']}/{base['branch']}."
                for base in pushed
            )
        )

    def _file(self) -> FileDiff:
        if file := self.diff.file:
            return file
        raise Unavailable("there is no diff here")

    async def _show_context(self, context: int | None, why_not: str) -> None:
        sheet, file = self.sheet, self._file()
        if not (file.patch and all(file.sides)):
            raise Unavailable("there is no more of this file to show")
        if context is None:
            raise Unavailable(why_not)
        wider = await self.ui.read(lambda: sheet.review.widened(file, context))
        if self.diff.file is file:
            self.diff.show_context(wider, context)

    def _to_match(self, direction: int) -> None:
        if not self.diff.next_match(direction):
            raise Unavailable("nothing in the diff matches")

    def _back_from_editor(self, has_focus: bool) -> None:
        """An editor with a window of its own does not say when it has saved."""
        if has_focus and self._has_opened_editor and self.display and self.session:
            self._has_opened_editor = False
            self.ui.app.watchers.counter.recount(self.session.id)
            self.reading.reload()
