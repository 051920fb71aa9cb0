"""Everything known about the selected session or project."""

from textual.widgets import Static

from thurbox.ops.state.overview import Overview, ProjectInfo, SessionInfo
from thurbox.tui.look import styled
from thurbox.tui.look.sessions import (
    attention_reason,
    lines_changed,
    look_of,
    memory_use,
    service_summary,
    shared_worktree_note,
)
from thurbox.tui.look.styled import Part
from thurbox.tui.look.usage import context_facts, dollars
from thurbox.tui.look.words import clock, count, short_path
from thurbox.tui.widgets.facts import GAP, Fact, fact_table


class Details(Static):
    BORDER_TITLE = "Details"

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self._shown: tuple[str, list[Fact]] | None = None

    def show(self, subject: SessionInfo | ProjectInfo | None, overview: Overview) -> None:
        facts: list[Fact] = [("Nothing is selected.", " ")]
        if isinstance(subject, SessionInfo):
            facts = _session_facts(subject, overview)
        elif subject:
            facts = [("Name", [Part(subject.name, styled.BOLD)]), ("Host", subject.host)]
            facts += [("Repo", short_path(repo)) for repo in subject.repos]
        if (self.app.theme, facts) != self._shown:
            self._shown = self.app.theme, facts
            self.update(fact_table(self.app, facts))


def _session_facts(session: SessionInfo, overview: Overview) -> list[Fact]:
    look = look_of(session)
    since = Part(f" since {clock(session.state_since)}", styled.MUTED)
    lead = overview.sessions.get(session.parent_id or "")
    workers = [s.name for s in overview.sessions.values() if s.parent_id == session.id]
    rivals = ", ".join([*session.conflicts.bases, *(s.name for s in overview.rivals_of(session))])
    guests = [s.name for s in overview.sessions.values() if s.guest_of == session.id]
    pr = session.pr
    return [
        ("Name", [Part(session.name, styled.BOLD)]),
        ("State", [Part(f"{look.glyph} {look.word}", look.style), since]),
        ("Needs", attention_reason(session)),
        ("Limit", f"resets {clock(session.limited_until)}" if session.limited_until else None),
        ("Title", session.title if session.title != session.name else None),
        ("Task", next((task.title for task in overview.tasks if task.id == session.task_id), None)),
        ("Mail", f"{session.unread} unread" if session.unread else None),
        ("Queue", count(session.queued, "prompt") if session.queued else None),
        GAP,
        ("Agent", session.agent),
        ("Model", session.model),
        ("Role", session.role),
        ("Access", session.access),
        ("MCP", ", ".join(session.servers)),
        ("Skills", ", ".join(session.skills)),
        ("Host", session.host),
        ("Memory", memory_use(session)),
        ("Context", context_facts(session)),
        ("Cost", None if session.cost_usd is None else dollars(session.cost_usd)),
        ("Lead", lead.name if lead else None),
        ("Workers", ", ".join(workers)),
        ("Started", clock(session.created_at)),
        GAP,
        ("Project", overview.projects[session.project_id].name),
        ("Guest", shared_worktree_note(session)),
        ("Guests", ", ".join(guests)),
        ("Branch", session.branch),
        ("Base", session.base_branch),
        ("Changes", lines_changed(session)),
        (
            "Commits",
            f"{session.ahead} ahead, {session.behind} behind" if session.base_branch else None,
        ),
        ("Conflict", [Part(f"with {rivals}", styled.WARNING)] if rivals else None),
        ("PR", " · ".join(filter(None, (pr.url, pr.state, pr.checks, pr.review))) if pr else None),
        ("Ports", ", ".join(map(str, session.ports))),
        *(("Service", service_summary(service)) for service in session.services),
        ("Repo", short_path(session.repo_path) if session.cwd != session.repo_path else None),
        ("Folder", short_path(session.cwd)),
        *(("Also", short_path(folder)) for folder in session.other_folders),
        GAP,
        ("Id", [Part(session.id, styled.MUTED)]),
    ]
