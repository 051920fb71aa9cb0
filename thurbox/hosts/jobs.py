"""Whether a program at rest still has commands of its own running."""

from thurbox.hosts.base import Host
from thurbox.hosts.process_table import process_table
from thurbox.hosts.processes import with_descendants

# What starts with the program, such as a wrapper's child or an MCP server, is no job.
_START_UP_SECONDS = 2


def has_jobs(host: Host, pid: int, *, detaches: bool) -> bool:
    """Whether the program in a pane has left anything running.

    `detaches` is for a program that gives each command it runs a session of its own.
    """
    living = process_table(host).living()
    if (root := living.get(pid)) is None:
        return False
    family = with_descendants([pid], living)
    orphans = (process for other, process in living.items() if other not in family)
    return any(orphan.session == root.session for orphan in orphans) or any(
        process.session != root.session
        or (not detaches and process.started - root.started > _START_UP_SECONDS)
        for process in (living[member] for member in family)
    )
