"""Setting the demo up: its projects, its sessions, and work that is under way."""

import sys
from pathlib import Path
from typing import Any

from thurbox.agents import registry
from thurbox.config.paths import Paths
from thurbox.demo.records import ADAPTER
from thurbox.demo.script import PARTS, PROJECTS
from thurbox.git.command import HostGit
from thurbox.ops.actions.creating import create_sessions
from thurbox.ops.core import Core
from thurbox.ops.prompts.mail import send_message
from thurbox.ops.prompts.schedules import create_schedule
from thurbox.ops.prompts.waiting import wait_for_states
from thurbox.ops.review.approval import Wish, approve_all
from thurbox.ops.sessions.ordering import mark_used
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.tasks.lifecycle import create_task
from thurbox.store.sessions import Session

_PAST_MS = 15 * 86_400_000
_START_SECONDS = 30
_BACKLOG = ("Cache product images", "Remove the legacy coupon code")


def set_stage(home: Path) -> tuple[Core, dict[str, Session]]:
    """Fill an empty home, which must be this process's. Gives the sessions by name."""
    _configure(Paths.from_environment().config_dir)
    core = Core()
    repos = {name: _repository(core, home / "code" / name) for name in PROJECTS}
    trust_project(core, repos["storefront"])
    requests = {name: _request(name, part, repos) for name, part in PARTS.items()}
    tasks = [requests.pop(name) for name, part in PARTS.items() if part.get("is_task")]
    created = create_sessions(core, list(requests.values())).result
    sessions = {n: Session.get_by_id(s["id"]) for n, s in zip(requests, created, strict=True)}
    for request in tasks:
        create_task(core, request, start=True)
    for prompt in _BACKLOG:
        create_task(core, SessionRequest(repo_path=repos["storefront"], prompt=prompt))
    # What a session spent before it was created would not count as its own.
    Session.update(created_at=Session.created_at - _PAST_MS).execute()
    create_schedule(core, sessions["deploy-guide"], "Check the guide's links", cron="0 9 * * 1-5")
    body = "Totals are now rounded per line. The tests pass."
    send_message(core, sessions["checkout-v2"], "result", body, sender="cart-totals", wake=False)
    mark_used(sessions["order-schema"].id)
    return core, sessions


def fill_queue(core: Core, sessions: dict[str, Session]) -> None:
    """Approve the work that is to be landing when the dashboard opens. Some of it fails."""
    approved = [sessions[name] for name, part in PARTS.items() if part.get("is_approved")]
    done = wait_for_states(core, approved, ["done"], _START_SECONDS)
    approve_all(core, done, Wish("squash"), wait=False)


def _configure(folder: Path) -> None:
    import tomlkit

    demo = {"name": "demo", "adapter": ADAPTER, "command": sys.executable}
    # A real agent would only ask for a login, in this home.
    hidden = [{"name": name, "command": "not-in-the-demo"} for name in registry.built_in_names()]
    files: dict[str, dict[str, Any]] = {
        "agents.toml": {
            "default": "demo",
            "agents": [{**demo, "args": ["-Pm", "thurbox.demo.agent"]}, *hidden],
        },
        "settings.toml": {
            "admin": False,
            "daily_budget_usd": 40,
            "max_awake_agents": 0,
            "sleep_after_secs": 0,
            "notifications": {"on": []},
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(tomlkit.dumps(content), encoding="utf-8")


def _repository(core: Core, folder: Path) -> str:
    for name, text in PROJECTS[folder.name].items():
        core.host().write(str(folder / name), text.encode(), 0o644)
    git = HostGit(core.host(), str(folder))
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git.run(*words)
    return str(folder)


def _request(name: str, part: dict[str, Any], repos: dict[str, str]) -> SessionRequest:
    prompt = part.get("prompt")
    return SessionRequest(
        name=name,
        repo_path=repos[part["project"]],
        parent=part.get("lead"),
        prompt=prompt,
        model=part.get("model"),
        agent_arg=[f"--part={name}"],
        worktree_branch=f"feat/{name}" if prompt else None,
    )
