"""Outliving an upgrade, which swaps or deletes thurbox's files under a running program.

A program that lasts calls `load_code` soon after it starts, so that it needs those files no more.
Once `is_replaced`, it leaves all new work to its successor, the same program of the new version.
"""

import os
import pkgutil
import shlex
import sys
import time
from functools import cache
from importlib import import_module
from typing import NoReturn

import thurbox
from thurbox.errors import ThurboxError
from thurbox.hosts.scripts import script_beside
from thurbox.ops.core import Core

UPGRADE_SECONDS = 90

_MODULES = {"thurbox": "thurbox.tui", "thurbox-cli": "thurbox.cli", "thurbox-mcp": "thurbox.mcp"}
_WHEN_INSTALLED = script_beside(__file__, "when_installed")


def _identity() -> tuple[int, int] | None:
    try:
        found = os.stat(thurbox.__file__)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


_LOADED = _identity()


def is_replaced() -> bool:
    """Whether thurbox has been upgraded or removed since this program started."""
    return _identity() != _LOADED


@cache
def load_code(*packages: str) -> None:
    """Import every module of these packages now, rather than at its first use."""
    try:
        for package in map(import_module, packages):
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                if is_replaced():
                    return  # The rest would be the new version's.
                if not module.name.endswith(".__main__"):
                    import_module(module.name)
    except Exception:
        if not is_replaced():
            raise


def lasting_command(program: str) -> list[str]:
    """The argv of one of thurbox's programs that is most likely to work after an upgrade."""
    if links := _PROGRAM_FOLDERS[1:]:
        return [f"{links[0]}/{program}"]
    # -P: a folder named thurbox where the agent works must not be imported instead.
    return [sys.executable, "-Pm", _MODULES[program]]


def launcher(program: str) -> str:
    """Lines of sh that run one of thurbox's programs, after any upgrade that is under way."""
    if sys.prefix == sys.base_prefix:  # Only a virtual environment is sure to have the programs.
        return f'exec {shlex.join(lasting_command(program))} "$@"\n'
    own, *links = (f"{folder}/{program}" for folder in _PROGRAM_FOLDERS)
    settings = {
        "thurbox_code": f"{os.path.dirname(thurbox.__file__)}/cli/entry.py",
        "thurbox_program": own,
        "thurbox_links": ":".join(links),
        "thurbox_seconds": str(UPGRADE_SECONDS),
    }
    lines = (f"{name}={shlex.quote(value)}\n" for name, value in settings.items())
    return "".join(lines) + _WHEN_INSTALLED


def _program_folders() -> list[str]:
    """The environment's folder of programs, then any that links to it and may outlast it."""
    own = os.path.dirname(sys.executable)
    links = (f"{folder}/thurbox-cli" for folder in os.get_exec_path() if folder.startswith("/"))
    real = os.path.realpath(f"{own}/thurbox-cli")
    ours = (link for link in links if os.path.islink(link) and os.path.realpath(link) == real)
    return [own, *map(os.path.dirname, ours)]


_PROGRAM_FOLDERS = _program_folders()


def successor(program: str, *args: str) -> list[str]:
    """The argv that waits for an upgrade to end, and then runs the new version of a program."""
    return ["sh", "-c", launcher(program), program, *args]


def become_successor(program: str) -> NoReturn:
    os.execvp("sh", successor(program))


def wake_successor(core: Core) -> None:
    """Have the new version, once it is whole, migrate the store, read states and start a keeper."""
    variables = [f"{name}={value}" for name, value in core.paths.as_environment().items()]
    command = ["env", *variables, *successor("thurbox-cli", "session", "list")]
    deadline = time.monotonic() + UPGRADE_SECONDS
    while (result := core.host().run(command, timeout=None, check=False)).code:
        if time.monotonic() > deadline:
            raise ThurboxError(f"the upgraded thurbox does not run: {result.complaint[-300:]}")
        time.sleep(0.5)
