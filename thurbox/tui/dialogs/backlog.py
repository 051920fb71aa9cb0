"""Picking GitHub issues to start tasks from, and deciding on a fork's pull request."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

from textual.widget import Widget
from textual.widgets import Static

from thurbox.ops.review.backlog import Issue, OpenedPullRequest
from thurbox.ops.review.from_pull_request import FORK_RISK, SHORTEST_COMMIT
from thurbox.tui.dialogs.base import Dialog
from thurbox.tui.dialogs.typing import LIST_KEYS, TypingDialog, text_input
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import count
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.frames import label
from thurbox.tui.widgets.lines import Lines
from thurbox.tui.widgets.rows import ListMoves, Row, RowClicked, RowList

_PREVIEW_CHARACTERS = 3000

# The open issues, and by URL the task that was made from each of some.
Loaded = tuple[Sequence[Issue], Mapping[str, int]]


class _Entry(NamedTuple):
    issue: Issue
    task_id: int | None
    is_marked: bool


class IssuePicker(ListMoves, TypingDialog[list[Issue]]):
    """A repository's open issues, narrowed by typing, above the text of the selected one."""

    DEFAULT_CSS = """
    IssuePicker #frame { width: 104; height: 32; }
    IssuePicker RowList { height: 1fr; margin-top: 1; }
    IssuePicker #text { height: 1fr; }
    """
    KEYS = LIST_KEYS | {"tab": "mark"}
    rows: RowList[_Entry]

    def __init__(self, ui: Ui, heading: str, load: Callable[[], Loaded]) -> None:
        """`load` runs off the UI thread."""
        super().__init__(ui, heading)
        self._heading, self._load = heading, load
        self._query = text_input(
            placeholder="Type words of a title, a number, a label or an author"
        )
        self.rows = RowList(_paint, self._preview)
        self._rule, self._text = Lines(), Static(id="text")
        self._loaded: Loaded | None = None
        self._marked: dict[int, Issue] = {}

    def body(self) -> Iterable[Widget]:
        return self._query, self.rows, self._rule, self._text

    def hints(self) -> list[Hint]:
        chosen = len(self._chosen())
        hints = [Hint("open", f"start {count(chosen, 'task')}", "Enter")] * bool(chosen)
        hints += [Hint("mark", "mark", "Tab")] * bool(self.rows.current)
        return [*hints, Hint("back", "cancel", "Esc")]

    def begin(self) -> None:
        super().begin()
        self.set_focus(self._query)
        self._show()
        self.ui.run(self._ask_github())

    async def edited(self) -> None:
        self._show()

    def do_mark(self) -> None:
        if entry := self.rows.current:
            if not self._marked.pop(entry.issue.number, None):
                self._marked[entry.issue.number] = entry.issue
            self._show()
            self.rows.step(1)

    def do_open(self) -> None:
        if chosen := self._chosen():
            self.close(chosen)

    def on_row_clicked(self, event: RowClicked) -> None:
        if event.twice:
            self.do_mark()

    def _chosen(self) -> list[Issue]:
        current = self.rows.current
        return list(self._marked.values()) or ([current.issue] if current else [])

    async def _ask_github(self) -> None:
        try:
            self._loaded = await self.ui.call(self._load)
        except Exception as error:
            self.rows.show([])
            self.complain(error)
        else:
            self._show()

    def _show(self) -> None:
        issues, tasks = self._loaded or ((), {})
        words = self._query.value.casefold().split()
        rows = [
            Row(issue.number, _Entry(issue, tasks.get(issue.url), issue.number in self._marked))
            for issue in issues
            if all(word in _searched(issue) for word in words)
        ]
        empty = "Nothing matches." if issues else "No issue is open."
        empty = empty if self._loaded else "Asking GitHub…"
        self.rows.show(rows, [Line([Part(f" {empty}", styled.MUTED)])])
        facts = [f"{len(issues)} open"] * bool(issues)
        facts += [f"{len(self._marked)} marked"] * bool(self._marked)
        label(self.frame, [Part(self._heading)], [Part(" · ".join(facts))])
        self._preview()

    def _preview(self) -> None:
        words, body = [], ""
        if entry := self.rows.current:
            words, body = [*by_whom(entry.issue), Part(" ")], entry.issue.body or "It has no text."
        self._rule.show(Line(words, filler=Part("─", styled.FAINT)))
        self._text.update(styled.content([Part(body[:_PREVIEW_CHARACTERS])]))
        self.show_hints()


class ForkWarning(Dialog[Literal["trusted", "box"]]):
    DEFAULT_CSS = """
    ForkWarning #frame { border: round $warning; border-title-color: $text-warning; }
    """
    KEYS: ClassVar = {"y": "yes", "b": "box"}

    def __init__(self, ui: Ui, pr: OpenedPullRequest, *, has_boxes: bool) -> None:
        super().__init__(ui, f"Pull request {pr.number} comes from a fork")
        self._pr, self._has_boxes = pr, has_boxes

    def body(self) -> Iterable[Widget]:
        pr = self._pr
        parts = [
            Part(f"{pr.title}\n", styled.BOLD),
            Part(
                f"by {pr.author}, in {pr.fork} at {pr.commit[:SHORTEST_COMMIT]}\n\n", styled.MUTED
            ),
            Part(f"{FORK_RISK} Nothing of it is here yet. Read it first:\n\n"),
            Part(f"{pr.url}/files", styled.ACCENT),
        ]
        yield Static(styled.content(parts))

    def hints(self) -> list[Hint]:
        box = [Hint("box", "use a container or VM", "b")] * self._has_boxes
        return [*box, Hint("yes", "let it run as you", "y"), Hint("back", "cancel", "Esc")]

    def do_yes(self) -> None:
        self.close("trusted")

    def do_box(self) -> None:
        if self._has_boxes:
            self.close("box")


def by_whom(issue: Issue) -> list[Part]:
    """Who wrote an issue, and whether that is a stranger."""
    stranger = [Part(", who is not a member or a collaborator", styled.WARNING)]
    return [
        Part(f"#{issue.number} by {issue.author}", styled.MUTED),
        *stranger * issue.is_from_stranger,
    ]


def _searched(issue: Issue) -> str:
    return " ".join([f"#{issue.number}", issue.title, issue.author, *issue.labels]).casefold()


def _paint(entry: _Entry, width: int) -> Sequence[Line]:
    issue = entry.issue
    title = Part(issue.title, f"bold {styled.ACCENT}" if entry.is_marked else "")
    left = [Part("✓" if entry.is_marked else " ", styled.ACCENT)]
    left += [Part(f" #{issue.number:<5} ", styled.MUTED), title]
    notes = [[Part(name, styled.SECONDARY)] for name in issue.labels[:3]]
    notes.append([Part(f"task {entry.task_id}", styled.SUCCESS)] * bool(entry.task_id))
    return [Line(left, styled.joined(notes))]
