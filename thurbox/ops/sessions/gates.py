"""Gates and event hooks: the user's and a project's own commands around what thurbox does."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from thurbox.config.hooks import GATES, Hook
from thurbox.config.project import ProjectFile
from thurbox.errors import ThurboxError, TimedOut
from thurbox.hosts.local import LOCAL
from thurbox.model import EventKind
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.ops.environment import inherited
from thurbox.ops.log import logged
from thurbox.ops.project_files import last_trusted, repositories_of
from thurbox.ops.sessions.commands import output_tail, run_in_folder, shell_command
from thurbox.ops.sessions.held.consent import Command, Purpose, hold
from thurbox.store.events import Event
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task
from thurbox.store.worktrees import Worktree, worktrees_of

_OUTPUT_CHARACTERS = 2000


def run_hooks(
    core: Core,
    event: str,
    host_name: str,
    projects: Mapping[str, ProjectFile],
    details: Mapping[str, Any],
    *,
    with_users: bool = True,
) -> None:
    """Run the hooks that match an event, the user's first, and raise at the first that fails.

    `projects` holds trusted files by repository. The user's hooks run on this machine, and a
    project's on its host; both in the main checkout, if that is where they run.
    """
    details = {"event": event, "host": host_name, **details}
    repo = next(iter(projects), None)
    own_folder = repo if repo and host_name == LOCAL and core.host().kind(repo) else "/"
    if with_users:
        _run(core, event, core.config.settings.hooks, LOCAL, own_folder, details, {})
    for repo, project in projects.items():
        _run(core, event, project.hooks, host_name, repo, details, project.variables)


def run_session_hooks(core: Core, session: Session, event: str, details: Mapping[str, Any]) -> None:
    files = {repo: last_trusted(session.host, repo) for repo in repositories_of(session)}
    details = {**session_details(session, worktrees_of(session)), **details}
    run_hooks(core, event, session.host, files, details)


def run_event_hooks(core: Core, event: Event) -> None:
    details = _event_details(event)
    if session := Session.get_or_none(Session.id == event.session_id):
        if event.kind == EventKind.SESSION_TRUSTED:
            _run_deferred_hooks(core, session, event)
        files, details = _files_and_details(session, event)
        if event.data.get("awaits_trust"):  # The projects' hooks follow once they are trusted.
            files = dict.fromkeys(files, ProjectFile())
        return run_hooks(core, event.kind, session.host, files, details)
    host, files = LOCAL, {}
    if task := Task.get_or_none(Task.id == event.data.get("task_id")):
        host = task.request.get("host", LOCAL)
        repo = locate(core, host, task.request["repo_path"]).repo
        files = {repo: last_trusted(host, repo)}
    return run_hooks(core, event.kind, host, files, details)


def _run_deferred_hooks(core: Core, session: Session, trusted: Event) -> None:
    """Run the projects' hooks for the events of a creation that had to wait for trust."""
    its = Event.select().where(Event.session_id == session.id, Event.id < trusted.id)
    earlier = list(its.order_by(Event.id))
    if any(event.kind == EventKind.SESSION_TRUSTED for event in earlier):
        return
    for event in (event for event in earlier if event.data.get("awaits_trust")):
        files, details = _files_and_details(session, event)
        with logged(core, "running a hook"):  # One that fails must not cost the others their turn.
            run_hooks(core, event.kind, session.host, files, details, with_users=False)


def _event_details(event: Event) -> dict[str, Any]:
    return {"event_id": event.id, "session_id": event.session_id, **event.data}


def _files_and_details(
    session: Session, event: Event
) -> tuple[dict[str, ProjectFile], dict[str, Any]]:
    """The files whose hooks hear of an event, and what they are told.

    An event about one worktree is for that worktree's repository only.
    """
    rows, repos = worktrees_of(session), repositories_of(session)
    details = session_details(session, rows)
    for row in rows:
        if row.worktree_path == event.data.get("path"):
            repos = [row.repo_path]
            if row is not rows[0]:
                details |= {"repo_path": row.repo_path, "cwd": row.worktree_path}
    files = {repo: last_trusted(session.host, repo) for repo in repos}
    return files, details | _event_details(event)


def session_details(session: Session, worktrees: Sequence[Worktree]) -> dict[str, Any]:
    return {
        "session_id": session.id,
        "name": session.name,
        "agent": session.agent,
        "repo_path": session.repo_path,
        "cwd": session.cwd,
        "branch": worktrees[0].branch if worktrees else None,
        "task_id": session.task_id,
    }


def deferred_gates(
    session: Session, worktrees: Sequence[Worktree], projects: Sequence[ProjectFile]
) -> list[tuple[str, str, str, Mapping[str, str]]]:
    """The gates that a session's creation left for after the trust: name, folder, command, env."""
    applies = (session.task_id is not None, bool(worktrees), True)
    gates = [gate for gate, wanted in zip(GATES, applies, strict=False) if wanted]
    repos = [row.repo_path for row in worktrees] or [session.repo_path]
    details = {"host": session.host, **session_details(session, worktrees)}
    return [
        (gate, repo, hook.run, project.variables | hook_variables({"event": gate, **details}))
        for gate in (gates if session.gates_deferred else ())
        for repo, project in zip(repos, projects, strict=True)
        for hook in project.hooks
        if hook.matches(gate)
    ]


def hook_variables(details: Mapping[str, Any]) -> dict[str, str]:
    # Not THURBOX_SESSION: a hook acts for the user, and must outlive the session's reaping.
    simple = {k: str(v) for k, v in details.items() if isinstance(v, str | int) and k != "event"}
    return {
        "THURBOX_EVENT": details["event"],
        "THURBOX_EVENT_JSON": json.dumps(details),
        **{f"THURBOX_EVENT_{key.upper()}": value for key, value in simple.items()},
    }


def _run(
    core: Core,
    event: str,
    hooks: Sequence[Hook],
    host_name: str,
    folder: str,
    details: Mapping[str, Any],
    extra: Mapping[str, str],
) -> None:
    is_gate = event.startswith("before:")
    for hook in (hook for hook in hooks if hook.matches(event)):
        variables = {**extra, **hook_variables(details)}
        purpose = Purpose.GATE if is_gate else Purpose.HOOK
        command = Command(purpose, hook.run, host_name, folder, variables)
        kept = {"details": details, "timeout_secs": hook.timeout_secs}
        if not (held := hold(core, command, None if is_gate else kept)):
            _run_one(core, hook, command)
        elif is_gate:
            raise ThurboxError(f"{event} refused: {held}, and try again")


def run_held_hook(core: Core, host_name: str, folder: str, text: str, kept: Any) -> None:
    """Run an event hook for one of the events that came while it was held back."""
    hook = Hook(kept["details"]["event"], text, kept["timeout_secs"])
    project = last_trusted(host_name, folder)
    extra = project.variables if any(own.run == text for own in project.hooks) else {}
    _run(core, hook.on, [hook], host_name, folder, kept["details"], extra)


def _run_one(core: Core, hook: Hook, command: Command) -> None:
    variables = {**inherited(core, core.host(command.host), command.folder), **command.variables}
    verdict = "refused" if command.purpose == Purpose.GATE else "hook failed"
    problem = f"{variables['THURBOX_EVENT']} {verdict} ({hook.run})"
    argv, patience = shell_command(hook.run), hook.timeout_secs
    try:
        result = run_in_folder(core, command.host, command.folder, argv, variables, patience)
    except TimedOut:
        raise ThurboxError(f"{problem}: no answer within {patience} s") from None
    if result.code:
        output = output_tail(result, _OUTPUT_CHARACTERS) or f"exit code {result.code}"
        raise ThurboxError(f"{problem}: {output}")
