"""What a session is given and denied, in words that fit every CLI."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

Access = Literal["read-only", "ask", "edit", "full"]
LEVELS: tuple[Access, ...] = ("read-only", "ask", "edit", "full")

# Holds, as JSON, what the variables that equip a CLI were before, for the sessions it starts.
REPLACED = "THURBOX_REPLACED"

# Tools by the names that roles use.
EDIT_TOOLS = ("Edit", "Write", "NotebookEdit")
READ_TOOLS = ("Read", "Grep", "Glob")


def lowest(*levels: Access | None) -> Access | None:
    return min(filter(None, levels), key=LEVELS.index, default=None)


def exceeds(level: Access, limit: Access) -> bool:
    return LEVELS.index(level) > LEVELS.index(limit)


class Server(NamedTuple):
    name: str
    command: str
    args: Sequence[str] = ()
    env: Mapping[str, str] = {}
    trusted: bool = False  # all of its tools run unasked


class Equipment(NamedTuple):
    access: Access | None = None  # None leaves it to the CLI's own configuration
    mode: str | None = None  # a role's permission_mode, where that is what sets `access`
    allowed: Sequence[str] = ()  # tool rules, as roles write them
    denied: Sequence[str] = ()
    tools: Sequence[str] | None = None
    instructions: str = ""
    servers: Sequence[Server] = ()
    reading_commands: Sequence[str] = ()  # thurbox's own, which a read-only session may run
    skills: Sequence[str] = ()  # by name; each is copied to skills_root(...)/skills/NAME


def skills_root(support_dir: str) -> str:
    return f"{support_dir}/chosen"
