"""The hook: how an agent's CLI tells thurbox about the edges of a turn."""

import shlex
from enum import StrEnum

from thurbox.hosts.base import Host
from thurbox.hosts.scripts import script_beside

HOOK_SCRIPT = script_beside(__file__, "hook").encode()


class Edge(StrEnum):
    START = "start"  # a conversation was opened; the session is bound to it
    PROMPT = "prompt"  # a prompt was taken; once for each
    BLOCKED = "blocked"  # a dialog opened
    WORKING = "working"  # the turn went on after a dialog
    DONE = "done"
    FAILED = "failed"  # its detail is the cause
    INTERRUPTED = "interrupted"


def journal_path(host: Host) -> str:
    return f"{host.data_dir}/journal"


def tool_calls_path(host: Host, session_id: str) -> str:
    """The file in which the hook keeps a turn's requests for permission, one JSON object a line."""
    return f"{host.data_dir}/sessions/{session_id}/tool-calls"


def hook_command(
    adapter: str, edge: Edge, id_key: str, detail_key: str = "", detail_values: str = ""
) -> str:
    """A line for any shell. Outside thurbox it does nothing, so it can be installed for good.

    The keys name string fields of the JSON that the CLI gives the hook on stdin. Only a detail
    that matches `detail_values`, an extended regular expression, is reported.
    """
    words = shlex.join(filter(None, [adapter, edge, id_key, detail_key, detail_values]))
    return f"""sh -c '[ -r "$THURBOX_HOOK" ] && . "$THURBOX_HOOK"; exit 0' sh {words}"""
