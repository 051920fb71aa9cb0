"""What the dashboard draws: one consistent, immutable picture, and a session's prompts and mail."""

import itertools
import json
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from thurbox.errors import NotFound
from thurbox.model import OPEN_IN_QUEUE, PromptOrigin, PromptStatus, QueueStatus, State
from thurbox.ops.state.activity import OPEN_QUESTION, activity_of
from thurbox.ops.state.attention import Group, group_of
from thurbox.ops.state.usage.report import UsageInfo, read_usage_info
from thurbox.store.access import HELD_COMMAND
from thurbox.store.admin import is_admin
from thurbox.store.database import db
from thurbox.store.mail import Message
from thurbox.store.merge_queue import TURNED_BACK
from thurbox.store.sessions import Session

_MOST_PAST_ENTRIES = 500


class ProjectInfo(NamedTuple):
    id: str
    name: str
    host: str
    repos: tuple[str, ...]

    @property
    def is_admin(self) -> bool:
        return is_admin(self.id)


class PullRequest(NamedTuple):
    number: int
    url: str
    title: str
    state: str  # open, draft, merged or closed
    checks: str | None  # passed, failed or pending
    review: str | None  # approved or changes_requested


class Conflicts(NamedTuple):
    """What a session's work would conflict with, each with the paths."""

    bases: Mapping[str, list[str]] = {}  # by name
    sessions: Mapping[str, list[str]] = {}  # by id
    problem: str | None = None  # why that is not known


class ServiceInfo(NamedTuple):
    name: str
    status: str
    url: str | None
    port: int | None  # of that address
    exit_code: int | None
    no_address: str | None  # why one that runs has none


class Landing(NamedTuple):
    """How a session's work stands in the merge queue, while it waits or needs the operator."""

    position: int
    status: QueueStatus
    detail: str


class SessionInfo(NamedTuple):
    id: str
    name: str
    title: str | None
    project_id: str
    parent_id: str | None
    task_id: int | None
    host: str
    agent: str
    model: str | None
    repo_path: str
    cwd: str
    base_branch: str | None
    created_at: int
    last_used_at: int
    launch_id: str | None
    awaits_trust: bool
    state: State
    state_since: int
    error: str | None
    question: str | None
    exit_code: int | None
    tokens: int | None
    sleep: str | None
    memory_bytes: int | None
    cost_usd: float | None
    context_percent: int | None
    limited_until: int | None
    waits_with: str | None
    guest_of: str | None
    access: str | None
    role: str | None
    snoozed_until: int | None
    # The fields above are columns of the same names.
    group: Group
    waiting_since: int
    attention: tuple[str, ...]  # the sources of its Attention rows
    reason: str | None
    activity: str | None
    question_id: int | None
    depth: int  # below its lead
    branch: str | None
    added: int
    removed: int
    ahead: int
    behind: int
    conflicts: Conflicts
    review_serial: int  # changes with each step on its work, and each run of its check
    pr: PullRequest | None
    landing: Landing | None
    ports: tuple[int, ...]
    other_folders: tuple[str, ...]
    owner: str | None  # the name of the session whose worktree it shares
    servers: tuple[str, ...]
    skills: tuple[str, ...]
    services: tuple[ServiceInfo, ...]
    unread: int
    queued: int

    @property
    def is_admin(self) -> bool:
        return is_admin(self.project_id)

    @property
    def is_landing(self) -> bool:
        return self.landing is not None and self.landing.status in OPEN_IN_QUEUE


class TaskInfo(NamedTuple):
    id: int
    title: str
    status: str
    step: str | None
    session_id: str | None
    error: str | None
    summary: str
    repo_path: str | None
    attempts: int
    held_reason: str | None
    updated_at: int
    after: tuple[int, ...]  # the tasks that it starts after
    landed: tuple[int, ...]  # those of them whose work has landed

    @property
    def needs_you(self) -> bool:
        """Whether it could not start, or waits for work that is not going to land."""
        return self.status == "todo" and bool(self.error)


class ScheduleInfo(NamedTuple):
    id: int
    session_id: str
    cron: str | None
    scheduled_at: int
    summary: str


class TrashInfo(NamedTuple):
    size: int  # in sessions
    bytes: int
    unweighed: int
    crowding: bool  # the disk is low, and purging would help


class Checkout(NamedTuple):
    """What git says of a session's folder. It is measured apart, being slow."""

    branch: str | None
    added: int = 0
    removed: int = 0
    ahead: int = 0
    behind: int = 0


class Overview(NamedTuple):
    serial: int  # higher is newer
    projects: Mapping[str, ProjectInfo]
    sessions: Mapping[str, SessionInfo]  # in the sidebar's order, each lead before its workers
    tasks: tuple[TaskInfo, ...]
    schedules: tuple[ScheduleInfo, ...]
    trash: TrashInfo
    held_commands: int = 0  # those that no running session shows
    usage: UsageInfo = UsageInfo()

    def looks_like(self, other: "Overview") -> bool:
        """Whether the two would be drawn the same."""
        order = [*self.projects, *self.sessions] == [*other.projects, *other.sessions]
        return order and self[1:] == other[1:]

    def rivals_of(self, session: SessionInfo) -> list[SessionInfo]:
        """The sessions whose work would conflict with this one's."""
        return [self.sessions[id] for id in session.conflicts.sessions if id in self.sessions]

    def waiting(self) -> list[SessionInfo]:
        """The sessions that need the operator, the longest waiting first."""
        sessions = (s for s in self.sessions.values() if s.group == Group.NEEDS_YOU)
        return sorted(sessions, key=lambda session: session.waiting_since)

    def stuck_tasks(self) -> list[TaskInfo]:
        """The tasks that need the operator. They have no session that could stand for them."""
        return [task for task in self.tasks if task.needs_you]

    def in_queue(self) -> list[SessionInfo]:
        """The sessions whose work is in the merge queue or was turned back by it, in its order."""
        found = [(s.landing.position, s) for s in self.sessions.values() if s.landing]
        return [session for _, session in sorted(found, key=lambda pair: pair[0])]

    def lost(self) -> list[SessionInfo]:
        """The sessions whose window went without anyone stopping them, as in a reboot."""
        stopped = (s for s in self.sessions.values() if s.state == State.STOPPED)
        return [s for s in stopped if s.launch_id and not s.is_admin]

    def last_used(self, project_id: str | None = None) -> SessionInfo | None:
        """The session that the operator used last, or else the first that is not Admin."""
        sessions = (s for s in self.sessions.values() if project_id in (None, s.project_id))
        sessions = (s for s in sessions if s.last_used_at or not s.is_admin)
        return max(sessions, key=lambda session: session.last_used_at, default=None)


_COLUMNS = SessionInfo._fields[: SessionInfo._fields.index("group")]
_QUERIES = {
    "projects": """SELECT id, name, host, repos FROM project WHERE deleted_at IS NULL
        ORDER BY display_order""",
    "sessions": f"""SELECT {", ".join(_COLUMNS)}, running_tool, last_reply,
        (SELECT id {OPEN_QUESTION}), (SELECT summary {OPEN_QUESTION}),
        seen, ports, extra_dirs, mcp_servers, skills,
        (SELECT name FROM session owner WHERE owner.id = session.guest_of) FROM session
        WHERE phase = 'live' ORDER BY display_order, created_at""",
    "attention": "SELECT session_id, source, reason, since FROM attention ORDER BY since",
    "worktrees": "SELECT session_id, branch, worktree_path, pr FROM worktree ORDER BY position",
    "conflicts": "SELECT session_id, value FROM finding WHERE kind = 'forecast'",
    "reviewed": """SELECT session_id, sum(serial) FROM (
        SELECT session_id, rowid AS serial FROM finding WHERE kind = 'check' UNION ALL
        SELECT session_id, max(id) FROM step WHERE state != 'doing' GROUP BY 1) GROUP BY 1""",
    "services": """SELECT session_id, name, status, url, coalesce(forwarded_port, port), exit_code,
        CASE status WHEN 'running' THEN problem END FROM service ORDER BY id""",
    "landings": f"""SELECT session_id, id, status, detail FROM queue_entry
        WHERE status IN {tuple(map(str, OPEN_IN_QUEUE))} OR id IN (
            SELECT max(entry.id) FROM finding JOIN queue_entry entry USING (session_id)
            WHERE kind = '{TURNED_BACK}' GROUP BY session_id
        ) ORDER BY id""",
    "unread": "SELECT to_session_id, count(*) FROM message WHERE read_at IS NULL GROUP BY 1",
    "queued": f"""SELECT session_id, count(*) FROM prompt
        WHERE open = 1 AND status = '{PromptStatus.QUEUED}' GROUP BY 1""",
    "tasks": """SELECT id, title, status, step, session_id, error, substr(description, 1, 600),
        json_extract(request, '$.repo_path'), json_array_length(attempts), held_reason,
        updated_at, after_ids, landed_ids FROM task WHERE step IS NOT 'new' ORDER BY id""",
    "schedules": """SELECT id, session_id, cron, scheduled_at, substr(command_text, 1, 200)
        FROM schedule WHERE status = 'pending' ORDER BY scheduled_at""",
    "held": f"""SELECT count(*) FROM request JOIN session ON session.id = asker_id
        WHERE kind = '{HELD_COMMAND}' AND status = 'pending'
        AND (phase != 'live' OR state = '{State.STOPPED}')""",
    "trash": """SELECT count(*), coalesce(sum(trash_bytes), 0),
        count(trashed_at) - count(trash_bytes) FROM session
        WHERE phase IN ('deleted', 'reaping', 'trashed', 'restoring')""",
}
_Row = tuple[Any, ...]


class OverviewLoader:
    """Loads an Overview from the store. Safe to share between threads.

    It reads plain rows and rebuilds only those that changed, since making a model of each of 500
    sessions would take several frames.
    """

    def __init__(self) -> None:
        self.checkouts: Mapping[str, Checkout] = {}
        self.disk_is_low = False
        self._lock = threading.Lock()
        self._serials = itertools.count()
        self._built: dict[_Row, SessionInfo] = {}

    def load(self) -> Overview:
        with self._lock:
            with db.atomic("DEFERRED"):
                rows = {name: db.execute_sql(sql).fetchall() for name, sql in _QUERIES.items()}
                usage = read_usage_info()
            projects = {
                id: ProjectInfo(id, name, host, tuple(json.loads(repos)))
                for id, name, host, repos in rows["projects"]
            }
            size, weight, unweighed = rows["trash"][0]
            return Overview(
                next(self._serials),
                projects,
                self._sessions(rows, projects),
                tuple(map(_task_info, rows["tasks"])),
                tuple(map(ScheduleInfo._make, rows["schedules"])),
                TrashInfo(size, weight, unweighed, self.disk_is_low and weight > 0),
                rows["held"][0][0],
                usage=usage,
            )

    def _sessions(
        self, rows: dict[str, list[_Row]], projects: Mapping[str, ProjectInfo]
    ) -> dict[str, SessionInfo]:
        attention, worktrees = _by_session(rows["attention"]), _by_session(rows["worktrees"])
        services = _by_session(rows["services"])
        unread: dict[str, int] = dict(rows["unread"])
        queued: dict[str, int] = dict(rows["queued"])
        conflicts: dict[str, str] = dict(rows["conflicts"])
        reviewed: dict[str, int] = dict(rows["reviewed"])
        landings = {id: Landing(n, QueueStatus(s), words) for id, n, s, words in rows["landings"]}
        built = {}
        for row, depth in _in_tree_order(rows["sessions"], projects):
            id = row[0]
            facts = (
                row,
                depth,
                attention.get(id, ()),
                worktrees.get(id, ()),
                conflicts.get(id),
                reviewed.get(id, 0),
                services.get(id, ()),
            )
            key = (
                *facts,
                landings.get(id),
                self.checkouts.get(id),
                unread.get(id, 0),
                queued.get(id, 0),
            )
            built[key] = self._built.get(key) or _session_info(*key)
        self._built = built
        return {session.id: session for session in built.values()}


def _task_info(row: _Row) -> TaskInfo:
    ids = (() if text == "[]" else tuple(json.loads(text)) for text in row[-2:])
    return TaskInfo._make((*row[:-2], *ids))


def _by_session(rows: list[_Row]) -> dict[str, tuple[_Row, ...]]:
    grouped: dict[str, tuple[_Row, ...]] = {}
    for row in rows:
        grouped[row[0]] = (*grouped.get(row[0], ()), row[1:])
    return grouped


def _in_tree_order(
    rows: list[_Row], projects: Mapping[str, ProjectInfo]
) -> Iterator[tuple[_Row, int]]:
    """The sessions with their depths, each worker under its lead if both are in one project."""
    project, parent = _COLUMNS.index("project_id"), _COLUMNS.index("parent_id")
    homes = {row[0]: row[project] for row in rows}
    children = defaultdict(list)
    for row in rows:
        has_lead = homes.get(row[parent]) == row[project]
        children[row[parent] if has_lead else row[project]].append(row)
    pending = [(row, 0) for id in projects for row in children[id]][::-1]
    while pending:
        row, depth = pending.pop()
        yield row, depth
        pending += [(child, depth + 1) for child in reversed(children.get(row[0], ()))]


def _session_info(
    row: _Row,
    depth: int,
    attention: tuple[_Row, ...],
    worktrees: tuple[_Row, ...],
    conflicts: str | None,
    review_serial: int,
    services: tuple[_Row, ...],
    landing: Landing | None,
    checkout: Checkout | None,
    unread: int,
    queued: int,
) -> SessionInfo:
    *values, tool, reply, question_id, asked, seen, ports, extra_dirs, servers, skills, owner = row
    columns = dict(zip(_COLUMNS, values, strict=True))
    columns["state"] = State(columns["state"])
    session = Session(**columns, seen=seen)
    sources, reasons, starts = zip(*attention, strict=True) if attention else ((), (), ())
    state_waits = group_of(session) == Group.NEEDS_YOU or not attention
    checkout = checkout or Checkout(worktrees[0][0] if worktrees else None)
    pr = next(filter(None, (json.loads(text or "null") for *_, text in worktrees)), None)
    return SessionInfo(
        **columns,
        **checkout._asdict(),
        group=group_of(session, sources),
        waiting_since=min([*starts, *[session.state_since] * state_waits]),
        attention=sources,
        reason=reasons[0] if reasons else None,
        activity=activity_of(session.state, asked or session.question, session.error, tool, reply),
        question_id=question_id if session.state == State.BLOCKED else None,
        depth=depth,
        review_serial=review_serial,
        conflicts=Conflicts(**json.loads(conflicts or "{}")),
        pr=PullRequest(*map(pr.get, PullRequest._fields)) if pr else None,
        landing=landing,
        ports=tuple(json.loads(ports)),
        other_folders=(*(path for _, path, _ in worktrees[1:]), *json.loads(extra_dirs)),
        owner=owner,
        servers=tuple(json.loads(servers)),
        skills=tuple(json.loads(skills)),
        services=tuple(map(ServiceInfo._make, services)),
        unread=unread,
        queued=queued,
    )


class PromptInfo(NamedTuple):
    id: int
    status: PromptStatus
    origin: PromptOrigin
    held_reason: str | None
    created_at: int
    summary: str


class MessageInfo(NamedTuple):
    id: int
    sender: str | None
    recipient: str
    kind: str
    is_unread: bool
    created_at: int
    summary: str


def prompts_of(session_id: str) -> list[PromptInfo]:
    """A session's queued prompts in their order, then its others, newest first."""
    select = """SELECT id, status, origin, held_reason, created_at, substr(text, 1, 200)
        FROM prompt WHERE session_id = ? AND status"""
    past = f"!= '{PromptStatus.QUEUED}' ORDER BY id DESC LIMIT {_MOST_PAST_ENTRIES}"
    queries = (f"{select} = '{PromptStatus.QUEUED}' ORDER BY id", f"{select} {past}")
    return [PromptInfo(*row) for sql in queries for row in db.execute_sql(sql, [session_id])]


def messages_of(session_id: str) -> list[MessageInfo]:
    """The mail to and from a session, newest first."""
    sql = f"""SELECT message.id, sender.name, recipient.name, kind, read_at IS NULL,
            message.created_at, substr(body, 1, 200)
        FROM message JOIN session AS recipient ON recipient.id = to_session_id
        LEFT JOIN session AS sender ON sender.id = from_session_id
        WHERE ? IN (to_session_id, from_session_id)
        ORDER BY message.id DESC LIMIT {2 * _MOST_PAST_ENTRIES}"""
    return [MessageInfo(*row) for row in db.execute_sql(sql, [session_id])]


def message_body(message_id: int) -> str:
    message: Message | None = Message.get_or_none(Message.id == message_id)
    if message is None:
        raise NotFound("that message has been pruned")
    return message.body
