"""Whether a program at rest still has commands of its own running."""

from typing import NamedTuple

from thurbox.hosts.base import Host

# What starts with the program, such as a wrapper's child or an MCP server, is no job.
_START_UP_SECONDS = 2

# Each process's id, parent, session (its group on macOS) and start in hundredths of a second.
_SURVEY = r"""
if [ -r /proc/self/stat ]; then
    cat /proc/[0-9]*/stat 2>/dev/null | LC_ALL=C sed -n 's/^\([0-9]*\) (.*) \([^Z]\) /\1 \2 /p' |
        cut -d' ' -f1,3,5,21
else
    ps -axo pid=,ppid=,pgid=,etime= | awk '{ n = split($4, t, "[-:]")
        print $1, $2, $3, -100 * (t[n] + 60 * t[n-1] + 3600 * t[n-2] + 86400 * t[n-3]) }'
fi
"""


class _Process(NamedTuple):
    parent: int
    session: int
    started: int


def has_jobs(host: Host, pid: int, *, detaches: bool) -> bool:
    """`detaches` is for a program that gives each command it runs a session of its own."""
    rows = [[int(word) for word in line.split()] for line in host.sh(_SURVEY).text.splitlines()]
    processes = {row[0]: _Process(*row[1:]) for row in rows}
    if (root := processes.get(pid)) is None:
        return False
    family = [pid]
    for member in family:
        family += [other for other, process in processes.items() if process.parent == member]
    orphans = (p for other, p in processes.items() if other not in family)
    return any(orphan.session == root.session for orphan in orphans) or any(
        process.session != root.session
        or (not detaches and process.started - root.started > _START_UP_SECONDS * 100)
        for process in map(processes.__getitem__, family)
    )
