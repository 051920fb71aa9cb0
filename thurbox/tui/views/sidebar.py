"""The list of projects and their sessions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from thurbox.ops.state.attention import Group
from thurbox.ops.state.overview import ProjectInfo, SessionInfo
from thurbox.tui.look import styled
from thurbox.tui.look.sessions import (
    GROUP_LOOKS,
    activity_line,
    agent_and_host,
    badges,
    lines_changed,
    look_of,
    shared_worktree_note,
    work_summary,
)
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.tasks import attempt_labels
from thurbox.tui.look.words import since
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import Row, RowList

_DEEPEST_INDENT = 4
_SHORTEST_BRANCH = 7  # Fewer of its letters would say nothing.
_SHORTEST_ACTIVITY = 24
_CLOCK_SECONDS = 20
_TREE = f"{styled.MUTED} 60%"


class ProjectItem(NamedTuple):
    project: ProjectInfo
    folded: bool
    size: int
    waiting: int


class SessionItem(NamedTuple):
    session: SessionInfo
    marked: bool
    # The tree's lines, left of its first row and of its second.
    branch: str
    trunk: str
    label: str = ""  # in place of its name, among other attempts
    is_in_split: bool = False  # with another session


class AttemptsItem(NamedTuple):
    """The heading of the attempts at one task."""

    title: str
    size: int
    branch: str = ""


Item = ProjectItem | SessionItem | AttemptsItem | None


class Sidebar(RowList[Item], can_focus=True, inherit_bindings=False):
    def __init__(self, ui: Ui, moved: Callable[[], object]) -> None:
        super().__init__(_paint, moved)
        self.ui = ui
        self.folded: set[str] = set()
        self.in_splits: set[str] = set()

    def on_mount(self) -> None:
        self.set_interval(_CLOCK_SECONDS, self._show_the_time)

    def _show_the_time(self) -> None:
        """Repaint the rows whose age now reads differently."""
        self.show(list(map(_stamped, self.rows)), self._empty)

    def redraw(self, empty: Sequence[Line]) -> None:
        members: dict[str, list[SessionInfo]] = {id: [] for id in self.ui.overview.projects}
        for session in filter(self.ui.listed, self.ui.overview.sessions.values()):
            members[session.project_id].append(session)
        rows: list[Row[Item]] = []
        for id, sessions in members.items():
            if self.ui.filter and not sessions:
                continue
            if rows:
                rows.append(Row(("gap", id), None, selectable=False))
            folded = id in self.folded and not self.ui.filter
            waiting = sum(session.group == Group.NEEDS_YOU for session in sessions)
            heading = ProjectItem(self.ui.overview.projects[id], folded, len(sessions), waiting)
            rows.append(
                Row(
                    id,
                    heading,
                    stop=folded or not sessions,
                    skipped_at_first=heading.project.is_admin,
                )
            )
            if not folded:
                rows += self._tree(sessions)
        before = self.current
        self.show(list(map(_stamped, rows)), empty)
        # An empty project had the cursor only for want of a session.
        if isinstance(before, ProjectItem) and not before.size:
            for first in members.get(before.project.id, [])[:1]:
                self.select(first.id)

    def _tree(self, sessions: list[SessionInfo]) -> list[Row[Item]]:
        """The rows of a project's sessions, with lines from each lead to its workers.

        They are built from the last up, so that each knows which lines carry on below it.
        """
        rows: list[Row[Item]] = []
        below: list[bool] = []
        for session, heading, label, depth in reversed(list(self._with_headings(sessions))):
            depth = min(depth, _DEEPEST_INDENT)
            below = [*below, *[False] * (depth + 1)][: depth + 1]
            lines = ["│ " if carries_on else "  " for carries_on in below]
            branch = "".join(lines[: depth - 1]) + ("├ " if below[depth - 1] else "└ ")
            branch = branch if depth else ""
            if heading:
                key = ("attempts", session.id)
                rows.append(Row(key, heading._replace(branch=branch), selectable=False))
            else:
                marked = session.id in self.ui.marked
                rows.append(
                    Row(
                        session.id,
                        SessionItem(
                            session,
                            marked,
                            branch,
                            "".join(lines),
                            label,
                            session.id in self.in_splits,
                        ),
                        3 if session.guest_of else 2,
                        skipped_at_first=session.is_admin and not self.ui.filter,
                    )
                )
            below = [*below[: depth - 1], True] if depth else []
        return rows[::-1]

    def _with_headings(
        self, sessions: list[SessionInfo]
    ) -> Iterator[tuple[SessionInfo, AttemptsItem | None, str, int]]:
        """Each session with its label and its depth. A task's attempts hang from a heading,
        which comes with the first of them."""
        by_task = defaultdict(list)
        for session in sessions:
            if session.task_id is not None and not self.ui.filter:
                by_task[session.task_id].append(session)
        groups = {task_id: group for task_id, group in by_task.items() if len(group) > 1}
        titles = {task.id: task.title for task in self.ui.overview.tasks} if groups else {}
        labels = {id: text for g in groups.values() for id, text in attempt_labels(g).items()}
        headed: list[tuple[int, int | None]] = []  # the depth and the task of each open heading
        for session in sessions:
            depth = 0 if self.ui.filter else session.depth
            headed = [
                each for each in headed if each[0] < depth or each == (depth, session.task_id)
            ]
            if session.task_id in groups and (depth, session.task_id) not in headed:
                title = titles.get(session.task_id, f"Task {session.task_id}")
                heading = AttemptsItem(title, len(groups[session.task_id]))
                yield session, heading, "", depth + len(headed)
                headed.append((depth, session.task_id))
            yield session, None, labels.get(session.id, ""), depth + len(headed)


def _paint(item: Item, width: int) -> Sequence[Line]:
    if isinstance(item, SessionItem):
        return _paint_session(item, width)
    if isinstance(item, AttemptsItem):
        title = [Part(f" {item.branch}", _TREE), Part("◇ ", styled.SECONDARY), Part(item.title)]
        return [Line(title, [Part(f"×{item.size}", styled.MUTED)])]
    if item is None:
        return [Line()]
    project = item.project
    name = [Part("▸ " if item.folded else "▾ ", styled.MUTED), Part(project.name, styled.KEY)]
    if project.is_admin:
        name.insert(1, Part("⚙ ", styled.WARNING))
    if project.host != "local":
        name.append(Part(f" @{project.host}", styled.MUTED))
    look = GROUP_LOOKS[Group.NEEDS_YOU]
    waiting = [Part(f"{look.glyph} {item.waiting}  ", look.style)] if item.waiting else []
    return [Line(name, [*waiting * item.folded, Part(str(item.size), styled.MUTED)])]


def _age(session: SessionInfo) -> str:
    """How long it has been in its state."""
    return since(session.waiting_since if session.group == Group.NEEDS_YOU else session.state_since)


def _stamped(row: Row[Item]) -> Row[Item]:
    return (
        row._replace(stamp=_age(row.value.session)) if isinstance(row.value, SessionItem) else row
    )


def _paint_session(item: SessionItem, width: int) -> Sequence[Line]:
    session, look = item.session, look_of(item.session)
    calm = session.group not in (Group.NEEDS_YOU, Group.DONE)
    name = Part(
        item.label or session.name,
        f"bold {styled.ACCENT}" if item.marked else "" if calm else styled.BOLD,
    )
    first = [Part("✓" if item.marked else " ", styled.ACCENT), Part(item.branch, _TREE)]
    first += [Part(f"{look.glyph} ", look.style), name]
    first += [Part(" ◫", styled.SECONDARY)] * item.is_in_split
    age = [Part(_age(session), styled.MUTED)]
    state = styled.joined([badges(session), [Part(look.word, look.style)], age], " ")
    # The glyph says the same, so the word gives way to a long name.
    if styled.width_of([*first, *state]) >= width:
        state = styled.joined([badges(session), age], " ")
    second = [Part(f" {item.trunk}", _TREE), Part(agent_and_host(session), styled.MUTED)]
    changed, branch = work_summary(session), session.branch or ""
    # Branches often share a prefix, so that is what goes first.
    room = width - styled.width_of([*second, Part(" ·  "), *changed])
    if len(branch) > room:
        branch = branch.rpartition("/")[2]
    if room < min(len(branch), _SHORTEST_BRANCH):
        branch = ""
    second += [Part(f" · {branch}", styled.MUTED)] * bool(branch)
    if activity := activity_line(session):
        second = [second[0], *activity]
        # What it asks needs all the room, and other words need most of it.
        if session.group == Group.NEEDS_YOU:
            changed = []
        elif width - styled.width_of(changed) < _SHORTEST_ACTIVITY:
            changed = lines_changed(session)
    lines = [Line(first, state), Line(second, changed)]
    if session.guest_of:
        indent = Part(f" {item.trunk}", _TREE)
        short = [Part(f"Shared worktree: {session.owner}", styled.ACCENT)]
        fits = styled.width_of([indent, *shared_worktree_note(session)]) <= width
        lines.append(Line([indent, *(shared_worktree_note(session) if fits else short)]))
    return lines
