"""The Review view's panels: what each shows, and moving in and between them."""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from thurbox.ops.state.overview import SessionInfo
from thurbox.store.review import LANDINGS
from thurbox.tui.diff.painting import Emptiness
from thurbox.tui.diff.panel import DiffPanel
from thurbox.tui.look import styled
from thurbox.tui.look.hints import press_to
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.themes import stylesheet
from thurbox.tui.look.words import count, sentence
from thurbox.tui.review import lists
from thurbox.tui.review.facts import facts
from thurbox.tui.review.lists import Panel
from thurbox.tui.review.reading import Reading
from thurbox.tui.review.reply import ReplyLines
from thurbox.tui.ui import Ui
from thurbox.tui.views.base import View
from thurbox.tui.widgets.frames import label
from thurbox.tui.widgets.lines import Lines

SCOPES = {"branch": "whole branch", "turn": "last turn", "unseen": "since you last looked"}
_NOTHING = {"turn": "No changes in the last turn", "unseen": "Nothing new"}


class Panels(View):
    DEFAULT_CSS = stylesheet(__file__)
    SCOPED_CSS = False  # Some rules go by the screen's size.

    def __init__(self, ui: Ui) -> None:
        super().__init__(ui)
        self.reading = Reading(ui, self._draw)
        self.checking: set[str] = set()
        self.work: Panel[str] = Panel(lists.paint, self._work_moved, "work")
        self.files: Panel[int] = Panel(lists.paint, self._file_moved, "files")
        self.timeline: Panel[int] = Panel(lists.paint, self._moment_moved, "timeline")
        self.diff = DiffPanel(self._line_moved)
        self.current: Panel[str] | Panel[int] | DiffPanel = self.work
        self._facts, self._reply = Lines(id="facts"), ReplyLines(ui)
        self._also: str | None = None
        self._drawn: object = None
        self._drawn_session: object = None
        self._is_following = False
        self._usual_scope = self.reading.scope
        self._picks: set[tuple[str | None, str]] = set()  # by session, files that would stay apart

    def compose(self) -> ComposeResult:
        panels = (panel.add_class("panel") for panel in (self.work, self.files, self.timeline))
        yield Vertical(*panels, id="lists")
        yield Vertical(self._reply, self.diff, self._facts, id="reading")

    @property
    def session(self) -> SessionInfo | None:
        return self.ui.overview.sessions.get(self.work.subject or "")

    @property
    def default_focus(self) -> Widget:
        return self.current

    @property
    def picks(self) -> set[str]:
        """The selected session's files that are to be approved although they are apart."""
        apart = (
            [file.path for file in self.reading.sheet.files if file.apart]
            if self.reading.sheet
            else []
        )
        return {path for path in apart if (self.work.subject, path) in self._picks}

    def toggle_pick(self, path: str) -> None:
        self._picks ^= {(self.work.subject, path)}
        if sheet := self.reading.sheet:
            self.files.show(lists.file_rows(sheet, self.picks))
        self._draw_sheet()
        self.ui.app.main.cursor_moved()

    def redraw(self) -> None:
        self._draw()
        self.reading.catch_up()

    def pause(self) -> None:
        self.reading.forget()
        self._also = None
        self.enter(self.work)

    def select(self, session_id: str) -> bool:
        session = self.ui.overview.sessions.get(session_id)
        # The sidebar's count is at hand before the survey has come.
        if (
            session
            and session_id not in self.reading.entries
            and (session.added or session.removed)
        ):
            self.insist_on(session_id)
        return self.work.select(session_id)

    def insist_on(self, session_id: str) -> None:
        """Select a session even if it has nothing to review."""
        self._also = session_id
        self._draw()
        self.work.select(session_id)

    def drawn(self) -> None:
        """Called when another sheet has come on screen."""

    def enter(self, panel: Panel[str] | Panel[int] | DiffPanel) -> None:
        self.current, self.reading.is_held = panel, panel is not self.work
        self.set_class(panel is self.diff, "-in-diff")
        if panel is not self.diff:
            self.remove_class("-zoomed")
            if self.diff.sought:
                self.diff.search("", self.diff.cursor)
        if self.display:
            self.screen.set_focus(panel)
        if panel is self.timeline:
            self._moment_moved()
        elif panel is self.work and isinstance(self.reading.scope, int):
            self.set_scope(self._usual_scope)
        if panel is self.work and self.reading.is_stale:
            self.reading.reload()
        self.ui.app.main.cursor_moved()

    def set_scope(self, scope: str | int) -> None:
        self.reading.scope = scope
        self._usual_scope = scope if isinstance(scope, str) else self._usual_scope
        self.reading.catch_up()

    def on_descendant_focus(self) -> None:
        clicked = self.screen.focused
        if isinstance(clicked, Panel | DiffPanel) and clicked is not self.current:
            self.enter(clicked)

    def do_down(self) -> None:
        self.current.step(1)

    def do_up(self) -> None:
        self.current.step(-1)

    def do_page_down(self) -> None:
        self.diff.page(1)

    def do_page_up(self) -> None:
        self.diff.page(-1)

    def do_first(self) -> None:
        self.current.jump(-1)

    def do_last(self) -> None:
        self.current.jump(1)

    def do_right(self) -> None:
        self.enter(self.files if self.current is self.work else self.diff)

    def do_left(self) -> None:
        back = self.timeline if isinstance(self.reading.scope, int) else self.files
        self.enter(back if self.current is self.diff else self.work)

    def do_next_panel(self) -> None:
        order = [self.work, self.files, self.diff, self.timeline, self.work]
        self.enter(order[order.index(self.current) + 1])  # type: ignore[arg-type]

    def do_checkpoints(self) -> None:
        self.enter(self.work if self.current is self.timeline else self.timeline)

    def do_back(self) -> None:
        if self.diff.range_start:
            self.diff.toggle_range()
            self.ui.app.main.cursor_moved()
        elif self.current is self.work:
            super().do_back()
        else:
            self.enter(self.work)

    def do_move_down(self) -> None:
        self.diff.open_file(self.diff.file_number)

    def do_move_up(self) -> None:
        self.diff.open_file(max(self.diff.file_number - 2, 0))

    def do_next_hunk(self) -> None:
        self.enter(self.diff)
        self.diff.next_change(1)

    def do_previous_hunk(self) -> None:
        self.enter(self.diff)
        self.diff.next_change(-1)

    def do_zoom(self) -> None:
        self.enter(self.diff)
        self.toggle_class("-zoomed")

    def do_side_by_side(self) -> None:
        self.diff.toggle_split()

    def do_scope(self) -> None:
        names = [*SCOPES, *SCOPES]
        self.set_scope(names[names.index(str(self._usual_scope)) + 1])

    def do_reload(self) -> None:
        self.reading.reload()

    def _work_moved(self) -> None:
        self.reading.choose(self.work.subject)
        self._draw_sheet()
        self.ui.app.main.cursor_moved()

    def _file_moved(self) -> None:
        if self.files.subject is not None and not self._is_following:
            self.diff.open_file(self.files.subject)

    def _moment_moved(self) -> None:
        if self.timeline.subject is not None and self.current is self.timeline:
            self.set_scope(self.timeline.subject)

    def _line_moved(self) -> None:
        self._is_following = True
        self.files.select(self.diff.file_number - 1)
        self._is_following = False
        self._label_diff()
        self.ui.app.main.cursor_moved()

    def _draw(self) -> None:
        reading = self.reading
        nothing = "Looking…" if reading.is_surveying else "No match." if self.ui.filter else "None."
        rows = lists.work_rows(self.ui, reading.entries, self._also, self.checking)
        self.work.show(rows, [Line([Part(f" {nothing}", styled.MUTED)])])
        label(
            self.work,
            [Part("Work")],
            styled.joined(
                [
                    [Part(f"{len(self.ui.marked)} marked", styled.ACCENT)] * bool(self.ui.marked),
                    [Part(f"/{self.ui.filter}", styled.ACCENT)] * bool(self.ui.filter),
                ]
            ),
        )
        self._work_moved()

    def _draw_sheet(self) -> None:
        reading, session = self.reading, self.session
        sheet = reading.sheet if session else None
        self.diff.say(self._emptiness())
        if sheet is not self._drawn or not sheet:
            is_other = not sheet or sheet.review.session.id != self._drawn_session
            self._drawn, self._drawn_session = sheet, sheet and sheet.review.session.id
            if is_other:
                self.diff.show([], [])
            self._reply.say(sheet.reply if sheet else None)
            self._is_following = True
            self.files.show(lists.file_rows(sheet, self.picks) if sheet else [])
            self._is_following = False
            self.timeline.show(lists.timeline_rows(sheet) if sheet else [])
            self.diff.show(*((sheet.files, sheet.comments, sheet.read) if sheet else ([], [])))
            if is_other or not isinstance(reading.scope, int):
                self.timeline.jump(-1)
            self._moment_moved()
            self.drawn()
        read = sum(file.path in sheet.read for file in sheet.files) if sheet else 0
        label(self.files, [Part("Files")], [Part(f"{read} read")] * bool(read))
        label(self.timeline, [Part("Checkpoints")])
        self._label_diff()
        lines: list[Line] = []
        if session and sheet:
            is_checking = session.id in self.checking
            lines += facts(
                self.ui,
                session,
                sheet,
                reading.entries.get(session.id),
                self.picks,
                is_checking=is_checking,
                is_stale=reading.is_stale,
            )
        self._facts.styles.height = len(lines)
        self._facts.show(*lines)

    def _label_diff(self) -> None:
        sheet, session, file = self.reading.sheet, self.session, self.diff.file
        if not (sheet and session):
            return label(self.diff, [Part("Diff")])
        scope = SCOPES.get(str(sheet.scope)) or f"checkpoint {sheet.scope}"
        name = [Part(session.name, "bold $foreground")]
        title = styled.joined(
            [name, [Part(scope, styled.MUTED if sheet.scope == "branch" else styled.ACCENT)]]
        )
        where = f"{file.path} · {self.diff.file_number}/{len(sheet.files)}" if file else ""
        found = f"/{self.diff.sought}: {count(self.diff.matches, 'line')}"
        search = [Part(found, styled.ACCENT if self.diff.matches else styled.ERROR)]
        below = [search * bool(self.diff.sought), [Part(where)] * bool(where)]
        return label(self.diff, title, styled.joined(below))

    def _emptiness(self) -> Emptiness:
        reading, keymap = self.reading, self.ui.keymap
        if not self.session:
            why = "An agent's work is listed here once it has changed a file."
            return Emptiness("Nothing to review", why, press_to(keymap, "new", "start one"))
        if reading.error:
            retry = press_to(keymap, "reload", "try again")
            return Emptiness("It could not be read", sentence(reading.error), retry)
        if not reading.sheet:
            return Emptiness()
        if words := _NOTHING.get(str(reading.sheet.scope)):
            return Emptiness(words, "", press_to(keymap, "scope", "see more"))
        entry = reading.entries.get(self.session.id)
        if entry and entry.left_behind:
            why = f"It works in the worktree of {self.session.owner or 'another session'} now."
            return Emptiness(
                "Its work is in its own worktree", why, press_to(keymap, "share", "move it back")
            )
        if not (entry and entry.last_step in LANDINGS and reading.scope == "branch"):
            return Emptiness("No changes")
        keys = press_to(keymap, "delete", "delete the session")
        return Emptiness(f"Merged into {entry.base_branch}", "None of it is left to review.", keys)
