"""`session`: the group, and the verbs that only read."""

import sys

import click

from thurbox.cli.framework import REF, Group, core, find, verb
from thurbox.cli.output import show, wants_text

session = Group(
    "session",
    help="Create, read and drive sessions.",
    lazy={
        "create": "creating",
        **dict.fromkeys(("list", "get", "capture"), "session"),
        **dict.fromkeys(("send", "continue", "keys", "signal", "attach"), "sending"),
        **dict.fromkeys(("wait", "exec", "loop"), "waiting"),
        **dict.fromkeys(("rename", "stop", "restart", "delete", "restore", "purge"), "lifecycle"),
        **dict.fromkeys(("sync", "base", "checkpoints", "revert"), "history"),
        **dict.fromkeys(("fork", "link", "import", "explain"), "conversations"),
        **dict.fromkeys(("sleep", "wake"), "sleep"),
        "fetch": "boxes",
        "snooze": "catching_up",
    },
)


@verb("list")
@click.option("--parent", type=REF, help="Only the workers of this session.")
@click.option("--project", help="Only those of this project.")
@click.option("--deleted", is_flag=True, help="Those that can be restored.")
def list_(parent: str | None, project: str | None, deleted: bool) -> None:
    """List sessions."""
    from thurbox.ops.actions.sessions import list_sessions

    if deleted:
        from thurbox.ops.sessions.trash import make_room

        make_room()
    sessions = list_sessions(core(), parent=parent, project=project, deleted=deleted)
    if wants_text():
        sessions = [{**s, "branch": [w["branch"] for w in s["worktrees"][:1]]} for s in sessions]
    third = "deleted_at" if deleted else "state"
    show(sessions, columns=("id", "name", third, "agent", "project", "branch"))


@verb()
@click.argument("ref", type=REF)
def get(ref: str) -> None:
    """Show one session."""
    from thurbox.ops.actions.sessions import get_session

    show(get_session(core(), find(ref)))


@verb()
@click.argument("ref", type=REF)
@click.option("--lines", default=200, show_default=True, help="How many; at most 10000.")
@click.option("--ansi", is_flag=True, help="Keep colours and styles.")
def capture(ref: str, lines: int, ansi: bool) -> None:
    """Print the end of a session's screen and scrollback."""
    from thurbox.ops.actions import terminal

    result = terminal.capture(core(), find(ref), lines, ansi=ansi)
    if ansi and wants_text():
        # tmux has parsed the output, and writes back nothing but styles.
        sys.stdout.write(f"{result['output']}\x1b[0m\n")
    else:
        show(result, str(result["output"]))
