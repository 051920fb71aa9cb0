"""Read what a CLI keeps on its host, in a few calls however much there is."""

import json
import os
import posixpath
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

from thurbox.agents import json_text
from thurbox.agents.base import Agent
from thurbox.agents.shapes import Place
from thurbox.hosts.base import Host, Result
from thurbox.hosts.scripts import script_beside
from thurbox.hosts.search_path import OWN_PATH

_FIRST_TAIL_BYTES = 64 * 1024
_CLI_SECONDS = 120
_MOST_LINKS = 40
_GLOB = script_beside(__file__, "glob")
_GREP = script_beside(__file__, "grep")
_RUN_CLI = OWN_PATH + script_beside(__file__, "run_cli")


def read_object(host: Host, path: str) -> dict[str, Any]:
    """The JSON object in a file. Empty if the file is missing or holds anything else."""
    try:
        found = json_text.loads((host.read(path) or b"").decode())
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def newest_first(host: Host, path: str) -> Iterator[dict[str, Any]]:
    """The records of a file of JSON lines. Only as much is read as is asked for."""
    size, given = _FIRST_TAIL_BYTES, 0
    while tail := host.read(path, -size):
        whole = len(tail) < size
        lines = tail.split(b"\n")[0 if whole else 1 :]
        for line in reversed(lines[: len(lines) - given]):
            try:
                record = json.loads(line)
            except ValueError:
                continue  # It is still being written.
            if isinstance(record, dict):
                yield record
        if whole:
            return
        size, given = size * 8, len(lines)


def glob(host: Host, folder: str, pattern: str) -> list[str]:
    """The paths that match a shell pattern, relative to `folder`."""
    return host.sh(_GLOB, folder, pattern).text.split("\0")[:-1]


def grep(host: Host, folder: str, pattern: str, regex: str) -> dict[str, list[str]]:
    """The matches of an extended regular expression, by path relative to `folder`."""
    matches: dict[str, list[str]] = {}
    for line in host.sh(_GREP, folder, pattern, regex).stdout.split(b"\n")[:-1]:
        name, _, match = line.partition(b":")
        matches.setdefault(os.fsdecode(name), []).append(match.decode(errors="ignore"))
    return matches


def link_target(host: Host, path: str) -> str:
    """The file that a chain of links ends in. Before 12.3, macOS has no `readlink -f`."""
    for _ in range(_MOST_LINKS):
        target = host.run(["readlink", path], check=False).text.removesuffix("\n")
        if not target:
            break
        path = posixpath.join(posixpath.dirname(path), target)
    return path


def milliseconds(iso_time: str) -> int:
    return int(datetime.fromisoformat(iso_time).timestamp() * 1000)


def run_cli(
    agent: Agent, place: Place, args: Sequence[str], *, stdin: bytes = b"", check: bool = True
) -> Result:
    """Run one of the CLI's own subcommands, in the session's folder and with its account."""
    account = {name: place.env.get(name) for name in agent.account_variables}
    unset = [f"-u{name}" for name, value in account.items() if not value]
    assigned = [f"{name}={value}" for name, value in account.items() if value]
    # A wrapper such as `npx opencode-ai` is in the leading words; options are for its TUI.
    wrapped = takewhile(lambda word: not word.startswith("-"), agent.args)
    argv = [*unset, *assigned, agent.program(place.host), *wrapped, *args]
    shell = "plain" if place.host.is_local else "login"  # whose PATH has the program
    return place.host.sh(
        _RUN_CLI, place.cwd, shell, *argv, stdin=stdin, timeout=_CLI_SECONDS, check=check
    )
