"""`role`, `mcp-server` and `skill`, which have the same verbs."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

import click

from thurbox.cli.framework import MIB, TEXT, Group, core, read_text_file
from thurbox.cli.output import show
from thurbox.config.typed_toml import why_not_json
from thurbox.errors import UsageError
from thurbox.ops.actions import presets
from thurbox.ops.sessions.access.presets import PERMISSION_MODES, Kind, McpServer, Role, Skill

_MAX_FILE_BYTES = 64 * MIB
_MAX_FILE_VALUES = 1_000_000

_env_option = click.option(
    "--env",
    multiple=True,
    metavar="NAME[=VALUE]",
    help="A variable. Give only NAME for a secret: it is read from your environment. Repeatable.",
)


def _group(kind: Kind, help: str, columns: Sequence[str], *options: Callable[..., Any]) -> Group:
    group, noun = Group(kind.verb, help=help), kind.noun

    def with_options(function: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            function = option(function)
        return function

    @group.command("list", help=f"List {noun}s, as `set` takes them. Secrets are masked.")
    def list_() -> None:
        show(presets.list_presets(core(), kind), columns=columns)

    @group.command(help=f"Show one {noun}.")
    @click.argument("name")
    def get(name: str) -> None:
        show(presets.get_preset(core(), kind, name))

    @group.command(help=f"Define a new {noun}.")
    @click.argument("name")
    @with_options
    def add(**given: Any) -> None:
        show(presets.add_preset(core(), kind, _entry(given)))

    @group.command(help="Change what is given, and keep the rest.")
    @click.argument("old", metavar="NAME")
    @click.option("--name", help="Its new name.")
    @with_options
    def edit(old: str, **given: Any) -> None:
        show(presets.edit_preset(core(), kind, old, _entry(given), keep_env=True))

    @group.command(help=f"Remove one {noun}.")
    @click.argument("name")
    def remove(name: str) -> None:
        show(presets.remove_preset(core(), kind, name), f"Removed {name}.")

    @group.command("set", help=f"Replace all {noun}s with a JSON array. A mistake changes nothing.")
    @click.argument("file", type=click.File("rb"), default="-")
    def set_(file: BinaryIO) -> None:
        show(presets.set_presets(core(), kind, _read_array(file)), columns=columns)

    return group


def _entry(given: dict[str, Any]) -> dict[str, Any]:
    entry = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in given.items()
        if value not in (None, ())
    }
    if words := entry.pop("words", None):
        is_whole = "command" not in entry
        entry |= {"command": words[0], "args": words[1:]} if is_whole else {"args": words}
    if "env" in entry:
        entry["env"] = dict(map(_variable, entry["env"]))
    return entry


def _variable(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not has_value and name not in os.environ:
        raise UsageError("--env names a variable that is not set; export it, or give NAME=VALUE")
    return name, value if has_value else os.environ[name]


def _read_array(file: BinaryIO) -> list[Any]:
    content = read_text_file(file, _MAX_FILE_BYTES)
    try:
        # Counted before they are parsed: millions of tiny entries would take gigabytes.
        if sum(map(content.count, (b",", b"[", b"{"))) > _MAX_FILE_VALUES:
            raise UsageError(f"{file.name}: more than the limit of a million values")
        entries = json.loads(content)
    except json.JSONDecodeError as error:
        has_comma = (
            error.doc[: error.pos].rstrip().endswith(",") and error.doc[error.pos :][:1] in "]}"
        )
        problem = why_not_json(error.doc[error.pos :][:80]) or error.msg
        problem = "remove the comma before this" if has_comma else problem
        raise UsageError(f"{file.name}:{error.lineno}: {problem}; give a JSON array") from None
    except RecursionError:
        entries = None
    if not isinstance(entries, list):
        raise UsageError(f"{file.name}: give a JSON array, as `list` prints one")
    return entries


role = _group(
    Role,
    "A role sets an agent's permissions, instructions and variables.",
    ("name", "permission_mode", "description"),
    click.option("--description", help="For whoever chooses a role."),
    click.option(
        "--permission-mode", type=click.Choice(PERMISSION_MODES), help="What it may do unasked."
    ),
    click.option(
        "--allowed-tool", "allowed_tools", multiple=True, help="Runs unasked. Repeatable."
    ),
    click.option(
        "--disallowed-tool", "disallowed_tools", multiple=True, help="Never runs. Repeatable."
    ),
    click.option("--tools", help="The only built-in tools that it has, with commas between."),
    click.option("--append-system-prompt", type=TEXT, help="More instructions for the agent."),
    _env_option,
)
mcp_server = _group(
    McpServer,
    "MCP servers that a session can be given, beside your own.",
    ("name", "command", "args"),
    click.option("--command", help="The program, if it does not come after --."),
    _env_option,
    click.argument("words", nargs=-1, metavar="[-- COMMAND...]"),
)
skill = _group(
    Skill,
    "Skills that a session can be given, beside your own.",
    ("name", "path"),
    click.option("--path", type=click.Path(readable=False), help="The folder of its SKILL.md."),
)
