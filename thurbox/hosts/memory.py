"""How much memory programs use, with all that they have started."""

import re
from collections.abc import Collection
from contextlib import suppress

from thurbox.hosts.base import Host
from thurbox.hosts.process_table import process_table
from thurbox.hosts.processes import with_descendants

_PSS_LINE = r"^/proc/(\d+)/smaps_rollup:Pss: +(\d+) kB"
_PS_LINE = r"^ *(\d+) +(\d+)"


def memory_of_trees(host: Host, roots: Collection[int]) -> dict[int, int]:
    """The bytes that each of these processes and its descendants use.

    On Linux a page that several share counts in equal parts, so the figures can be added up.
    """
    living = process_table(host).living()
    trees = {root: with_descendants([root], living) for root in roots if root in living}
    pids = set().union(*trees.values())
    sizes = _sizes_here(pids) if host.is_local else _sizes_elsewhere(host, pids)
    return {root: sum(sizes.get(pid, 0) for pid in tree) for root, tree in trees.items()}


def _sizes_here(pids: Collection[int]) -> dict[int, int]:
    import psutil

    sizes = {}
    for pid in pids:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            sizes[pid] = (
                process.memory_full_info().pss if psutil.LINUX else process.memory_info()[0]
            )
    return sizes


def _sizes_elsewhere(host: Host, pids: Collection[int]) -> dict[int, int]:
    if not pids:
        return {}
    if host.system == "Linux":
        argv, line = ["grep", "-sH", "^Pss:", *(f"/proc/{p}/smaps_rollup" for p in pids)], _PSS_LINE
    else:
        argv, line = ["ps", "-o", "pid=", "-o", "rss=", "-p", ",".join(map(str, pids))], _PS_LINE
    found = re.findall(line, host.run(argv, check=False).text, re.MULTILINE)
    return {int(pid): int(kibibytes) * 1024 for pid, kibibytes in found}
