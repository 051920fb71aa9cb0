"""Put hooks in the configuration of the CLIs that take none at launch, and take them out again."""

import posixpath
from typing import Any

from thurbox.agents import registry
from thurbox.agents.host_files import link_target
from thurbox.agents.integration import Integrated
from thurbox.agents.shapes import Place
from thurbox.hosts.base import Host
from thurbox.hosts.local import LOCAL
from thurbox.ops.core import Core
from thurbox.store.values import get_value, set_value

ALL = "all"


def set_integration(
    core: Core, name: str, installed: bool, host_name: str = LOCAL
) -> list[dict[str, Any]]:
    """Install or uninstall an agent's hooks in its own configuration.

    `all` installs for the CLIs that the host has, and uninstalls for every one.
    """
    host, entries = core.host(host_name), core.config.agents.agents
    place = Place(host, core.environment if host.is_local else {}, host.home)
    names = registry.built_in_names() if name == ALL else [name]
    present = registry.installed(host, entries) if name == ALL and installed else names
    results = []
    with core.lock("integrations").held():
        for each in names:
            agent, path = registry.resolve(entries, each), None
            if not installed and (left := list(filter(host.kind, agent.leftovers(place)))):
                host.remove(*left)
                status, path = "uninstalled", left[0]
            elif not isinstance(agent, Integrated):
                status = "not needed"
            elif each not in present:
                status = "not on PATH"
            else:
                path = agent.hooks_path(place)
                if installed:
                    status = "installed" if _install(agent, place) else "already installed"
                else:
                    status = "uninstalled" if _uninstall(agent, place) else "not installed"
            results.append({"name": each, "status": status, "path": path})
    return results


def _install(agent: Integrated, place: Place) -> bool:
    host, key = place.host, _key(agent, place)
    parts, folders = get_value(key, ([], []))
    edit = agent.with_hooks(place, frozenset(parts))
    changed = {path: new for path, new in edit.files.items() if new and new != host.read(path)}
    folders = {*folders, *(folder for path in changed for folder in _missing_parents(host, path))}
    # Recorded first, so that an install which is cut short can still be undone.
    set_value(key, [sorted(edit.made), sorted(folders, reverse=True)])
    for path, content in changed.items():
        _write(host, path, content)
    return bool(changed)


def _uninstall(agent: Integrated, place: Place) -> bool:
    host, key = place.host, _key(agent, place)
    parts, folders = get_value(key, ([], []))
    was_installed = agent.is_integrated(place)
    files = agent.without_hooks(place, frozenset(parts)).files
    for path, content in {**files, **dict.fromkeys(folders)}.items():
        if content is None:
            _remove(host, path)
        elif content != host.read(path):
            _write(host, path, content)
    set_value(key, [[], []])
    return was_installed


def _key(agent: Integrated, place: Place) -> str:
    """The key under which the added parts of files, and the added folders, are stored."""
    return f"integration:{place.host.name}:{agent.hooks_path(place)}"


def _missing_parents(host: Host, path: str) -> list[str]:
    parent = posixpath.dirname(path)
    return [] if host.kind(parent) else [parent, *_missing_parents(host, parent)]


def _remove(host: Host, path: str) -> None:
    """Remove a file, or a folder if it is empty."""
    if host.kind(path) == "dir":
        host.run(["rmdir", path], check=False)
    else:
        host.remove(path)


def _write(host: Host, path: str, content: bytes) -> None:
    """Write a user's file, which may be a link into their dotfiles and has a mode of their own."""
    if host.kind(path) is None:
        host.write(path, content)
        return
    real = link_target(host, path)
    staged, draft = f"{path}.thurbox", f"{real}.thurbox-draft"
    try:
        host.write(staged, content)
        host.run(["cp", "-p", real, draft])
        host.run(["cp", staged, draft])
        host.run(["mv", "-f", draft, real])
    finally:
        host.remove(staged, draft)
