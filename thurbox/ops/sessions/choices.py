"""What a form can offer for a new session."""

import os

from thurbox.agents import registry
from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.ops.checkouts.repositories import locate, nearby_repositories
from thurbox.ops.core import Core
from thurbox.ops.project_files import read_project_file
from thurbox.ops.sessions.projects import list_projects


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
