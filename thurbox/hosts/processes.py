"""Find and end everything a session started, however far it has detached."""

import os
import subprocess
import time
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from signal import SIGCONT, SIGHUP, SIGKILL, SIGTERM

from thurbox.hosts.base import Host
from thurbox.hosts.process_table import Process, process_table

GRACE_SECONDS = 3.0

# Linux stopped enforcing the limit on file locks long ago, but children still inherit it. So it
# marks daemons that clear or overwrite their environment. dash calls it -w, bash -x.
_SET_MARK = "{{ ulimit -S -w {0} || ulimit -S -x {0}; }} 2>/dev/null"
CLEAR_MARK = _SET_MARK.format("unlimited")


def mark_command(session_id: str) -> str:
    """A line of sh that marks the shell, and all it starts, as this session's."""
    return _SET_MARK.format(_mark(session_id))


def end_processes(
    host: Host, session_id: str | None, roots: Collection[int] = (), *, own_too: bool = False
) -> None:
    """End `roots`, the session's marked processes, and their descendants, but not the caller.

    What the caller has started is spared with it, unless `own_too`.
    """
    table = process_table(host)
    victims = _victims(host, session_id, set(roots), own_too)
    if host.is_local and os.getppid() in victims:
        _leave_the_foreground()
    # HUP is what an interactive shell ends on; CONT lets a suspended job receive either.
    table.signal(victims, SIGTERM, SIGHUP, SIGCONT)
    deadline, pause = time.monotonic() + GRACE_SECONDS, 0.01
    while victims and (victims := _victims(host, session_id, victims, own_too)):
        if (overdue := time.monotonic() - deadline) > 0:
            table.signal(victims, SIGKILL)
        if overdue > GRACE_SECONDS:
            return  # Another user's, or stuck in the kernel: no signal of ours can end it.
        time.sleep(pause)
        pause = min(pause * 2, 0.25)


def ancestors(host: Host) -> set[int]:
    """The ids of this process's parent, of its parent, and so on. `host` is this machine."""
    living = process_table(host).living()
    found, pid = set(), os.getpid()
    while process := living.pop(pid, None):
        found.add(pid := process.parent)
    return found


def with_descendants(pids: Collection[int], living: Mapping[int, Process]) -> set[int]:
    children: dict[int, set[int]] = {}
    for pid, process in living.items():
        children.setdefault(process.parent, set()).add(pid)
    found, unvisited = set(pids), list(pids)
    while unvisited:
        new = children.get(unvisited.pop(), set()) - found
        found |= new
        unvisited += new
    return found


def _leave_the_foreground() -> None:
    """Join a new process group, since a pane's end hangs up on its foreground group."""
    # A group's leader can only join another group, so a child founds one.
    founder = subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd="/", process_group=0)
    with founder, suppress(PermissionError):  # It leads a session, which has no pane.
        os.setpgid(0, founder.pid)


def _mark(session_id: str) -> int:
    return 2**30 + zlib.crc32(session_id.encode()) % 2**30


def _victims(host: Host, session_id: str | None, roots: set[int], own_too: bool) -> set[int]:
    table = process_table(host)
    marked = table.marked("THURBOX_SESSION", session_id, _mark(session_id)) if session_id else set()
    living = table.living()
    caller = {os.getpid()} if host.is_local else set()
    spared = caller if own_too else with_descendants(caller, living)
    return with_descendants((roots | marked) & living.keys(), living) - spared
