"""The three lists beside the diff: the work, its files, and its checkpoints."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

from thurbox.git.diff import FileDiff
from thurbox.ops.review.sheet import Sheet
from thurbox.ops.review.survey import Entry
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.look import ink
from thurbox.tui.look.ink import Line, Part
from thurbox.tui.look.sessions import Look, look_of, standing
from thurbox.tui.look.words import clock, count
from thurbox.tui.review.painting import STATUS_MARKS, counts, shared_start
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import Row, RowList

T = TypeVar("T")

_SECTIONS = {
    "ready": "To review",
    "error": "Could not be read",
    "approved": "Approved",
    "working": "Still working",
    "settled": "Nothing left",
}
_STEPS = {
    "merge": "merged",
    "squash": "squashed",
    "rebase": "rebased",
    "drop": "dropped",
    "discard": "discarded",
    "push": "pushed",
}
_MOMENTS = {
    "start": Look("○", "the start", ink.MUTED),
    "prompt": Look("○", "before the prompt", ink.MUTED),
    "turn": Look("●", "a turn", ink.SUCCESS),
    "saved": Look("○", "", ink.MUTED),
    "move": Look("→", "moved", ink.WARNING),
    "missed": Look("✗", "missed:", ink.WARNING),
    "sync": Look("↓", "sync", ink.SECONDARY),
}


class Item(NamedTuple, Generic[T]):
    subject: T | None
    lines: Iterable[Line]


@dataclass(slots=True)
class _FileLine:
    """A file's line, drawn only when it is on screen, since a diff may have tens of thousands."""

    file: FileDiff
    name: str
    indent: str
    comments: int
    is_picked: bool

    def __iter__(self) -> Iterator[Line]:
        file, name = self.file, self.name
        notes = [Part(f"✎{self.comments}", ink.ACCENT)] * bool(self.comments)
        tally = ink.joined([notes, counts(file.added, file.removed)], " ")
        if file.apart and not self.is_picked:
            yield Line([Part(f"{self.indent}○ {name}", ink.MUTED)], tally)
        else:
            yield Line([Part(self.indent), STATUS_MARKS[file.status], Part(f" {name}")], tally)


class Panel(RowList[Item[T]], can_focus=True, inherit_bindings=False):
    @property
    def subject(self) -> T | None:
        return self.current.subject if self.current else None


def paint(item: Item[T], width: int) -> Sequence[Line]:
    return list(item.lines)


def work_rows(
    ui: Ui, entries: Mapping[str, Entry | None], also: str | None
) -> list[Row[Item[str]]]:
    """The sessions with work, by section. `also` is listed even if it has nothing to review."""
    sections: dict[str, list[Row[Item[str]]]] = {status: [] for status in _SECTIONS}
    for session in ui.overview.sessions.values():
        entry = entries.get(session.id)
        if (entry or session.id == also) and ui.listed(session):
            lines = _work_lines(session, entry, ui.overview.projects[session.project_id].name)
            status = entry.status if entry else "settled" if session.id in entries else "ready"
            sections[status].append(Row(session.id, Item(session.id, lines), 2))
    rows: list[Row[Item[str]]] = []
    for status, members in sections.items():
        heading = Line([Part(_SECTIONS[status], ink.KEY)], [Part(str(len(members)), ink.MUTED)])
        rows += [Row(status, Item(None, [heading]), selectable=False), *members] if members else []
    return rows


def file_rows(sheet: Sheet, picks: Collection[str]) -> list[Row[Item[int]]]:
    """The work's files as a tree, and below them those that stay apart unless they are picked."""
    commented = Counter(comment.path for comment in sheet.comments)
    apart = len(list(takewhile(lambda file: file.apart, reversed(sheet.files))))
    rows = _tree_rows(sheet.files[: len(sheet.files) - apart], commented, picks)
    if apart:
        heading = Line([Part("Apart", ink.KEY)], [Part(str(apart), ink.MUTED)])
        rows.append(Row("apart", Item(None, [heading]), selectable=False))
    for index, file in list(enumerate(sheet.files))[len(sheet.files) - apart :]:
        line = _FileLine(file, file.path, "", commented[file.path], file.path in picks)
        rows.append(Row(index, Item(index, line)))
    return rows


def _tree_rows(
    files: Sequence[FileDiff], commented: Counter[str], picks: Collection[str]
) -> list[Row[Item[int]]]:
    """A tree in which a folder that holds only another shares its row."""
    paths = [tuple(file.path.split("/")) for file in files]
    children: dict[tuple[str, ...], set[str]] = {}
    for path in paths:
        for depth, name in enumerate(path):
            children.setdefault(path[:depth], set()).add(name)
    rows: list[Row[Item[int]]] = []
    previous: tuple[str, ...] = ()
    for index, (file, path) in enumerate(zip(files, paths, strict=True)):
        known, indent, start = shared_start(previous[:-1], path[:-1]), "", 0
        for depth in range(1, len(path)):
            if depth == len(path) - 1 or len(children[path[:depth]]) > 1:
                if depth > known:
                    folder = Line([Part(f"{indent}{'/'.join(path[start:depth])}/", ink.MUTED)])
                    rows.append(Row((index, depth), Item(None, [folder]), selectable=False))
                indent, start = f"{indent} ", depth
        line = _FileLine(file, path[-1], indent, commented[file.path], file.path in picks)
        rows.append(Row(index, Item(index, line)))
        previous = path
    return rows


def timeline_rows(sheet: Sheet) -> list[Row[Item[int]]]:
    rows = []
    for moment in sheet.timeline:
        if moment.kind == "prompt" and not moment.files:
            continue  # It is the same as the one before.
        look = _MOMENTS.get(moment.kind) or Look("↺", moment.kind, ink.ACCENT)
        words = f"{look.word} {moment.label}".strip()
        if moment.kind in ("turn", "prompt"):
            words = moment.label if moment.kind == "turn" and moment.label else look.word
        said = Part(words, ink.MUTED if look.style == ink.MUTED else "")
        left = [
            Part(f"{look.glyph} ", look.style),
            Part(f"{clock(moment.created_at)} ", ink.MUTED),
            said,
        ]
        right = [Part(count(moment.files, "file"), ink.MUTED)] * bool(moment.files)
        rows.append(Row(moment.id, Item(moment.id, [Line(left, right)])))
    return rows


def _work_lines(session: SessionInfo, entry: Entry | None, project: str) -> tuple[Line, Line]:
    look = look_of(session)
    if entry and entry.status in ("approved", "settled"):
        look = Look("✓", "", ink.MUTED if entry.status == "settled" else ink.SUCCESS)
    tally = counts(entry.added, entry.removed) if entry else []
    if entry and entry.status == "settled":
        tally = [Part(_STEPS.get(entry.last_step or "", ""), ink.MUTED)]
    host = session.host.partition("@")[0]  # A box has its id after that.
    where = project if host == "local" else f"{project}@{host}"
    about = f"{where} · {count(entry.files, 'file')}" if entry and entry.files else where
    first = Line([Part(f"{look.glyph} ", look.style), Part(session.name)], tally)
    return first, Line([Part(f"  {about}", ink.MUTED)], standing(session))
