"""A status line that keeps what Claude Code tells it, and then runs the user's own.

Claude Code reports its quota nowhere else, and a launch's status line replaces the user's.
"""

import shlex
from collections.abc import Sequence
from typing import Any

from thurbox.agents.claude import files
from thurbox.agents.host_files import read_object
from thurbox.agents.shapes import Place
from thurbox.agents.trust import repository_of
from thurbox.hosts.scripts import script_beside

_SCRIPT = script_beside(__file__, "status_line").encode()
_SOURCES_FLAG = "--setting-sources"


def status_file(support_dir: str) -> str:
    return f"{support_dir}/status.json"


def install(
    place: Place, support_dir: str, settings: dict[str, Any], args: Sequence[str]
) -> dict[str, bytes]:
    """Put the status line into a launch's settings. Returns the files that it needs."""
    own: dict[str, Any] = {}
    for layer in (*(read_object(place.host, path) for path in _files(place, args)), settings):
        if isinstance(layer.get("statusLine"), dict):
            own |= layer["statusLine"]
    script = f"{support_dir}/status_line.sh"
    command = shlex.join(["sh", script, status_file(support_dir), str(own.get("command") or "")])
    settings["statusLine"] = {**own, "type": "command", "command": command}
    return {script: _SCRIPT}


def _files(place: Place, args: Sequence[str]) -> list[str]:
    """The settings files that Claude Code will read, each overriding those before it."""
    # A worktree shares the local settings of its repository.
    checkouts = dict.fromkeys([repository_of(place.host, place.cwd) or place.cwd, place.cwd])
    by_source = {
        "user": [f"{files.home(place)}/settings.json"],
        "project": [f"{place.cwd}/.claude/settings.json"],
        "local": [f"{folder}/.claude/settings.local.json" for folder in checkouts],
    }
    chosen = ",".join(by_source)
    for word, following in zip(args, [*args[1:], ""], strict=False):
        flag, joined, value = word.partition("=")
        if flag == _SOURCES_FLAG:
            chosen = value if joined else following
    return [path for source, paths in by_source.items() if source in chosen for path in paths]
