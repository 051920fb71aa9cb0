"""Sessions as the JSON objects that scripts rely on."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from thurbox.hosts.local import LOCAL
from thurbox.ops.checkouts.following import follow_local_worktrees
from thurbox.ops.checkouts.worktrees import finish_restore
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.refs import find_session, listed_sessions, reloaded
from thurbox.ops.remote.links import backend_type, sessions_to_refresh
from thurbox.ops.results import plain_rows
from thurbox.ops.sessions.projects import find_project
from thurbox.ops.state.activity import activity_of, question_summaries
from thurbox.ops.state.refresh import refresh, refresh_one
from thurbox.ops.state.usage.counting import count_ended_turns
from thurbox.store.database import db, now
from thurbox.store.services import Service
from thurbox.store.sessions import Attention, Project, Session, Sleep
from thurbox.store.worktrees import Worktree

_COPIED = (
    *("running_tool", "last_reply", "snoozed_until"),
    *("id", "name", "title", "agent", "state", "error", "exit_code", "agent_session_id", "cwd"),
    *("repo_path", "workspace", "display_order", "role", "access", "guest_of", "base_branch"),
    *("ports", "host", "task_id", "project_id", "question", "tokens", "state_since"),
    *("mcp_servers", "skills", "created_at", "deleted_at", "parent_id", "model"),
    *("sleep", "memory_bytes"),
    *("cost_usd", "context_percent", "limited_until"),
)
_LISTS = ("ports", "mcp_servers", "skills")
_OF_A_SERVICE = (Service.session_id, Service.name, Service.status, Service.url)
_OF_A_WORKTREE = ("session_id", "repo_path", "worktree_path", "branch", "base_branch", "pr")


def list_sessions(
    core: Core, *, parent: str | None = None, project: str | None = None, deleted: bool = False
) -> list[dict[str, Any]]:
    query = listed_sessions(deleted=deleted)
    if parent is not None:
        query = query.where(Session.parent_id == find_session(parent, deleted=True).id)
    if project is not None:
        query = query.where(Session.project_id == find_project(project).id)
    # A refresh is of whole hosts, so one session of each kind stands for all.
    kinds = (Session.host, Session.phase, Session.state)
    refresh(
        core, sessions_to_refresh(core, list(query.select(Session.id, *kinds).group_by(*kinds)))
    )
    if not deleted:
        count_ended_turns(core, Session.host == LOCAL)
        _follow_worktrees(core, Worktree.session_id.in_(query.select(Session.id).order_by()))
    rows = plain_rows(query.select(*(getattr(Session, name) for name in _COPIED)))
    for row in rows:
        for name in _LISTS:
            row[name] = [] if row[name] == "[]" else json.loads(row[name])
    return _completed(core, rows)


def current_object(core: Core, session: Session) -> dict[str, Any]:
    """One session's object, after a fresh look at its state."""
    refresh_one(core, session)
    is_dearer = count_ended_turns(core, Session.id == session.id)
    if _follow_worktrees(core, Worktree.session_id == session.id) or is_dearer:
        session = reloaded(session)
    return session_objects(core, [session])[0]


def session_objects(core: Core, sessions: Sequence[Session]) -> list[dict[str, Any]]:
    """The objects of these sessions, as they are stored."""
    return _completed(core, [{name: getattr(s, name) for name in _COPIED} for s in sessions])


def _follow_worktrees(core: Core, which: Any) -> bool:
    """Note branches that were renamed in a shell. Returns whether there are any worktrees."""
    if rows := list(Worktree.select().where(which)):
        for row in follow_local_worktrees(core, rows):
            with logged(core, f"restoring {row.worktree_path}"):
                finish_restore(core, row)
    return bool(rows)


def _completed(core: Core, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    projects = dict(db.execute(Project.select(Project.id, Project.name)))
    attention = dict(db.execute(Attention.select(Attention.session_id, Attention.reason)))
    asked = question_summaries()
    backends = {host: backend_type(core, host) for host in {row["host"] for row in rows}}
    query = Worktree.select(*(getattr(Worktree, name) for name in _OF_A_WORKTREE))
    if len(rows) == 1:
        query = query.where(Worktree.session_id == rows[0]["id"])
    worktrees = defaultdict(list)
    for worktree in plain_rows(query.order_by(Worktree.position)):
        worktree["pr"] = worktree["pr"] and json.loads(worktree["pr"])
        worktrees[worktree.pop("session_id")].append(worktree)
    services = defaultdict(list)
    for service in plain_rows(Service.select(*_OF_A_SERVICE).order_by(Service.id)):
        services[service.pop("session_id")].append(service)
    for row in rows:
        row["services"] = services[row["id"]]
        row["backend_type"] = backends[row["host"]]
        row["parent_session_id"] = row.pop("parent_id")
        row["asleep"] = row.pop("sleep") == Sleep.ASLEEP
        row["project"] = projects.get(row["project_id"])
        said = row.pop("running_tool"), row.pop("last_reply")
        question = asked.get(row["id"]) or row["question"]
        row["activity"] = activity_of(row["state"], question, row["error"], *said)
        if row["snoozed_until"] and row["snoozed_until"] <= now():
            row["snoozed_until"] = None
        row["attention"] = attention.get(row["id"])
        row["worktrees"] = worktrees[row["id"]]
    return rows
