"""The three lists beside the diff: the work, its files, and its checkpoints."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

from thurbox.git.diff import FileDiff
from thurbox.ops.review.sheet import Sheet
from thurbox.ops.review.survey import Entry
from thurbox.ops.state.overview import Conflicts, SessionInfo
from thurbox.tui.diff.painting import STATUS_MARKS, counts, shared_start
from thurbox.tui.look import styled
from thurbox.tui.look.sessions import QUEUE_LOOKS, Look, branch_status, look_of
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import clock, count
from thurbox.tui.review.facts import CHECK_LOOKS
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import Row, RowList

T = TypeVar("T")

_SECTIONS = {
    "ready": "To review",
    "error": "Could not be read",
    "left": "Left in its own worktree",
    "landing": "Landing",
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
    "reversal": "reverted",
}
_FLAG_WORDS = {
    "tests-deleted": "tests",
    "tests-skipped": "skips",
    "ci": "CI",
    "thurbox-toml": ".thurbox.toml",
    "lock-file": "lock",
}
_MOMENTS = {
    "start": Look("○", "the start", styled.MUTED),
    "prompt": Look("○", "before the prompt", styled.MUTED),
    "turn": Look("●", "a turn", styled.SUCCESS),
    "saved": Look("○", "", styled.MUTED),
    "move": Look("→", "moved", styled.WARNING),
    "missed": Look("✗", "missed:", styled.WARNING),
    "sync": Look("↓", "sync", styled.SECONDARY),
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
    is_read: bool = False

    def __iter__(self) -> Iterator[Line]:
        file, name = self.file, self.name
        notes = [Part(f"✎{self.comments}", styled.ACCENT)] * bool(self.comments)
        tally = styled.joined([notes, counts(file.added, file.removed)], " ")
        if file.apart and not self.is_picked:
            yield Line([Part(f"{self.indent}○ {name}", styled.MUTED)], tally)
        elif self.is_read:
            yield Line(
                [Part(f"{self.indent}✓", styled.SUCCESS), Part(f" {name}", styled.MUTED)], tally
            )
        else:
            yield Line([Part(self.indent), STATUS_MARKS[file.status], Part(f" {name}")], tally)


class Panel(RowList[Item[T]], can_focus=True, inherit_bindings=False):
    @property
    def subject(self) -> T | None:
        return self.current.subject if self.current else None


def paint(item: Item[T], width: int) -> Sequence[Line]:
    return list(item.lines)


def work_rows(
    ui: Ui, entries: Mapping[str, Entry | None], also: str | None, checking: Collection[str]
) -> list[Row[Item[str]]]:
    """The sessions with work, by section. `also` is listed even if it has nothing to review."""
    sections: dict[str, list[Row[Item[str]]]] = {status: [] for status in _SECTIONS}
    for session in ui.overview.sessions.values():
        entry = entries.get(session.id)
        if (entry or session.id == also) and ui.listed(session):
            lines = _work_lines(ui, session, entry, is_checking=session.id in checking)
            status = entry.status if entry else "settled" if session.id in entries else "ready"
            status = "landing" if session.is_landing else status
            sections[status].append(Row(session.id, Item(session.id, lines), len(lines)))
    rows: list[Row[Item[str]]] = []
    for status, members in sections.items():
        heading = Line(
            [Part(_SECTIONS[status], styled.KEY)], [Part(str(len(members)), styled.MUTED)]
        )
        rows += [Row(status, Item(None, [heading]), selectable=False), *members] if members else []
    return rows


def file_rows(sheet: Sheet, picks: Collection[str]) -> list[Row[Item[int]]]:
    """The work's files as a tree, and below them those that stay apart unless they are picked."""
    commented = Counter(comment.path for comment in sheet.comments)
    apart = len(list(takewhile(lambda file: file.apart, reversed(sheet.files))))
    rows = _tree_rows(sheet.files[: len(sheet.files) - apart], commented, picks, sheet.read)
    if apart:
        heading = Line([Part("Apart", styled.KEY)], [Part(str(apart), styled.MUTED)])
        rows.append(Row("apart", Item(None, [heading]), selectable=False))
    for index, file in list(enumerate(sheet.files))[len(sheet.files) - apart :]:
        line = _FileLine(file, file.path, "", commented[file.path], file.path in picks)
        rows.append(Row(index, Item(index, line)))
    return rows


def _tree_rows(
    files: Sequence[FileDiff],
    commented: Counter[str],
    picks: Collection[str],
    read: Collection[str],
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
                    folder = Line([Part(f"{indent}{'/'.join(path[start:depth])}/", styled.MUTED)])
                    rows.append(Row((index, depth), Item(None, [folder]), selectable=False))
                indent, start = f"{indent} ", depth
        line = _FileLine(
            file, path[-1], indent, commented[file.path], file.path in picks, file.path in read
        )
        rows.append(Row(index, Item(index, line)))
        previous = path
    return rows


def timeline_rows(sheet: Sheet) -> list[Row[Item[int]]]:
    rows = []
    for moment in sheet.timeline:
        if moment.kind == "prompt" and not moment.files:
            continue  # It is the same as the one before.
        look = _MOMENTS.get(moment.kind) or Look("↺", moment.kind, styled.ACCENT)
        words = f"{look.word} {moment.label}".strip()
        if moment.kind in ("turn", "prompt"):
            words = moment.label if moment.kind == "turn" and moment.label else look.word
        said = Part(words, styled.MUTED if look.style == styled.MUTED else "")
        left = [
            Part(f"{look.glyph} ", look.style),
            Part(f"{clock(moment.created_at)} ", styled.MUTED),
            said,
        ]
        right = [Part(count(moment.files, "file"), styled.MUTED)] * bool(moment.files)
        rows.append(Row(moment.id, Item(moment.id, [Line(left, right)])))
    return rows


def _work_lines(
    ui: Ui, session: SessionInfo, entry: Entry | None, *, is_checking: bool
) -> list[Line]:
    look, project = look_of(session), ui.overview.projects[session.project_id].name
    if entry and entry.status in ("approved", "settled"):
        look = Look("✓", "", styled.MUTED if entry.status == "settled" else styled.SUCCESS)
    if session.landing:
        look = QUEUE_LOOKS[session.landing.status]
    if session.id in ui.marked:
        look = Look("✓", "", f"bold {styled.ACCENT}")
    tally = counts(entry.added, entry.removed) if entry else []
    if entry and entry.status == "settled":
        tally = [Part(_STEPS.get(entry.last_step or "", ""), styled.MUTED)]
    host = session.host.partition("@")[0]  # A box has its id after that.
    where = project if host == "local" else f"{project}@{host}"
    about = f"{where} · {count(entry.files, 'file')}" if entry and entry.files else where
    first = Line([Part(f"{look.glyph} ", look.style), Part(session.name)], tally)
    # The conflicts are named on a line of their own.
    shown = session._replace(conflicts=Conflicts())
    if entry and entry.status == "settled":  # It has nothing that could be behind.
        shown = shown._replace(behind=0)
    standing = [branch_status(shown)]
    if entry and entry.check and not session.is_landing:
        glyph, style = CHECK_LOOKS["running" if is_checking else entry.check]
        standing.append([Part(f"{glyph} check", style)])
    lines = [first, Line([Part(f"  {about}", styled.MUTED)], styled.joined(standing, " "))]
    return lines + [Line([Part("  "), *parts]) for parts in _warnings(ui, session, entry) if parts]


def _warnings(ui: Ui, session: SessionInfo, entry: Entry | None) -> tuple[list[Part], list[Part]]:
    """What a session's work conflicts with, and its flags."""

    def group(glyph: str, words: Iterable[str], style: str) -> list[Part]:
        return [Part(f"{glyph} {text}", style)] if (text := ", ".join(words)) else []

    rivals = (rival.name for rival in ui.overview.rivals_of(session))
    conflicts = (
        group("≠", session.conflicts.bases, styled.ERROR),
        group("≈", rivals, styled.WARNING),
    )
    flags = (_FLAG_WORDS.get(flag, flag) for flag in (entry.flagged if entry else ()))
    return styled.joined(conflicts, " "), group("⚑", flags, styled.WARNING)
