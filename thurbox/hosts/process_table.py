"""Reading and signalling a host's processes: by psutil here, and by /proc or ps elsewhere."""

import os
import re
import signal
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from thurbox.hosts.base import Host
from thurbox.hosts.scripts import script_beside

_MARKED_ON_LINUX = script_beside(__file__, "sh/marked_on_linux")
_MARKED_BY_PS = script_beside(__file__, "sh/marked_by_ps")
_TICKS_A_SECOND = 100  # The unit of /proc, whatever the kernel's own.
_STAT_LINE = re.compile(r"^(\d+) \(.*\) (\S(?: -?\d+){19})", re.MULTILINE)
_PS_COLUMNS = ("pid", "ppid", "pgid", "stat", "tty", "etime")


class Process(NamedTuple):
    parent: int
    session: int  # the kernel's kind, as setsid starts one
    started: float  # in seconds, from any moment that is the same for the whole listing


class ProcessTable(ABC):
    def __init__(self, host: Host) -> None:
        self._host = host

    @abstractmethod
    def living(self) -> dict[int, Process]:
        """Every process that has not ended, by its id."""

    @abstractmethod
    def marked(self, name: str, value: str, lock_limit: int) -> set[int]:
        """The processes that started with this variable or, on Linux, have this limit on locks."""

    @abstractmethod
    def environment(self, pid: int) -> dict[str, str]:
        """The variables that a process started with. Empty if they cannot be read."""

    def command_line(self, pid: int) -> str:
        """A process's arguments, joined by spaces. Empty if it has ended."""
        listing = self._host.run(["ps", "-ww", "-o", "command=", "-p", str(pid)], check=False)
        return listing.text.strip()

    def signal(self, pids: Collection[int], *signals: signal.Signals) -> None:
        """Send each signal in turn to those of the processes that are still there."""
        if pids:
            # By name, since the numbers differ between systems.
            kills = (f'kill -s {each.name.removeprefix("SIG")} "$@"' for each in signals)
            self._host.sh("; ".join(kills), *map(str, pids), check=False)


def process_table(host: Host) -> ProcessTable:
    if host.is_local:
        return _Local(host)
    return _Proc(host) if host.system == "Linux" else _Ps(host)


class _Local(ProcessTable):
    """psutil is imported late, because most commands never look at a process."""

    def living(self) -> dict[int, Process]:
        import psutil

        found = {}
        for pid in filter(None, psutil.pids()):  # macOS lists 0, which to getsid means oneself.
            with suppress(psutil.Error, OSError), (process := psutil.Process(pid)).oneshot():
                if process.status() != psutil.STATUS_ZOMBIE:
                    found[pid] = Process(process.ppid(), os.getsid(pid), process.create_time())
        return found

    def marked(self, name: str, value: str, lock_limit: int) -> set[int]:
        import psutil

        return {
            pid
            for pid in psutil.pids()
            if self.environment(pid).get(name) == value or self._has_limit(pid, lock_limit)
        }

    def environment(self, pid: int) -> dict[str, str]:
        import psutil

        with suppress(psutil.Error, OSError):
            return psutil.Process(pid).environ()
        return {}

    def command_line(self, pid: int) -> str:
        import psutil

        with suppress(psutil.Error, OSError):
            return " ".join(psutil.Process(pid).cmdline())
        return ""

    def signal(self, pids: Collection[int], *signals: signal.Signals) -> None:
        for each in signals:
            for pid in pids:
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, each)

    def _has_limit(self, pid: int, lock_limit: int) -> bool:
        # Not psutil's rlimit, which is refused for a setgid daemon such as ssh-agent.
        with suppress(OSError), open(f"/proc/{pid}/limits", encoding="ascii") as limits:
            return bool(re.search(_limit_pattern(lock_limit), limits.read(), re.MULTILINE))
        return False


class _Proc(ProcessTable):
    """Another Linux, where a container may have no ps."""

    def living(self) -> dict[int, Process]:
        listing = self._host.sh("cat /proc/[0-9]*/stat", check=False).text
        found = {}
        for pid, rest in _STAT_LINE.findall(listing):
            state, parent, _group, session, *_, ticks = rest.split()
            if state != "Z":
                found[int(pid)] = Process(int(parent), int(session), int(ticks) / _TICKS_A_SECOND)
        return found

    def marked(self, name: str, value: str, lock_limit: int) -> set[int]:
        paths = self._host.sh(_MARKED_ON_LINUX, f"{name}={value}", _limit_pattern(lock_limit))
        return {int(path.partition("/")[0]) for path in paths.text.split()}

    def environment(self, pid: int) -> dict[str, str]:
        entries = self._read(pid, "environ").split("\0")
        return dict(entry.partition("=")[::2] for entry in entries if entry)

    def command_line(self, pid: int) -> str:
        return self._read(pid, "cmdline").replace("\0", " ").strip()

    def _read(self, pid: int, name: str) -> str:
        return self._host.run(["cat", f"/proc/{pid}/{name}"], check=False).text


class _Ps(ProcessTable):
    """Another macOS."""

    def living(self) -> dict[int, Process]:
        columns = (word for column in _PS_COLUMNS for word in ("-o", f"{column}="))
        rows = [line.split() for line in self._host.run(["ps", "-A", *columns]).text.splitlines()]
        # Its ps shows no session ids. But a terminal belongs to one session, whose leader has the
        # flag "s". A process with no terminal is in no pane's session, so its group will do.
        leaders = {tty: pid for pid, _, _, state, tty, _ in rows if "s" in state and "?" not in tty}
        return {
            int(pid): Process(int(parent), int(leaders.get(tty, group)), -_seconds(elapsed))
            for pid, parent, group, state, tty, elapsed in rows
            if not state.startswith("Z")
        }

    def marked(self, name: str, value: str, lock_limit: int) -> set[int]:
        lines = self._host.sh(_MARKED_BY_PS, f"{name}={value}").text.splitlines()
        divide = lines.index("")
        return set(map(int, lines[:divide])) - set(map(int, lines[divide + 1 :]))

    def environment(self, pid: int) -> dict[str, str]:
        return {}  # ps joins the variables with spaces, which their values may hold too.


def _limit_pattern(lock_limit: int) -> str:
    return f"^Max file locks +{lock_limit} "


def _seconds(elapsed: str) -> int:
    """Read the elapsed time of ps, which is [[DAYS-]HOURS:]MINUTES:SECONDS."""
    counts = reversed(re.split("[-:]", elapsed))
    return sum(int(count) * unit for count, unit in zip(counts, (1, 60, 3600, 86400), strict=False))
