"""A task's attempts side by side, and the diff between two of them."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.widget import Widget

from thurbox.git.diff import FileDiff
from thurbox.ops.actions import attempts, review
from thurbox.ops.actions.framework import Json
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.unasked import may_check_unasked
from thurbox.ops.state.overview import SessionInfo, TaskInfo
from thurbox.ops.tasks.comparing import unchecked
from thurbox.ops.tasks.lifecycle import find_task
from thurbox.tui.dialogs.base import Dialog
from thurbox.tui.diff.painting import Emptiness, counts
from thurbox.tui.diff.panel import DiffPanel
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.sessions import look_of
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.tasks import attempt_labels, attempts_at
from thurbox.tui.look.usage import dollars
from thurbox.tui.look.words import count
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.frames import label
from thurbox.tui.widgets.lines import Lines
from thurbox.tui.widgets.rows import ListMoves, Row, RowClicked, RowList

_RUNNING = "running"
_CHECKS = {
    "passed": ("✓ passed", styled.SUCCESS),
    "failed": ("✗ failed", styled.ERROR),
    "not run": ("not run", styled.MUTED),
    _RUNNING: ("◐ running", styled.SECONDARY),
}
# Each column's heading and width, and the table's least width that has room for it.
_COLUMNS = (
    ("State", 10, 90),
    ("Check", 11, 0),
    ("Files", 7, 70),
    ("Lines", 13, 0),
    ("Time", 8, 56),
    ("Cost", 7, 56),
)
_MESSAGE_LINES = 2
_ROW_HEIGHT = _MESSAGE_LINES + 2
_FRAME_HEIGHT = 5  # borders, padding, headings and hints


class Decision(NamedTuple):
    session_id: str
    is_picked: bool  # or else it is to be reviewed


class _Entry(NamedTuple):
    session: SessionInfo
    label: str
    facts: Json  # empty until they are read
    is_marked: bool


class Compare(ListMoves, Dialog[Decision]):
    DEFAULT_CSS = """
    Compare #frame { width: 112; }
    Compare #frame #hints { margin-top: 0; }
    Compare RowList { height: 1fr; }
    """
    KEYS: ClassVar = {"y": "pick"}
    rows: RowList[_Entry]

    def __init__(self, ui: Ui, task: TaskInfo) -> None:
        super().__init__(ui, task.title)
        self.rows = RowList(_paint, self.show_hints)
        self._headings = Lines()
        self._subject = task
        self._facts: dict[str, Json] = {}
        self._marked: str | None = None
        self._read_at: object = None  # how the attempts stood when the facts were last asked for
        self._is_reading = False
        self._to_check: list[str] = []  # The first is running.
        self._checked_unasked: set[tuple[str, int]] = set()

    def body(self) -> Iterable[Widget]:
        return self._headings, self.rows

    def hints(self) -> list[Hint]:
        if not (entry := self.rows.current):
            return super().hints()
        hints = [Hint("open", "review it")]
        if other := self._other():
            hints = [Hint("pick", "keep this one", "y"), *hints]
            hints.append(Hint("compare", f"diff from {other.label}"))
        if len(self.rows.rows) > 2:
            hints.append(Hint("mark", "unmark" if entry.is_marked else "mark"))
        hints += [Hint("check")] * bool(self._waiting_for_a_check())
        return [*hints, Hint("back", "close")]

    def begin(self) -> None:
        super().begin()
        if session := self.ui.view.session:
            self.rows.select(session.id)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show)

    def redraw(self) -> None:
        self._show()
        if not self._is_reading and self._standing() != self._read_at:
            self._is_reading = True
            self.ui.run(self._read())

    def do_open(self) -> None:
        if entry := self.rows.current:
            self.close(Decision(entry.session.id, is_picked=False))

    def do_pick(self) -> None:
        if (entry := self.rows.current) and self._other():
            self.close(Decision(entry.session.id, is_picked=True))

    def do_mark(self) -> None:
        if entry := self.rows.current:
            self._marked = None if entry.is_marked else entry.session.id
            self._show()

    def do_check(self) -> None:
        self._check(self._waiting_for_a_check())

    async def do_compare(self) -> None:
        if (new := self.rows.current) and (old := self._other()):
            ids = (old.session.id, new.session.id)
            task_id, core = self._subject.id, self.ui.core
            files = await self.ui.call(
                lambda: attempts.changed_files(core, find_task(task_id), *map(find_session, ids))
            )
            if self.ui.dialog is self:
                await self.ui.ask(Difference(self.ui, f"{old.label} → {new.label}", files))

    def on_row_clicked(self, event: RowClicked) -> None:
        if event.twice:
            self.do_open()

    def _other(self) -> _Entry | None:
        """The attempt to diff from: the marked one, or else the one above the cursor."""
        entries, current = [row.value for row in self.rows.rows], self.rows.current
        if current is None or len(entries) < 2:
            return None
        marked = (entry for entry in entries if entry.is_marked and entry != current)
        return next(marked, entries[entries.index(current) - 1])

    def _sessions(self) -> list[SessionInfo]:
        return attempts_at(self.ui.overview, self._subject.id)

    def _standing(self) -> object:
        sessions = [(s.id, s.state, s.state_since, s.added, s.removed) for s in self._sessions()]
        return sessions, tuple(self._to_check)

    def _waiting_for_a_check(self) -> list[str]:
        return [id for id in unchecked(list(self._facts.values())) if id not in self._to_check]

    def _show(self) -> None:
        sessions = self._sessions()
        labels, rows = attempt_labels(sessions), []
        for session in sessions:
            facts = self._facts.get(session.id, {})
            facts = facts | {"check": _RUNNING} if session.id in self._to_check[:1] else facts
            entry = _Entry(session, labels[session.id], facts, session.id == self._marked)
            rows.append(Row(session.id, entry, _ROW_HEIGHT))
        self.rows.show(rows, [Line([Part("Every attempt is deleted.", styled.MUTED)])])
        self.frame.styles.height = _FRAME_HEIGHT + _ROW_HEIGHT * max(len(rows), 1)
        headings = [[Part(heading, styled.MUTED)] for heading, *_ in _COLUMNS]
        cells = _cells(headings, self.rows.size.width - 2)
        self._headings.show(Line([Part("    Attempt", styled.MUTED)], [*cells, Part(" ")]))
        label(self.frame, [Part(self._subject.title)], [Part(count(len(rows), "attempt"))])
        self.show_hints()

    async def _read(self) -> None:
        def read() -> tuple[list[Json], list[str]]:
            rows = attempts.compare(core, find_task(self._subject.id))
            return rows, [id for id in unchecked(rows) if may_check_unasked(core, find_session(id))]

        core = self.ui.core
        try:
            while self._standing() != self._read_at and not self.answer.done():
                self._read_at = self._standing()
                rows, allowed = await self.ui.call(read) if self._sessions() else ([], [])
                self._facts = {row["session_id"]: row for row in rows}
                # Once a turn: a check that changes the files would otherwise never stop.
                turns = {(s.id, s.state_since) for s in self._sessions() if s.id in allowed}
                new = {id for id, _ in turns - self._checked_unasked}
                self._checked_unasked |= turns
                self._check([id for id in self._waiting_for_a_check() if id in new])
        finally:
            self._is_reading = False

    def _check(self, session_ids: Sequence[str]) -> None:
        was_idle = not self._to_check
        self._to_check += session_ids
        if was_idle and self._to_check:
            self.ui.run(self._run_checks())
        self._show()

    async def _run_checks(self) -> None:
        def run(session_id: str) -> Json:
            return review.run_check(self.ui.core, find_session(session_id))

        while self._to_check and not self.answer.done():
            session_id = self._to_check[0]
            try:
                status = (await self.ui.call(partial(run, session_id)))["status"]
                if facts := self._facts.get(session_id):
                    self._facts[session_id] = facts | {"check": status}
            except Exception as error:
                self.complain(error)
            del self._to_check[0]
            if not self.answer.done():
                self.redraw()


class Difference(Dialog[None]):
    """The diff between two attempts, to read only."""

    DEFAULT_CSS = """
    Difference #frame { width: 100%; height: 100%; padding: 0 1; background: $background; }
    Difference #frame DiffPanel { height: 1fr; }
    """

    def __init__(self, ui: Ui, heading: str, files: Sequence[FileDiff]) -> None:
        super().__init__(ui, heading)
        self._heading, self._files = heading, files
        self._diff = DiffPanel(self._label).remove_class("panel")  # The dialog frames it.

    def body(self) -> Iterable[Widget]:
        yield self._diff

    def hints(self) -> list[Hint]:
        moves = [Hint("next_hunk"), Hint("right", "next file")]
        moves.append(Hint("side_by_side", "unify" * self._diff.is_split))
        return [*moves * bool(self._files), Hint("back", "back")]

    def begin(self) -> None:
        super().begin()
        self._diff.say(Emptiness("Their files are the same"))
        self._diff.show(self._files, [])
        self.set_focus(self._diff)

    def do_down(self) -> None:
        self._diff.step(1)

    def do_up(self) -> None:
        self._diff.step(-1)

    def do_page_down(self) -> None:
        self._diff.page(1)

    def do_page_up(self) -> None:
        self._diff.page(-1)

    def do_first(self) -> None:
        self._diff.jump(-1)

    def do_last(self) -> None:
        self._diff.jump(1)

    def do_right(self) -> None:
        self._diff.open_file(self._diff.file_number)

    def do_left(self) -> None:
        self._diff.open_file(max(self._diff.file_number - 2, 0))

    def do_next_hunk(self) -> None:
        self._diff.next_change(1)

    def do_previous_hunk(self) -> None:
        self._diff.next_change(-1)

    def do_side_by_side(self) -> None:
        self._diff.toggle_split()
        self.show_hints()

    def _label(self) -> None:
        if file := self._diff.file:
            where = f"{file.path} · {self._diff.file_number}/{len(self._files)}"
            label(self.frame, [Part(self._heading)], [Part(where)])


def _paint(entry: _Entry, width: int) -> Sequence[Line]:
    look, facts = look_of(entry.session), entry.facts
    name = [
        Part("✓" if entry.is_marked else " ", styled.ACCENT),
        Part(f"{look.glyph} ", look.style),
        Part(entry.label, f"bold {styled.ACCENT}" if entry.is_marked else styled.BOLD),
    ]
    unknown = [Part("–" if facts else "", styled.FAINT)]
    check, files = facts.get("check"), facts.get("files")
    worked, cost = facts.get("worked_ms"), entry.session.cost_usd
    values = [
        [Part(look.word, look.style)],
        [Part(*_CHECKS[check])] if check else unknown,
        unknown if files is None else [Part(str(files))],
        counts(facts.get("added") or 0, facts.get("removed") or 0) or unknown,
        unknown if worked is None else [Part(_duration(worked))],
        unknown if cost is None else [Part(dollars(cost))],
    ]
    text, style = facts.get("reply") or "", styled.MUTED
    if error := facts.get("error") or entry.session.error:
        text, style = error, styled.ERROR
    words = " ".join(text[: width * _ROW_HEIGHT].split())
    wrapped = textwrap.wrap(words, max(width - 4, 8), max_lines=_MESSAGE_LINES, placeholder="…")
    message = [Line([Part(f"   {line}", style)]) for line in wrapped]
    return [Line(name, _cells(values, width)), *message, *[Line()] * _ROW_HEIGHT][:_ROW_HEIGHT]


def _cells(values: Sequence[Sequence[Part]], width: int) -> list[Part]:
    """The values in their columns, less those that the width has no room for."""
    return [
        part
        for parts, (_, size, least) in zip(values, _COLUMNS, strict=True)
        if width >= least
        for part in styled.lay_out(Line(parts), size)
    ]


def _duration(milliseconds: int) -> str:
    minutes, seconds = divmod(milliseconds // 1000, 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"
