"""Taking out of a shell's variables what a tool has loaded there for some other folder.

Each tool is undone from the record that it keeps for its own use.
"""

import base64
import json
import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from thurbox.hosts.search_path import (
    checkout_around,
    is_within,
    lies_in,
    only_projects,
    projects_of_shell,
)

Variables = dict[str, str]

_SEARCH_PATHS = (
    *("PATH", "PYTHONPATH", "MYPYPATH", "NODE_PATH", "RUBYLIB", "GEM_PATH", "PERL5LIB"),
    *("CLASSPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PKG_CONFIG_PATH"),
)
_OF_A_VENV = r"VIRTUAL_ENV(_PROMPT)?|_OLD_VIRTUAL_.*|(POETRY|PIPENV|HATCH_ENV)_ACTIVE|UV_RUN_.*"
_OF_A_SCRIPT = (
    r"npm_(package_.*|lifecycle_.*|command|execpath|node_execpath"
    r"|config_(local_prefix|user_agent|loglevel))|INIT_CWD|PROJECT_CWD|PNPM_SCRIPT_SRC_DIR"
)
_OF_PIXI = r"PIXI_(PROJECT_.*|ENVIRONMENT_.*|IN_SHELL|PROMPT)|INIT_CWD"
_UNSET_BEFORE_BUNDLER = "BUNDLER_ENVIRONMENT_PRESERVER_INTENTIONALLY_NIL"
_MISE_SECONDS = 10


class Destination:
    """The folder of this machine in which a program is to run, and its main checkout."""

    def __init__(self, folder: str, repo: str) -> None:
        self.folder, self.repo = folder, repo
        self.checkout = checkout_around(folder) or folder
        self.is_worktree = not is_within(repo, self.checkout)

    def shares(self, folder: str) -> bool:
        """Whether what was loaded for a folder is meant for this one too."""
        folder = os.path.realpath(folder)
        if is_within(folder, self.checkout):
            return is_within(self.folder, folder) or is_within(folder, self.folder)
        return folder != self.repo and is_within(self.repo, folder)

    def is_where(self, variables: Variables) -> bool:
        """Whether a shell is in this checkout, and so may have chosen its tools for it."""
        here = variables.get("PWD", "")
        return os.path.isabs(here) and (checkout_around(here) or here) == self.checkout


def meant_for(destination: Destination, environment: Mapping[str, str]) -> Variables:
    """A shell's variables, less all that is there for another folder than the destination."""
    variables = dict(environment)
    for undo in (_package_script, _bundler, _shims, _direnv, _mise, _venv, _conda):
        undo(variables, destination)
    # An activation script of the project's own leaves no record, but its folders give it away.
    projects = [*projects_of_shell(environment), *only_projects([destination.repo])]
    others = [top for top in projects if top != destination.checkout]
    own = [destination.checkout] if destination.is_worktree else []  # It may lie in the main one.

    def is_anothers(entry: str) -> bool:
        return os.path.isabs(entry) and lies_in(entry, others) and not lies_in(entry, own)

    for name in _SEARCH_PATHS:
        drop_entries(variables, is_anothers, name)
    return variables


def before_loading(environment: Mapping[str, str]) -> Variables:
    """A shell's variables as they were before direnv and mise had changed any."""
    variables = dict(environment)
    _undo_direnv(variables)
    _undo_mise(variables)
    return variables


def drop_entries(
    variables: Variables, is_dropped: Callable[[str], object], name: str = "PATH"
) -> None:
    """Take entries out of a search path, and unset it if that leaves none."""
    if entries := [e for e in variables.get(name, "").split(":") if not is_dropped(e)]:
        if name in variables:
            variables[name] = ":".join(entries)
    else:
        variables.pop(name, None)


def deactivate_venv(variables: Variables) -> None:
    venv = variables["VIRTUAL_ENV"]
    drop_entries(variables, lambda entry: entry == f"{venv}/bin")
    # Only the activation script exports a prompt.
    if (prompt := variables.get("VIRTUAL_ENV_PROMPT")) and prompt in variables.get("PS1", ""):
        del variables["PS1"]
    _unset(variables, _OF_A_VENV)


def _package_script(variables: Variables, destination: Destination) -> None:
    """`npm run`, `npx`, and the same of yarn, pnpm and bun."""
    if "npm_execpath" not in variables:
        return
    package = variables.get("npm_config_local_prefix") or variables.get("INIT_CWD")
    if not (package and is_within(package, destination.checkout) and destination.shares(package)):
        # They add one for each folder above the package. Any other is the user's own.
        above = [Path(package), *Path(package).parents] if package else []
        added = {str(folder / "node_modules/.bin") for folder in above}
        drop_entries(variables, lambda entry: entry in added or entry.endswith("/node-gyp-bin"))
    # npm spells out its defaults, and nvm refuses to work with this one.
    if variables.get("npm_config_prefix") == variables.get("npm_config_global_prefix"):
        _unset(variables, "npm_config_(global_)?prefix")
    _unset(variables, _OF_A_SCRIPT)


def _bundler(variables: Variables, destination: Destination) -> None:
    """`bundle exec`."""
    gemfile = variables.get("BUNDLE_GEMFILE")
    if gemfile and not destination.shares(os.path.dirname(gemfile)):
        for name, value in _take(variables, "BUNDLER_ORIG_").items():
            _put(variables, name, None if value == _UNSET_BEFORE_BUNDLER else value)


def _shims(variables: Variables, destination: Destination) -> None:
    """A shim of pyenv or its kin, which fixes the version of the folder that it was run in."""
    for tool in ("PYENV", "RBENV", "NODENV"):
        if (root := variables.get(f"{tool}_ROOT")) and f"{tool}_DIR" in variables:
            version = re.compile(rf"{re.escape(root)}/versions/[^/]+/bin")
            drop_entries(variables, version.fullmatch)
            _unset(variables, f"{tool}_(DIR|VERSION|HOOK_PATH)")


def _direnv(variables: Variables, destination: Destination) -> None:
    folder = variables.get("DIRENV_DIR", "").removeprefix("-")
    if folder and not destination.shares(folder):
        _undo_direnv(variables)


def _undo_direnv(variables: Variables) -> None:
    diff = _unpacked(variables.get("DIRENV_DIFF", ""), json.loads)
    _revert(variables, diff.get("p", {}), diff.get("n", {}))
    _unset(variables, "DIRENV_(DIR|FILE|DIFF|WATCHES)")


def _mise(variables: Variables, destination: Destination) -> None:
    """What mise has loaded gives way to what it loads for the nearest folder that is shared."""
    if "__MISE_DIFF" not in variables:
        return
    session = _unpacked(variables.get("__MISE_SESSION", ""), msgspec.msgpack.decode)
    here = Path(session.get("dir") or variables.get("MISE_PROJECT_ROOT") or "/")
    way = [here, *here.parents]
    depth = next(n for n, f in enumerate(way) if f == f.parent or destination.shares(str(f)))
    files = session.get("loaded_configs")
    if not depth or (files and not any(is_within(file, str(way[depth - 1])) for file in files)):
        return
    _undo_mise(variables)
    variables |= _loaded_by_mise(str(way[depth]), tuple(variables.items()))


def _undo_mise(variables: Variables) -> None:
    diff = _unpacked(variables.get("__MISE_DIFF", ""), msgspec.msgpack.decode)
    added = set(diff.get("path", ()))
    _revert(variables, diff.get("old", {}), diff.get("new", {}))
    drop_entries(variables, added.__contains__)
    _unset(variables, "__MISE_(DIFF|SESSION|ORIG_PATH)|MISE_(PROJECT_ROOT|CONFIG_ROOT|TASK_.*)")


@cache
def _loaded_by_mise(folder: str, environment: tuple[tuple[str, str], ...]) -> Variables:
    if program := shutil.which("mise"):
        argv, given = [program, "--cd", folder, "env", "--json"], dict(environment)
        with suppress(subprocess.SubprocessError, ValueError):
            answer = subprocess.run(
                argv, input=b"", capture_output=True, cwd="/", env=given, timeout=_MISE_SECONDS
            )
            return dict(json.loads(answer.stdout))
    return {}


def _venv(variables: Variables, destination: Destination) -> None:
    """A virtual environment, as its script, uv, poetry, pipenv or hatch activates it."""
    if (venv := variables.get("VIRTUAL_ENV")) and not _is_kept(venv, variables, destination):
        deactivate_venv(variables)


def _conda(variables: Variables, destination: Destination) -> None:
    """The environments of conda, mamba and pixi, down to `base`, which a login activates."""
    roots = {variables.get("MAMBA_ROOT_PREFIX"), variables.get("CONDA_EXE", "").rsplit("/", 2)[0]}
    while (prefix := variables.get("CONDA_PREFIX")) and prefix not in roots:
        project = variables.get("PIXI_PROJECT_ROOT")
        if variables.get("CONDA_DEFAULT_ENV") == "base" or (
            destination.shares(project) if project else _is_kept(prefix, variables, destination)
        ):
            return
        _deactivate_conda(variables, prefix, roots)


def _deactivate_conda(variables: Variables, prefix: str, roots: set[str | None]) -> None:
    level = int(text) - 1 if (text := variables.get("CONDA_SHLVL", "")).isdecimal() else 0
    below = variables.pop(f"CONDA_PREFIX_{level}", None)
    entries = variables.get("PATH", "").split(":")
    swapped = (f"{below}/bin" if below and e == f"{prefix}/bin" else e for e in entries)
    variables["PATH"] = ":".join(dict.fromkeys(swapped))
    with suppress(OSError, ValueError):
        for name in json.loads(Path(prefix, "conda-meta/state").read_bytes()).get("env_vars", ()):
            variables.pop(name, None)
    # Its packages' own scripts set such variables as CC and JAVA_HOME.
    for name, value in list(variables.items()):
        if prefix in value:
            drop_entries(variables, lambda entry: is_within(entry, prefix), name)
    variables |= _take(variables, f"__CONDA_SHLVL_{level}_")
    _unset(variables, f"CONDA_(PREFIX|DEFAULT_ENV|PROMPT_MODIFIER|STACKED_{level + 1})|{_OF_PIXI}")
    variables["CONDA_SHLVL"] = str(max(level, 0))
    if below:
        name = "base" if below in roots else os.path.basename(below)
        variables |= {"CONDA_PREFIX": below, "CONDA_DEFAULT_ENV": name}


def _is_kept(prefix: str, variables: Variables, destination: Destination) -> bool:
    """Whether an environment is the destination's. For one in no project, the shell says."""
    parent, name = os.path.split(prefix.rstrip("/"))
    if name in (".venv", "venv") or only_projects(filter(None, [checkout_around(parent)])):
        return destination.shares(parent) or (
            lies_in(parent, [destination.checkout]) and destination.is_where(variables)
        )
    return destination.is_where(variables)


def _revert(variables: Variables, old: Mapping[str, str], new: Mapping[str, str]) -> None:
    """Undo a recorded change, but not what the user has changed since."""
    for name in {*old, *new}:
        if variables.get(name) == new.get(name):
            _put(variables, name, old.get(name))
        elif name in _SEARCH_PATHS and name in variables:
            later = [e for e in variables[name].split(":") if e not in new.get(name, "").split(":")]
            _put(variables, name, ":".join(filter(None, [*later, old.get(name)])) or None)


def _unpacked(text: str, decode: Callable[[bytes], Any]) -> dict[str, Any]:
    """A record that is compressed, and in either kind of base64. One that is damaged is empty."""
    try:
        record = decode(zlib.decompress(base64.urlsafe_b64decode(f"{text}==")))
    except (ValueError, zlib.error, msgspec.DecodeError):
        return {}
    return record if isinstance(record, dict) else {}


def _take(variables: Variables, prefix: str) -> Variables:
    """Remove the variables whose names start so, and give them by the rest of their names."""
    names = [name for name in variables if name.startswith(prefix)]
    return {name.removeprefix(prefix): variables.pop(name) for name in names}


def _put(variables: Variables, name: str, value: str | None) -> None:
    if value is None:
        variables.pop(name, None)
    else:
        variables[name] = value


def _unset(variables: Variables, pattern: str) -> None:
    for name in list(filter(re.compile(pattern).fullmatch, variables)):
        del variables[name]
