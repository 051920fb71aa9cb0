"""The Review view: what can be done to the work that its panels show."""

from textual.timer import Timer

from thurbox.model import BUSY
from thurbox.ops.actions.review import run_check, uncomment
from thurbox.ops.refs import find_session
from thurbox.ops.review import approval
from thurbox.ops.review.check import check_of
from thurbox.ops.review.messages import default_message
from thurbox.ops.review.sheet import destinations_of
from thurbox.ops.review.signing import unsigned_wish
from thurbox.ops.sessions.unasked import may_check_unasked
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.commands import landing, trash
from thurbox.tui.commands import review as commands
from thurbox.tui.dialogs import review as forms
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.words import clock, count
from thurbox.tui.review.diff_keys import DiffKeys
from thurbox.tui.ui import Ui, Unavailable
from thurbox.tui.widgets.rows import RowClicked

# Work that the cursor only passes over has not been looked at.
LOOK_SECONDS = 1.5
SURVEY_SECONDS = 5  # Keys that follow `mark_all` wait this long at most.


class ReviewView(DiffKeys):
    def __init__(self, ui: Ui) -> None:
        super().__init__(ui)
        self._look: Timer | None = None
        self._usual_way = "commit"
        self._unfinished: dict[str, approval.Wish] = {}  # refused approvals, by session

    def hints(self) -> list[Hint]:
        if not (self.session and (sheet := self.reading.sheet)):
            return [Hint("back", "clear filter")] * bool(self.ui.filter) + [Hint("new")]
        if self.current is self.timeline:
            return [Hint("open", "revert to this"), Hint("right", "its diff"), Hint("back", "back")]
        in_diff, on_comment = self.current is self.diff, self.diff.comment is not None
        if self.diff.range_start:
            return [Hint("comment"), Hint("back", "cancel")]
        entry, has_files = self.reading.entries.get(self.session.id), bool(sheet.files)
        is_settled = entry is not None and entry.status == "settled"
        file = self.diff.file
        is_picked = bool(file and file.path in self.picks)
        offers = {
            Hint("delete"): is_settled and not has_files and self.current is self.work,
            Hint("open", "read"): has_files and not in_diff,
            Hint("comment", "edit" * on_comment): in_diff and has_files,
            Hint("delete", "remove"): in_diff and on_comment,
            Hint("mark", "range"): in_diff and has_files and not on_comment,
            Hint("approve"): has_files and not (self.ui.marked or self.session.is_landing),
            Hint("approve", f"approve {len(self.ui.marked)}"): bool(self.ui.marked),
            Hint("merge_queue"): bool(self.ui.overview.in_queue()),
            Hint("mark_all"): self.current is self.work and len(self._with_status("ready")) > 1,
            Hint("include", "leave out" * is_picked): bool(file and file.apart),
            Hint("delete", "drop file"): self.current is self.files and bool(file),
            Hint("send_back", f"send {count(len(sheet.comments), 'comment')}"): bool(
                sheet.comments
            ),
            Hint("send_back"): has_files and not sheet.comments,
            self.ui.undo_hint: bool(self.ui.undoable or (entry and entry.last_step)),
            **dict.fromkeys(self.reading_hints(), True),
            Hint("discard"): has_files and not in_diff,
            Hint("move_down", "next file"): len(sheet.files) > 1,
            Hint("scope"): True,
            Hint("side_by_side", "unify" * self.diff.is_split): has_files,
            Hint("checkpoints"): True,
            Hint("zoom"): has_files,
        }
        return self.search_hints() + [hint for hint, applies in offers.items() if applies]

    def drawn(self) -> None:
        if self._look:
            self._look.stop()
        self._look = self.set_timer(LOOK_SECONDS, lambda: self.ui.run(self._looked()))

    def on_row_clicked(self, event: RowClicked) -> None:
        if event.twice:
            self.ui.perform("open")

    async def do_open(self) -> None:
        if self.current is self.timeline:
            chosen = [m for m in self.sheet.timeline if m.id == self.timeline.subject]
            for moment in chosen:
                await commands.revert(
                    self.ui, moment.id, f"checkpoint {moment.id}, {clock(moment.created_at)}"
                )
        elif self.current is self.diff:
            await self.do_comment()
        elif self.session:
            self.enter(self.diff)

    def do_mark(self) -> None:
        if self.current is self.diff:
            self.diff.toggle_range()
        elif self.current is self.work:
            self.ui.marked ^= {self.ui.session.id}
            self.redraw()
        else:
            raise Unavailable("go into the diff to mark lines")
        self.ui.app.main.cursor_moved()

    async def do_mark_all(self) -> None:
        """Mark all the work that is to be reviewed, or none."""
        if not await self.reading.await_survey(SURVEY_SECONDS):
            self.ui.flash("Some of the work is still being read, and is not marked.")
        ready = frozenset(session.id for session in self._with_status("ready", "approved"))
        self.ui.marked = frozenset() if self.ui.marked >= ready else ready
        self.redraw()
        self.ui.app.main.cursor_moved()

    def _with_status(self, *statuses: str) -> list[SessionInfo]:
        """The listed sessions whose work has one of these statuses, and is not landing."""
        entries, ui = self.reading.entries, self.ui
        listed = (s for s in ui.overview.sessions.values() if ui.listed(s) and not s.is_landing)
        return [s for s in listed if (entry := entries.get(s.id)) and entry.status in statuses]

    def _go_past(self, session_id: str) -> None:
        """Select the next work to review, if there is any."""
        order = list(self.ui.overview.sessions)
        start = order.index(session_id) if session_id in order else 0
        ready = [s.id for s in self._with_status("ready") if s.id != session_id]
        if ready:
            self.work.select(min(ready, key=lambda id: (order.index(id) - start) % len(order)))

    async def do_comment(self) -> None:
        session, file, comment = self.ui.session, self.diff.file, self.diff.comment
        if not file:
            raise Unavailable("there is nothing to comment on")
        lines = self.diff.marked_lines() if self.current is self.diff else []
        if comment and self.current is self.diff and not self.diff.range_start:
            await self.ui.ask(forms.edit_form(self.ui, comment))
        elif await self.ui.ask(forms.comment_form(self.ui, session.id, file.path, lines)):
            self.diff.range_start = None
        self.reading.reload_facts()

    async def do_delete(self) -> None:
        if self.current is self.work:
            await trash.delete(self.ui)
        elif self.current is self.diff and (comment := self.diff.comment):
            await self.ui.read(lambda: uncomment(self.ui.core, comment))
            self.reading.reload_facts()
        elif self.current is not self.timeline and (file := self.diff.file):
            await self.drop_here(file)
        else:
            raise Unavailable("there is no file or comment here to remove")

    def do_include(self) -> None:
        apart = [file.path for file in self.sheet.files if file.apart]
        here = self.diff.file.path if self.diff.file else None
        if not apart:
            raise Unavailable("no file stays apart; all of these are approved together")
        if here not in apart:
            # What is picked has been on screen.
            self.enter(self.files)
            self.files.select(next(n for n, file in enumerate(self.sheet.files) if file.apart))
            raise Unavailable(
                f"this one stays apart; press {self.ui.keymap.way_to('include')} to pick it"
            )
        self.toggle_pick(str(here))

    async def do_approve(self) -> None:
        if self.ui.marked:
            if way := await landing.approve_marked(self.ui, self.ui.targets, self._usual_way):
                self._usual_way = way.how
                self.redraw()
            return
        ui, sheet, session = self.ui, self.sheet, self.ui.session
        if self.reading.is_stale:
            self.reading.reload()
            raise Unavailable(
                f"the files had changed; look, then press {ui.keymap.way_to('approve')}"
            )
        picks = sorted(self.picks)

        def prepare() -> approval.Wish:
            waiting = unsigned_wish(session.id)
            wish = self._unfinished.get(session.id) or (waiting and approval.Wish(**waiting))
            return wish or approval.Wish(
                self._usual_way, default_message(ui.core, find_session(session.id))
            )

        wish, places = await ui.read(lambda: (prepare(), destinations_of(ui.core, sheet)))
        form = forms.ApproveForm(ui, sheet, wish._replace(include=picks), places)
        verdict = await ui.ask(form)
        if isinstance(verdict, approval.Approval):
            self._unfinished.pop(session.id, None)
            self._usual_way = verdict.how
            self.enter(self.work)
            self.reading.reload()
            self._go_past(session.id)
            ui.run(landing.follow(ui, [verdict]))
        elif verdict:
            self._unfinished[session.id] = form.wish
            ui.report(verdict)
            self.reading.reload()

    async def do_undo(self) -> None:
        session = self.session
        entry = self.reading.entries.get(session.id) if session else None
        if (
            self.ui.undoable
            or self.ui.undo_lock.locked()
            or not (session and entry and entry.last_step)
        ):
            await trash.undo(self.ui)
        elif await confirm(
            self.ui,
            f"Undo the {entry.last_step} of {session.name}?",
            "All goes back to how it was before.",
            "undo",
        ):
            await commands.take_back(self.ui, session)

    async def do_check(self) -> None:
        def run() -> None:
            row = find_session(session.id)
            if check_of(self.ui.core, row, "") is None:
                raise Unavailable("no trusted .thurbox.toml here sets a check")
            run_check(self.ui.core, row)

        if (session := self.ui.session).id in self.checking:
            raise Unavailable("its check is running")
        self.checking.add(session.id)
        self.redraw()
        try:
            await self.ui.call(run)
        finally:
            self.checking.discard(session.id)
            self.reading.reload_facts()

    async def do_details(self) -> None:
        if not (check := self.sheet.check) or check.status == "not run":
            raise Unavailable("no check has run on these files")
        output = styled.long_text(check.output or "It printed nothing.")
        await self.ui.ask(Reader(self.ui, f"{check.command}: {check.status}", output))

    async def _looked(self) -> None:
        if not (self.display and (session := self.session) and (sheet := self.reading.sheet)):
            return
        await self.ui.call(sheet.review.mark_seen)
        is_due = sheet.files and sheet.check and sheet.check.status == "not run"
        is_quiet = not self.checking and session.state not in BUSY
        if not (is_due and is_quiet):
            return
        is_allowed = await self.ui.read(
            lambda: may_check_unasked(self.ui.core, sheet.review.session)
        )
        if is_allowed and sheet is self.reading.sheet and not self.reading.is_stale:
            await self.do_check()
