"""Read what a CLI keeps on its host, in a few calls however much there is."""

import json
import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

from thurbox.agents import json_text
from thurbox.agents.base import Agent
from thurbox.agents.shapes import Place
from thurbox.hosts.base import Host, Result

_FIRST_TAIL_BYTES = 64 * 1024
_CLI_SECONDS = 120


def read_object(host: Host, path: str) -> dict[str, Any]:
    """Empty if the file is missing or holds anything else."""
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
    """Paths relative to `folder`."""
    script = """cd "$1" 2>/dev/null || exit 0
        for name in $2; do if [ -e "$name" ]; then printf '%s\\0' "$name"; fi; done"""
    return host.sh(script, folder, pattern).text.split("\0")[:-1]


def grep(host: Host, folder: str, pattern: str, regex: str) -> dict[str, list[str]]:
    """The matches of an extended regular expression, by path relative to `folder`."""
    script = """cd "$1" 2>/dev/null || exit 0
        printf '%s\\0' $2 | LC_ALL=C xargs -0 grep -aHosE -e "$3" --; exit 0"""
    matches: dict[str, list[str]] = {}
    for line in host.sh(script, folder, pattern, regex).stdout.split(b"\n")[:-1]:
        name, _, match = line.partition(b":")
        matches.setdefault(os.fsdecode(name), []).append(match.decode(errors="ignore"))
    return matches


def milliseconds(iso_time: str) -> int:
    return int(datetime.fromisoformat(iso_time).timestamp() * 1000)


def run_cli(
    agent: Agent, place: Place, args: Sequence[str], *, stdin: bytes = b"", check: bool = True
) -> Result:
    """Run one of the CLI's own subcommands, in the session's folder and with its account."""
    # Through files, as these programs exit before they have written all of their output to a pipe.
    script = """cd "$1" && folder=$(mktemp -d) || exit; shift; cat >"$folder/in"
        env "$@" <"$folder/in" >"$folder/out"; code=$?
        cat "$folder/out"; rm -r "$folder"; exit $code"""
    if not place.host.is_local:
        login_path = """$("${SHELL:-sh}" -l -c 'printenv PATH' </dev/null 2>&- | tail -n 1)"""
        script = f"PATH={login_path}:$PATH\n{script}"
    account = {name: place.env.get(name) for name in agent.account_variables}
    unset = [f"-u{name}" for name, value in account.items() if not value]
    assigned = [f"{name}={value}" for name, value in account.items() if value]
    # A wrapper such as `npx opencode-ai` is in the leading words; options are for its TUI.
    wrapped = takewhile(lambda word: not word.startswith("-"), agent.args)
    argv = [*unset, *assigned, agent.program(place.host), *wrapped, *args]
    return place.host.sh(script, place.cwd, *argv, stdin=stdin, timeout=_CLI_SECONDS, check=check)
