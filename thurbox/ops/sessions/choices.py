"""What a form can offer for a new session."""

import os

from thurbox.agents import registry
from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.model import PromptOrigin
from thurbox.ops.checkouts.repositories import locate, nearby_repositories
from thurbox.ops.core import Core
from thurbox.ops.project_files import read_project_file
from thurbox.ops.sessions.projects import list_projects
from thurbox.store.database import db
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session
from thurbox.store.values import get_value, set_value

_RECENT_AGENTS = "recent_agents"
_MOST_AGENTS, _MOST_PROMPTS = 5, 200


def repository_choices(core: Core, host_name: str) -> list[str]:
    """The current folder's repository, then the projects', then others found nearby."""
    known = [repo for p in list_projects() if p.host == host_name for repo in p.repos]
    found = [*known, *nearby_repositories(core, host_name)]
    try:
        here = locate(core, host_name, os.getcwd() if host_name == LOCAL else "~")
    except (ThurboxError, OSError):
        return list(dict.fromkeys(found))  # The current folder has been removed.
    return list(dict.fromkeys([here.repo, *found] if here.is_git else [*found, here.folder]))


def agent_choices(core: Core, host_name: str, path: str | None = None) -> list[str]:
    """The agents to offer, the default first. With `path`, that repository's own agents too."""
    host, file = core.host(host_name), core.config.agents
    entries = list(file.agents)
    if path:
        entries += read_project_file(
            core, host_name, locate(core, host_name, path).repo
        ).file.agents
    installed = (name for name in registry.installed(host, file.agents) if name != registry.SHELL)
    defined = (entry.name for entry in entries)
    names = [registry.default_name(host, file), *installed, *defined, registry.SHELL]
    return list(dict.fromkeys(names))


def with_recent_agents(names: list[str]) -> list[str]:
    """The agents, after those of them that a form last chose, each as AGENT[:MODEL]."""
    recent = (text for text in get_value(_RECENT_AGENTS, []) if text.partition(":")[0] in names)
    return list(dict.fromkeys([*recent, *names]))


def remember_agent(text: str) -> None:
    """Note a form's AGENT[:MODEL]. Never the shell, which would run the next prompt."""
    if text and text != registry.SHELL:
        with db.atomic():
            recent = dict.fromkeys([text, *get_value(_RECENT_AGENTS, [])])
            set_value(_RECENT_AGENTS, list(recent)[:_MOST_AGENTS])


def earlier_prompts() -> list[str]:
    """The first prompts of the sessions that the operator has started, the latest first."""
    own = Session.select(Session.id).where(
        Session.creator_id.is_null(), Session.agent != registry.SHELL
    )
    first = (Prompt.origin == PromptOrigin.FIRST) & Prompt.session_id.in_(own)
    latest = Prompt.select(Prompt.text).where(first).order_by(Prompt.id.desc())
    return list(dict.fromkeys(latest.limit(_MOST_PROMPTS).scalars()))
