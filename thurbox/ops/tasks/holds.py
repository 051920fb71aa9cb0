"""Why a task may not start now, though a slot is free: the daily budget, or a usage limit."""

import time
from collections.abc import Mapping

from thurbox.agents import registry
from thurbox.agents.shapes import Place
from thurbox.agents.usage import meter_of
from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.ops.core import Core
from thurbox.ops.project_files import last_trusted
from thurbox.ops.sessions.access.limits import role_of
from thurbox.ops.state.usage.budget import OVER_BUDGET, is_over_budget
from thurbox.ops.state.usage.quota import QuotaInfo, account_of, exhausted_windows
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task


def why_held(core: Core, task: Task) -> str | None:
    """The reason why a task must wait. `core` has the environment that its agent would get."""
    if is_over_budget(core):
        return OVER_BUDGET
    session = Session.get_or_none(Session.id == task.session_id)
    attempts = [attempt.partition(":")[0] for attempt in task.attempts]
    for agent in [session.agent] if session else attempts or [task.request.get("agent", "")]:
        for window in exhausted_windows(agent):
            if _is_its_account(core, task, session, window):
                hours, reset = window.window_minutes / 60, time.localtime(window.resets_at / 1000)
                length = f"{hours:g}-hour" if hours < 24 else f"{hours / 24:g}-day"
                until = time.strftime("%a %H:%M", reset)
                return f"{agent} has reached its {length} limit, which resets on {until}"
    return None


def _is_its_account(core: Core, task: Task, session: Session | None, window: QuotaInfo) -> bool:
    host = session.host if session else task.request.get("host", LOCAL)
    if host != LOCAL and not session:
        # Which account a login there has is known only once a session has started.
        return window.account.startswith(f"{host}:")
    folder = session.repo_path if session else task.request["repo_path"]
    entries = [*core.config.agents.agents, *last_trusted(host, folder).agents]
    meter = meter_of(registry.resolve(entries, window.agent).adapter)
    variables = session.account_env if session else _variables(core, task)
    place = Place(core.host(host), variables, folder)
    return meter is not None and account_of(meter, place) == window.account


def _variables(core: Core, task: Task) -> Mapping[str, str]:
    try:
        return {**core.environment, **role_of(Session(role=task.request.get("role"))).env}
    except ThurboxError:  # Its role has been removed, which its start will say.
        return core.environment
