"""Which folders of a PATH thurbox may take its own programs from."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from thurbox.hosts.scripts import script_beside

# The same rule as `without`, for a host whose PATH is known only there.
OWN_PATH = script_beside(__file__, "sh/own_path")

_SYSTEM_PROGRAMS = ("/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_NAMING_A_PROJECT = ("PWD", "VIRTUAL_ENV", "INIT_CWD", "DIRENV_FILE")


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def is_project(folder: str, home: str) -> bool:
    """Whether a folder's programs can be done without. Those of the home or the system cannot."""
    return not any(is_within(needed, folder) for needed in (home, *_SYSTEM_PROGRAMS))


def without(search_path: str, folders: Collection[str]) -> list[str]:
    """The absolute entries of a PATH of this machine that lie in none of these folders."""
    entries = (entry for entry in search_path.split(":") if entry.startswith("/"))
    return [entry for entry in entries if not lies_in(entry, folders)]


def lies_in(path: str, folders: Collection[str]) -> bool:
    """Whether a path of this machine is in one of these real folders, or leads into one."""
    ways = {path, os.path.realpath(path)} if folders else ()
    return any(is_within(way, folder) for way in ways for folder in folders)


def checkout_around(path: str) -> str | None:
    """The top of the git checkout on this machine that holds a path."""
    real = Path(os.path.realpath(path))
    return next((str(top) for top in (real, *real.parents) if os.path.lexists(top / ".git")), None)


def projects_of_shell(environment: Mapping[str, str]) -> list[str]:
    """The checkouts that a shell is in or has loaded something from."""
    named = filter(os.path.isabs, (environment.get(name, "") for name in _NAMING_A_PROJECT))
    return only_projects(filter(None, map(checkout_around, named)))


def only_projects(folders: Iterable[str]) -> list[str]:
    """Leave out the folders that belong to a login, such as ~/.nvm and ~/.dotfiles."""
    home = os.path.realpath(os.path.expanduser("~"))
    return [f for f in folders if is_project(f, home) and not f.startswith(f"{home}/.")]
