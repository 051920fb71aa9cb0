"""The Tasks view: tasks by how far along they are, the schedules, and the selected one's agent."""

from collections import defaultdict
from collections.abc import Sequence
from posixpath import basename
from typing import NamedTuple

from textual.app import ComposeResult
from textual.widget import Widget

from thurbox.model import State
from thurbox.ops.state.overview import ScheduleInfo, SessionInfo, TaskInfo
from thurbox.tui.commands import task as commands
from thurbox.tui.look import styled
from thurbox.tui.look.advice import in_keys
from thurbox.tui.look.hints import Hint, press_to
from thurbox.tui.look.sessions import (
    Look,
    attention_reason,
    headline,
    lines_changed,
    look_of,
    no_window_text,
)
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.tasks import waited_for
from thurbox.tui.look.themes import stylesheet
from thurbox.tui.look.words import clock, count, sentence
from thurbox.tui.pane.terminal import TerminalPane, TerminalTile
from thurbox.tui.ui import Ui, Unavailable
from thurbox.tui.views.base import View
from thurbox.tui.widgets.frames import EmptyState, label
from thurbox.tui.widgets.rows import ListMoves, Row, RowClicked, RowList

_SECTIONS = (("in_progress", "In progress"), ("todo", "To do"), ("done", "Done"))
_STEP_LOOKS = {
    "waiting": Look("◌", "waits for a slot", styled.SECONDARY),
    "starting": Look("◌", "starting", styled.SECONDARY),
}


class Entry(NamedTuple):
    subject: TaskInfo | ScheduleInfo
    session: SessionInfo | None
    attempts: tuple[SessionInfo, ...] = ()  # while there are several


class TaskList(RowList[Entry | Line], can_focus=True, inherit_bindings=False):
    pass


class TasksView(ListMoves, View):
    DEFAULT_CSS = stylesheet(__file__)
    rows: TaskList

    def __init__(self, ui: Ui) -> None:
        super().__init__(ui)
        self.rows = TaskList(_paint, self._moved).add_class("panel")
        self._tile = TerminalTile(ui.app.screens, classes="panel")
        self._empty_state = EmptyState(classes="panel")

    def compose(self) -> ComposeResult:
        yield from (self.rows, self._tile, self._empty_state)

    @property
    def subject(self) -> TaskInfo | ScheduleInfo | None:
        return entry.subject if isinstance(entry := self.rows.current, Entry) else None

    @property
    def session(self) -> SessionInfo | None:
        return entry.session if isinstance(entry := self.rows.current, Entry) else None

    @property
    def selected_task(self) -> TaskInfo | None:
        return self.subject if isinstance(self.subject, TaskInfo) else None

    @property
    def pane(self) -> TerminalPane:
        return self._tile

    @property
    def default_focus(self) -> Widget:
        return self.rows

    def redraw(self) -> None:
        overview, words = self.ui.overview, self.ui.filter.casefold().split()
        tasks = [t for t in overview.tasks if all(word in t.title.casefold() for word in words)]
        sections: list[tuple[str, Sequence[TaskInfo | ScheduleInfo]]] = [
            (name, [task for task in tasks if task.status == status and not task.needs_you])
            for status, name in _SECTIONS
        ]
        sections.insert(2, ("Schedules", overview.schedules))
        sections.insert(0, ("Needs you", [task for task in tasks if task.needs_you]))
        started = defaultdict(list)
        for session in overview.sessions.values():
            started[session.task_id].append(session)
        rows: list[Row[Entry | Line]] = []
        for name, subjects in (section for section in sections if section[1]):
            heading = Line([Part(name, styled.KEY)], [Part(str(len(subjects)), styled.MUTED)])
            rows += [Row((name, "gap"), Line(), selectable=False)] if rows else []
            rows.append(Row(name, heading, selectable=False))
            for subject in subjects:
                its = started[subject.id] if isinstance(subject, TaskInfo) else []
                shown = overview.sessions.get(subject.session_id or "") or next(iter(its), None)
                entry = Entry(subject, shown, tuple(its) if len(its) > 1 else ())
                rows.append(Row((type(subject).__name__, subject.id), entry, 2))
        empty = [Line(), Line([Part(" No match." if words else " No tasks yet.", styled.MUTED)])]
        self.rows.show(rows, empty)
        label(self.rows, [Part("Tasks")], [Part(f"/{self.ui.filter}", styled.ACCENT)] * bool(words))
        self._show_selection()

    def pause(self) -> None:
        self._tile.clear()

    def select_task(self, task_id: int) -> bool:
        return self.rows.select((TaskInfo.__name__, task_id))

    def hints(self) -> list[Hint]:
        subject, hints = self.subject, []
        if self._can_run():
            hints.append(Hint("open", "run"))
        elif self._is_undecided():
            hints.append(Hint("open", "compare"))
        elif self.session:
            hints.append(Hint("open", "go to session"))
        if (session := self.session) and session.state == State.BLOCKED:
            hints.append(Hint("trust" if session.awaits_trust else "view_inbox"))
        hints += [Hint("new", "new task"), Hint("from_issues"), Hint("schedule")]
        if isinstance(subject, TaskInfo):
            hints += [Hint("edit"), Hint("delete", "remove")]
        elif subject:
            hints.append(Hint("delete", "cancel"))
        return [Hint("back", "clear filter")] * bool(self.ui.filter) + hints

    async def do_new(self) -> None:
        if task_id := await commands.create(self.ui):
            self.select_task(task_id)

    async def do_open(self) -> None:
        if isinstance(task := self.subject, TaskInfo) and self._can_run():
            await commands.run(self.ui, task)
        elif self._is_undecided():
            self.ui.perform("compare")
        elif session := self.session:
            await self.ui.app.main.reveal(session.id)

    async def do_edit(self) -> None:
        if isinstance(task := self.subject, TaskInfo):
            await commands.edit(self.ui, task)
        elif task:
            raise Unavailable("to change a schedule, cancel it and write another")

    async def do_delete(self) -> None:
        if isinstance(subject := self.subject, TaskInfo):
            await commands.remove(self.ui, subject)
        elif subject:
            await commands.cancel_schedule(self.ui, subject)

    def on_row_clicked(self, event: RowClicked) -> None:
        if event.twice:
            self.ui.perform("open")

    def _can_run(self) -> bool:
        task = self.subject
        return isinstance(task, TaskInfo) and task.status == "todo" and task.step in (None, "after")

    def _is_undecided(self) -> bool:
        return isinstance(entry := self.rows.current, Entry) and bool(entry.attempts)

    def _moved(self) -> None:
        self._show_selection()
        self.ui.app.main.cursor_moved()

    def _show_selection(self) -> None:
        subject, session, keymap = self.subject, self.session, self.ui.keymap
        self._tile.display, self._empty_state.display = session is not None, session is None
        if session:
            self._tile.show(session.host, session.id, no_window_text(session, keymap))
            label(self._tile, headline(session), attention_reason(session))
            return
        self._tile.clear()
        if isinstance(subject, TaskInfo):
            lines = [[Part(f"{subject.summary}\n", styled.MUTED)]] * (
                subject.summary not in ("", subject.title)
            )
            step = ("open", "run it") if self._can_run() else ("delete", "remove it")
            if subject.error:
                lines.append([Part(f"{sentence(subject.error)}\n", styled.ERROR)])
            elif subject.step == "waiting" and subject.held_reason:
                reason = sentence(in_keys(keymap, subject.held_reason))
                lines.append([Part(f"{reason}.\n", styled.WARNING)])
            elif subject.step == "after":
                lines.append([Part(f"It starts when the work of {waited_for(subject)} lands.\n")])
            if subject.step == "after":
                step = ("open", "start it without waiting")
            self._empty_state.show(subject.title, *lines, press_to(keymap, *step))
        else:
            what = "A task is a worktree, an agent and a prompt in one step"
            self._empty_state.show(what, press_to(keymap, "new", "write one"))


def _paint(entry: Entry | Line, width: int) -> Sequence[Line]:
    if isinstance(entry, Line):
        return [entry]
    subject, session, attempts = entry
    if isinstance(subject, ScheduleInfo):
        when = [Part(clock(subject.scheduled_at), styled.SECONDARY)]
        about = f"   {session.name if session else ''} · {subject.cron or 'once'}"
        first = Line([Part(" ◷ ", styled.SECONDARY), Part(subject.summary)], when)
        return first, Line([Part(about, styled.MUTED)])
    look = _task_look(subject, session)
    title = Part(subject.title, styled.MUTED if subject.status == "done" else "")
    branch = count(len(attempts), "attempt") if attempts else session.branch if session else None
    about = " · ".join(
        filter(None, (f"   #{subject.id}", basename(subject.repo_path or ""), branch))
    )
    if attempts and subject.status != "done":
        signs = [Part(f" {each.glyph}", each.style) for each in map(look_of, attempts)]
        return Line([Part(" ◇ ", styled.SECONDARY), title], signs), Line(
            [Part(about, styled.MUTED)]
        )
    first = Line([Part(f" {look.glyph} ", look.style), title], [Part(look.word, look.style)])
    return first, Line([Part(about, styled.MUTED)], lines_changed(session) if session else [])


def _task_look(task: TaskInfo, session: SessionInfo | None) -> Look:
    if task.status == "done":
        return Look("✓", "", styled.SUCCESS)
    if task.step == "after":
        glyph, style = ("!", styled.WARNING) if task.error else ("◌", styled.SECONDARY)
        return Look(glyph, f"after {waited_for(task)}", style)
    if task.step == "waiting" and task.held_reason:
        return Look("◌", "held back", styled.WARNING)
    if task.error:
        return Look("✗", "could not start", styled.ERROR)
    if task.status == "in_progress":
        return look_of(session) if session else Look("□", "session deleted", styled.MUTED)
    return _STEP_LOOKS.get(task.step or "", Look("○", "", styled.MUTED))
