"""Find and end everything a session started, however far it has detached."""

import os
import subprocess
import time
import zlib
from collections.abc import Collection
from contextlib import suppress

from thurbox.hosts.base import Host

GRACE_SECONDS = 3.0

# Linux stopped enforcing the limit on file locks long ago, but children still inherit it. So it
# marks daemons that clear or overwrite their environment. dash calls it -w, bash -x.
_SET_MARK = "{{ ulimit -S -w {0} || ulimit -S -x {0}; }} 2>/dev/null"
CLEAR_MARK = _SET_MARK.format("unlimited")

_SURVEY = r"""
if [ -r /proc/self/stat ]; then
    cd /proc; export LC_ALL=C
    cat [0-9]*/stat 2>/dev/null | sed -n 's/^\([0-9]*\) (.*) [^Z] \([0-9]*\) .*/\1 \2/p'
    echo
    [ -z "$1" ] || { grep -lF "THURBOX_SESSION=$1" [0-9]*/environ
        grep -lE "^Max file locks +$2 " [0-9]*/limits; } 2>/dev/null | cut -d/ -f1
else
    ps -axo pid=,ppid=,stat= | awk '$3 !~ /^Z/ { print $1, $2 }'
    echo
    [ -z "$1" ] || ps -axEww -o pid=,command= |
        awk -v id="$1" 'index($0, "THURBOX_SESSION=" id) { print $1 }'
fi
echo; echo $$
"""


def mark_command(session_id: str) -> str:
    """A line of sh that marks the shell, and all it starts, as this session's."""
    return _SET_MARK.format(_mark(session_id))


def end_processes(host: Host, session_id: str | None, roots: Collection[int] = ()) -> None:
    """End `roots`, the session's marked processes, and their descendants, but not the caller."""
    victims = _survey(host, session_id, set(roots))
    if host.is_local and os.getppid() in victims:
        _leave_the_foreground()
    # HUP is what an interactive shell ends on; CONT lets a suspended job receive either.
    _signal(host, victims, "TERM", "HUP", "CONT")
    deadline, pause = time.monotonic() + GRACE_SECONDS, 0.01
    while victims and (victims := _survey(host, session_id, victims)):
        if (overdue := time.monotonic() - deadline) > 0:
            _signal(host, victims, "KILL")
        if overdue > GRACE_SECONDS:
            return  # Another user's, or stuck in the kernel: no signal of ours can end it.
        time.sleep(pause)
        pause = min(pause * 2, 0.25)


def ancestors(host: Host) -> set[int]:
    """Of this process, on the local host."""
    parents = dict(_pairs(host.sh(_SURVEY).text.partition("\n\n")[0]))
    found, pid = set(), os.getpid()
    while pid := parents.pop(pid, 0):
        found.add(pid)
    return found


def _leave_the_foreground() -> None:
    """A pane's end hangs up on its foreground group, and so on whatever this is then starting."""
    # A group's leader can only join another group, so a child founds one.
    founder = subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd="/", process_group=0)
    with founder, suppress(PermissionError):  # It leads a session, which has no pane.
        os.setpgid(0, founder.pid)


def _pairs(table: str) -> list[tuple[int, int]]:
    """Each process with its parent."""
    return [(int(pid), int(parent)) for pid, parent in map(str.split, table.splitlines())]


def _mark(session_id: str) -> int:
    return 2**30 + zlib.crc32(session_id.encode()) % 2**30


def _survey(host: Host, session_id: str | None, roots: set[int]) -> set[int]:
    marks = (session_id, str(_mark(session_id))) if session_id else ()
    answer = host.sh(_SURVEY, *marks).text
    table, _, rest = answer.partition("\n\n")
    *marked, surveyor = map(int, rest.split())
    children: dict[int, list[int]] = {}
    for pid, parent in _pairs(table):
        children.setdefault(parent, []).append(pid)
    alive = {pid for family in children.values() for pid in family}
    spared = _with_descendants({os.getpid() if host.is_local else surveyor}, children)
    return _with_descendants((roots | set(marked)) & alive, children) - spared


def _with_descendants(pids: set[int], children: dict[int, list[int]]) -> set[int]:
    found, unvisited = set(pids), list(pids)
    while unvisited:
        new = set(children.get(unvisited.pop(), ())) - found
        found |= new
        unvisited += new
    return found


def _signal(host: Host, pids: set[int], *names: str) -> None:
    if pids:
        script = 'names=$1; shift; for name in $names; do kill -s "$name" "$@"; done'
        host.sh(script, " ".join(names), *map(str, pids), check=False)
